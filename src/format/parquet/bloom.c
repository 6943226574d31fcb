/*
 * bloom.c
 *	  Parquet's split-block bloom filters.
 *
 * A value sets eight bits in one block of 32 bytes, so only that block is read.
 */
#include "format/parquet/bloom.h"

#include <xxhash.h>

#include "base/bounds.h"
#include "base/cursor.h"

#define BLOCK_SIZE 32
#define MAX_HEADER_SIZE 64

/* Each value costs a read, and the more there are, the likelier one seems to be present. */
#define MAX_LOCAL_PROBES 64
#define MAX_REMOTE_PROBES 2

/* A remote chunk under this size arrives as soon as its filter would. */
#define MIN_REMOTE_CHUNK_SIZE MIB

/* False for a filter of a kind that we do not know. */
static bool
locate_bits(InputFile *file, int64_t offset, ByteRange *bits)
{
	Bytes header = file_read(file, offset, LESSER(file->size - offset, MAX_HEADER_SIZE));
	Thrift thrift = thrift_over(header);
	int known_choices = 0;

	bits->length = 0;
	for (int id = thrift_enter(&thrift); thrift_next_field(&thrift, &id);)
	{
		if (id == 1)
			bits->length = thrift_int32(&thrift);
		else if (id >= 2 && id <= 4) /* the algorithm, hash and compression */
			known_choices += thrift_union_id(&thrift) == 1;
		else
			thrift_skip(&thrift);
	}
	bits->offset = offset + (thrift.next - header.data);
	return !thrift.broken && known_choices == 3 && bits->length > 0 &&
		   bits->length % BLOCK_SIZE == 0;
}

/*
 * Hashes the value as the column stores it.  False where several stored forms
 * can mean the one value, as with the two zeros or a unit finer than ours.
 */
static bool
hash_value(const Converter *converter, Value value, uint64_t *hash)
{
	PhysicalType physical = converter->node->physical;
	size_t width = converter->source_width;
	uint8_t stored[sizeof(Int128)];

	if (converter->type->storage == STORAGE_BYTES)
	{
		*hash = XXH64(value.bytes.data, value.bytes.length, 0);
		return true;
	}
	if (type_is_floating(converter->type) || converter->divisor > 1 || width > sizeof(stored))
		return false;

	Int128 integer = value.integer / converter->multiplier;

	if (physical == PHYSICAL_INT32 || physical == PHYSICAL_INT64)
		memcpy(stored, &integer, width);
	else if (physical == PHYSICAL_FIXED)
	{
		for (size_t i = 0; i < width; i++)
			stored[width - 1 - i] = (uint8_t) (integer >> (8 * i));
	}
	else
		return false;
	*hash = XXH64(stored, width, 0);
	return true;
}

static bool
probe(InputFile *file, ByteRange bits, uint64_t hash)
{
	static const uint32_t salts[] = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
									 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};
	int64_t block = (int64_t) ((hash >> 32) * (bits.length / BLOCK_SIZE) >> 32);
	uint32_t words[COUNT_OF(salts)];

	file_read_into(file, bits.offset + block * BLOCK_SIZE, BLOCK_SIZE, (uint8_t *) words);
	for (int i = 0; i < COUNT_OF(salts); i++)
	{
		if ((words[i] >> ((uint32_t) hash * salts[i] >> 27) & 1) == 0)
			return false;
	}
	return true;
}

static bool
is_worth_probing(const InputFile *file, const ColumnChunk *chunk, int nvalues)
{
	if (chunk->bloom_filter.offset <= 0)
		return false;
	if (file_is_remote(file))
		return nvalues <= MAX_REMOTE_PROBES && chunk->range.length >= MIN_REMOTE_CHUNK_SIZE;
	return nvalues <= MAX_LOCAL_PROBES;
}

bool
bloom_may_contain(InputFile *file, const ColumnChunk *chunk, const Converter *converter,
				  const Value *values, int nvalues)
{
	ByteRange bits;

	if (!is_worth_probing(file, chunk, nvalues) ||
		!locate_bits(file, chunk->bloom_filter.offset, &bits))
		return true;
	for (int i = 0; i < nvalues; i++)
	{
		uint64_t hash;

		if (!hash_value(converter, values[i], &hash) || probe(file, bits, hash))
			return true;
	}
	return false;
}
