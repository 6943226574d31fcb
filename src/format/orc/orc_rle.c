/*
 * orc_rle.c
 *	  The run-length encodings of ORC streams.
 *
 * A run is decoded whole, straight into the caller's array if that has room
 * for the longest.  Arithmetic is unsigned, because writers let it wrap.
 */
#include "format/orc/orc_rle.h"

#include "base/memory.h"

#define MAX_RUN_LENGTH 512
#define MIN_REPEATS 3
#define MAX_PATCHES 31

/* The top two bits of a run's header, in version 2. */
typedef enum RunKind
{
	RUN_SHORT_REPEAT,
	RUN_DIRECT,
	RUN_PATCHED_BASE,
	RUN_DELTA,
} RunKind;

/* Bit widths, by their 5-bit codes. */
static const uint8_t widths[32] = {1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
								   17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56, 64};

OrcDecoder *
orc_decoder_create(OrcSource *source, ByteRange range, OrcCoding coding, bool is_signed)
{
	OrcDecoder *decoder = mem_new(OrcDecoder);

	orc_stream_init(&decoder->stream, source, range);
	decoder->coding = coding;
	decoder->is_signed = is_signed;
	if (coding != CODING_RAW)
		decoder->run = mem_alloc(MAX_RUN_LENGTH * sizeof(int64_t));
	return decoder;
}

