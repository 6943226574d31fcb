/*
 * credentials.h
 *	  Keys for an object store, and the AWS chain of places to find them.
 *	  Private to io/.
 */
#ifndef PAIMON_CREDENTIALS_H
#define PAIMON_CREDENTIALS_H

#include "io/http.h"

#define HINT_WITHOUT_CHAIN \
	"Put keys in a user mapping, or set \"credential_chain\" to false for a public bucket."

typedef struct Credentials
{
	const char *key_id; /* NULL for anonymous access */
	const char *secret;
	const char *token;		/* may be NULL */
	const char *source;		/* a literal, for messages */
	int64_t expires_millis; /* 0 if not known */
	bool is_renewable;		/* asking again may give others */
} Credentials;

/* A copy in the current arena. */
extern Credentials credentials_copy(const Credentials *credentials);

/* A remote's words, with whatever they quote of the credentials blotted out. */
extern const char *credentials_redact(const Credentials *credentials, const char *text);

/*
 * The host's own credentials, kept for the process and renewed when they are
 * due or were rejected.  The caller checks that they may be used.
 */
extern Credentials aws_chain_credentials(const HttpSettings *settings, bool was_rejected);

/* What the host's environment says, else its profile, else NULL. */
extern const char *aws_chain_region(void);
extern const char *aws_chain_endpoint(const char *service); /* "S3" or "STS" */

/* The address of one of AWS's own services, without a scheme.  Checks the region. */
extern char *aws_service_host(const char *service, const char *region);

/* Whether the text is safe as part of a host name and a signature. */
extern bool region_is_valid(const char *region);

#endif /* PAIMON_CREDENTIALS_H */
