/*
 * aws_cache.h
 *	  What a process keeps about object stores: temporary credentials, and regions.
 */
#ifndef PAIMON_AWS_CACHE_H
#define PAIMON_AWS_CACHE_H

#include "base/buffer.h"
#include "io/s3/sts.h"

/*
 * The role's credentials, got with those keys.  Without keys they are got with the
 * host's identity, which the caller may use, and the role's ARN may be NULL.
 * They are renewed when they are due or were rejected.
 */
extern Credentials cached_credentials(const HttpSettings *settings, const Credentials *keys,
									  const AwsRole *role, bool was_rejected);

/* The region that a store has named for a bucket, or NULL. */
extern const char *cached_region(const char *bucket_key);
extern void cache_region(const char *bucket_key, const char *region);

/* Hands it all to a parallel worker, which then need not ask again.  The image holds secrets. */
extern void aws_cache_export(ByteBuffer *image);
extern void aws_cache_import(const char *image);

#endif /* PAIMON_AWS_CACHE_H */
