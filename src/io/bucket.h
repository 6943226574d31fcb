/*
 * bucket.h
 *	  Where a bucket is served, and how requests to it are signed.  Private to io/.
 */
#ifndef PAIMON_BUCKET_H
#define PAIMON_BUCKET_H

#include "io/credentials.h"
#include "io/store.h"

typedef struct Bucket
{
	bool is_oss;
	const char *name;
	const char *scheme;	   /* http or https */
	const char *host;	   /* with any port; starts with the name, unless the path does */
	const char *root_path; /* escaped, without a final slash */
	const char *region;
	const char *region_key; /* the endpoint and the name */
	Credentials credentials;
} Bucket;

/*
 * Looks at the options afresh, since a token may have been renewed.  Given
 * credentials that the store has rejected, it tries to get others.
 */
extern Bucket bucket_resolve(const Location *location, const Credentials *rejected);

/* Notes, for the life of the process, the region that the store named. */
extern void bucket_learn_region(const Bucket *bucket, const char *region);

/* Sets the request's URL, and adds the headers that authenticate it. */
extern void bucket_sign(const Bucket *bucket, const char *key, const Properties *query,
						HttpRequest *request);

#endif /* PAIMON_BUCKET_H */
