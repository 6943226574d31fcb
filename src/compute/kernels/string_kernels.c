/*
 * string_kernels.c
 *	  Functions of text.
 *
 * A stored string need not be valid UTF-8. Such a one is left to the server,
 * whose conversion raises the error and says where the string is from.
 */
#include "base/slab.h"
#include "compute/kernels/byte_search.h"
#include "compute/kernels/operands.h"

/* A longer result is left to the server, which knows how long a text may be. */
#define MAX_BUILT_LENGTH ((size_t) 1 << 24)

#define MAX_INTEGER_TEXT 20 /* bytes: a sign and 19 digits */
#define SAFE_DIGITS 18		/* so many always fit 64 bits */

static bool
has_valid_text(const Expression *call, const Vector *const *args, Selection selection)
{
	for (int arg = 0; arg < call->nargs; arg++)
	{
		if (call->args[arg]->is_constant || !type_is_string(args[arg]->type))
			continue;
		for (int i = 0; i < selection.count; i++)
		{
			Bytes text = string_in_row(args[arg], selection_row(selection, i));

			if (!is_plain_ascii(text) && utf8_valid_length(text) != text.length)
				return false;
		}
	}
	return true;
}

static inline Bytes
between(Bytes text, size_t start, size_t end)
{
	return start < end ? bytes_of(text.data + start, end - start) : bytes_of_string("");
}

static inline int64_t
count_characters(Bytes text)
{
	int64_t count = 0;

	if (is_plain_ascii(text))
		return (int64_t) text.length;
	for (size_t i = 0; i < text.length; i++)
		count += !is_continuation_byte(text.data[i]);
	return count;
}

/* Characters count from 1, and those before that take up some of the length. */
static inline Bytes
substring(Bytes text, int64_t first, int64_t length)
{
	size_t start = skip_characters(text, 0, first - 1);

	return between(text, start, skip_characters(text, start, length + LESSER(first - 1, 0)));
}

/* For a text that one window takes in. */
static inline Bytes
nth_part_by_byte(Bytes text, uint8_t separator, int64_t number)
{
	uint64_t ends = places_of_byte(text, 0, separator) | UINT64_C(1) << text.length;
	size_t start = 0;

	for (; number > 1 && ends; number--, ends &= ends - 1)
		start = __builtin_ctzll(ends) + 1;
	return between(text, start, ends ? __builtin_ctzll(ends) : 0);
}

static inline Bytes
nth_part(Bytes text, Bytes separator, int64_t number)
{
	size_t start = 0;

	if (separator.length == 1 && text.length >= BLOCK_BYTES && text.length < WINDOW_BYTES)
		return nth_part_by_byte(text, separator.data[0], number);
	for (;; number--)
	{
		size_t end = separator.length > 0 ? bytes_find(text, start, separator) : NOT_FOUND;

		if (number == 1)
			return between(text, start, LESSER(end, text.length));
		if (end == NOT_FOUND)
			return bytes_of_string("");
		start = end + separator.length;
	}
}

static inline Bytes
trim_spaces(Bytes text, Operation operation)
{
	size_t start = 0;
	size_t end = text.length;

	while (operation != OP_TRIM_END && start < end && text.data[start] == ' ')
		start++;
	while (operation != OP_TRIM_START && start < end && text.data[end - 1] == ' ')
		end--;
	return between(text, start, end);
}

/* The numbers are the second and third arguments. False if the server must be asked. */
static inline bool
cut(const Expression *call, const Vector *const *args, int row, const int64_t *numbers, Bytes *out)
{
	Bytes text = string_in_row(args[0], row);
	int64_t count = numbers[0];

	switch (call->operation)
	{
		case OP_SUBSTRING:
			*out = call->nargs == 3
					   ? substring(text, count, numbers[1])
					   : between(text, skip_characters(text, 0, count - 1), text.length);
			return numbers[1] >= 0;
		case OP_LEFT:
			*out = between(text, 0,
						   count >= 0 ? skip_characters(text, 0, count)
									  : last_characters(text, -count));
			return true;
		case OP_RIGHT:
			*out = between(
				text, count >= 0 ? last_characters(text, count) : skip_characters(text, 0, -count),
				text.length);
			return count != INT32_MIN;
		case OP_SPLIT_PART:
			*out = nth_part(text, VECTOR_AT(Bytes, args[1], row), numbers[1]);
			return numbers[1] > 0;
		default:
			*out = trim_spaces(text, call->operation);
			return true;
	}
}

