/*
 * object_tree.c
 *	  Creating and removing directories on S3 and OSS.
 *
 * As for Hadoop and Arrow, an empty directory is an empty object whose key ends
 * with a slash.
 */
#include "base/error.h"
#include "io/s3/object_request.h"

static ObjectRequest *
marker_request(const Location *directory, const char *method)
{
	ObjectRequest *request = object_request_create(directory, method);

	request->key = string_format("%s/", request->key);
	return request;
}

bool
object_create_directory(const Location *location)
{
	FileStatus status = {0};

	if (object_store.stat(location, &status))
		return false;

	ObjectRequest *request = marker_request(location, "PUT");

	request->http.headers = endpoint_creation_headers(location);

	const HttpReply *reply = http_perform(&request->http);

	if (reply->status >= 300)
		object_fail(request, reply, "create directory");
	return true;
}

static void
require_removed(const ObjectRequest *request, const HttpReply *reply)
{
	if (reply->status >= 300 && !object_is_absent(reply))
		object_fail(request, reply, "remove");
}

void
object_remove_group(const Location **locations, int count)
{
	Arena *outer = arena_switch(arena_create("paimon_fdw object removal"));
	ObjectRequest *requests[DELETIONS_AT_ONCE];
	HttpCall *calls[DELETIONS_AT_ONCE];

	for (int i = 0; i < count; i++)
	{
		requests[i] = object_request_create(locations[i], "DELETE");
		calls[i] = http_start(&requests[i]->http);
	}
	for (int i = 0; i < count; i++)
		require_removed(requests[i], http_wait(calls[i]));
	arena_delete(arena_switch(outer));
}

static void
remove_directory(const Location *directory, StringList spared, int depth)
{
	if (depth > MAX_TREE_DEPTH)
		fail(FAIL_LIMIT, "directory \"%s\" is more than %d levels deep", directory->text,
			 MAX_TREE_DEPTH);

	Arena *outer = arena_switch(arena_create("paimon_fdw directory removal"));
	FileList entries = object_store.list(directory);
	const Location **objects = mem_new_array(const Location *, entries.count);
	int nobjects = 0;

	for (int i = 0; i < entries.count; i++)
	{
		const FileStatus *entry = &entries.items[i];

		if (string_list_find(spared, entry->name) >= 0)
			continue;
		if (entry->is_directory)
			remove_directory(location_child(directory, entry->name), (StringList){0}, depth + 1);
		else
			objects[nobjects++] = location_child(directory, entry->name);
	}
	for (int i = 0; i < nobjects; i += DELETIONS_AT_ONCE)
		object_remove_group(objects + i, LESSER(nobjects - i, DELETIONS_AT_ONCE));
	if (spared.count == 0)
	{
		ObjectRequest *marker = marker_request(directory, "DELETE");

		require_removed(marker, http_perform(&marker->http));
	}
	arena_delete(arena_switch(outer));
}

void
object_remove_tree(const Location *location, StringList spared)
{
	remove_directory(location, spared, 0);
}
