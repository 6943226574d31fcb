/*
 * access.c
 *	  Making a FileIO, and deciding what it may reach.
 *
 * A local path is checked after its symbolic links are resolved, and it is the
 * resolved path that is then opened.  Someone who can rearrange directories
 * inside an allowed location between those two steps is not guarded against.
 */
#include "postgres.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>
#if __has_include(<linux/openat2.h>)
#include <linux/openat2.h>
#include <sys/syscall.h>
#endif

#include "miscadmin.h"

#include "base/calendar.h"
#include "base/error.h"
#include "base/text.h"
#include "io/store.h"

#define RENEWAL_MARGIN_MILLIS (300 * MILLIS_PER_SECOND)

static NORETURN void
fail_without_privilege(const AccessPolicy *policy, const char *verb, const char *path)
{
	fail_with(FAIL_FORBIDDEN,
			  string_format("The owner of server \"%s\" lacks the privileges of role "
							"\"pg_%s_server_files\".",
							policy->server, verb),
			  NULL, "permission denied to %s local file \"%s\"", verb, path);
}

static void
add_root(FileIO *io, const char *location)
{
	Uri root = uri_parse(location);

	*array_push(io->roots.items, io->roots.count) = root;
}

FileIO *
file_io_create(const Properties *options, const AccessPolicy *policy)
{
	FileIO *io = mem_new(FileIO);
	const char *allowed = properties_get(options, "allowed_locations", NULL);
	StringList locations = string_split(allowed, ',');

	io->arena = arena_current();
	io->options = properties_copy(options);
	io->policy = *policy;
	io->policy.server = string_copy(policy->server);
	io->policy.warehouse = string_copy(policy->warehouse);
	io->http = http_settings_from(&io->options);
	if (io->http.ca_file && !policy->may_read_local)
		fail_without_privilege(policy, "read", io->http.ca_file);

	io->confines_buckets = allowed != NULL;
	if (policy->warehouse)
		add_root(io, policy->warehouse);
	for (int i = 0; i < locations.count; i++)
		add_root(io, locations.items[i]);
	return io;
}

static FileIO *
derive_from(const FileIO *base)
{
	FileIO *io = mem_copy(base, sizeof(FileIO));

	io->arena = arena_current();
	return io;
}

FileIO *
file_io_with_token(FileIO *base, TokenSource source, void *arg)
{
	FileIO *io = derive_from(base);

	io->token_source = source;
	io->token_arg = arg;
	return io;
}

FileIO *
file_io_with_time_limit(FileIO *base, int64_t millis)
{
	FileIO *io = derive_from(base);

	io->http.time_limit_millis = millis;
	return io;
}

bool
token_is_due(int64_t fetched_millis, int64_t expires_millis)
{
	if (expires_millis == 0)
		return false;

	/* It came expired, so its issuer is behind or a clock is wrong.  It may well work. */
	if (expires_millis <= fetched_millis)
		return clock_millis() >= fetched_millis + RENEWAL_MARGIN_MILLIS;

	int64_t margin = LESSER((expires_millis - fetched_millis) / 2, RENEWAL_MARGIN_MILLIS);

	return clock_millis() >= expires_millis - margin;
}

const HttpSettings *
file_io_http_settings(const FileIO *io)
{
	return &io->http;
}

void
file_io_require_writable(const FileIO *io)
{
	if (io->policy.read_only)
		fail_with(FAIL_FORBIDDEN, "Its option \"read_only\" is set.", NULL,
				  "server \"%s\" is read-only", io->policy.server);
	PreventCommandIfReadOnly("a write to Paimon");
}

/* One system call, where realpath() makes one for each segment.  False if in doubt. */
static bool
exists_without_links(const char *path)
{
#if defined(SYS_openat2) && defined(O_PATH)
	struct open_how how = {.flags = O_PATH, .resolve = RESOLVE_NO_SYMLINKS};
	int descriptor = (int) syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));

	return descriptor >= 0 && close(descriptor) == 0;
#else
	return false;
#endif
}

/*
 * Follows the links in as much of a simplified path as exists.  NULL if one of
 * them leads nowhere, for then it cannot be said to stay inside.
 */
static const char *
resolve_links(const char *path)
{
	char resolved[PATH_MAX];
	size_t length = strlen(path);
	struct stat entry;

	if (exists_without_links(path))
		return path;
	if (realpath(path, resolved))
		return string_copy(resolved);
	if (length >= PATH_MAX)
		return NULL;

	char *prefix = string_copy(path);

	while (length > 0 && lstat(prefix, &entry) != 0)
	{
		length = strrchr(prefix, '/') - prefix;
		prefix[length] = '\0';
	}
	if (length == 0)
		return path;
	if (!realpath(prefix, resolved))
		return NULL;
	return uri_join(resolved, path + length);
}

