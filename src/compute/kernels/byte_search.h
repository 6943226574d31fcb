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

/* The position of the first occurrence at or after start. The needle is not empty. */
static inline size_t
bytes_find(Bytes text, size_t start, Bytes needle)
{
	if (start > text.length || text.length - start < needle.length)
		return NOT_FOUND;

	size_t last = needle.length - 1;
	size_t end = text.length - last; /* of the positions at which it may begin */

#ifdef __SSE2__
	/* Tries 16 positions at once by their first and last bytes. The final 16 may overlap. */
	const __m128i first_bytes = _mm_set1_epi8((char) needle.data[0]);
	const __m128i last_bytes = _mm_set1_epi8((char) needle.data[last]);

	for (; end >= 16 && start < end; start += 16)
	{
		size_t at = LESSER(start, end - 16);
		const uint8_t *block = text.data + at;
		unsigned candidates = _mm_movemask_epi8(_mm_and_si128(
			_mm_cmpeq_epi8(first_bytes, _mm_loadu_si128((const __m128i *) block)),
			_mm_cmpeq_epi8(last_bytes, _mm_loadu_si128((const __m128i *) (block + last)))));

		for (candidates >>= start - at; candidates; candidates &= candidates - 1)
		{
			size_t position = start + __builtin_ctz(candidates);

			if (memcmp(text.data + position, needle.data, last) == 0)
				return position;
			check_interrupts_at((int64_t) position + 1);
		}
	}
#endif
	for (; start < end; start++)
	{
		if (text.data[start] != needle.data[0] || text.data[start + last] != needle.data[last])
			continue;
		if (memcmp(text.data + start, needle.data, last) == 0)
			return start;
		check_interrupts_at((int64_t) start + 1);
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
