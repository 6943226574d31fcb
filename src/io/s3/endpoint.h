/*
 * endpoint.h
 *	  Where a bucket is served, and how requests to it are signed.  Private to io/.
 */
#ifndef PAIMON_ENDPOINT_H
#define PAIMON_ENDPOINT_H

#include "io/s3/credentials.h"
#include "io/store.h"

typedef struct Endpoint
{
	bool is_oss;
	const char *name;
	const char *scheme;	   /* http or https */
	const char *host;	   /* with any port; starts with the name, unless the path does */
	const char *root_path; /* escaped, without a final slash */
	const char *region;
	const char *region_key; /* the endpoint and the name */
	Credentials credentials;
} Endpoint;

/*
 * Looks at the options afresh, since a token may have been renewed.  Given
 * credentials that the store has rejected, it tries to get others.
 */
extern Endpoint endpoint_resolve(const Location *location, const Credentials *rejected);

/* Notes, for the life of the process, the region that the store named. */
extern void endpoint_learn_region(const Endpoint *bucket, const char *region);

/* Sets the request's URL, and adds the headers that authenticate it. */
extern void endpoint_sign(const Endpoint *bucket, const char *key, const Properties *query,
						  HttpRequest *request);

#endif /* PAIMON_ENDPOINT_H */
