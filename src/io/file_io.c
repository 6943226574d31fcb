/*
 * file_io.c
 *	  Admits a location, and hands the operation to its store.
 */
#include <stdlib.h>

#include "base/bounds.h"
#include "base/calendar.h"
#include "base/error.h"
#include "base/text.h"
#include "io/store.h"

static const Store *const stores[] = {
	[SCHEME_FILE] = &local_store, [SCHEME_S3] = &object_store, [SCHEME_OSS] = &object_store,
	[SCHEME_HTTP] = &web_store,	  [SCHEME_HTTPS] = &web_store, [SCHEME_HDFS] = &hdfs_store,
};

const Store *
store_of_scheme(UriScheme scheme)
{
	return stores[scheme];
}

const Store *
store_of(const Location *location)
{
	return stores[location->uri.scheme];
}

bool
file_is_local(const char *uri)
{
	return stores[uri_parse(uri).scheme]->is_local;
}

bool
file_creation_is_atomic(const char *uri)
{
	return stores[uri_parse(uri).scheme]->creates_atomically;
}

void
fail_missing_file(const Location *location)
{
	fail(FAIL_MISSING_FILE, "file \"%s\" does not exist", location->text);
}

Bytes
read_small_file(InputFile *file)
{
	if (file->size > MAX_METADATA_BYTES)
		fail(FAIL_LIMIT, "file \"%s\" is larger than the limit of %" PRId64 " bytes", file->uri,
			 MAX_METADATA_BYTES);
	return file_read(file, 0, file->size);
}

void
require_expected_size(const Location *location, int64_t expected, int64_t actual)
{
	require_intact(expected == UNKNOWN_SIZE || expected == actual,
				   "file \"%s\" has %" PRId64 " bytes, but should have %" PRId64, location->text,
				   actual, expected);
}

InputFile *
file_open(FileIO *io, const char *uri, int64_t size)
{
	const Location *location = location_admit(io, uri, INTENT_READ);

	require_intact(size >= UNKNOWN_SIZE, "file \"%s\" is said to have a negative size",
				   location->text);
	return store_of(location)->open(location, size);
}

bool
file_try_load(FileIO *io, const char *uri, Bytes *contents)
{
	const Location *location = location_admit(io, uri, INTENT_READ);

	return store_of(location)->try_load(location, contents);
}

bool
file_stat(FileIO *io, const char *uri, FileStatus *status)
{
	const Location *location = location_admit(io, uri, INTENT_READ);

	*status = (FileStatus){.uri = location->text, .name = strrchr(uri_parse(uri).path, '/') + 1};
	return store_of(location)->stat(location, status);
}

static int
compare_names(const void *a, const void *b)
{
	return strcmp(((const FileStatus *) a)->name, ((const FileStatus *) b)->name);
}

FileList
file_list(FileIO *io, const char *directory)
{
	const Location *location = location_admit(io, directory, INTENT_READ);
	FileList list = store_of(location)->list(location);

	for (int i = 0; i < list.count; i++)
		list.items[i].uri = uri_join(directory, list.items[i].name);
	if (list.count > 1)
		qsort(list.items, list.count, sizeof(FileStatus), compare_names);
	return list;
}

OutputFile *
file_create(FileIO *io, const char *uri, WriteMode mode)
{
	const Location *location = location_admit(io, uri, INTENT_WRITE);

	return store_of(location)->create(location, mode);
}

void
file_set_source(OutputFile *file, InputFile *source)
{
	file->source = source;
}

void
file_write(OutputFile *file, Bytes bytes)
{
	if (bytes.length > 0)
		file->ops->write(file, bytes);
}

bool
file_finish(OutputFile *file)
{
	return file->ops->finish(file);
}

bool
file_store(FileIO *io, const char *uri, Bytes contents, WriteMode mode)
{
	Arena *arena = arena_create("paimon_fdw stored file");
	Arena *outer = arena_switch(arena);
	OutputFile *file = file_create(io, uri, mode);

	file_set_source(file, file_of_bytes(uri, contents));
	file_write(file, contents);

	bool stored = file_finish(file);

	arena_switch(outer);
	arena_delete(arena);
	return stored;
}

bool
file_delete(FileIO *io, const char *uri)
{
	const Location *location = location_admit(io, uri, INTENT_WRITE);

	return store_of(location)->remove(location, false);
}

bool
file_delete_once(FileIO *io, const char *uri)
{
	const Location *location = location_admit(io, uri, INTENT_WRITE);

	return store_of(location)->remove(location, true);
}

static void
delete_at_once(FileIO *io, const char **uris, int count)
{
	const Location *locations[DELETIONS_AT_ONCE];

	for (int i = 0; i < count; i++)
		locations[i] = location_admit(io, uris[i], INTENT_WRITE);
	for (int first = 0, end = 0; first < count; first = end)
	{
		const Store *store = store_of(locations[first]);

		while (end < count && store_of(locations[end]) == store)
			end++;
		store->remove_group(locations + first, end - first);
	}
}

void
file_delete_group_by(FileIO *io, StringList uris, int64_t deadline)
{
	for (int done = 0; done < uris.count; done += DELETIONS_AT_ONCE)
	{
		if (done > 0)
		{
			check_interrupts();
			if (clock_millis() > deadline)
				fail(FAIL_UNREACHABLE, "there was no time for the last %d", uris.count - done);
		}

		Arena *caller = arena_switch(arena_create("paimon_fdw file removal"));

		delete_at_once(io, uris.items + done, LESSER(uris.count - done, DELETIONS_AT_ONCE));
		arena_delete(arena_switch(caller));
	}
}

void
file_delete_group(FileIO *io, StringList uris)
{
	file_delete_group_by(io, uris, INT64_MAX);
}

bool
file_create_directory(FileIO *io, const char *uri)
{
	const Location *location = location_admit(io, uri, INTENT_WRITE);

	return store_of(location)->create_directory(location);
}

void
file_delete_tree(FileIO *io, const char *uri, StringList spared)
{
	const Location *location = location_admit(io, uri, INTENT_WRITE);

	store_of(location)->remove_tree(location, spared);
}

bool
file_rename_directory(FileIO *io, const char *uri, const char *new_uri)
{
	const Location *location = location_admit(io, uri, INTENT_WRITE);
	const Store *store = store_of(location);

	if (!store->rename_directory)
		fail_with(FAIL_UNSUPPORTED, "Its store cannot move a directory in one step.", NULL,
				  "cannot rename directory \"%s\"", location->text);
	return store->rename_directory(location, location_admit(io, new_uri, INTENT_WRITE));
}
