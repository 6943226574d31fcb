/*
 * reply_cache.h
 *	  Handshakes and tokens, kept from one statement to the next.
 *
 * Replies go in and come out as copies, so the cache can be emptied at any time
 * without disturbing a scan.  The scope is a CatalogConfig's.
 */
#ifndef PAIMON_REPLY_CACHE_H
#define PAIMON_REPLY_CACHE_H

#include "base/json.h"

/* NULL if there is none, or it is due for renewal. */
extern const Json *reply_cache_get(const char *scope, const char *key);

/* An expiry of 0 means never. */
extern void reply_cache_put(const char *scope, const char *key, const Json *reply,
							int64_t expires_millis);

extern void reply_cache_clear(void);

#endif /* PAIMON_REPLY_CACHE_H */
