/*
 * credentials.h
 *	  Keys for an object store, and the AWS chain of places to find them.
 *	  Private to io/.
 */
#ifndef PAIMON_CREDENTIALS_H
#define PAIMON_CREDENTIALS_H

#include "io/http/http.h"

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

/*
 * The host's own credentials, kept for the process and renewed when they are
 * due or were rejected.  The caller checks that they may be used.
 */
extern Credentials aws_chain_credentials(const HttpSettings *settings, bool was_rejected);

#endif /* PAIMON_CREDENTIALS_H */
