/*
 * buffer.h
 *	  A growable run of bytes.
 *
 * A zeroed ByteBuffer is empty, and settles in the arena that is current when
 * it first grows; buffer_create() settles it at once.
 */
#ifndef PAIMON_BUFFER_H
#define PAIMON_BUFFER_H

#include "base/base.h"

/* Readable bytes past the capacity, so that kernels may load whole words. */
#define BUFFER_PADDING 64

typedef struct ByteBuffer
{
	uint8_t *data;
	size_t length;
	size_t capacity;
} ByteBuffer;

extern ByteBuffer buffer_create(size_t capacity);

/* Makes room for that many more bytes, and returns where they would go. */
extern uint8_t *buffer_reserve(ByteBuffer *buffer, size_t more);

/* The same, and counts them as written. */
extern uint8_t *buffer_extend(ByteBuffer *buffer, size_t more);

extern void buffer_append(ByteBuffer *buffer, Bytes bytes);
extern void buffer_append_byte(ByteBuffer *buffer, uint8_t byte);
extern void buffer_append_string(ByteBuffer *buffer, const char *string);
extern void buffer_append_format(ByteBuffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);

/* The contents, terminated; valid until the buffer next grows. */
extern char *buffer_string(ByteBuffer *buffer);

static inline Bytes
buffer_bytes(const ByteBuffer *buffer)
{
	return bytes_of(buffer->data, buffer->length);
}

#endif /* PAIMON_BUFFER_H */
