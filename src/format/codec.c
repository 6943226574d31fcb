/*
 * codec.c
 *	  Decompression and checksums.
 *
 * Each library decodes a whole input straight into its target, the slower ones
 * in steps so that a query can be cancelled.  Where the target proves too small
 * all is repeated with a larger one, which only extremely repetitive data needs.
 * No error is raised while a library holds memory, except for two contexts that
 * last with the process.
 */
#include "format/codec.h"

#define ZLIB_CONST

#include <brotli/decode.h>
#include <bzlib.h>
#include <lz4.h>
#include <lzma.h>
#include <snappy-c.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/bounds.h"
#include "base/cursor.h"
#include "base/memory.h"

/* A header and a trailer. */
#define GZIP_FRAME_BYTES 18

/* A declared size is taken on trust up to this much, or this many times the input. */
#define TRUSTED_BYTES ((size_t) (2 * MIB))
#define TRUSTED_RATIO 32

/* The first guess at a size that nothing declares, and the growth of a wrong one. */
#define GUESSED_RATIO 12
#define GROWTH 4

#define MAX_OUTPUT ((size_t) MAX_ALLOCATION - BUFFER_PADDING)

/* What the slowest codec yields in a fraction of a second. */
#define STEP_BYTES ((size_t) (2 * MIB))

#define OUTPUT_FULL (-1)
#define INPUT_DAMAGED (-2)

/* Returns the number of bytes produced, or one of the two above. */
typedef int64_t (*Decoder)(Bytes input, uint8_t *target, size_t capacity);

static void
require_context(bool created)
{
	if (!created)
		fail(FAIL_LIMIT, "out of memory for decompression");
}

/* The room for the next step; 0 if there is to be none. */
static size_t
next_step(size_t produced, size_t capacity)
{
	return cancel_is_pending() ? 0 : LESSER(capacity - produced, STEP_BYTES);
}

static int64_t
decode_none(Bytes input, uint8_t *target, size_t capacity)
{
	if (input.length > capacity)
		return OUTPUT_FULL;
	memcpy(target, input.data, input.length);
	return (int64_t) input.length;
}

static int64_t
decode_zstd(Bytes input, uint8_t *target, size_t capacity)
{
	static ZSTD_DCtx *context = NULL;

	if (!context)
		context = ZSTD_createDCtx();
	require_context(context != NULL);

	size_t size = ZSTD_decompressDCtx(context, target, capacity, input.data, input.length);

	if (!ZSTD_isError(size))
		return (int64_t) size;
	return ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall ? OUTPUT_FULL : INPUT_DAMAGED;
}

static int64_t
decode_snappy(Bytes input, uint8_t *target, size_t capacity)
{
	const char *source = (const char *) input.data;
	size_t size = capacity;

	switch (snappy_uncompress(source, input.length, (char *) target, &size))
	{
		case SNAPPY_OK:
			return (int64_t) size;
		case SNAPPY_BUFFER_TOO_SMALL:
			/* That says only what the header declares. */
			return snappy_validate_compressed_buffer(source, input.length) == SNAPPY_OK
					   ? OUTPUT_FULL
					   : INPUT_DAMAGED;
		default:
			return INPUT_DAMAGED;
	}
}

static int64_t
decode_lz4(Bytes input, uint8_t *target, size_t capacity)
{
	const char *source = (const char *) input.data;
	int room = (int) capacity;
	int size = LZ4_decompress_safe(source, (char *) target, (int) input.length, room);

	if (size >= 0)
		return size;

	/* The library has one result for both failures. */
	size = LZ4_decompress_safe_partial(source, (char *) target, (int) input.length, room, room);
	return size == room ? OUTPUT_FULL : INPUT_DAMAGED;
}

