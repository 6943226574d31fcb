/*
 * signing.h
 *	  Signing requests to S3, OSS and STS.  Private to io/.
 */
#ifndef PAIMON_SIGNING_H
#define PAIMON_SIGNING_H

#include "io/s3/endpoint.h"

/* Sets the request's URL, and adds the headers that authenticate it. */
extern void endpoint_sign(const Endpoint *bucket, const char *key, const Properties *query,
						  HttpRequest *request);

extern void sign_for_sts(const Credentials *keys, const char *region, Uri endpoint,
						 HttpRequest *request);

#endif /* PAIMON_SIGNING_H */
