/*
 * text.h
 *	  Strings, UTF-8, and values as people type them.
 *
 * Nothing here depends on the locale: letter case and blanks are ASCII's.
 */
#ifndef PAIMON_TEXT_H
#define PAIMON_TEXT_H

#include <stdarg.h>

#include "base/base.h"

typedef struct StringList
{
	const char **items;
	int count;
} StringList;

static inline bool
ascii_is_digit(int c)
{
	return c >= '0' && c <= '9';
}

static inline bool
ascii_is_letter(int c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static inline bool
ascii_is_blank(int c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline char
ascii_lower(char c)
{
	return (char) (c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c);
}

extern char *string_copy(const char *string); /* passes NULL through */
extern char *string_of_bytes(Bytes bytes);	  /* a NUL inside is FAIL_DAMAGED */
extern char *string_format(const char *format, ...) PRINTF_LIKE(1, 2);
extern char *string_vformat(const char *format, va_list args) PRINTF_LIKE(1, 0);
extern char *string_trim(const char *string);
extern char *string_lower(const char *string);

extern bool string_equal(const char *a, const char *b); /* NULL equals only NULL */
extern bool string_equal_any_case(const char *a, const char *b);
extern bool string_ends_with(const char *string, const char *suffix);
extern int string_edit_distance(const char *a, const char *b); /* Levenshtein's */

/* What follows the prefix, or NULL if the string does not start with it. */
extern const char *string_after(const char *string, const char *prefix);

/* Trims the pieces and drops empty ones.  NULL gives an empty list. */
extern StringList string_split(const char *string, char separator);

extern void string_list_add(StringList *list, const char *item); /* does not copy it */
extern int string_list_find(StringList list, const char *item);	 /* -1 if absent */
extern void string_list_sort(StringList list);
extern char *string_list_join(StringList list, const char *separator);

/* These ignore surrounding blanks and letter case, and return false on bad text. */
extern bool text_parse_integer(const char *text, int64_t *value);
extern bool text_parse_boolean(const char *text, bool *value);		/* true, on, yes, 1, ... */
extern bool text_parse_size(const char *text, int64_t *bytes);		/* 64mb, 1 GiB, 512 */
extern bool text_parse_duration(const char *text, int64_t *millis); /* 30 s, 2min, 250 */

/* Bytes in the first character: 0 if that is not valid UTF-8 or there is none. */
extern int utf8_character_width(Bytes text);

/* Editors on Windows put one before the text. */
extern Bytes utf8_skip_byte_order_mark(Bytes text);

/* Length of the longest prefix that is valid UTF-8 and holds no NUL. */
extern size_t utf8_valid_length(Bytes text);

#endif /* PAIMON_TEXT_H */
