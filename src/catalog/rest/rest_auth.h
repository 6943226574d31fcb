/*
 * rest_auth.h
 *	  How requests to a REST catalog say who sends them.
 *
 * This is settled from the server's and the mapping's options before the
 * handshake, which cannot change it.
 */
#ifndef PAIMON_REST_AUTH_H
#define PAIMON_REST_AUTH_H

#include "catalog/catalog.h"
#include "catalog/rest/dlf_signer.h"

typedef enum AuthScheme
{
	AUTH_NONE,
	AUTH_BEARER,
	AUTH_DLF_DEFAULT,
	AUTH_DLF_OPENAPI,
	AUTH_DLF_OPENAPI_V4,
} AuthScheme;

typedef enum KeySource
{
	KEYS_FROM_MAPPING,
	KEYS_FROM_FILE,
	KEYS_FROM_ECS,
} KeySource;

typedef struct RestAuth
{
	const CatalogConfig *config;
	AuthScheme scheme;
	KeySource source;
	const char *region; /* for the DLF signatures that have one */
} RestAuth;

/* Borrows the config.  Credentials that it asks for and lacks are FAIL_UNAUTHENTICATED. */
extern RestAuth rest_auth_choose(const CatalogConfig *config);

/* Loads the credentials, and says what they are and where they came from. */
extern const char *rest_auth_describe(const RestAuth *auth);

/* The headers, named in lower case, for one attempt.  reload passes over cached keys. */
extern Properties rest_auth_headers(const RestAuth *auth, const DlfRequest *request, bool reload);

/* What must be blanked out of a catalog's words before they are shown. */
extern StringList rest_auth_secrets(const RestAuth *auth);

#endif /* PAIMON_REST_AUTH_H */