/* A frame is its decoded size, and then blocks, each led by its encoded size. */
static int64_t
decode_lz4_frames(Bytes input, uint8_t *target, size_t capacity)
{
	ByteCursor cursor = cursor_over(input);
	size_t produced = 0;
	size_t frame_end = 0;

	while (cursor_remaining(&cursor) >= sizeof(uint32_t))
	{
		uint32_t length = cursor_be32(&cursor);

		if (produced == frame_end)
		{
			frame_end += length;
			continue;
		}
		if (length > cursor_remaining(&cursor))
			return INPUT_DAMAGED;

		int64_t size =
			decode_lz4(cursor_take(&cursor, length), target + produced, capacity - produced);

		if (size < 0)
			return size;
		produced += size;
	}
	return produced == frame_end && cursor_remaining(&cursor) == 0 ? (int64_t) produced
																   : INPUT_DAMAGED;
}

static int64_t
decode_lz4_hadoop(Bytes input, uint8_t *target, size_t capacity)
{
	int64_t size = decode_lz4_frames(input, target, capacity);

	return size == INPUT_DAMAGED ? decode_lz4(input, target, capacity) : size;
}

static int64_t
decode_with_zlib(Bytes input, uint8_t *target, size_t capacity, int window_bits)
{
	static z_stream stream;
	static bool initialized = false;
	bool has_members = window_bits > 0;

	if (!initialized)
		initialized = inflateInit(&stream) == Z_OK;
	require_context(initialized);

	stream.next_in = input.data;
	stream.avail_in = input.length;
	stream.next_out = target;
	inflateReset2(&stream, window_bits);
	for (;;)
	{
		size_t room = next_step(stream.next_out - target, capacity);

		stream.avail_out = room;

		int status = inflate(&stream, Z_FINISH);

		if (status == Z_STREAM_END && (!has_members || stream.avail_in == 0))
			return stream.next_out - target;
		if (status == Z_STREAM_END)
			inflateReset2(&stream, window_bits);
		else if (status != Z_BUF_ERROR || stream.avail_out > 0)
			return INPUT_DAMAGED;
		else if (room == 0)
			return OUTPUT_FULL;
		check_interrupts();
	}
}

static int64_t
decode_gzip(Bytes input, uint8_t *target, size_t capacity)
{
	const int detect_header = 32;

	return decode_with_zlib(input, target, capacity, MAX_WBITS + detect_header);
}

static int64_t
decode_deflate(Bytes input, uint8_t *target, size_t capacity)
{
	return decode_with_zlib(input, target, capacity, -MAX_WBITS);
}

static int64_t
decode_brotli(Bytes input, uint8_t *target, size_t capacity)
{
	/* This library cannot reset a context. */
	BrotliDecoderState *state = BrotliDecoderCreateInstance(NULL, NULL, NULL);
	BrotliDecoderResult result;
	uint8_t *next = target;
	size_t room = next_step(0, capacity);

	require_context(state != NULL);
	do
		result =
			BrotliDecoderDecompressStream(state, &input.length, &input.data, &room, &next, NULL);
	while (result == BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT &&
		   (room = next_step(next - target, capacity)) > 0);
	BrotliDecoderDestroyInstance(state);

	if (result == BROTLI_DECODER_RESULT_SUCCESS)
		return next - target;
	return result == BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT ? OUTPUT_FULL : INPUT_DAMAGED;
}

static int64_t
decode_bzip2(Bytes input, uint8_t *target, size_t capacity)
{
	char *start = (char *) target;
	bz_stream stream = {
		.next_in = (char *) input.data, .avail_in = input.length, .next_out = start};
	int status = BZ2_bzDecompressInit(&stream, 0, 0);

	require_context(status == BZ_OK);
	while (status == BZ_OK && stream.avail_out == 0 &&
		   (stream.avail_out = next_step(stream.next_out - start, capacity)) > 0)
		status = BZ2_bzDecompress(&stream);
	BZ2_bzDecompressEnd(&stream);

	if (status == BZ_STREAM_END)
		return stream.next_out - start;
	return status == BZ_OK && stream.avail_out == 0 ? OUTPUT_FULL : INPUT_DAMAGED;
}

