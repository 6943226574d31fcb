/*
 * hdfs_store.c
 *	  Reading, listing and deleting on HDFS, through WebHDFS or HttpFS.
 */
#include "base/error.h"
#include "io/hdfs/hdfs_request.h"
#include "io/http/paging.h"
#include "io/http/remote_file.h"

static HttpRequest *
hdfs_get(const Location *location)
{
	return &hdfs_request_create(location, "GET", "OPEN")->http;
}

static NORETURN void
fail_hdfs_read(const HttpRequest *http, const HttpReply *reply)
{
	const HdfsRequest *request = http->arg;

	if (hdfs_is_absent(reply))
		fail_missing_file(request->location);
	hdfs_fail(request, reply, "read");
}

static void
read_status(const Json *json, FileStatus *status)
{
	status->is_directory = string_equal(json_require_string(json, "type"), "DIRECTORY");
	status->size = status->is_directory ? 0 : json_require_integer(json, "length");
	status->modified_millis = json_get_integer(json, "modificationTime", 0);
	require_intact(status->size >= 0 && status->modified_millis >= 0,
				   "HDFS reports a negative size or time");
}

static bool
hdfs_stat(const Location *location, FileStatus *status)
{
	HdfsRequest *request = hdfs_request_create(location, "GET", "GETFILESTATUS");
	const HttpReply *reply = http_perform(&request->http);

	if (hdfs_is_absent(reply))
		return false;
	read_status(hdfs_result(request, reply, "FileStatus", "examine"), status);
	return true;
}

static InputFile *
hdfs_open(const Location *location, int64_t size)
{
	static const RemoteOps ops = {hdfs_get, fail_hdfs_read};
	FileStatus status = {.size = size};

	/* The reply to a read does not tell the file's size. */
	if (size == UNKNOWN_SIZE && (!hdfs_stat(location, &status) || status.is_directory))
		fail_missing_file(location);
	return remote_file_open(location, &ops, status.size);
}

static bool
hdfs_try_load(const Location *location, Bytes *contents)
{
	HttpRequest *request = hdfs_get(location);
	HttpReply *reply = http_perform(request);

	if (hdfs_is_absent(reply))
		return false;
	if (reply->status != 200)
		fail_hdfs_read(request, reply);
	*contents = reply->body;
	return true;
}

/* Adds a page to the list, which grows in that arena.  Returns whether there is another. */
static bool
list_page(const Location *location, Paging *paging, FileList *list, Arena *arena)
{
	HdfsRequest *request = hdfs_request_create(location, "GET", "LISTSTATUS_BATCH");
	const char *previous = paging_token(paging);

	properties_set(&request->query, "startAfter", previous);

	const HttpReply *reply = http_perform(&request->http);

	if (hdfs_is_absent(reply) && previous == NULL)
		return false;

	const Json *page = hdfs_result(request, reply, "DirectoryListing", "list");
	const Json *entries = json_require(
		json_require(json_require(page, "partialListing"), "FileStatuses"), "FileStatus");
	const char *last = NULL;

	for (int i = 0; i < json_length(entries); i++)
	{
		const char *name = json_require_string(json_item(entries, i), "pathSuffix");
		FileStatus status = {0};

		/* A file lists itself, without a name. */
		if (name[0] == '\0')
			continue;
		if (strchr(name, '/') || string_equal(name, ".") || string_equal(name, "..") ||
			string_equal(name, previous))
			fail_with(FAIL_IO, "The listing holds a malformed entry, or repeats itself.", NULL,
					  "could not list \"%s\"", location->text);
		read_status(json_item(entries, i), &status);
		last = status.name = paging_keep_name(paging, bytes_of_string(name));

		Arena *caller = arena_switch(arena);

		*array_push(list->items, list->count) = status;
		arena_switch(caller);
	}
	paging_turn(paging, json_require_integer(page, "remainingEntries") > 0 ? last : NULL, false);
	return paging_token(paging) != NULL;
}

static FileList
hdfs_list(const Location *location)
{
	Paging *paging = paging_begin(string_format("list \"%s\"", location->text));
	FileList list = {0};
	bool has_more = true;

	while (has_more)
	{
		Arena *outer = arena_switch(arena_create("paimon_fdw listing page"));

		has_more = list_page(location, paging, &list, outer);
		arena_delete(arena_switch(outer));
	}
	return list;
}

static bool
hdfs_remove(const Location *location, bool at_most_once)
{
	HdfsRequest *request = hdfs_request_create(location, "DELETE", "DELETE");

	request->http.at_most_once = at_most_once;

	const HttpReply *reply = http_perform(&request->http);

	return hdfs_verdict(request, reply, "remove") || reply->was_repeated;
}

static void
hdfs_remove_group(const Location **locations, int count)
{
	Arena *outer = arena_switch(arena_create("paimon_fdw HDFS removal"));
	HdfsRequest *requests[DELETIONS_AT_ONCE];
	HttpCall *calls[DELETIONS_AT_ONCE];

	for (int i = 0; i < count; i++)
	{
		requests[i] = hdfs_request_create(locations[i], "DELETE", "DELETE");
		calls[i] = http_start(&requests[i]->http);
	}
	for (int i = 0; i < count; i++)
		hdfs_verdict(requests[i], http_wait(calls[i]), "remove");
	arena_delete(arena_switch(outer));
}

static bool
hdfs_create_directory(const Location *location)
{
	if (hdfs_stat(location, &(FileStatus){0}))
		return false;

	HdfsRequest *request = hdfs_request_create(location, "PUT", "MKDIRS");

	if (!hdfs_verdict(request, http_perform(&request->http), "create directory"))
		fail(FAIL_IO, "could not create directory \"%s\"", location->text);
	return true;
}

static void
remove_recursively(const Location *location)
{
	HdfsRequest *request = hdfs_request_create(location, "DELETE", "DELETE");

	properties_set(&request->query, "recursive", "true");
	hdfs_verdict(request, http_perform(&request->http), "remove");
}

static void
hdfs_remove_tree(const Location *location, StringList spared)
{
	if (spared.count == 0)
	{
		remove_recursively(location);
		return;
	}

	FileList entries = hdfs_list(location);

	for (int i = 0; i < entries.count; i++)
	{
		if (string_list_find(spared, entries.items[i].name) < 0)
			remove_recursively(location_child(location, entries.items[i].name));
	}
}

const Store hdfs_store = {
	.creates_atomically = true,
	.open = hdfs_open,
	.try_load = hdfs_try_load,
	.stat = hdfs_stat,
	.list = hdfs_list,
	.create = hdfs_create,
	.remove = hdfs_remove,
	.remove_group = hdfs_remove_group,
	.create_directory = hdfs_create_directory,
	.remove_tree = hdfs_remove_tree,
	.rename_directory = hdfs_rename_directory,
	.credential_source = hdfs_credential_source,
};
