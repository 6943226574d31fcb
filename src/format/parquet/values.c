/*
 * values.c
 *	  Decoding the values of one page, in any encoding.
 */
#include "format/parquet/values.h"

#include "base/memory.h"

size_t
physical_width(const SchemaNode *node)
{
	static const size_t widths[] = {
		[PHYSICAL_BOOLEAN] = 1,
		[PHYSICAL_INT32] = 4,
		[PHYSICAL_INT64] = 8,
		[PHYSICAL_INT96] = 12,
		[PHYSICAL_FLOAT] = 4,
		[PHYSICAL_DOUBLE] = 8,
		[PHYSICAL_BYTE_ARRAY] = sizeof(Bytes),
	};

	return node->physical == PHYSICAL_FIXED ? (size_t) node->fixed_length : widths[node->physical];
}

size_t
plain_capacity(const SchemaNode *node, size_t size)
{
	if (node->physical == PHYSICAL_BOOLEAN)
		return size * 8;
	return size / (node->physical == PHYSICAL_BYTE_ARRAY ? sizeof(uint32_t) : physical_width(node));
}

ValueDecoder
value_decoder_create(const SchemaNode *node)
{
	return (ValueDecoder){
		.physical = node->physical,
		.width = physical_width(node),
		.previous = buffer_create(0),
		.room = buffer_create(0),
	};
}

static bool
encoding_suits(int32_t encoding, PhysicalType physical)
{
	switch (encoding)
	{
		case ENCODING_PLAIN:
		case ENCODING_PLAIN_DICTIONARY:
		case ENCODING_RLE_DICTIONARY:
			return true;
		case ENCODING_RLE:
			return physical == PHYSICAL_BOOLEAN;
		case ENCODING_DELTA_BINARY_PACKED:
			return physical == PHYSICAL_INT32 || physical == PHYSICAL_INT64;
		case ENCODING_DELTA_LENGTH_BYTE_ARRAY:
			return physical == PHYSICAL_BYTE_ARRAY;
		case ENCODING_DELTA_BYTE_ARRAY:
			return physical == PHYSICAL_BYTE_ARRAY || physical == PHYSICAL_FIXED;
		case ENCODING_BYTE_STREAM_SPLIT:
			return physical != PHYSICAL_BOOLEAN && physical != PHYSICAL_BYTE_ARRAY;
		default:
			fail(FAIL_UNSUPPORTED, "Parquet encoding %d is not supported", encoding);
	}
}

void
value_decoder_start(ValueDecoder *decoder, int32_t encoding, Bytes input)
{
	ByteCursor cursor = cursor_over(input);

	require_intact(encoding_suits(encoding, decoder->physical),
				   "Parquet encoding %d does not suit its column's type", encoding);
	decoder->encoding = encoding;
	decoder->runs = rle_over(bytes_of(input.data, 0), 0);

	/* A page of NULLs may be empty, whatever its encoding. */
	if (encoding_uses_dictionary(encoding) && input.length > 0)
	{
		int width = cursor_byte(&cursor);

		decoder->runs = rle_over(cursor_take_rest(&cursor), width);
	}
	else if (encoding == ENCODING_RLE && input.length > 0)
	{
		uint32_t size = cursor_le32(&cursor);

		decoder->runs = rle_over(cursor_take(&cursor, size), 1);
	}
	else if (decoder->physical == PHYSICAL_BOOLEAN)
		decoder->runs = rle_over_packed(input, 1);
	else if (encoding == ENCODING_DELTA_BINARY_PACKED)
		decoder->deltas = delta_over(input);
	else if (encoding == ENCODING_DELTA_LENGTH_BYTE_ARRAY || encoding == ENCODING_DELTA_BYTE_ARRAY)
	{
		if (encoding == ENCODING_DELTA_BYTE_ARRAY)
		{
			decoder->prefixes = delta_over(input);
			decoder->previous.length = 0;
			input = delta_rest(&decoder->prefixes);
		}
		decoder->deltas = delta_over(input);
		cursor = cursor_over(delta_rest(&decoder->deltas));
	}
	else if (encoding == ENCODING_BYTE_STREAM_SPLIT)
	{
		require_intact(input.length % decoder->width == 0,
					   "a Parquet page ends in the middle of a value");
		decoder->stream_length = input.length / decoder->width;
		cursor = cursor_over(bytes_of(input.data, decoder->stream_length));
	}
	decoder->input = cursor;
}

static void
read_plain_strings(ValueDecoder *decoder, int count, Bytes *target)
{
	const uint8_t *next = decoder->input.next;
	const uint8_t *end = decoder->input.end;

	for (int i = 0; i < count; i++)
	{
		/* A length that is past the end is in the padding, and fails the check. */
		int64_t length = load_le32(next);

		require_intact(length + 4 <= end - next, "a string runs past the end of its Parquet page");
		target[i] = bytes_of(next + 4, length);
		next += length + 4;
	}
	decoder->input.next = next;
}

static void
read_delta_length_strings(ValueDecoder *decoder, int count, Bytes *target)
{
	uint32_t lengths[BATCH_ROWS];

	delta_read(&decoder->deltas, count, sizeof(uint32_t), lengths);
	for (int i = 0; i < count; i++)
		target[i] = cursor_take(&decoder->input, lengths[i]);
}