const Vector *
cut_strings(Expression *call, const Vector *const *args, Rows rows)
{
	static const int64_t zero = 0;
	Operand operands[] = {{&zero, true}, {&zero, true}};
	Bytes *out = NEW_ROW_ARRAY(Bytes, rows);

	if (!has_valid_text(call, args, rows.selection))
		return NULL;
	for (int arg = 1; arg < call->nargs; arg++)
	{
		if (type_is_integer(args[arg]->type))
			operands[arg - 1] = integers_of(call->args[arg], rows);
	}
	for (int i = 0; i < rows.selection.count; i++)
	{
		int row = selection_row(rows.selection, i);
		int64_t numbers[] = {OPERAND_AT(int64_t, operands[0], row),
							 OPERAND_AT(int64_t, operands[1], row)};

		if (!cut(call, args, row, numbers, &out[row]))
			return NULL;
	}
	return vector_over(call->type, out, rows);
}

static inline int64_t
position_of(Bytes text, Bytes wanted)
{
	size_t start = wanted.length > 0 ? bytes_find(text, 0, wanted) : 0;

	return start == NOT_FOUND ? 0 : count_characters(between(text, 0, start)) + 1;
}

const Vector *
measure_strings(Expression *call, const Vector *const *args, Rows rows)
{
	int32_t *out = NEW_ROW_ARRAY(int32_t, rows);
	const Vector *texts = args[0];

	if (!has_valid_text(call, args, rows.selection))
		return NULL;
	if (call->operation == OP_OCTET_LENGTH)
		FOR_EACH_ROW(rows.selection, out[row] = (int32_t) VECTOR_AT(Bytes, texts, row).length);
	else if (call->operation == OP_LENGTH)
		FOR_EACH_ROW(rows.selection,
					 out[row] = (int32_t) count_characters(string_in_row(texts, row)));
	else
		FOR_EACH_ROW(rows.selection,
					 out[row] = (int32_t) position_of(string_in_row(texts, row),
													  VECTOR_AT(Bytes, args[1], row)));
	return vector_over(call->type, out, rows);
}

static inline uint8_t *
append(uint8_t *target, Bytes bytes)
{
	if (bytes.length > 0)
		memcpy(target, bytes.data, bytes.length);
	return target + bytes.length;
}

const Vector *
join_strings(Expression *call, const Vector *const *args, Rows rows)
{
	Bytes *out = NEW_ROW_ARRAY(Bytes, rows);
	Slab slab = {0};

	if (!has_valid_text(call, args, rows.selection))
		return NULL;
	for (int i = 0; i < rows.selection.count; i++)
	{
		int row = selection_row(rows.selection, i);
		Bytes a = string_in_row(args[0], row);
		Bytes b = string_in_row(args[1], row);
		size_t length = a.length + b.length;

		if (length > MAX_BUILT_LENGTH)
			return NULL;

		uint8_t *joined = slab_alloc(&slab, length);

		append(append(joined, a), b);
		out[row] = bytes_of(joined, length);
	}
	return vector_over(call->type, out, rows);
}

static bool
replace_all(Bytes text, Bytes from, Bytes to, Slab *slab, Bytes *out)
{
	size_t first = from.length > 0 ? bytes_find(text, 0, from) : NOT_FOUND;
	size_t length = text.length;
	size_t start = 0;

	*out = text;
	if (first == NOT_FOUND)
		return true;
	for (size_t at = first; at != NOT_FOUND; at = bytes_find(text, at + from.length, from))
		length += to.length - from.length;
	if (length > MAX_BUILT_LENGTH)
		return false;

	uint8_t *next = slab_alloc(slab, length);

	*out = bytes_of(next, length);
	for (size_t at = first; at != NOT_FOUND; at = bytes_find(text, start, from))
	{
		next = append(append(next, between(text, start, at)), to);
		start = at + from.length;
	}
	append(next, between(text, start, text.length));
	return true;
}

