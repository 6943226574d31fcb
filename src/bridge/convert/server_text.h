/*
 * server_text.h
 *	  Between Paimon's UTF-8 and text in the database's encoding.
 */
#ifndef PAIMON_SERVER_TEXT_H
#define PAIMON_SERVER_TEXT_H

#include "base/base.h"

/*
 * What becomes of a NUL, invalid UTF-8, or a character that the database's
 * encoding lacks: the column option invalid_text.
 */
typedef enum InvalidText
{
	INVALID_TEXT_ERROR,
	INVALID_TEXT_REPLACE,
} InvalidText;

/* Both may return their input. */
extern Bytes text_to_server(Bytes utf8, InvalidText invalid);
extern Bytes text_from_server(Bytes text);

/* Whether text_to_server() has nothing to raise or replace. */
extern bool text_fits_server(Bytes utf8);

/* For comments and reports, which are better mended than refused.  Passes NULL through. */
extern const char *string_to_server_mended(const char *utf8);

/* The stored string that is read as exactly this text; false if there is none. */
extern bool text_as_stored(const char *text, Bytes *utf8);

/* Whether text under the collation is in the order of its stored bytes. */
extern bool text_sorts_as_utf8(Oid collation);

/* Whether one text starts with another exactly if their stored forms do. */
extern bool text_starts_as_utf8(void);

#endif /* PAIMON_SERVER_TEXT_H */
