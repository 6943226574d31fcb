/*
 * table_dir.c
 *	  The metadata files in a table's directory.
 *
 * Others commit and expire snapshots while we look, so a hint or a listing may
 * be out of date by the time we follow it.
 */
#include "spec/table_dir.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/wait.h"
#include "io/access.h"

/* Listings to try before concluding that snapshots vanish faster than we read. */
#define MAX_LISTING_ATTEMPTS 10

/* A consumer's file is overwritten in place, so it may be caught half written. */
#define CONSUMER_READ_ATTEMPTS 5
#define CONSUMER_RETRY_MILLIS 50

const char *
table_dir_identity(const TableDir *dir)
{
	return string_format("%s\n%s\n%s", file_io_endpoint(dir->io, dir->root), dir->root,
						 dir->branch ? dir->branch : "");
}

const char *
branch_normalize(const char *branch)
{
	if (!branch || string_trim(branch)[0] == '\0' || string_equal_any_case(branch, "main"))
		return NULL;
	return branch;
}

static const char *
one_segment(const char *kind, const char *name)
{
	if (strchr(name, '/'))
		fail(FAIL_BAD_ARGUMENT, "%s name \"%s\" must not contain a slash", kind, name);
	return name;
}

const char *
table_dir_directory(const TableDir *dir, const char *kind)
{
	if (!dir->branch || string_equal(kind, "branch"))
		return string_format("%s/%s", dir->root, kind);
	return string_format("%s/branch/branch-%s/%s", dir->root, one_segment("branch", dir->branch),
						 kind);
}

const char *
table_dir_path(const TableDir *dir, const char *kind, const char *name)
{
	return string_format("%s/%s-%s", table_dir_directory(dir, kind), kind, one_segment(kind, name));
}

/* Parses the file, with its path as the context of errors; NULL if it does not exist. */
static void *
load_json_file(const TableDir *dir, const char *kind, const char *name,
			   void *(*interpret)(const Json *) )
{
	const char *path = table_dir_path(dir, kind, name);
	Bytes contents;
	ErrorScope scope;

	if (!file_try_load(dir->io, path, &contents))
		return NULL;
	error_scope_enter(&scope, "Paimon metadata file", path);

	Json *json = json_parse(contents);
	void *result = interpret ? interpret(json) : json;

	error_scope_leave(&scope);
	return result;
}

static void *
as_schema(const Json *json)
{
	return schema_from_file(json);
}

static void *
as_snapshot(const Json *json)
{
	return snapshot_from_json(json);
}

static const char *
id_name(int64_t id)
{
	return string_format("%" PRId64, id);
}

const Json *
table_dir_read(const TableDir *dir, const char *kind, const char *name)
{
	return load_json_file(dir, kind, name, NULL);
}

FileList
table_dir_list(const TableDir *dir, const char *kind)
{
	FileList all = file_list(dir->io, table_dir_directory(dir, kind));
	const char *prefix = string_format("%s-", kind);
	bool wants_directories = string_equal(kind, "branch");
	FileList matching = {all.items, 0};

	for (int i = 0; i < all.count; i++)
	{
		FileStatus status = all.items[i];

		status.name = string_after(status.name, prefix);

		/* Java keeps a directory "tag-success-file" among the tags. */
		if (status.name && (wants_directories || !status.is_directory))
			matching.items[matching.count++] = status;
	}
	return matching;
}

static int
compare_ids(const void *a, const void *b)
{
	return THREE_WAY(*(const int64_t *) a, *(const int64_t *) b);
}

IdList
table_dir_list_ids(const TableDir *dir, const char *kind)
{
	FileList files = table_dir_list(dir, kind);
	IdList ids = {mem_new_array(int64_t, files.count), 0};

	for (int i = 0; i < files.count; i++)
	{
		int64_t id;

		if (text_parse_integer(files.items[i].name, &id) &&
			string_equal(files.items[i].name, id_name(id)))
			ids.items[ids.count++] = id;
	}
	qsort(ids.items, ids.count, sizeof(int64_t), compare_ids);
	return ids;
}

