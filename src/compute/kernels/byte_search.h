/*
 * byte_search.h
 *	  Searching UTF-8 strings, and stepping through their characters.
 */
#ifndef PAIMON_BYTE_SEARCH_H
#define PAIMON_BYTE_SEARCH_H

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/error.h"

#define NOT_FOUND SIZE_MAX

/*
 * Strings are looked at through a window of four blocks, which overlap if they
 * would pass the end. Most strings take one window, so no branch depends on their
 * length, where a loop over the blocks would be mispredicted for each string.
 */
#define BLOCK_BYTES ((size_t) 16)
#define WINDOW_BLOCKS 4
#define WINDOW_BYTES (WINDOW_BLOCKS * BLOCK_BYTES)

typedef uint8_t Block __attribute__((vector_size(BLOCK_BYTES)));

/* Runs the statement with "block" and its position "at". The text is no shorter than a block. */
#define FOR_EACH_BLOCK(text, window, ...) \
	_Pragma("GCC unroll 4") for (size_t index_ = 0; index_ < WINDOW_BLOCKS; index_++) \
	{ \
		size_t at = LESSER((window) + index_ * BLOCK_BYTES, (text).length - BLOCK_BYTES); \
		Block block; \
		memcpy(&block, (text).data + at, BLOCK_BYTES); \
		__VA_ARGS__; \
	}

/* A bit for each byte: its highest. */
static inline uint64_t
high_bits(Block block)
{
#ifdef __SSE2__
	return (uint64_t) _mm_movemask_epi8((__m128i) block);
#else
	const uint64_t highest = UINT64_C(0x8080808080808080);
	const uint64_t gatherer = UINT64_C(0x0002040810204081);
	uint64_t halves[2];

	memcpy(halves, &block, sizeof(halves));
	return (halves[0] & highest) * gatherer >> 56 | (halves[1] & highest) * gatherer >> 56 << 8;
#endif
}

/* A bit for each byte of the window that equals the one sought. */
static ALWAYS_INLINE uint64_t
places_of_byte(Bytes text, size_t window, uint8_t byte)
{
	uint64_t places = 0;

	FOR_EACH_BLOCK(text, window, places |= high_bits((Block) (block == byte)) << (at - window));
	return places;
}

/* Whether every byte is from 1 to 127. */
static inline bool
is_plain_ascii(Bytes text)
{
	Block bits = {0};
	uint8_t short_bits = 0;

	if (text.length < BLOCK_BYTES)
	{
		for (size_t i = 0; i < text.length; i++)
			short_bits |= text.data[i] | (uint8_t) (text.data[i] - 1);
		return short_bits < 0x80;
	}
	for (size_t window = 0; window < text.length; window += WINDOW_BYTES)
		FOR_EACH_BLOCK(text, window, bits |= block | (block - 1));
	return high_bits(bits) == 0;
}

/* For a position at which the needle's first and last bytes are known to match. */
static inline bool
matches_between_ends(Bytes text, size_t position, Bytes needle)
{
	if (UNLIKELY(needle.length > WINDOW_BYTES))
		check_interrupts();
	for (size_t i = 1; i + 1 < needle.length; i++)
	{
		if (text.data[position + i] != needle.data[i])
			return false;
	}
	return true;
}

/* The position of the first occurrence at or after start. The needle is not empty. */
static ALWAYS_INLINE size_t
bytes_find(Bytes text, size_t start, Bytes needle)
{
	size_t last = needle.length - 1;
	uint8_t first_byte = needle.data[0];
	uint8_t last_byte = needle.data[last];

	while (text.length >= BLOCK_BYTES && last < WINDOW_BYTES / 2 && start + last < text.length)
	{
		size_t window = LESSER(start, text.length - BLOCK_BYTES);
		uint64_t firsts = places_of_byte(text, window, first_byte);
		uint64_t lasts = places_of_byte(text, window, last_byte);

		for (uint64_t both = (firsts & lasts >> last) >> (start - window); both; both &= both - 1)
		{
			if (matches_between_ends(text, start + __builtin_ctzll(both), needle))
				return start + __builtin_ctzll(both);
		}
		start = window + WINDOW_BYTES - last;
	}
	for (; start + last < text.length; start++)
	{
		if (text.data[start] == first_byte && text.data[start + last] == last_byte &&
			matches_between_ends(text, start, needle))
			return start;
	}
	return NOT_FOUND;
}

static inline bool
is_continuation_byte(uint8_t byte)
{
	return (byte & 0xc0) == 0x80;
}

/* The position so many characters further on, or the end of the text. */
static inline size_t
skip_characters(Bytes text, size_t position, int64_t count)
{
	for (; count > 0 && position < text.length; count--)
	{
		position++;
		while (position < text.length && is_continuation_byte(text.data[position]))
			position++;
	}
	return position;
}

/* The position of the last so many characters, or 0 if there are fewer. */
static inline size_t
last_characters(Bytes text, int64_t count)
{
	size_t position = text.length;

	while (count > 0 && position > 0)
		count -= !is_continuation_byte(text.data[--position]);
	return position;
}

#endif /* PAIMON_BYTE_SEARCH_H */