StringList
location_spellings(const char *location)
{
	StringList spellings = {0};
	Uri uri;

	if (uri_try_parse(location, &uri))
	{
		string_list_add(&spellings, location);
		return spellings;
	}
	string_list_add(&spellings, uri_format(uri));
	if (uri.scheme == SCHEME_FILE && (uri.path = resolve_links(uri.path)) != NULL)
		string_list_add(&spellings, uri.path);
	if (uri.scheme == SCHEME_HDFS && uri.authority[0])
	{
		uri.authority = "";
		string_list_add(&spellings, uri_format(uri));
	}
	return spellings;
}

static bool
lies_inside(UriList roots, Uri uri)
{
	for (int i = 0; i < roots.count; i++)
	{
		if (uri_contains(roots.items[i], uri))
			return true;
	}
	return false;
}

static UriList
resolved_roots(FileIO *io)
{
	if (io->resolved_roots.count > 0)
		return io->resolved_roots;

	Arena *outer = arena_switch(io->arena);
	UriList resolved = {0};

	for (int i = 0; i < io->roots.count; i++)
	{
		Uri root = io->roots.items[i];

		if (root.scheme == SCHEME_FILE && (root.path = resolve_links(root.path)) != NULL)
			*array_push(resolved.items, resolved.count) = root;
	}
	arena_switch(outer);
	return io->resolved_roots = resolved;
}

/* The path without its links, or NULL if that is not allowed. */
static const char *
confine_path(FileIO *io, const char *path)
{
	Uri uri = {.scheme = SCHEME_FILE, .authority = "", .path = resolve_links(path)};

	return uri.path && lies_inside(resolved_roots(io), uri) ? uri.path : NULL;
}

bool
local_path_is_allowed(FileIO *io, const char *path)
{
	return confine_path(io, path) != NULL;
}

static bool
admit_local(Location *location, Intent intent)
{
	FileIO *io = location->io;
	const char *path = location->uri.path;

	if (intent == INTENT_READ ? !io->policy.may_read_local : !io->policy.may_write_local)
		fail_without_privilege(&io->policy, intent == INTENT_READ ? "read" : "write",
							   location->text);

	location->uri.path = confine_path(io, path);
	if (location->uri.path && intent == INTENT_WRITE)
	{
		const char *name = strrchr(path, '/') + 1;
		const char *directory = confine_path(io, uri_normalize(uri_join(path, "..")));

		/* A location that names a single file admits that file. */
		if (directory)
			location->uri.path = uri_join(directory, name);
	}
	return location->uri.path != NULL;
}

static bool
is_admitted(Location *location, Intent intent)
{
	FileIO *io = location->io;

	switch (location->uri.scheme)
	{
		case SCHEME_FILE:
			return admit_local(location, intent);
		case SCHEME_S3:
		case SCHEME_OSS:
		case SCHEME_HDFS:
			return !io->confines_buckets || lies_inside(io->roots, location->uri);
		case SCHEME_HTTP:
		case SCHEME_HTTPS:
			if (intent == INTENT_WRITE)
				fail_with(FAIL_UNSUPPORTED, "Locations served over HTTP can only be read.", NULL,
						  "cannot write to \"%s\"", location->text);
			return lies_inside(io->roots, location->uri);
	}
	return false;
}

Location *
location_admit(FileIO *io, const char *text, Intent intent)
{
	Location *location = mem_new(Location);

	check_interrupts();
	if (intent == INTENT_WRITE)
		file_io_require_writable(io);

	*location = (Location){io, uri_parse(text), string_copy(uri_redact(text))};
	if (!is_admitted(location, intent))
		fail_with(FAIL_FORBIDDEN,
				  location->uri.scheme == SCHEME_FILE
					  ? "A path must stay inside them after symbolic links are followed."
					  : NULL,
				  "The server's owner can add it to option \"allowed_locations\".",
				  "location \"%s\" is outside the allowed locations of server \"%s\"",
				  location->text, io->policy.server);
	return location;
}

const Location *
location_child(const Location *directory, const char *name)
{
	Location *child = mem_copy(directory, sizeof(Location));

	child->uri.path = uri_join(directory->uri.path, name);
	child->text = uri_join(directory->text, name);
	return child;
}

void
file_io_require_allowed(FileIO *io, const char *uri)
{
	location_admit(io, uri, INTENT_READ);
}

const char *
file_io_credential_source(FileIO *io, const char *uri)
{
	const Location *location = location_admit(io, uri, INTENT_READ);
	const Store *store = store_of(location);

	return store->credential_source ? store->credential_source(location) : NULL;
}

const char *
file_io_missing_keys(FileIO *io, const char *uri)
{
	const Location *location = location_admit(io, uri, INTENT_READ);
	const Store *store = store_of(location);

	return store->missing_keys ? store->missing_keys(location) : NULL;
}

const char *
file_io_endpoint(const FileIO *io, const char *location)
{
	Uri uri = uri_parse(location);
	const Store *store = store_of_scheme(uri.scheme);

	return store->endpoint ? store->endpoint(io, uri) : "";
}
