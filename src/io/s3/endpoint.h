/*
 * endpoint.h
 *	  Where a bucket is served, and with which credentials.  Private to io/.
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
	bool requester_pays;
	Credentials credentials;
} Endpoint;

/*
 * Looks at the options afresh, since a token may have been renewed.  Given
 * credentials that the store has rejected, it tries to get others.
 */
extern Endpoint endpoint_resolve(const Location *location, const Credentials *rejected);

/* The headers for a request that creates an object.  Raises if a setting for it is lacking. */
extern Properties endpoint_creation_headers(const Location *location);

/* The object store's endpoint, credential_source and missing_keys; see store.h. */
extern const char *endpoint_in_options(const FileIO *io, Uri object);
extern const char *endpoint_credential_source(const Location *location);
extern const char *endpoint_missing_keys(const Location *location);

#endif /* PAIMON_ENDPOINT_H */
