/*
 * web_store.c
 *	  Files that a web server offers, read without any credentials.
 *
 * Only GET is used, since a pre-signed URL is good for one method.  Redirects
 * are followed when a file is opened, and each target must be allowed too.
 */
#include "base/error.h"
#include "base/text.h"
#include "io/http/remote_file.h"

#define MAX_REDIRECTS 10

static Uri
as_requested(Uri uri)
{
	if (uri.has_final_slash)
		uri.path = uri_join(uri.path, "");
	return uri;
}

static HttpRequest *
web_get(const Location *location)
{
	HttpRequest *request = mem_new(HttpRequest);

	*request = (HttpRequest){
		.settings = &location->io->http,
		.peer = PEER_STORAGE,
		.method = "GET",
		.url = uri_format(as_requested(location->uri)),
		.arg = (void *) location,
	};
	return request;
}

static bool
reply_is_not_found(const HttpReply *reply)
{
	return reply->status == 404 || reply->status == 410;
}

static NORETURN void
fail_web_request(const HttpRequest *request, const HttpReply *reply)
{
	const Location *location = request->arg;
	FailureKind kind = reply->status == 401	  ? FAIL_UNAUTHENTICATED
					   : reply->status == 403 ? FAIL_FORBIDDEN
											  : FAIL_IO;

	if (reply_is_not_found(reply))
		fail_missing_file(location);
	fail_with(kind, string_format("The server answered with status %d.", reply->status), NULL,
			  "could not read \"%s\"", location->text);
}

static const RemoteOps web_ops = {web_get, fail_web_request};

/* The absolute form of a redirect's target. */
static const char *
resolve_reference(Uri base, const char *reference)
{
	if (string_after(reference, "//"))
		return string_format("%s:%s", base.scheme == SCHEME_HTTPS ? "https" : "http", reference);
	if (reference[0] != '/' && uri_is_absolute(reference))
		return reference;

	const char *path = base.path;
	int kept = (int) (reference[0] == '/'	? 0
					  : reference[0] == '?' ? strlen(path)
											: (size_t) (strrchr(path, '/') + 1 - path));

	base.path = "/";
	base.query = NULL;
	return string_format("%s%.*s%s", uri_format(base), kept, path, reference);
}

/* NULL if the reply is no redirect. */
static const Location *
redirect_target(const Location *from, const HttpReply *reply)
{
	const char *reference = properties_get(&reply->headers, "location", NULL);
	ErrorScope scope;

	if (reply->status / 100 != 3 || reference == NULL)
		return NULL;

	error_scope_enter(&scope, "redirect from", from->text);

	const char *target = resolve_reference(as_requested(from->uri), reference);
	UriScheme scheme = uri_parse(target).scheme;

	if (scheme != SCHEME_HTTPS && (scheme != SCHEME_HTTP || from->uri.scheme != SCHEME_HTTP))
		fail(FAIL_FORBIDDEN, "cannot follow a redirect to \"%s\"", uri_redact(target));

	const Location *location = location_admit(from->io, target, INTENT_READ);

	error_scope_leave(&scope);
	return location;
}

/* NULL if there is no such file. */
static InputFile *
try_open(const Location *start, int64_t *modified_millis)
{
	const Location *location = start;

	for (int i = 0; i <= MAX_REDIRECTS; i++)
	{
		HttpRequest *probe = remote_probe(location, &web_ops);
		HttpReply *reply = http_perform(probe);
		const Location *target = redirect_target(location, reply);

		if (reply_is_not_found(reply))
			return NULL;
		if (target == NULL)
		{
			*modified_millis = http_header_millis(reply, "last-modified");
			return remote_file_from_probe(location, &web_ops, probe, reply);
		}
		location = target;
	}
	fail(FAIL_IO, "too many redirects from \"%s\"", start->text);
}

static InputFile *
web_open(const Location *location, int64_t size)
{
	int64_t modified_millis;
	InputFile *file = try_open(location, &modified_millis);

	if (file == NULL)
		fail_missing_file(location);
	require_expected_size(location, size, file->size);
	return file;
}

static bool
web_try_load(const Location *location, Bytes *contents)
{
	int64_t modified_millis;
	InputFile *file = try_open(location, &modified_millis);

	if (file == NULL)
		return false;
	*contents = read_small_file(file);
	file_discard(file, file->size);
	return true;
}

static bool
web_stat(const Location *location, FileStatus *status)
{
	InputFile *file = try_open(location, &status->modified_millis);

	if (file)
		status->size = file->size;
	return file != NULL;
}

static FileList
web_list(const Location *location)
{
	fail_with(FAIL_UNSUPPORTED, "HTTP has no directories.", NULL, "cannot list \"%s\"",
			  location->text);
}

const Store web_store = {
	.open = web_open,
	.try_load = web_try_load,
	.stat = web_stat,
	.list = web_list,
};
