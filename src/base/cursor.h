/*
 * cursor.h
 *	  Bounds-checked reading of untrusted bytes.
 *
 * Every read past the end raises FAIL_DAMAGED.
 */
#ifndef PAIMON_CURSOR_H
#define PAIMON_CURSOR_H

#include "base/error.h"

typedef struct ByteCursor
{
	const uint8_t *next;
	const uint8_t *end;
} ByteCursor;

/* Unaligned loads and stores, for bytes whose bounds were already checked. */
#define DEFINE_BYTE_ACCESS(bits) \
	static inline uint##bits##_t load_le##bits(const void *source) \
	{ \
		uint##bits##_t value; \
		memcpy(&value, source, sizeof(value)); \
		return value; \
	} \
	static inline uint##bits##_t load_be##bits(const void *source) \
	{ \
		return __builtin_bswap##bits(load_le##bits(source)); \
	} \
	static inline void store_le##bits(void *target, uint##bits##_t value) \
	{ \
		memcpy(target, &value, sizeof(value)); \
	} \
	static inline void store_be##bits(void *target, uint##bits##_t value) \
	{ \
		store_le##bits(target, __builtin_bswap##bits(value)); \
	}

DEFINE_BYTE_ACCESS(16)
DEFINE_BYTE_ACCESS(32)
DEFINE_BYTE_ACCESS(64)

static inline Bytes
bytes_slice(Bytes bytes, uint64_t offset, uint64_t length)
{
	require_intact(offset <= bytes.length && length <= bytes.length - offset,
				   "an offset points outside its data");
	return bytes_of(bytes.data + offset, length);
}

static inline ByteCursor
cursor_over(Bytes bytes)
{
	return (ByteCursor){bytes.data, bytes.length ? bytes.data + bytes.length : bytes.data};
}

static inline size_t
cursor_remaining(const ByteCursor *cursor)
{
	return (size_t) (cursor->end - cursor->next);
}

static inline Bytes
cursor_take(ByteCursor *cursor, uint64_t length)
{
	require_intact(length <= cursor_remaining(cursor), "unexpected end of data");

	Bytes taken = bytes_of(cursor->next, length);

	if (length > 0)
		cursor->next += length;
	return taken;
}

static inline Bytes
cursor_take_rest(ByteCursor *cursor)
{
	return cursor_take(cursor, cursor_remaining(cursor));
}

static inline uint8_t
cursor_byte(ByteCursor *cursor)
{
	return *cursor_take(cursor, 1).data;
}

#define cursor_le16(cursor) load_le16(cursor_take((cursor), 2).data)
#define cursor_le32(cursor) load_le32(cursor_take((cursor), 4).data)
#define cursor_le64(cursor) load_le64(cursor_take((cursor), 8).data)
#define cursor_be16(cursor) load_be16(cursor_take((cursor), 2).data)
#define cursor_be32(cursor) load_be32(cursor_take((cursor), 4).data)
#define cursor_be64(cursor) load_be64(cursor_take((cursor), 8).data)

/* A base-128 integer, lowest group first. */
static inline uint64_t
cursor_varint(ByteCursor *cursor)
{
	uint64_t value = 0;

	for (int shift = 0; shift < 64; shift += 7)
	{
		uint8_t byte = cursor_byte(cursor);

		value |= (uint64_t) (byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	fail(FAIL_DAMAGED, "a variable-length integer is too long");
}

static inline int64_t
zigzag_decode(uint64_t value)
{
	return (int64_t) ((value >> 1) ^ (0 - (value & 1)));
}

static inline int64_t
cursor_zigzag(ByteCursor *cursor)
{
	return zigzag_decode(cursor_varint(cursor));
}

#endif /* PAIMON_CURSOR_H */
