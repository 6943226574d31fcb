/*
 * object_store.c
 *	  Reading, listing and deleting on S3 and OSS.
 *
 * A directory is a prefix that some key has, up to a slash.
 */
#include "base/error.h"
#include "base/text.h"
#include "io/http/paging.h"
#include "io/http/remote_file.h"
#include "io/s3/object_request.h"
#include "io/xml.h"

typedef struct Listing
{
	const Location *location;
	const char *prefix;
	const char *max_keys;
	Arena *arena;
	Paging *paging;
	bool has_keys; /* even if only the marker of an empty directory */
	FileList files;
} Listing;

static HttpRequest *
object_get(const Location *location)
{
	HttpRequest *request = &object_request_create(location, "GET")->http;

	request->max_reply_bytes = MAX_METADATA_BYTES;
	request->needs_framing = true;
	return request;
}

static NORETURN void
fail_object_read(const HttpRequest *http, const HttpReply *reply)
{
	const ObjectRequest *request = http->arg;

	if (object_is_absent(reply))
		fail_missing_file(request->location);
	object_fail(request, reply, "read");
}

static const RemoteOps object_ops = {object_get, fail_object_read};

static bool
is_bucket(const Location *location)
{
	return location->uri.path[1] == '\0';
}

static InputFile *
object_open(const Location *location, int64_t size)
{
	if (size != UNKNOWN_SIZE)
		return remote_file_open(location, &object_ops, size);

	HttpRequest *probe = remote_probe(location, &object_ops);

	return remote_file_from_probe(location, &object_ops, probe, http_perform(probe));
}

static bool
object_try_load(const Location *location, Bytes *contents)
{
	HttpRequest *request = object_get(location);
	HttpReply *reply = http_perform(request);

	if (object_is_absent(reply))
		return false;
	if (reply->status != 200)
		fail_object_read(request, reply);
	*contents = reply->body;
	return true;
}

static NORETURN void
fail_listing(const Listing *listing, const char *detail)
{
	fail_with(FAIL_IO, detail, NULL, "could not list \"%s\"", listing->location->text);
}

static const XmlElement *
fetch_page(const Listing *listing)
{
	ObjectRequest *request = bucket_request_create(listing->location, "GET");

	/* XML cannot carry every key, hence the encoding. */
	properties_set(&request->query, "list-type", "2");
	properties_set(&request->query, "encoding-type", "url");
	properties_set(&request->query, "delimiter", "/");
	properties_set(&request->query, "prefix", listing->prefix[0] ? listing->prefix : NULL);
	properties_set(&request->query, "max-keys", listing->max_keys);
	properties_set(&request->query, "continuation-token", paging_token(listing->paging));
	request->http.needs_framing = true;

	const HttpReply *reply = http_perform(&request->http);

	if (reply->status != 200)
		object_fail(request, reply, "list");

	const XmlElement *page = xml_parse(reply->body);

	if (page == NULL || !string_equal(page->name, "ListBucketResult"))
		fail_listing(listing, "The reply is not a listing of a bucket.");
	return page;
}

static void
add_entry(Listing *listing, const XmlElement *entry, const char *key, bool is_directory)
{
	const char *rest = key ? string_after(key, listing->prefix) : NULL;
	const char *size = xml_child_text(entry, "Size");
	FileStatus status = {
		.modified_millis = iso_time_millis(xml_child_text(entry, "LastModified")),
		.is_directory = is_directory,
	};

	if (rest == NULL ||
		(!is_directory && (!size || !text_parse_integer(size, &status.size) || status.size < 0)))
		fail_listing(listing, "The listing holds a malformed entry, or one from elsewhere.");

	size_t length = strcspn(rest, "/");

	/* Some stores list a directory's marker among the objects. */
	status.name = paging_keep_name(listing->paging, bytes_of(rest, length));
	status.is_directory |= rest[length] == '/';
	listing->has_keys = true;

	/* No location can name these. */
	if (length == 0 || string_equal(status.name, ".") || string_equal(status.name, ".."))
		return;

	Arena *caller = arena_switch(listing->arena);

	*array_push(listing->files.items, listing->files.count) = status;
	arena_switch(caller);
}

