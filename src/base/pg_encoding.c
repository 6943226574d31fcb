/*
 * pg_encoding.c
 *	  Conversion between UTF-8 and the database's encoding.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"

#include "base/pg_encoding.h"
#include "base/text.h"

const char *
string_to_server(const char *utf8)
{
	return utf8 ? pg_any_to_server(utf8, (int) strlen(utf8), PG_UTF8) : NULL;
}

const char *
string_from_server(const char *string)
{
	return string ? pg_server_to_any(string, (int) strlen(string), PG_UTF8) : NULL;
}

const char *
message_to_server(const char *utf8)
{
	/* Any other conversion needs catalog access and can itself fail. */
	bool keeps_utf8 = GetDatabaseEncoding() == PG_UTF8 || GetDatabaseEncoding() == PG_SQL_ASCII;
	Bytes rest = bytes_of_string(utf8);
	StringInfoData message;

	initStringInfo(&message);
	while (rest.length > 0)
	{
		int width = utf8_character_width(rest);

		if (width == 1 || (width > 1 && keeps_utf8))
			appendBinaryStringInfo(&message, (const char *) rest.data, width);
		else
		{
			appendStringInfo(&message, "\\x%02x", rest.data[0]);
			width = 1;
		}
		rest = bytes_of(rest.data + width, rest.length - width);
	}
	return message.data;
}