const Vector *
replace_strings(Expression *call, const Vector *const *args, Rows rows)
{
	Bytes *out = NEW_ROW_ARRAY(Bytes, rows);
	Slab slab = {0};

	if (!has_valid_text(call, args, rows.selection))
		return NULL;
	for (int i = 0; i < rows.selection.count; i++)
	{
		int row = selection_row(rows.selection, i);

		if (!replace_all(string_in_row(args[0], row), VECTOR_AT(Bytes, args[1], row),
						 string_in_row(args[2], row), &slab, &out[row]))
			return NULL;
	}
	return vector_over(call->type, out, rows);
}

/* Flips the case of the 26 ASCII letters from that one on. */
static inline void
flip_case(Bytes ascii, uint8_t first, uint8_t *out)
{
	if (ascii.length < BLOCK_BYTES)
	{
		for (size_t i = 0; i < ascii.length; i++)
			out[i] = ascii.data[i] ^ ((uint8_t) (ascii.data[i] - first) < 26 ? 0x20 : 0);
		return;
	}
	for (size_t window = 0; window < ascii.length; window += WINDOW_BYTES)
		FOR_EACH_BLOCK(ascii, window, block ^= (Block) (block - first < 26) & 0x20;
					   memcpy(out + at, &block, BLOCK_BYTES));
}

const Vector *
change_case(Expression *call, const Vector *const *args, Rows rows)
{
	Bytes *out = NEW_ROW_ARRAY(Bytes, rows);
	uint16_t *others = NEW_ROW_ARRAY(uint16_t, rows);
	Selection rest = {others, 0};
	Slab slab = {0};

	for (int i = 0; i < rows.selection.count; i++)
	{
		int row = selection_row(rows.selection, i);
		Bytes text = string_in_row(args[0], row);

		if (!is_plain_ascii(text))
		{
			others[rest.count++] = (uint16_t) row;
			continue;
		}

		uint8_t *changed = slab_alloc(&slab, text.length);

		flip_case(text, call->operation == OP_LOWER ? 'A' : 'a', changed);
		out[row] = bytes_of(changed, text.length);
	}
	if (rest.count > 0)
	{
		const Vector *by_server = call->fallback(call, args, rows_narrowed(rows, rest));

		FOR_EACH_ROW(rest, out[row] = VECTOR_AT(Bytes, by_server, row));
	}
	return vector_over(call->type, out, rows);
}

Bytes
integer_text(int64_t integer, Slab *slab)
{
	uint8_t *end = (uint8_t *) slab_alloc(slab, MAX_INTEGER_TEXT) + MAX_INTEGER_TEXT;
	uint8_t *start = end;
	uint64_t rest = integer < 0 ? -(uint64_t) integer : (uint64_t) integer;

	do
		*--start = (uint8_t) ('0' + rest % 10);
	while ((rest /= 10) != 0);
	if (integer < 0)
		*--start = '-';
	return bytes_of(start, end - start);
}

const Vector *
integer_to_string(Expression *call, const Vector *const *args, Rows rows)
{
	const int64_t *values = integers_of(call->args[0], rows).values;
	Bytes *out = NEW_ROW_ARRAY(Bytes, rows);
	Slab slab = {0};

	FOR_EACH_ROW(rows.selection, out[row] = integer_text(values[row], &slab));
	return vector_over(call->type, out, rows);
}

/* Takes only plain digits, perhaps after a minus sign. */
static inline bool
parse_integer(Bytes text, int64_t *integer)
{
	size_t start = text.length > 0 && text.data[0] == '-';
	int64_t magnitude = 0;

	if (text.length == start || text.length - start > SAFE_DIGITS)
		return false;
	for (size_t i = start; i < text.length; i++)
	{
		if (!ascii_is_digit(text.data[i]))
			return false;
		magnitude = magnitude * 10 + (text.data[i] - '0');
	}
	*integer = start > 0 ? -magnitude : magnitude;
	return true;
}

const Vector *
string_to_integer(Expression *call, const Vector *const *args, Rows rows)
{
	int64_t *out = NEW_ROW_ARRAY(int64_t, rows);

	for (int i = 0; i < rows.selection.count; i++)
	{
		int row = selection_row(rows.selection, i);

		if (!parse_integer(VECTOR_AT(Bytes, args[0], row), &out[row]))
			return NULL;
	}
	return integers_result(call, out, 0, rows);
}