/* NULL after the last page. */
static const char *
next_token(const Listing *listing, const XmlElement *page, bool is_encoded)
{
	const char *token = xml_child_text(page, "NextContinuationToken");
	const char *truncation = xml_child_text(page, "IsTruncated");

	if (truncation ? string_equal_any_case(truncation, "false") : token == NULL)
		return NULL;
	if (token == NULL || token[0] == '\0')
		fail_listing(listing, "A page is incomplete, but has no continuation token.");
	return is_encoded ? percent_decode(token, false) : token;
}

/* Returns whether there is another. */
static bool
list_page(Listing *listing)
{
	Arena *outer = arena_switch(arena_create("paimon_fdw listing page"));
	const XmlElement *page = fetch_page(listing);
	bool is_encoded = string_equal(xml_child_text(page, "EncodingType"), "url");
	bool is_oss = listing->location->uri.scheme == SCHEME_OSS;
	int earlier_count = listing->files.count;

	for (const XmlElement *entry = page->first_child; entry; entry = entry->next)
	{
		bool is_directory = string_equal(entry->name, "CommonPrefixes");

		if (!is_directory && !string_equal(entry->name, "Contents"))
			continue;

		const char *key = xml_child_text(entry, is_directory ? "Prefix" : "Key");

		add_entry(listing, entry, key && is_encoded ? percent_decode(key, !is_oss) : key,
				  is_directory);
	}

	/* OSS encodes the token too, and S3 does not. */
	paging_turn(listing->paging, next_token(listing, page, is_encoded && is_oss),
				listing->files.count == earlier_count);
	arena_delete(arena_switch(outer));
	return paging_token(listing->paging) != NULL;
}

static Listing
begin_listing(const Location *location, const char *max_keys)
{
	return (Listing){
		.location = location,
		.prefix = is_bucket(location) ? "" : string_format("%s/", location->uri.path + 1),
		.max_keys = max_keys,
		.arena = arena_current(),
		.paging = paging_begin(string_format("list \"%s\"", location->text)),
	};
}

static FileList
object_list(const Location *location)
{
	/* OSS would stop at 100. */
	Listing listing = begin_listing(location, "1000");

	while (list_page(&listing))
		;
	return listing.files;
}

static bool
is_directory(const Location *location)
{
	Listing listing = begin_listing(location, "1");

	while (list_page(&listing) && !listing.has_keys)
		;
	return listing.has_keys || is_bucket(location);
}

static bool
object_stat(const Location *location, FileStatus *status)
{
	const HttpReply *reply = is_bucket(location) ? NULL : object_head(location);

	if (reply == NULL)
		return status->is_directory = is_directory(location);
	if (!text_parse_integer(properties_get(&reply->headers, "content-length", ""), &status->size) ||
		status->size < 0)
		fail(FAIL_IO, "the store did not tell the size of \"%s\"", location->text);
	status->modified_millis = http_header_millis(reply, "last-modified");
	return true;
}

static bool
object_remove(const Location *location, bool at_most_once)
{
	ObjectRequest *request = object_request_create(location, "DELETE");

	request->http.at_most_once = at_most_once;

	const HttpReply *reply = http_perform(&request->http);

	if (object_is_absent(reply))
		return reply->was_repeated;
	if (reply->status >= 300)
		object_fail(request, reply, "remove");
	return true;
}

const Store object_store = {
	.open = object_open,
	.try_load = object_try_load,
	.stat = object_stat,
	.list = object_list,
	.create = object_create,
	.remove = object_remove,
	.remove_group = object_remove_group,
	.create_directory = object_create_directory,
	.remove_tree = object_remove_tree,
	.endpoint = endpoint_in_options,
	.credential_source = endpoint_credential_source,
	.missing_keys = endpoint_missing_keys,
};
