/*
 * uri.h
 *	  Locations: taking them apart, comparing them, and escaping them.
 *
 * As in Paimon, the path of a location is literal: "%20" is three bytes of a
 * name.  The exception is http(s), whose locations are ordinary URLs.
 */
#ifndef PAIMON_URI_H
#define PAIMON_URI_H

#include "base/base.h"

typedef enum UriScheme
{
	SCHEME_FILE, /* also a bare absolute path */
	SCHEME_S3,	 /* also s3a and s3n */
	SCHEME_OSS,
	SCHEME_HTTP,
	SCHEME_HTTPS,
	SCHEME_HDFS,
} UriScheme;

typedef struct Uri
{
	UriScheme scheme;
	const char *authority; /* a bucket, a cluster, or a host and any unusual port; may be "" */
	const char *path;	   /* starts with a slash; no ".", ".." or empty segment */
	const char *query;	   /* of a URL, without the "?"; else NULL */
	bool has_final_slash;  /* of a URL, to whose server it may matter; the path lacks it */
} Uri;

/*
 * An unknown scheme is FAIL_UNSUPPORTED, and anything else amiss, a relative
 * path for one, FAIL_BAD_ARGUMENT.  The second form returns the reason instead,
 * as a sentence, or NULL on success.
 */
extern Uri uri_parse(const char *location);
extern const char *uri_try_parse(const char *location, Uri *uri);

/* The one spelling of a location: /x, s3://bucket/x, https://host/x. */
extern char *uri_format(Uri uri);
extern char *uri_normalize(const char *location);

/* Whether it starts with a scheme or a slash. */
extern bool uri_is_absolute(const char *location);

/* Joins with exactly one slash.  Neither part is checked. */
extern char *uri_join(const char *directory, const char *name);

/* Whether inner is outer or lies below it, going by their text alone. */
extern bool uri_contains(Uri outer, Uri inner);

/* Whether a URL's host is this machine, going by its name alone. */
extern bool url_is_loopback(const char *url);

/* A location fit for messages: without a password, or a URL's query, which may be a signature. */
extern const char *uri_redact(const char *location);

/* Escapes all but A-Z a-z 0-9 - . _ ~ and, in the second form, the slash. */
extern char *percent_encode(const char *string);
extern char *percent_encode_path(const char *path);

/* Leaves a malformed escape as it is.  An escaped NUL is FAIL_DAMAGED. */
extern char *percent_decode(const char *string, bool plus_is_space);

#endif /* PAIMON_URI_H */
