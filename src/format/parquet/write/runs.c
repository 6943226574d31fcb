/*
 * runs.c
 *	  Encoding small integers as Parquet's repeated and bit-packed runs.
 *
 * The kernels are inlined for items of one byte and of four.
 */
#include "format/parquet/write/runs.h"

#include "base/cursor.h"
#include "format/varint.h"

/* Values are packed in groups of this many. */
#define GROUP 8

/* A shorter repeat saves less than it costs a reader to change between kinds of run. */
#define MIN_REPEATED_BITS 64

static ALWAYS_INLINE uint32_t
item_at(const void *items, size_t size, size_t index)
{
	return size == 1 ? ((const uint8_t *) items)[index] : ((const uint32_t *) items)[index];
}

/* Pads the last group with zeros. */
static ALWAYS_INLINE void
pack(ByteBuffer *output, const void *items, size_t size, size_t start, size_t end, int width)
{
	size_t length = (end - start + GROUP - 1) / GROUP * width;
	uint8_t *target = memset(buffer_extend(output, length), 0, length);
	uint64_t pending = 0;
	unsigned nbits = 0;

	for (size_t i = start; i < end; i++)
	{
		pending |= (uint64_t) item_at(items, size, i) << nbits;
		nbits += width;
		store_le64(target, pending); /* may reach into the buffer's padding */
		target += nbits / 8;
		pending >>= nbits & ~7U;
		nbits %= 8;
	}
}

static ALWAYS_INLINE void
put_packed_run(ByteBuffer *output, const void *items, size_t size, size_t start, size_t end,
			   int width)
{
	if (start == end)
		return;
	buffer_append_varint(output, (end - start + GROUP - 1) / GROUP << 1 | 1);
	pack(output, items, size, start, end, width);
}

/* Only the last packed run may end inside a group, so repeats are looked for between groups. */
static ALWAYS_INLINE void
encode(ByteBuffer *output, const void *items, size_t size, size_t count, int width)
{
	size_t shortest = GREATER(GROUP, MIN_REPEATED_BITS / width);
	size_t done = 0;

	for (size_t start = 0; start < count;)
	{
		uint32_t value = item_at(items, size, start);
		size_t last = LESSER(start + shortest, count) - 1;
		size_t end = start + 1;

		if (item_at(items, size, last) == value)
		{
			while (end < count && item_at(items, size, end) == value)
				end++;
		}
		if (end <= last)
		{
			start += GROUP;
			continue;
		}
		put_packed_run(output, items, size, done, start, width);
		buffer_append_varint(output, (end - start) << 1);
		buffer_append(output, bytes_of(&value, (width + 7) / 8));
		done = start = end;
	}
	put_packed_run(output, items, size, done, count, width);
}

void
runs_encode_codes(ByteBuffer *output, const uint32_t *codes, size_t count, int width)
{
	encode(output, codes, sizeof(uint32_t), count, width);
}

void
runs_encode_levels(ByteBuffer *output, Bytes levels, int greatest)
{
	buffer_extend(output, sizeof(uint32_t));

	size_t start = output->length;

	encode(output, levels.data, 1, levels.length, bit_width(greatest));
	store_le32(output->data + start - sizeof(uint32_t), (uint32_t) (output->length - start));
}

void
runs_pack_booleans(ByteBuffer *output, Bytes booleans)
{
	pack(output, booleans.data, 1, 0, booleans.length, 1);
}