/* Reads the lengths of DELTA_BYTE_ARRAY values, and returns the size of them all. */
static size_t
read_prefixed_lengths(ValueDecoder *decoder, int count, uint32_t *prefixes, uint32_t *suffixes)
{
	size_t length = decoder->previous.length;
	size_t available = cursor_remaining(&decoder->input);
	size_t total = 0;

	delta_read(&decoder->prefixes, count, sizeof(uint32_t), prefixes);
	delta_read(&decoder->deltas, count, sizeof(uint32_t), suffixes);
	for (int i = 0; i < count; i++)
	{
		require_intact(prefixes[i] <= length && suffixes[i] <= available,
					   "invalid prefix or suffix length in a Parquet page");
		available -= suffixes[i];
		length = (size_t) prefixes[i] + suffixes[i];
		total += length;
		require_intact(decoder->physical != PHYSICAL_FIXED || length == decoder->width,
					   "a value in a Parquet page does not have its column's fixed length");
	}
	return total;
}

static Bytes
next_prefixed_value(ValueDecoder *decoder, uint32_t prefix, uint32_t suffix)
{
	decoder->previous.length = prefix;
	buffer_append(&decoder->previous, cursor_take(&decoder->input, suffix));
	return buffer_bytes(&decoder->previous);
}

/* Values of a fixed length may be pointed at, so they go in the current arena. */
static void *
room_for(ValueDecoder *decoder, int count, void *room)
{
	if (room)
		return room;
	if (decoder->physical == PHYSICAL_FIXED)
		return mem_alloc(count * decoder->width + BUFFER_PADDING);
	return buffer_reserve(&decoder->room, count * decoder->width);
}

static const void *
read_prefixed_values(ValueDecoder *decoder, int count, void *room)
{
	uint32_t prefixes[BATCH_ROWS];
	uint32_t suffixes[BATCH_ROWS];
	size_t total = read_prefixed_lengths(decoder, count, prefixes, suffixes);
	uint8_t *contents = mem_alloc(total + BUFFER_PADDING);
	uint8_t *next = contents;
	Bytes *strings = decoder->physical == PHYSICAL_FIXED ? NULL : room_for(decoder, count, room);

	for (int i = 0; i < count; i++)
	{
		Bytes value = next_prefixed_value(decoder, prefixes[i], suffixes[i]);

		memcpy(next, value.data, value.length);
		if (strings)
			strings[i] = bytes_of(next, value.length);
		next += value.length;
	}
	return strings ? (const void *) strings : contents;
}

static ALWAYS_INLINE void
interleave(const uint8_t *restrict streams, size_t stream_length, size_t width, int count,
		   uint8_t *restrict target)
{
	for (int i = 0; i < count; i++)
	{
#pragma GCC unroll 8
		for (size_t byte = 0; byte < width; byte++)
			target[i * width + byte] = streams[byte * stream_length + i];
	}
}

static const void *
read_split_values(ValueDecoder *decoder, int count, void *room)
{
	const uint8_t *streams = cursor_take(&decoder->input, count).data;

	room = room_for(decoder, count, room);
	if (decoder->width == 4)
		interleave(streams, decoder->stream_length, 4, count, room);
	else if (decoder->width == 8)
		interleave(streams, decoder->stream_length, 8, count, room);
	else
		interleave(streams, decoder->stream_length, decoder->width, count, room);
	return room;
}

const void *
value_decoder_read(ValueDecoder *decoder, int count, void *room)
{
	if (decoder->encoding == ENCODING_DELTA_BYTE_ARRAY)
		return read_prefixed_values(decoder, count, room);
	if (decoder->encoding == ENCODING_BYTE_STREAM_SPLIT)
		return read_split_values(decoder, count, room);
	if (decoder->encoding == ENCODING_PLAIN && decoder->physical != PHYSICAL_BOOLEAN &&
		decoder->physical != PHYSICAL_BYTE_ARRAY)
		return cursor_take(&decoder->input, count * decoder->width).data;

	room = room_for(decoder, count, room);
	if (decoder->physical == PHYSICAL_BOOLEAN)
		require_intact(rle_read_bytes(&decoder->runs, count, room) <= 1,
					   "invalid boolean in a Parquet page");
	else if (decoder->encoding == ENCODING_PLAIN)
		read_plain_strings(decoder, count, room);
	else if (decoder->encoding == ENCODING_DELTA_BINARY_PACKED)
		delta_read(&decoder->deltas, count, decoder->width, room);
	else
		read_delta_length_strings(decoder, count, room);
	return room;
}

void
value_decoder_skip(ValueDecoder *decoder, int count)
{
	if (encoding_uses_dictionary(decoder->encoding) || decoder->physical == PHYSICAL_BOOLEAN)
		rle_skip(&decoder->runs, count);
	else if (decoder->encoding == ENCODING_BYTE_STREAM_SPLIT)
		cursor_take(&decoder->input, count);
	else if (decoder->encoding == ENCODING_DELTA_BYTE_ARRAY)
	{
		uint32_t prefixes[BATCH_ROWS];
		uint32_t suffixes[BATCH_ROWS];

		read_prefixed_lengths(decoder, count, prefixes, suffixes);
		for (int i = 0; i < count; i++)
			next_prefixed_value(decoder, prefixes[i], suffixes[i]);
	}
	else
		value_decoder_read(decoder, count, NULL);
}
