/*
 * known_options.h
 *	  Every option, its spellings, and where it may be set.
 *
 * This lies below fdw/ because a catalog's replies carry options too.
 */
#ifndef PAIMON_KNOWN_OPTIONS_H
#define PAIMON_KNOWN_OPTIONS_H

#include "base/base.h"

/* The canonical name of "header.X-Team" is this and "x-team". */
#define HEADER_PREFIX "header."

typedef enum OptionPlace
{
	ON_SERVER = 1 << 0,
	ON_MAPPING = 1 << 1,
	ON_TABLE = 1 << 2,
	ON_COLUMN = 1 << 3,
	ON_IMPORT = 1 << 4,
	IN_REPLY = 1 << 5, /* a REST catalog may set it */
} OptionPlace;

typedef enum OptionKind
{
	OPTION_NAME, /* taken as it is */
	OPTION_TEXT, /* trimmed, and free of control characters */
	OPTION_SECRET,
	OPTION_BOOLEAN,
	OPTION_INTEGER,
	OPTION_DURATION,
	OPTION_CHOICE,
	OPTION_URL,			/* whose scheme may be left out */
	OPTION_CATALOG_URI, /* that, or the address of a metastore */
	OPTION_LOCATION,
	OPTION_LOCATIONS,
	OPTION_FILE, /* on the database server */
	OPTION_TIMESTAMP,
	OPTION_HDFS_ADDRESSES,
	OPTION_SHARD,
	OPTION_IGNORED, /* tunes other engines */
} OptionKind;

typedef struct KnownOption
{
	const char *name;
	int places;
	OptionKind kind;
	const char *aliases; /* separated by blanks, as are the choices */
	const char *choices;
	int64_t min;
	int64_t max;
} KnownOption;

/* The form in which names are compared. */
extern const char *known_option_normalize(const char *spelling);

/* Finds an option by any of its spellings; NULL if there is none. */
extern const KnownOption *known_option_find(const char *spelling);

/* The name under which its value is kept. */
extern const char *known_option_key(const KnownOption *option, const char *spelling);

/* The option of that place which a misspelling most resembles, or NULL. */
extern const char *known_option_nearest(const char *spelling, OptionPlace place);

/*
 * Checks a value, and returns it in its plainest form.  A timestamp is left to
 * the caller.  A bad value is FAIL_BAD_OPTION, and quoted unless it may be secret.
 */
extern const char *known_option_read(const KnownOption *option, const char *spelling,
									 const char *value);

/* Takes apart the value of an OPTION_SHARD, "i/n"; false if it names no share. */
extern bool shard_parse(const char *value, int *shard, int *nshards);

/* The value of an OPTION_URL, with http:// if it names no scheme. */
extern const char *url_with_scheme(const char *value);

#endif /* PAIMON_KNOWN_OPTIONS_H */
