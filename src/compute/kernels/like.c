/*
 * like.c
 *	  LIKE with a constant pattern.
 *
 * The pattern is cut into segments at each %. The first must match at the start
 * and the last at the end. Each of the others takes its earliest match, which
 * leaves the most for the rest, so there is no backtracking.
 */
#include "compute/kernels/byte_search.h"
#include "compute/kernels/operands.h"

/* Stands for _ in a segment. Text cannot hold it. */
#define ANY_CHARACTER '\0'

typedef struct Segment
{
	Bytes bytes;
	int64_t ncharacters;
	bool has_wildcards;
} Segment;

typedef struct Pattern
{
	Segment *segments;
	int nsegments; /* 0 if the pattern ends in an escape, which may be an error */
} Pattern;

static Pattern *
parse_pattern(Bytes text)
{
	Pattern *pattern = mem_new(Pattern);
	uint8_t *next = mem_alloc(text.length);
	Segment *segment = array_push(pattern->segments, pattern->nsegments);

	segment->bytes.data = next;
	for (size_t i = 0; i < text.length; i++)
	{
		uint8_t byte = text.data[i];

		if (byte == '%')
		{
			segment = array_push(pattern->segments, pattern->nsegments);
			segment->bytes.data = next;
			continue;
		}
		if (byte == '\\' && ++i == text.length)
			return mem_new(Pattern);
		*next++ = byte == '_' ? ANY_CHARACTER : text.data[i];
		segment->bytes.length++;
		segment->ncharacters += !is_continuation_byte(text.data[i]);
		segment->has_wildcards |= byte == '_';
	}
	return pattern;
}

/* Where a match that begins at that position ends. */
static inline size_t
match_at(const Segment *segment, Bytes text, size_t position)
{
	for (size_t i = 0; i < segment->bytes.length; i++)
	{
		if (position == text.length)
			return NOT_FOUND;
		if (segment->bytes.data[i] == ANY_CHARACTER)
			position = skip_characters(text, position, 1);
		else if (segment->bytes.data[i] != text.data[position++])
			return NOT_FOUND;
	}
	return position;
}

/* Where the earliest match from that position on ends. */
static inline size_t
match_from(const Segment *segment, Bytes text, size_t position)
{
	if (segment->bytes.length == 0)
		return position;
	if (!segment->has_wildcards)
	{
		position = bytes_find(text, position, segment->bytes);
		return position == NOT_FOUND ? NOT_FOUND : position + segment->bytes.length;
	}
	for (; position < text.length; position = skip_characters(text, position, 1))
	{
		size_t end = match_at(segment, text, position);

		if (end != NOT_FOUND)
			return end;
		check_interrupts_at((int64_t) position + 1);
	}
	return NOT_FOUND;
}

static ALWAYS_INLINE bool
matches(const Pattern *pattern, Bytes text)
{
	const Segment *last = &pattern->segments[pattern->nsegments - 1];
	size_t position = match_at(pattern->segments, text, 0);

	if (pattern->nsegments == 1)
		return position == text.length;
	for (const Segment *segment = pattern->segments + 1; segment < last && position != NOT_FOUND;
		 segment++)
		position = match_from(segment, text, position);
	if (position == NOT_FOUND)
		return false;

	size_t tail = last_characters(text, last->ncharacters);

	return tail >= position && match_at(last, text, tail) == text.length;
}

/* The commonest form, as in '%word%'. */
static bool
is_containment(const Pattern *pattern)
{
	const Segment *segments = pattern->segments;

	return pattern->nsegments == 3 && segments[0].bytes.length + segments[2].bytes.length == 0 &&
		   segments[1].bytes.length > 0 && !segments[1].has_wildcards;
}

Selection
match_like(Expression *call, const Vector *const *args, Rows rows)
{
	if (!call->state)
	{
		Arena *caller = arena_switch(call->arena);

		call->state = parse_pattern(VECTOR_AT(Bytes, args[1], 0));
		arena_switch(caller);
	}

	const Pattern *pattern = call->state;
	bool wanted = call->operation == OP_EQUAL;

	if (pattern->nsegments == 0)
		return UNDECIDED;
	if (is_containment(pattern))
	{
		Bytes needle = pattern->segments[1].bytes;

		RETURN_ROWS_WHERE(rows.selection, (bytes_find(string_in_row(args[0], row), 0, needle) !=
										   NOT_FOUND) == wanted);
	}
	RETURN_ROWS_WHERE(rows.selection, matches(pattern, string_in_row(args[0], row)) == wanted);
}

Selection
match_prefix(Expression *call, const Vector *const *args, Rows rows)
{
	RETURN_ROWS_WHERE(rows.selection, bytes_start_with(VECTOR_AT(Bytes, args[0], row),
													   string_in_row(args[1], row)));
}
