/*
 * file_index_format.h
 *	  What reading and writing file indexes share.  Private to spec/.
 */
#ifndef PAIMON_FILE_INDEX_FORMAT_H
#define PAIMON_FILE_INDEX_FORMAT_H

#include <math.h>
#include <xxhash.h>

#include "base/bounds.h"
#include "base/buffer.h"
#include "base/calendar.h"
#include "base/cursor.h"
#include "vector/value.h"

#define INDEX_MAGIC UINT64_C(1493475289347502)
#define INDEX_VERSION 1
#define PREAMBLE_SIZE 16

#define BLOOM_INDEX "bloom-filter"
#define BITMAP_INDEX "bitmap"

/* Reading a larger index would cost about what it could save. */
#define MAX_INDEX_BYTES (64 * MIB)
#define MAX_BLOOM_HASHES 1024

/* Java gives every NaN these bits. */
#define JAVA_FLOAT_NAN INT64_C(0x7fc00000)
#define JAVA_DOUBLE_NAN INT64_C(0x7ff8000000000000)

/* The integer that both kinds of index keep for a value of fixed size. */
static inline int64_t
indexed_integer(const DataType *type, Value value)
{
	if (type_is_floating(type) && isnan(value.real))
		return type->kind == TYPE_FLOAT ? JAVA_FLOAT_NAN : JAVA_DOUBLE_NAN;
	if (type->kind == TYPE_FLOAT)
		return (int32_t) load_le32(&(float){(float) value.real});
	if (type->kind == TYPE_DOUBLE)
		return (int64_t) load_le64(&value.real);
	if (type_is_timestamp(type) && (type->precision <= 3 || type->precision > 6))
		return (int64_t) floor_div_wide(value.integer, 1000);
	return (int64_t) value.integer;
}

/* Thomas Wang's 64-bit mix, but with the sign-extending shifts that Paimon gave it. */
static inline uint64_t
mix_integer(uint64_t key)
{
	key = (key << 21) - key - 1;
	key = (key ^ (uint64_t) ((int64_t) key >> 24)) * 265;
	key = (key ^ (uint64_t) ((int64_t) key >> 14)) * 21;
	key ^= (uint64_t) ((int64_t) key >> 28);
	return key + (key << 31);
}

static inline uint64_t
bloom_hash(const DataType *type, Value value)
{
	return type->storage == STORAGE_BYTES ? XXH64(value.bytes.data, value.bytes.length, 0)
										  : mix_integer(indexed_integer(type, value));
}

/* Which bit of a filter of that many bytes the nth hash function picks, counting from 1. */
static inline size_t
bloom_bit(uint64_t hash, uint32_t nth, size_t size)
{
	uint32_t probe = (uint32_t) hash + nth * (uint32_t) (hash >> 32);

	return (probe > INT32_MAX ? ~probe : probe) % (size * 8);
}

static inline void
append_be32(ByteBuffer *output, int64_t value)
{
	store_be32(buffer_extend(output, 4), (uint32_t) value);
}

#endif /* PAIMON_FILE_INDEX_FORMAT_H */
