/*
 * text.c
 *	  Strings, UTF-8, and values as people type them.
 */
#include "base/text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/bounds.h"
#include "base/buffer.h"
#include "base/cursor.h"
#include "base/memory.h"

typedef struct Unit
{
	const char *spellings;
	int64_t factor;
} Unit;

char *
string_copy(const char *string)
{
	return string ? mem_copy(string, strlen(string) + 1) : NULL;
}

char *
string_of_bytes(Bytes bytes)
{
	char *string = mem_alloc(bytes.length + 1);

	if (bytes.length > 0)
		memcpy(string, bytes.data, bytes.length);
	string[bytes.length] = '\0';
	require_intact(strlen(string) == bytes.length, "the name \"%s\" goes on past a NUL", string);
	return string;
}

char *
string_vformat(const char *format, va_list args)
{
	va_list measured;

	va_copy(measured, args);
	int length = vsnprintf(NULL, 0, format, measured);
	va_end(measured);

	size_t size = length < 0 ? SIZE_MAX : (size_t) length + 1;
	char *string = mem_alloc(size);

	(void) vsnprintf(string, size, format, args);
	return string;
}

char *
string_format(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *string = string_vformat(format, args);
	va_end(args);
	return string;
}

static char *
copy_trimmed(const char *start, const char *end)
{
	while (start < end && ascii_is_blank(*start))
		start++;
	while (end > start && ascii_is_blank(end[-1]))
		end--;
	return string_of_bytes(bytes_of(start, end - start));
}

char *
string_trim(const char *string)
{
	return copy_trimmed(string, string + strlen(string));
}

char *
string_lower(const char *string)
{
	char *lower = mem_copy(string, strlen(string) + 1);

	for (char *c = lower; *c; c++)
		*c = ascii_lower(*c);
	return lower;
}

