/*
 * dictionary.c
 *	  The distinct values of a column chunk, in a hash table with linear probing.
 */
#include "format/parquet/write/dictionary.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/cursor.h"
#include "base/memory.h"

#define FIRST_SLOT_BITS 4

/* A collision is a mispredicted branch, so the table is kept sparse. */
#define SLOTS_PER_VALUE 4

/* Multiplying by it spreads consecutive keys evenly over the high bits. */
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

#define LENGTH_BYTES sizeof(uint32_t)

Dictionary *
dictionary_create(int width)
{
	Dictionary *dictionary = mem_new(Dictionary);

	dictionary->width = width;
	dictionary->plain = buffer_create(0);
	dictionary->offsets = buffer_create(0);
	dictionary->slot_bits = FIRST_SLOT_BITS;
	dictionary->slots = mem_new_array(uint32_t, 1 << FIRST_SLOT_BITS);
	return dictionary;
}

static ALWAYS_INLINE Bytes
value_at(const Dictionary *dictionary, size_t width, uint32_t code)
{
	if (width > 0)
		return bytes_of(dictionary->plain.data + code * width, width);

	const uint32_t *offsets = (const uint32_t *) dictionary->offsets.data;
	const uint8_t *entry = dictionary->plain.data + offsets[code];

	return bytes_of(entry + LENGTH_BYTES, load_le32(entry));
}

/* A word that tells apart any two values of one length, up to 8 bytes. */
static ALWAYS_INLINE uint64_t
short_key(Bytes value)
{
	const uint8_t *data = value.data;
	size_t length = value.length;

	if (length >= 4)
		return load_le32(data) | (uint64_t) load_le32(data + length - 4) << 32;
	return length == 0 ? 0 : data[0] | data[length / 2] << 8 | data[length - 1] << 16;
}

/* The slot that has the value, or the empty one where it belongs. */
static ALWAYS_INLINE uint32_t *
find_slot(const Dictionary *dictionary, size_t width, Bytes value)
{
	bool is_short = value.length <= sizeof(uint64_t);
	uint64_t key = is_short ? short_key(value) : XXH3_64bits(value.data, value.length);
	uint64_t mask = (1U << dictionary->slot_bits) - 1;

	for (uint64_t i = key * GOLDEN_RATIO >> (64 - dictionary->slot_bits);; i++)
	{
		uint32_t *slot = &dictionary->slots[i & mask];

		if (*slot == 0)
			return slot;

		Bytes other = value_at(dictionary, width, *slot - 1);

		if (other.length == value.length &&
			(is_short ? short_key(other) == key : bytes_equal(other, value)))
			return slot;
	}
}

static void
grow(Dictionary *dictionary)
{
	size_t size = sizeof(uint32_t) << ++dictionary->slot_bits;
	size_t width = dictionary->width;

	dictionary->slots = memset(mem_resize(dictionary->slots, size), 0, size);
	for (uint32_t code = 0; code < dictionary->count; code++)
		*find_slot(dictionary, width, value_at(dictionary, width, code)) = code + 1;
}

static uint32_t
add(Dictionary *dictionary, uint32_t *slot, Bytes value)
{
	if (dictionary->width == 0)
	{
		store_le32(buffer_extend(&dictionary->offsets, sizeof(uint32_t)),
				   (uint32_t) dictionary->plain.length);
		store_le32(buffer_extend(&dictionary->plain, LENGTH_BYTES), (uint32_t) value.length);
	}
	buffer_append(&dictionary->plain, value);
	*slot = ++dictionary->count;
	if (dictionary->count * SLOTS_PER_VALUE > 1U << dictionary->slot_bits)
		grow(dictionary);
	return dictionary->count - 1;
}

static ALWAYS_INLINE void
encode(Dictionary *dictionary, size_t width, const void *values, int count, uint32_t *codes)
{
	for (int i = 0; i < count; i++)
	{
		Bytes value = width > 0 ? bytes_of((const uint8_t *) values + i * width, width)
								: ((const Bytes *) values)[i];
		uint32_t *slot = find_slot(dictionary, width, value);

		codes[i] = *slot != 0 ? *slot - 1 : add(dictionary, slot, value);
	}
}

void
dictionary_encode(Dictionary *dictionary, const void *values, int count, uint32_t *codes)
{
	if (dictionary->width == 4)
		encode(dictionary, 4, values, count, codes);
	else if (dictionary->width == 8)
		encode(dictionary, 8, values, count, codes);
	else
		encode(dictionary, 0, values, count, codes);
}

Bytes
dictionary_entry(const Dictionary *dictionary, uint32_t code)
{
	Bytes value = value_at(dictionary, dictionary->width, code);
	size_t prefix = dictionary->width > 0 ? 0 : LENGTH_BYTES;

	return bytes_of(value.data - prefix, value.length + prefix);
}

void
dictionary_close(Dictionary *dictionary)
{
	mem_free(dictionary->slots);
	mem_free(dictionary->offsets.data);
	dictionary->slots = NULL;
	dictionary->offsets = (ByteBuffer){0};
}