TableSchema *
table_dir_schema(const TableDir *dir, int64_t id)
{
	TableSchema *schema = load_json_file(dir, "schema", id_name(id), as_schema);

	if (!schema)
		fail(FAIL_MISSING_FILE, "schema file \"%s\" does not exist",
			 table_dir_path(dir, "schema", id_name(id)));
	return schema;
}

TableSchema *
table_dir_latest_schema(const TableDir *dir)
{
	IdList ids = table_dir_list_ids(dir, "schema");

	return ids.count > 0 ? table_dir_schema(dir, ids.items[ids.count - 1]) : NULL;
}

TableSnapshot *
table_dir_snapshot(const TableDir *dir, int64_t id)
{
	TableSnapshot *snapshot = load_json_file(dir, "snapshot", id_name(id), as_snapshot);

	require_intact(!snapshot || snapshot->id == id, "file \"%s\" holds snapshot %" PRId64,
				   table_dir_path(dir, "snapshot", id_name(id)), snapshot->id);
	return snapshot;
}

TableSnapshot *
table_dir_tag(const TableDir *dir, const char *name)
{
	return load_json_file(dir, "tag", name, as_snapshot);
}

static const Json *
read_consumer(const TableDir *dir, const char *name)
{
	for (int attempt = 1; attempt < CONSUMER_READ_ATTEMPTS; attempt++)
	{
		Bytes contents;
		const char *problem;

		if (!file_try_load(dir->io, table_dir_path(dir, "consumer", name), &contents))
			return NULL;

		const Json *consumer = json_try_parse(contents, &problem);

		if (consumer)
			return consumer;
		sleep_millis(CONSUMER_RETRY_MILLIS);
	}
	return table_dir_read(dir, "consumer", name);
}

bool
table_dir_consumer(const TableDir *dir, const char *name, int64_t *next_snapshot)
{
	const Json *consumer = read_consumer(dir, name);

	if (consumer)
		*next_snapshot = json_require_integer(consumer, "nextSnapshot");
	return consumer != NULL;
}

void
table_dir_write_hint(const TableDir *dir, const char *kind, const char *name, int64_t id)
{
	file_store(dir->io, string_format("%s/%s", table_dir_directory(dir, kind), name),
			   bytes_of_string(id_name(id)), WRITE_REPLACE);
}

/* The id in a hint file, or 0 if it is missing or garbled. */
static int64_t
read_hint(const TableDir *dir, const char *name)
{
	Bytes text;
	int64_t id;

	if (!file_try_load(dir->io, string_format("%s/%s", table_dir_directory(dir, "snapshot"), name),
					   &text) ||
		utf8_valid_length(text) != text.length || !text_parse_integer(string_of_bytes(text), &id))
		return 0;
	return id > 0 && id < INT64_MAX ? id : 0;
}

static TableSnapshot *
find_by_listing(const TableDir *dir, bool latest)
{
	for (int attempt = 0; attempt < MAX_LISTING_ATTEMPTS; attempt++)
	{
		IdList ids = table_dir_list_ids(dir, "snapshot");

		if (ids.count == 0)
			return NULL;

		/* Snapshots expire oldest first, so if the earliest is gone, try the next. */
		for (int i = latest ? ids.count - 1 : 0; i < ids.count; i++)
		{
			TableSnapshot *snapshot = table_dir_snapshot(dir, ids.items[i]);

			if (snapshot)
				return snapshot;
		}
	}
	fail(FAIL_MISSING_FILE, "the snapshots listed in \"%s\" do not exist",
		 table_dir_directory(dir, "snapshot"));
}

TableSnapshot *
table_dir_latest_snapshot(const TableDir *dir)
{
	int64_t hint = read_hint(dir, "LATEST");
	TableSnapshot *snapshot = NULL;

	if (hint > 0 && !table_dir_snapshot(dir, hint + 1))
		snapshot = table_dir_snapshot(dir, hint);
	return snapshot ? snapshot : find_by_listing(dir, true);
}

TableSnapshot *
table_dir_earliest_snapshot(const TableDir *dir)
{
	int64_t hint = read_hint(dir, "EARLIEST");
	TableSnapshot *snapshot = hint > 0 ? table_dir_snapshot(dir, hint) : NULL;

	return snapshot ? snapshot : find_by_listing(dir, false);
}