static int64_t
decode_xz(Bytes input, uint8_t *target, size_t capacity)
{
	const uint64_t memory_limit = 128 * MIB; /* twice what the strongest preset needs */
	lzma_stream stream = {.next_in = input.data, .avail_in = input.length, .next_out = target};
	lzma_ret status = lzma_stream_decoder(&stream, memory_limit, LZMA_CONCATENATED);

	require_context(status == LZMA_OK);
	while (status == LZMA_OK && stream.avail_out == 0 &&
		   (stream.avail_out = next_step(stream.next_out - target, capacity)) > 0)
		status = lzma_code(&stream, LZMA_FINISH);
	lzma_end(&stream);

	if (status == LZMA_STREAM_END)
		return stream.next_out - target;
	return status == LZMA_OK && stream.avail_out == 0 ? OUTPUT_FULL : INPUT_DAMAGED;
}

static const struct
{
	const char *name;
	Decoder decode;
} codecs[] = {
	[CODEC_NONE] = {"uncompressed", decode_none},	 [CODEC_ZSTD] = {"zstd", decode_zstd},
	[CODEC_SNAPPY] = {"snappy", decode_snappy},		 [CODEC_LZ4] = {"lz4", decode_lz4},
	[CODEC_LZ4_HADOOP] = {"lz4", decode_lz4_hadoop}, [CODEC_GZIP] = {"gzip", decode_gzip},
	[CODEC_DEFLATE] = {"deflate", decode_deflate},	 [CODEC_BROTLI] = {"brotli", decode_brotli},
	[CODEC_BZIP2] = {"bzip2", decode_bzip2},		 [CODEC_XZ] = {"xz", decode_xz},
};

/* Returns the number of bytes appended, or OUTPUT_FULL if there are more than the limit. */
static int64_t
decompress(Codec codec, Bytes input, size_t guess, size_t limit, ByteBuffer *output)
{
	const char *name = codecs[codec].name;
	size_t most = LESSER(limit, MAX_OUTPUT - output->length);
	size_t spare = output->capacity - output->length;

	if (input.length == 0)
	{
		buffer_reserve(output, 0);
		return 0;
	}
	for (size_t room = GREATER(guess, spare);; room *= GROWTH)
	{
		room = LESSER(room, most);

		int64_t size = codecs[codec].decode(input, buffer_reserve(output, room), room);

		if (size >= 0)
		{
			output->length += size;
			return size;
		}
		check_interrupts();
		require_intact(size == OUTPUT_FULL, "%s data is damaged", name);
		if (room == limit)
			return OUTPUT_FULL;
		if (room == most)
			fail(FAIL_LIMIT, "%s data holds more than the limit of 1 GB in one piece", name);
	}
}

void
codec_decompress_exact(Codec codec, Bytes input, size_t size, ByteBuffer *output)
{
	size_t trusted = GREATER(TRUSTED_BYTES, input.length * TRUSTED_RATIO);
	int64_t produced = decompress(codec, input, trusted, size, output);

	require_intact(produced == (int64_t) size, "%s data holds %s than the %zu bytes declared",
				   codecs[codec].name, produced == OUTPUT_FULL ? "more" : "fewer", size);
}

bool
codec_decompress_bounded(Codec codec, Bytes input, size_t limit, ByteBuffer *output)
{
	size_t guess = codec == CODEC_NONE ? input.length : input.length * GUESSED_RATIO + KIB;

	return decompress(codec, input, guess, limit, output) != OUTPUT_FULL;
}

uint32_t
crc32_update(uint32_t crc, Bytes bytes)
{
	return bytes.length == 0 ? crc : (uint32_t) crc32_z(crc, bytes.data, bytes.length);
}

/* The room is allocated first, so that no error comes between zlib's start and its end. */
Bytes
codec_deflate(Codec codec, Bytes input)
{
	size_t room = compressBound(input.length) + GZIP_FRAME_BYTES;
	uint8_t *output = mem_alloc(room);
	z_stream stream = {.next_in = (uint8_t *) input.data,
					   .avail_in = (uInt) input.length,
					   .next_out = output,
					   .avail_out = (uInt) room};
	int status =
		deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
					 codec == CODEC_GZIP ? MAX_WBITS + 16 : -MAX_WBITS, 8, Z_DEFAULT_STRATEGY);

	if (status == Z_OK)
		status = deflate(&stream, Z_FINISH);
	deflateEnd(&stream);
	if (status != Z_STREAM_END)
		fail(FAIL_LIMIT, "could not compress: out of memory");
	return bytes_of(output, stream.total_out);
}
