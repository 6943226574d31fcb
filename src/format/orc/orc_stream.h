/*
 * orc_stream.h
 *	  A range of an ORC file, decompressed one chunk at a time.
 */
#ifndef PAIMON_ORC_STREAM_H
#define PAIMON_ORC_STREAM_H

#include "base/cursor.h"
#include "format/codec.h"
#include "io/file_io.h"

/* What the streams of a file share. */
typedef struct OrcSource
{
	InputFile *file;
	Codec codec;
	size_t chunk_limit; /* once decompressed */
	ByteBuffer compressed;
} OrcSource;

typedef struct OrcStream
{
	ByteCursor unread; /* of the current chunk */
	OrcSource *source;
	ByteRange range;
	int64_t chunk_offset; /* within the range; -1 before the first */
	int64_t next_offset;
	ByteBuffer chunk;
	ByteBuffer joined; /* bytes that were taken across chunks */
} OrcStream;

/* The stream's buffers belong to the arena that is current now. */
extern void orc_stream_init(OrcStream *stream, OrcSource *source, ByteRange range);

/* How many numbers of a row index entry orc_stream_seek() takes. */
extern int orc_stream_position_count(const OrcStream *stream);
extern void orc_stream_seek(OrcStream *stream, const uint64_t *positions);
extern void orc_stream_skip(OrcStream *stream, uint64_t length);

/* The whole of a range, in the current arena; FAIL_LIMIT if it is longer than the limit. */
extern Bytes orc_read_range(OrcSource *source, ByteRange range, int64_t limit);

extern const uint8_t *orc_stream_take_across(OrcStream *stream, uint64_t length);

/* The bytes are valid until the stream is next used, and BUFFER_PADDING more are readable. */
static inline const uint8_t *
orc_stream_take(OrcStream *stream, uint64_t length)
{
	const uint8_t *start = stream->unread.next;

	if (UNLIKELY(length > cursor_remaining(&stream->unread)))
		return orc_stream_take_across(stream, length);
	stream->unread.next += length;
	return start;
}

static inline uint8_t
orc_stream_byte(OrcStream *stream)
{
	return *orc_stream_take(stream, 1);
}

#endif /* PAIMON_ORC_STREAM_H */
