/*
 * buffer.c
 *	  A growable run of bytes.
 */
#include "base/buffer.h"

#include "base/bounds.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"

#define MAX_CAPACITY ((size_t) MAX_ALLOCATION - BUFFER_PADDING)

ByteBuffer
buffer_create(size_t capacity)
{
	ByteBuffer buffer = {0};

	buffer_reserve(&buffer, capacity);
	return buffer;
}

uint8_t *
buffer_reserve(ByteBuffer *buffer, size_t more)
{
	if (buffer->data == NULL || more > buffer->capacity - buffer->length)
	{
		if (more > MAX_CAPACITY - buffer->length)
			fail(FAIL_LIMIT, "cannot hold %zu more bytes in one piece; the limit is 1 GB", more);

		size_t doubled = LESSER(buffer->capacity * 2, MAX_CAPACITY);
		size_t capacity = GREATER(buffer->length + more, doubled);

		buffer->data = mem_resize(buffer->data, capacity + BUFFER_PADDING);
		buffer->capacity = capacity;
	}
	return buffer->data + buffer->length;
}

uint8_t *
buffer_extend(ByteBuffer *buffer, size_t more)
{
	uint8_t *start = buffer_reserve(buffer, more);

	buffer->length += more;
	return start;
}

void
buffer_append(ByteBuffer *buffer, Bytes bytes)
{
	if (bytes.length > 0)
		memcpy(buffer_extend(buffer, bytes.length), bytes.data, bytes.length);
}

void
buffer_append_byte(ByteBuffer *buffer, uint8_t byte)
{
	*buffer_extend(buffer, 1) = byte;
}

void
buffer_append_string(ByteBuffer *buffer, const char *string)
{
	buffer_append(buffer, bytes_of_string(string));
}

void
buffer_append_format(ByteBuffer *buffer, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *string = string_vformat(format, args);
	va_end(args);

	buffer_append_string(buffer, string);
	mem_free(string);
}

char *
buffer_string(ByteBuffer *buffer)
{
	/* The terminator always fits, in the padding if need be. */
	*buffer_reserve(buffer, 0) = '\0';
	return (char *) buffer->data;
}
