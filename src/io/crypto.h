/*
 * crypto.h
 *	  Digests, signatures, and their text forms.
 *
 * Results live in the current arena.
 */
#ifndef PAIMON_CRYPTO_H
#define PAIMON_CRYPTO_H

#include "base/base.h"

extern Bytes digest_sha256(Bytes data);
extern Bytes digest_md5(Bytes data);
extern bool md5_is_available(void); /* not in OpenSSL's FIPS mode */
extern Bytes hmac_sha256(Bytes key, Bytes data);
extern Bytes hmac_sha1(Bytes key, Bytes data);

/* SHA-256 of data that comes in pieces. */
typedef struct Sha256 Sha256;

extern Sha256 *sha256_begin(void);
extern void sha256_add(Sha256 *sha, Bytes data);
extern Bytes sha256_finish(Sha256 *sha);

/* AWS's Signature Version 4, which OSS and DLF share but for these names. */
typedef struct V4Dialect
{
	const char *algorithm;
	const char *secret_prefix;
	const char *service;
	const char *terminator;
	bool signs_digest_alone; /* without the time and the scope */
} V4Dialect;

typedef struct V4Signer
{
	const V4Dialect *dialect;
	const char *key_id;
	const char *secret;
	const char *region;
	const char *timestamp;
} V4Signer;

/* As in 20260131T120000Z. */
extern char *v4_timestamp(int64_t millis);

/* The Authorization header, with the extra text between its credential and its signature. */
extern char *v4_authorization(V4Signer signer, const char *canonical_request, const char *extra);

extern char *bytes_to_hex(Bytes bytes); /* in lower case */
extern char *bytes_to_base64(Bytes bytes);

#endif /* PAIMON_CRYPTO_H */
