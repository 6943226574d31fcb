/*
 * levels.c
 *	  The repetition and definition levels of a page.
 */
#include "format/parquet/levels.h"

/* Compilers vectorize loops of a fixed length even at -O2. */
#define BLOCK 32

/* The deprecated encoding of levels fills each byte from the top; this turns it round in place. */
static void
reverse_packed_levels(uint8_t *packed, int64_t count, int width)
{
	for (; count > 0; count -= 8, packed += width)
	{
		uint64_t stored = load_be64(packed);
		uint64_t reversed = 0;

		for (int i = 0; i < 8; i++)
			reversed |= stored << (i * width) >> (64 - width) << (i * width);
		memcpy(packed, &reversed, (LESSER(count, 8) * width + 7) / 8);
	}
}

static RleDecoder
start_levels(const Page *page, ByteCursor *input, int max_level, int32_t encoding, int32_t size)
{
	int width = max_level == 0 ? 0 : 32 - __builtin_clz(max_level);

	if (page->type == PAGE_DATA_V2 || width == 0)
		return rle_over(cursor_take(input, size), width);
	if (encoding == ENCODING_RLE)
	{
		uint32_t stored_size = cursor_le32(input);

		return rle_over(cursor_take(input, stored_size), width);
	}
	require_intact(encoding == ENCODING_BIT_PACKED, "invalid encoding of levels in a Parquet page");

	Bytes packed = cursor_take(input, ((uint64_t) page->nvalues * width + 7) / 8);

	reverse_packed_levels((uint8_t *) packed.data, page->nvalues, width);
	return rle_over_packed(packed, width);
}

void
levels_start(const Page *page, const SchemaNode *node, ByteCursor *input, RleDecoder *repetition,
			 RleDecoder *definition)
{
	*repetition = start_levels(page, input, node->repetition_level, page->repetition_encoding,
							   page->repetition_size);
	*definition = start_levels(page, input, node->definition_level, page->definition_encoding,
							   page->definition_size);
}

int
levels_count_from(const uint8_t *levels, int count, uint8_t least)
{
	int total = 0;

	for (; count >= BLOCK; count -= BLOCK, levels += BLOCK)
	{
		uint8_t in_block = 0;

		for (int i = 0; i < BLOCK; i++)
			in_block += levels[i] >= least;
		total += in_block;
	}
	for (int i = 0; i < count; i++)
		total += levels[i] >= least;
	return total;
}

void
levels_to_nulls(const uint8_t *restrict levels, int count, uint8_t slot_level,
				uint8_t present_level, uint8_t *restrict nulls)
{
	for (; slot_level == 0 && count >= BLOCK; count -= BLOCK, levels += BLOCK, nulls += BLOCK)
	{
		for (int i = 0; i < BLOCK; i++)
			nulls[i] = levels[i] < present_level;
	}
	for (int i = 0; i < count; i++)
	{
		*nulls = levels[i] < present_level;
		nulls += levels[i] >= slot_level;
	}
}
