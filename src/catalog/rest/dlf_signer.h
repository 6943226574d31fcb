/*
 * dlf_signer.h
 *	  The request signatures of Alibaba Cloud's Data Lake Formation.
 */
#ifndef PAIMON_DLF_SIGNER_H
#define PAIMON_DLF_SIGNER_H

#include "base/properties.h"
#include "base/text.h"

typedef struct DlfKeys
{
	const char *id;
	const char *secret;
	const char *security_token; /* may be NULL */
} DlfKeys;

typedef struct DlfRequest
{
	const char *method;
	const char *host;
	StringList path;  /* segments, from "v1" on; not escaped */
	Properties query; /* not escaped */
	Bytes body;
	int64_t millis;
	const char *nonce;
} DlfRequest;

/* Each returns the headers to send, Authorization among them. */
extern Properties dlf_sign_default(const DlfRequest *request, DlfKeys keys, const char *region);
extern Properties dlf_sign_openapi(const DlfRequest *request, DlfKeys keys);
extern Properties dlf_sign_openapi_v4(const DlfRequest *request, DlfKeys keys, const char *region);

/*
 * Escapes as Java's URLEncoder does.  The default signature covers the escaped
 * path and query, so a request must be sent in this form, as Java sends it.
 */
extern char *dlf_escape(const char *string);

#endif /* PAIMON_DLF_SIGNER_H */
