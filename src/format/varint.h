/*
 * varint.h
 *	  Writing the base-128 integers of Avro and Thrift.
 */
#ifndef PAIMON_VARINT_H
#define PAIMON_VARINT_H

#include "base/buffer.h"

static inline void
buffer_append_varint(ByteBuffer *buffer, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		buffer_append_byte(buffer, (uint8_t) (value | 0x80));
	buffer_append_byte(buffer, (uint8_t) value);
}

static inline void
buffer_append_zigzag(ByteBuffer *buffer, int64_t value)
{
	buffer_append_varint(buffer, ((uint64_t) value << 1) ^ (value < 0 ? UINT64_MAX : 0));
}

#endif /* PAIMON_VARINT_H */
