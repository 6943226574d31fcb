/*
 * access.h
 *	  Making a FileIO: its options, its credentials, and what it may reach.
 *
 * Options come under their canonical names, and others are ignored:
 *
 *	s3_endpoint, s3_region, s3_path_style_access, s3_ssl_enabled (for an
 *	endpoint without a scheme), s3_access_key, s3_secret_key, s3_session_token,
 *	credential_chain;
 *	fs_oss_endpoint, fs_oss_region, fs_oss_sld_enabled (path style),
 *	fs_oss_access_key_id, fs_oss_access_key_secret, fs_oss_security_token;
 *	hdfs_web_addresses, hdfs_authentication, hdfs_user, hdfs_delegation_token;
 *	allowed_locations;
 *	connect_timeout, request_timeout, max_retries, max_requests, ca_file.
 */
#ifndef PAIMON_ACCESS_H
#define PAIMON_ACCESS_H

#include "base/properties.h"
#include "io/file_io.h"
#include "io/http/http.h"

typedef struct AccessPolicy
{
	const char *server;			   /* its name, for messages */
	const char *warehouse;		   /* a filesystem catalog's, else NULL */
	bool may_read_local;		   /* the owner has pg_read_server_files */
	bool may_write_local;		   /* the owner has pg_write_server_files */
	bool may_use_host_credentials; /* the owner is a superuser */
	bool read_only;
} AccessPolicy;

/*
 * Copies its arguments into the current arena, and touches neither disk nor
 * network.  Privileges are checked when something needs them, but for ca_file,
 * which needs may_read_local at once.
 */
extern FileIO *file_io_create(const Properties *options, const AccessPolicy *policy);

/* Storage options that a catalog lends for one table. */
typedef struct StorageToken
{
	Properties options;		/* canonical names; only the s3_ and fs_oss_ ones count */
	int64_t expires_millis; /* 0 for never */
} StorageToken;

/*
 * Called before each request to an object store, in a short-lived arena, so it
 * must keep its token until token_is_due().  was_rejected says that the store
 * refused the last one, which must then be fetched again.
 */
typedef StorageToken (*TokenSource)(void *arg, bool was_rejected);

/* Like base, but with the source's options laid over its own.  Both must outlive it. */
extern FileIO *file_io_with_token(FileIO *base, TokenSource source, void *arg);

/* Like base, which must outlive it, but gives each request only so long, retries included. */
extern FileIO *file_io_with_time_limit(FileIO *base, int64_t millis);

/*
 * Whether to renew: five minutes before the end, or half way through a short life.
 * One that had expired when it came is kept for five minutes, unless it is rejected.
 */
extern bool token_is_due(int64_t fetched_millis, int64_t expires_millis);

extern const HttpSettings *file_io_http_settings(const FileIO *io);

/*
 * Raises if the server is read_only (FAIL_FORBIDDEN) or the transaction is
 * (25006).  Every write and delete of a file does this by itself.
 */
extern void file_io_require_writable(const FileIO *io);

/* Raises unless the location is one that may be read.  Makes no request to it. */
extern void file_io_require_allowed(FileIO *io, const char *uri);

/*
 * For comparing locations: the plain spelling; of a local path also that without
 * links; and on HDFS, whose clusters have several names, also that without one.
 */
extern StringList location_spellings(const char *location);

/*
 * The endpoint that the server's options name for an object store's location, else "".
 * At two endpoints, one location means two different places.
 */
extern const char *file_io_endpoint(const FileIO *io, const char *location);

/*
 * Obtains the credentials for a location and says where they came from, as in
 * "user mapping", "anonymous" or "web identity"; NULL if its store has none.
 */
extern const char *file_io_credential_source(FileIO *io, const char *uri);

/* If requests for it go without keys, the options that would give some, quoted; else NULL. */
extern const char *file_io_missing_keys(FileIO *io, const char *uri);

#endif /* PAIMON_ACCESS_H */
