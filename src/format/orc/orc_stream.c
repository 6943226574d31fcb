/*
 * orc_stream.c
 *	  A range of an ORC file, decompressed one chunk at a time.
 *
 * In a compressed file each chunk has a header with its length, and a flag for
 * one that did not shrink and was stored as it is.  Values run on from one
 * chunk into the next.
 */
#include "format/orc/orc_stream.h"

#include "base/bounds.h"
#include "base/memory.h"

#define CHUNK_HEADER_LENGTH 3

/* How much of an uncompressed stream is read at once. */
#define PLAIN_CHUNK_LENGTH (64 * KIB)

static void
forget_chunk(OrcStream *stream)
{
	stream->chunk.length = 0;
	stream->chunk_offset = -1;
	stream->unread = cursor_over(buffer_bytes(&stream->chunk));
}

void
orc_stream_init(OrcStream *stream, OrcSource *source, ByteRange range)
{
	*stream = (OrcStream){
		.source = source,
		.range = range,
		.chunk = buffer_create(0),
		.joined = buffer_create(0),
	};
	forget_chunk(stream);
}

static int64_t
stored_bytes_left(const OrcStream *stream)
{
	return stream->range.length - stream->next_offset;
}

static void
read_stored(OrcStream *stream, int64_t length, ByteBuffer *target)
{
	require_intact(length > 0 && length <= stored_bytes_left(stream), "an ORC stream ends early");
	target->length = 0;
	file_read_into(stream->source->file, stream->range.offset + stream->next_offset, length,
				   buffer_extend(target, length));
	stream->next_offset += length;
}

static void
load_compressed_chunk(OrcStream *stream)
{
	OrcSource *source = stream->source;
	uint32_t header = 0;

	read_stored(stream, CHUNK_HEADER_LENGTH, &source->compressed);
	memcpy(&header, source->compressed.data, CHUNK_HEADER_LENGTH);

	uint32_t length = header >> 1;
	bool is_plain = header & 1;

	if (length == 0)
		return;
	read_stored(stream, length, is_plain ? &stream->chunk : &source->compressed);
	require_intact(
		is_plain || codec_decompress_bounded(source->codec, buffer_bytes(&source->compressed),
											 source->chunk_limit, &stream->chunk),
		"an ORC compression block holds more than the %zu bytes declared", source->chunk_limit);
}

static void
load_chunk(OrcStream *stream)
{
	check_interrupts();
	stream->chunk.length = 0;
	stream->chunk_offset = stream->next_offset;
	if (stream->source->codec == CODEC_NONE)
		read_stored(stream, LESSER(PLAIN_CHUNK_LENGTH, stored_bytes_left(stream)), &stream->chunk);
	else
		load_compressed_chunk(stream);
	stream->unread = cursor_over(buffer_bytes(&stream->chunk));
}

/* Up to that many bytes, all from one chunk. */
static Bytes
take_some(OrcStream *stream, uint64_t length)
{
	if (cursor_remaining(&stream->unread) == 0)
		load_chunk(stream);
	return cursor_take(&stream->unread, LESSER(length, cursor_remaining(&stream->unread)));
}

const uint8_t *
orc_stream_take_across(OrcStream *stream, uint64_t length)
{
	Bytes first = take_some(stream, length);

	if (first.length == length)
		return first.data;

	stream->joined.length = 0;
	buffer_append(&stream->joined, first);
	while (stream->joined.length < length)
		buffer_append(&stream->joined, take_some(stream, length - stream->joined.length));
	return stream->joined.data;
}

void
orc_stream_skip(OrcStream *stream, uint64_t length)
{
	while (length > 0)
		length -= take_some(stream, length).length;
}

int
orc_stream_position_count(const OrcStream *stream)
{
	return stream->source->codec == CODEC_NONE ? 1 : 2;
}

void
orc_stream_seek(OrcStream *stream, const uint64_t *positions)
{
	require_intact(positions[0] <= (uint64_t) stream->range.length,
				   "an ORC row index points outside its stream");
	if ((int64_t) positions[0] == stream->chunk_offset)
		stream->unread = cursor_over(buffer_bytes(&stream->chunk));
	else
	{
		forget_chunk(stream);
		stream->next_offset = (int64_t) positions[0];
	}
	if (stream->source->codec != CODEC_NONE)
		orc_stream_skip(stream, positions[1]);
}

Bytes
orc_read_range(OrcSource *source, ByteRange range, int64_t limit)
{
	OrcStream stream;

	orc_stream_init(&stream, source, range);
	while (stored_bytes_left(&stream) > 0)
	{
		buffer_append(&stream.joined, take_some(&stream, UINT64_MAX));
		if (stream.joined.length > (size_t) limit)
			fail(FAIL_LIMIT, "a section of an ORC file is larger than the limit of %" PRId64 " MB",
				 limit / MIB);
	}
	mem_free(stream.chunk.data);
	return buffer_bytes(&stream.joined);
}
