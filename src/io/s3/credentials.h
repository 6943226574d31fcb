/*
 * credentials.h
 *	  Keys for an object store, and how to get temporary ones.  Private to io/.
 */
#ifndef PAIMON_CREDENTIALS_H
#define PAIMON_CREDENTIALS_H

#include "io/http/http.h"

#define HINT_WITHOUT_CHAIN \
	"Put keys in a user mapping, or set \"credential_chain\" to false for a public bucket."

/* Each string may be NULL, but for the source. */
typedef struct Credentials
{
	const char *key_id; /* NULL for anonymous access */
	const char *secret;
	const char *token;
	const char *source;		/* for messages */
	int64_t expires_millis; /* 0 if not known */
	bool is_renewable;		/* asking again may give others */

	/* Where the host, if they stem from it, says that they are to be used. */
	const char *region;
	const char *endpoint;
	const char *addressing_style;
} Credentials;

/* A copy in the current arena. */
extern Credentials credentials_copy(const Credentials *credentials);

/* Raises unless they have both a key and its secret. */
extern Credentials credentials_require_whole(Credentials credentials);

/* A request to a service that hands out credentials. */
extern HttpRequest credential_request(const HttpSettings *settings, const char *method,
									  const char *url);

/* Performs it.  An outage of the service is reported as such, not as a failed authentication. */
extern const HttpReply *credential_ask(const char *source, const HttpRequest *request);

#endif /* PAIMON_CREDENTIALS_H */