bool
string_equal(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

bool
string_equal_any_case(const char *a, const char *b)
{
	if (!a || !b)
		return a == b;
	for (; ascii_lower(*a) == ascii_lower(*b); a++, b++)
	{
		if (*a == '\0')
			return true;
	}
	return false;
}

int
string_edit_distance(const char *a, const char *b)
{
	int length = (int) strlen(b);
	int *row = mem_new_array(int, length + 1);

	for (int j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++)
	{
		int diagonal = row[0]++;

		for (int j = 1; j <= length; j++)
		{
			int replaced = diagonal + (*a != b[j - 1]);

			diagonal = row[j];
			row[j] = LESSER(replaced, LESSER(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}

bool
string_ends_with(const char *string, const char *suffix)
{
	size_t length = strlen(string);
	size_t suffix_length = strlen(suffix);

	return length >= suffix_length && strcmp(string + length - suffix_length, suffix) == 0;
}

const char *
string_after(const char *string, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(string, prefix, length) == 0 ? string + length : NULL;
}

StringList
string_split(const char *string, char separator)
{
	StringList pieces = {0};

	while (string)
	{
		const char *end = strchr(string, separator);
		char *piece = copy_trimmed(string, end ? end : string + strlen(string));

		if (piece[0] != '\0')
			string_list_add(&pieces, piece);
		string = end ? end + 1 : NULL;
	}
	return pieces;
}

void
string_list_add(StringList *list, const char *item)
{
	*array_push(list->items, list->count) = item;
}

int
string_list_find(StringList list, const char *item)
{
	for (int i = 0; i < list.count; i++)
	{
		if (strcmp(list.items[i], item) == 0)
			return i;
	}
	return -1;
}

static int
compare_strings(const void *a, const void *b)
{
	return strcmp(*(const char *const *) a, *(const char *const *) b);
}

void
string_list_sort(StringList list)
{
	if (list.count > 1)
		qsort(list.items, list.count, sizeof(char *), compare_strings);
}

char *
string_list_join(StringList list, const char *separator)
{
	ByteBuffer joined = {0};

	for (int i = 0; i < list.count; i++)
	{
		if (i > 0)
			buffer_append_string(&joined, separator);
		buffer_append_string(&joined, list.items[i]);
	}
	return buffer_string(&joined);
}

/* Reads a leading integer, and returns what follows it in lower case; NULL if there is none. */
static const char *
parse_leading_integer(const char *text, int64_t *value)
{
	char *rest;

	errno = 0;
	*value = strtoll(text, &rest, 10);
	return errno != 0 || rest == text ? NULL : string_lower(string_trim(rest));
}

bool
text_parse_integer(const char *text, int64_t *value)
{
	return string_equal(parse_leading_integer(text, value), "");
}

static bool
is_one_of(const char *word, const char *spellings)
{
	return string_list_find(string_split(spellings, ' '), word) >= 0;
}

bool
text_parse_boolean(const char *text, bool *value)
{
	const char *word = string_lower(string_trim(text));

	*value = is_one_of(word, "true t on yes y 1");
	return *value || is_one_of(word, "false f off no n 0");
}

/* A number with no unit is in the first unit of the table. */
static bool
parse_quantity(const char *text, const Unit *units, int nunits, int64_t *value)
{
	const char *unit = parse_leading_integer(text, value);

	if (!unit || *value < 0)
		return false;
	for (int i = 0; i < nunits; i++)
	{
		if (unit[0] == '\0' || is_one_of(unit, units[i].spellings))
			return !__builtin_mul_overflow(*value, units[i].factor, value);
	}
	return false;
}

bool
text_parse_size(const char *text, int64_t *bytes)
{
	static const Unit units[] = {
		{"b byte bytes", 1},
		{"k kb kib kibibytes", KIB},
		{"m mb mib mebibytes", MIB},
		{"g gb gib gibibytes", MIB * KIB},
		{"t tb tib tebibytes", MIB * MIB},
	};

	return parse_quantity(text, units, COUNT_OF(units), bytes);
}

bool
text_parse_duration(const char *text, int64_t *millis)
{
	static const Unit units[] = {
		{"ms milli millis millisecond milliseconds", 1},
		{"s sec secs second seconds", 1000},
		{"m min mins minute minutes", 60000},
		{"h hour hours", 3600000},
		{"d day days", 86400000},
	};

	return parse_quantity(text, units, COUNT_OF(units), millis);
}

int
utf8_character_width(Bytes text)
{
	if (text.length == 0)
		return 0;

	uint8_t lead = text.data[0];

	if (lead < 0x80)
		return 1;
	if (lead < 0xc2 || lead > 0xf4)
		return 0;

	int width = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;

	if (text.length < (size_t) width)
		return 0;
	for (int i = 1; i < width; i++)
	{
		if ((text.data[i] & 0xc0) != 0x80)
			return 0;
	}

	uint8_t second = text.data[1];
	bool overlong = (lead == 0xe0 && second < 0xa0) || (lead == 0xf0 && second < 0x90);
	bool surrogate = lead == 0xed && second >= 0xa0;
	bool beyond_unicode = lead == 0xf4 && second >= 0x90;

	return overlong || surrogate || beyond_unicode ? 0 : width;
}

Bytes
utf8_skip_byte_order_mark(Bytes text)
{
	Bytes mark = bytes_of_string("\xef\xbb\xbf");

	if (!bytes_start_with(text, mark))
		return text;
	return bytes_of(text.data + mark.length, text.length - mark.length);
}

size_t
utf8_valid_length(Bytes text)
{
	const uint64_t ones = UINT64_C(0x0101010101010101);
	size_t valid = 0;

	while (valid < text.length)
	{
		if (text.length - valid >= 8)
		{
			uint64_t word = load_le64(text.data + valid);

			/* No high bit before or after subtracting one: eight bytes in 1..127. */
			if (((word | (word - ones)) & (ones << 7)) == 0)
			{
				valid += 8;
				continue;
			}
		}

		int width = utf8_character_width(bytes_of(text.data + valid, text.length - valid));

		if (width == 0 || text.data[valid] == '\0')
			break;
		valid += width;
	}
	return valid;
}
