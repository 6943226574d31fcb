/*
 * server_text.c
 *	  Between Paimon's UTF-8 and text in the database's encoding.
 *
 * Two stored strings must never be read as one text.  Conditions are judged on
 * the stored bytes, and an UPDATE writes back what it read.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/pg_locale.h"

#include "base/buffer.h"
#include "base/compat.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "bridge/convert/server_text.h"

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

/* EUC_JP gives it the code of its full-width form.  No other encoding merges two characters. */
#define BROKEN_BAR "\xc2\xa6"

static bool
database_takes_utf8(void)
{
	return GetDatabaseEncoding() == PG_UTF8 || GetDatabaseEncoding() == PG_SQL_ASCII;
}

bool
text_sorts_as_utf8(Oid collation)
{
	return OidIsValid(collation) && collation_is_c(collation) && database_takes_utf8();
}

/* That encoding has single characters for some pairs of a letter and a combining mark. */
bool
text_starts_as_utf8(void)
{
	return GetDatabaseEncoding() != PG_EUC_JIS_2004;
}

static bool
is_ascii(Bytes text)
{
	for (size_t i = 0; i < text.length; i++)
	{
		if (IS_HIGHBIT_SET(text.data[i]))
			return false;
	}
	return true;
}

/* Appends as much as can be converted, and returns how many of the bytes that was. */
static size_t
convert_prefix(Bytes text, int from, int to, ByteBuffer *out)
{
	Oid procedure = FindDefaultConversionProc(from, to);
	size_t room = text.length * MAX_CONVERSION_GROWTH + 1;
	uint8_t *target = buffer_reserve(out, room);

	if (!OidIsValid(procedure))
		fail(FAIL_UNSUPPORTED, "there is no conversion between UTF8 and %s",
			 GetDatabaseEncodingName());

	int consumed =
		pg_do_encoding_conversion_buf(procedure, from, to, unconstify(uint8_t *, text.data),
									  (int) text.length, target, (int) room, true);

	out->length += strlen((const char *) target);
	return consumed;
}

/* The same from valid UTF-8 to the database's encoding. */
static size_t
append_for_server(Bytes utf8, ByteBuffer *out)
{
	if (database_takes_utf8() || is_ascii(utf8))
	{
		buffer_append(out, utf8);
		return utf8.length;
	}

	const uint8_t *merged = GetDatabaseEncoding() == PG_EUC_JP
								? memmem(utf8.data, utf8.length, BROKEN_BAR, strlen(BROKEN_BAR))
								: NULL;

	if (merged)
		utf8.length = merged - utf8.data;
	return convert_prefix(utf8, PG_UTF8, GetDatabaseEncoding(), out);
}

static NORETURN void
fail_unfit(Bytes rest)
{
	const char *hint = "Set the column's option \"invalid_text\" to 'replace'.";

	if (rest.data[0] == '\0')
		fail_with(FAIL_INVALID_TEXT, NULL, hint, "a string holds a NUL, which text cannot");
	if (utf8_character_width(rest) == 0)
		fail_with(FAIL_INVALID_TEXT, NULL, hint,
				  "a string holds the byte 0x%02x, which is not valid UTF-8", rest.data[0]);
	fail_with(FAIL_UNTRANSLATABLE, NULL, hint,
			  "a string holds the character U+%04X, which encoding \"%s\" lacks",
			  (unsigned int) utf8_to_unicode(rest.data), GetDatabaseEncodingName());
}

static pg_noinline Bytes
convert_or_mend(Bytes rest, InvalidText invalid)
{
	ByteBuffer out = buffer_create(0);
	size_t valid = 0; /* of the bytes ahead, so many are known to be UTF-8 */

	for (;;)
	{
		CHECK_FOR_INTERRUPTS();
		valid = valid > 0 ? valid : utf8_valid_length(rest);

		size_t done = append_for_server(bytes_of(rest.data, valid), &out);

		rest = bytes_of(rest.data + done, rest.length - done);
		if (rest.length == 0)
			return buffer_bytes(&out);
		if (invalid == INVALID_TEXT_ERROR)
			fail_unfit(rest);

		size_t width = Max(utf8_character_width(rest), 1);

		buffer_append_string(&out, database_takes_utf8() ? REPLACEMENT_CHARACTER : "?");
		rest = bytes_of(rest.data + width, rest.length - width);
		valid -= Min(valid, done + width);
	}
}

static inline bool
needs_no_conversion(Bytes utf8)
{
	return utf8_valid_length(utf8) == utf8.length && (database_takes_utf8() || is_ascii(utf8));
}

Bytes
text_to_server(Bytes utf8, InvalidText invalid)
{
	return likely(needs_no_conversion(utf8)) ? utf8 : convert_or_mend(utf8, invalid);
}

Bytes
text_from_server(Bytes text)
{
	if (likely(GetDatabaseEncoding() == PG_UTF8) || text.length == 0)
		return text;

	const char *utf8 = pg_server_to_any((const char *) text.data, (int) text.length, PG_UTF8);

	return utf8 == (const char *) text.data ? text : bytes_of_string(utf8);
}

bool
text_fits_server(Bytes utf8)
{
	if (likely(needs_no_conversion(utf8)))
		return true;

	ByteBuffer scratch = buffer_create(0);
	bool fits =
		utf8_valid_length(utf8) == utf8.length && append_for_server(utf8, &scratch) == utf8.length;

	mem_free(scratch.data);
	return fits;
}

const char *
string_to_server_mended(const char *utf8)
{
	return utf8 ? string_of_bytes(text_to_server(bytes_of_string(utf8), INVALID_TEXT_REPLACE))
				: NULL;
}

bool
text_as_stored(const char *text, Bytes *utf8)
{
	Bytes given = bytes_of_string(text);

	*utf8 = given;
	if (database_takes_utf8() || is_ascii(given))
		return utf8_valid_length(given) == given.length;

	ByteBuffer converted = buffer_create(0);

	convert_prefix(given, GetDatabaseEncoding(), PG_UTF8, &converted);
	*utf8 = bytes_of_string(buffer_string(&converted));

	/* Some encodings have two codes for one character, and reading gives only one of them. */
	return bytes_compare(text_to_server(*utf8, INVALID_TEXT_REPLACE), given) == 0;
}
