/*
 * delta.c
 *	  Parquet's DELTA_BINARY_PACKED encoding of integers.
 */
#include "format/parquet/delta.h"

DeltaDecoder
delta_over(Bytes input)
{
	DeltaDecoder decoder = {.input = cursor_over(input), .packed = input.data};

	/* A page of NULLs may leave out even the header. */
	if (input.length == 0)
		return decoder;

	uint64_t block_size = cursor_varint(&decoder.input);
	uint64_t miniblocks = cursor_varint(&decoder.input);
	uint64_t count = cursor_varint(&decoder.input);

	require_intact(block_size > 0 && block_size <= INT32_MAX && miniblocks > 0 &&
					   miniblocks <= block_size && block_size % (miniblocks * 8) == 0 &&
					   count <= INT32_MAX,
				   "invalid delta encoding header in a Parquet page");
	decoder.miniblocks_per_block = miniblocks;
	decoder.miniblock_size = block_size / miniblocks;
	decoder.last_value = cursor_zigzag(&decoder.input);

	/* The first value acts as a miniblock of one, whose delta is 0. */
	decoder.miniblock_left = count > 0;
	decoder.unclaimed = count - decoder.miniblock_left;
	return decoder;
}

static void
start_miniblock(DeltaDecoder *decoder)
{
	require_intact(decoder->unclaimed > 0, "a Parquet page has too few values");
	if (cursor_remaining(&decoder->widths) == 0)
	{
		decoder->min_delta = cursor_zigzag(&decoder->input);
		decoder->widths = cursor_over(cursor_take(&decoder->input, decoder->miniblocks_per_block));
	}
	decoder->width = cursor_byte(&decoder->widths);
	require_intact(decoder->width <= 64, "invalid bit width %d in a Parquet page", decoder->width);
	decoder->miniblock_left = LESSER(decoder->miniblock_size, decoder->unclaimed);
	decoder->unclaimed -= decoder->miniblock_left;

	/* Some writers leave out the padding of the last miniblock. */
	uint64_t needed = (decoder->miniblock_left * decoder->width + 7) / 8;
	uint64_t padded =
		LESSER(decoder->miniblock_size * decoder->width / 8, cursor_remaining(&decoder->input));

	decoder->packed = cursor_take(&decoder->input, GREATER(needed, padded)).data;
	decoder->next_bit = 0;
}

Bytes
delta_rest(const DeltaDecoder *decoder)
{
	DeltaDecoder ahead = *decoder;

	while (ahead.unclaimed > 0)
	{
		check_interrupts();
		start_miniblock(&ahead);
	}
	return cursor_take_rest(&ahead.input);
}

static ALWAYS_INLINE void
read_from_miniblock(DeltaDecoder *decoder, int count, size_t value_size, uint8_t *target)
{
	const uint8_t *packed = decoder->packed;
	int width = decoder->width;
	uint64_t mask = width == 64 ? UINT64_MAX : (UINT64_C(1) << width) - 1;
	uint64_t min_delta = decoder->min_delta;
	uint64_t value = decoder->last_value;
	uint64_t bit = decoder->next_bit;

	for (int i = 0; i < count; i++, bit += width)
	{
		uint64_t delta = load_le64(packed + bit / 8) >> bit % 8;

		if (UNLIKELY(width > 56) && bit % 8 != 0)
			delta |= (uint64_t) packed[bit / 8 + 8] << (64 - bit % 8);
		value += min_delta + (delta & mask);
		memcpy(target + i * value_size, &value, value_size);
	}
	decoder->last_value = value;
	decoder->next_bit = bit;
	decoder->miniblock_left -= count;
}

void
delta_read(DeltaDecoder *decoder, int count, size_t value_size, void *target)
{
	for (int done = 0; done < count;)
	{
		if (decoder->miniblock_left == 0)
			start_miniblock(decoder);

		int taken = (int) LESSER((uint64_t) (count - done), decoder->miniblock_left);
		uint8_t *next = (uint8_t *) target + done * value_size;

		if (value_size == sizeof(int32_t))
			read_from_miniblock(decoder, taken, sizeof(int32_t), next);
		else
			read_from_miniblock(decoder, taken, sizeof(int64_t), next);
		done += taken;
	}
}