static uint64_t
read_varint(OrcStream *stream)
{
	uint64_t value = 0;

	for (int shift = 0; shift < 64; shift += 7)
	{
		uint8_t byte = orc_stream_byte(stream);

		value |= (uint64_t) (byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	fail(FAIL_DAMAGED, "a variable-length integer is too long");
}

static uint64_t
with_sign(const OrcDecoder *decoder, uint64_t stored)
{
	return decoder->is_signed ? (uint64_t) zigzag_decode(stored) : stored;
}

static void
fill_progression(uint64_t *values, int count, uint64_t first, uint64_t step)
{
	for (int i = 0; i < count; i++)
		values[i] = first + i * step;
}

/* Big-endian numbers.  With the widths that occur, none straddles more than 8 bytes. */
static void
unpack(OrcStream *stream, int width, uint64_t *values, int count)
{
	const uint8_t *packed = orc_stream_take(stream, (count * width + 7) / 8);

	for (size_t i = 0, bit = 0; i < (size_t) count; i++, bit += width)
		values[i] = load_be64(packed + bit / 8) << bit % 8 >> (64 - width);
}

static uint64_t
read_big_endian(OrcStream *stream, int nbytes)
{
	return load_be64(orc_stream_take(stream, nbytes)) >> (64 - 8 * nbytes);
}

static int
decode_byte_run(OrcStream *stream, uint64_t *values)
{
	int header = orc_stream_byte(stream);
	bool repeats = header < 0x80;
	int count = repeats ? header + MIN_REPEATS : 0x100 - header;
	const int8_t *bytes = (const int8_t *) orc_stream_take(stream, repeats ? 1 : count);

	for (int i = 0; i < count; i++)
		values[i] = (uint64_t) (int64_t) bytes[repeats ? 0 : i];
	return count;
}

static int
decode_run_v1(OrcDecoder *decoder, uint64_t *values)
{
	OrcStream *stream = &decoder->stream;
	int header = orc_stream_byte(stream);

	if (header < 0x80)
	{
		int8_t step = (int8_t) orc_stream_byte(stream);

		fill_progression(values, header + MIN_REPEATS, with_sign(decoder, read_varint(stream)),
						 (uint64_t) (int64_t) step);
		return header + MIN_REPEATS;
	}
	for (int i = 0; i < 0x100 - header; i++)
		values[i] = with_sign(decoder, read_varint(stream));
	return 0x100 - header;
}

static int
round_up_width(int width)
{
	for (int code = 0; code < COUNT_OF(widths); code++)
	{
		if (widths[code] >= width)
			return widths[code];
	}
	fail(FAIL_DAMAGED, "an ORC run has patches that are too wide");
}

/* Small offsets from a base, and a list of the high bits of the few large ones. */
static void
decode_patched_base(OrcStream *stream, int width, uint64_t *values, int count)
{
	int sizes = (int) read_big_endian(stream, 2);
	int base_bytes = (sizes >> 13) + 1;
	int patch_width = widths[sizes >> 8 & 31];
	int gap_width = (sizes >> 5 & 7) + 1;
	int npatches = sizes & MAX_PATCHES;
	uint64_t base = read_big_endian(stream, base_bytes);
	uint64_t sign = UINT64_C(1) << (8 * base_bytes - 1);
	uint64_t patches[MAX_PATCHES];
	uint64_t position = 0;

	unpack(stream, width, values, count);
	unpack(stream, round_up_width(gap_width + patch_width), patches, npatches);
	for (int i = 0; i < npatches; i++)
	{
		position += patches[i] >> patch_width;
		require_intact(position < (uint64_t) count && width < 64,
					   "an ORC run has a patch outside it");
		values[position] |= (patches[i] & ((UINT64_C(1) << patch_width) - 1)) << width;
	}

	if (base & sign)
		base = -(base ^ sign);
	for (int i = 0; i < count; i++)
		values[i] += base;
}

/* The first step has a sign, which the others share.  With no width they all equal it. */
static void
decode_deltas(OrcDecoder *decoder, int width, uint64_t *values, int count)
{
	uint64_t first = with_sign(decoder, read_varint(&decoder->stream));
	int64_t step = zigzag_decode(read_varint(&decoder->stream));

	fill_progression(values, width == 0 ? count : 2, first, (uint64_t) step);
	if (width == 0)
		return;

	require_intact(count >= 2, "an ORC run of differences is too short");
	unpack(&decoder->stream, width, values + 2, count - 2);

	uint64_t value = values[1];

	for (int i = 2; i < count; i++)
	{
		value += step < 0 ? -values[i] : values[i];
		values[i] = value;
	}
}

static int
decode_run_v2(OrcDecoder *decoder, uint64_t *values)
{
	OrcStream *stream = &decoder->stream;
	int header = orc_stream_byte(stream);
	RunKind kind = header >> 6;

	if (kind == RUN_SHORT_REPEAT)
	{
		uint64_t value = with_sign(decoder, read_big_endian(stream, (header >> 3) + 1));

		fill_progression(values, (header & 7) + MIN_REPEATS, value, 0);
		return (header & 7) + MIN_REPEATS;
	}

	int code = header >> 1 & 31;
	int count = ((header & 1) << 8 | orc_stream_byte(stream)) + 1;

	if (kind == RUN_DELTA)
		decode_deltas(decoder, code == 0 ? 0 : widths[code], values, count);
	else if (kind == RUN_PATCHED_BASE)
		decode_patched_base(stream, widths[code], values, count);
	else
	{
		unpack(stream, widths[code], values, count);
		for (int i = 0; decoder->is_signed && i < count; i++)
			values[i] = (uint64_t) zigzag_decode(values[i]);
	}
	return count;
}

static int
decode_run(OrcDecoder *decoder, int64_t *values)
{
	switch (decoder->coding)
	{
		case CODING_INTEGERS_V2:
			return decode_run_v2(decoder, (uint64_t *) values);
		case CODING_INTEGERS_V1:
			return decode_run_v1(decoder, (uint64_t *) values);
		default:
			return decode_byte_run(&decoder->stream, (uint64_t *) values);
	}
}

/* Values that are decoded and not yet used: at least one. */
static int
available(OrcDecoder *decoder)
{
	if (decoder->run_used == decoder->run_length)
	{
		decoder->run_length = decode_run(decoder, decoder->run);
		decoder->run_used = 0;
	}
	return decoder->run_length - decoder->run_used;
}

void
orc_decoder_read(OrcDecoder *decoder, int64_t *values, int count)
{
	for (int done = 0; done < count;)
	{
		if (decoder->run_used == decoder->run_length && count - done >= MAX_RUN_LENGTH)
		{
			done += decode_run(decoder, values + done);
			continue;
		}

		int ready = available(decoder);
		int taken = LESSER(ready, count - done);

		memcpy(values + done, decoder->run + decoder->run_used, taken * sizeof(int64_t));
		decoder->run_used += taken;
		done += taken;
	}
}

static uint8_t
next_byte(OrcDecoder *decoder)
{
	available(decoder);
	return (uint8_t) decoder->run[decoder->run_used++];
}

static uint8_t
next_bit(OrcDecoder *decoder)
{
	if (decoder->bits_left == 0)
	{
		decoder->byte = next_byte(decoder);
		decoder->bits_left = 8;
	}
	return decoder->byte >> --decoder->bits_left & 1;
}

void
orc_decoder_read_bits(OrcDecoder *decoder, uint8_t *bits, int count)
{
	int done = 0;

	while (done < count && decoder->bits_left > 0)
		bits[done++] = next_bit(decoder);
	for (; count - done >= 8; done += 8)
	{
		/* The product has copies 9 bits apart, which puts a different bit atop each byte. */
		uint64_t copies = next_byte(decoder) * UINT64_C(0x8040201008040201);

		store_le64(bits + done, copies >> 7 & UINT64_C(0x0101010101010101));
	}
	while (done < count)
		bits[done++] = next_bit(decoder);
}

static void
skip_run_values(OrcDecoder *decoder, uint64_t count)
{
	while (count > 0)
	{
		uint64_t ready = available(decoder);
		uint64_t skipped = LESSER(ready, count);

		check_interrupts();
		decoder->run_used += (int) skipped;
		count -= skipped;
	}
}

static void
skip_bits(OrcDecoder *decoder, uint64_t count)
{
	for (; count > 0 && decoder->bits_left > 0; count--)
		next_bit(decoder);
	skip_run_values(decoder, count / 8);
	for (count %= 8; count > 0; count--)
		next_bit(decoder);
}

void
orc_decoder_skip(OrcDecoder *decoder, uint64_t count)
{
	if (decoder->coding == CODING_RAW)
		orc_stream_skip(&decoder->stream, count);
	else if (decoder->coding == CODING_BITS)
		skip_bits(decoder, count);
	else
		skip_run_values(decoder, count);
}

int
orc_decoder_position_count(const OrcDecoder *decoder)
{
	return orc_stream_position_count(&decoder->stream) + (decoder->coding != CODING_RAW) +
		   (decoder->coding == CODING_BITS);
}

/* After the place of a run come the values to skip from there, and then the bits. */
void
orc_decoder_seek(OrcDecoder *decoder, const uint64_t *positions)
{
	orc_stream_seek(&decoder->stream, positions);
	positions += orc_stream_position_count(&decoder->stream);
	decoder->run_length = decoder->run_used = decoder->bits_left = 0;
	if (decoder->coding != CODING_RAW)
		skip_run_values(decoder, positions[0]);
	if (decoder->coding == CODING_BITS)
		skip_bits(decoder, positions[1]);
}
