/*
 * metadata_commit.c
 *	  Publishing the next version of an Iceberg or DataShard table's metadata.
 *
 * In Iceberg's Hadoop layout the commit is the creation of the next file, which
 * only one writer can do.  In DataShard's it is the change of the hint, under a lock.
 */
#include "iceberg/metadata_commit.h"

#include "base/calendar.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/random.h"
#include "format/codec.h"
#include "iceberg/datashard_lock.h"
#include "iceberg/iceberg_dir.h"
#include "iceberg/metadata_check.h"
#include "io/access.h"
#include "io/uri.h"

#define KEY(name) iceberg_key(&commit->next, name)

#define DEFAULT_LOGGED_VERSIONS 100
#define READ_AGAIN "Read the metadata again with paimon.iceberg_metadata, and repeat the change."

typedef struct MetadataCommit
{
	FileIO *io;
	const char *directory; /* the table's */
	const char *base_text; /* NULL to create it */
	const char *next_text;
	IcebergMetadata next;
	Json *next_json;

	IcebergFile current_file;
	const IcebergMetadata *current; /* NULL if there is no table */
	int64_t version;				/* to be published */
	bool is_stale;					/* the base is not current */
} MetadataCommit;

typedef struct FileWrite
{
	FileIO *io;
	const char *uri;
	Bytes contents;
	WriteMode mode;
	bool is_done;
} FileWrite;

/* What would be a damaged file is here a bad argument. */
static void
check_argument(void (*check)(void *), MetadataCommit *commit, const char *name)
{
	Failure failure;

	if (failure_catch(check, commit, &failure))
		return;
	if (failure.kind == FAIL_DAMAGED)
		fail(FAIL_BAD_ARGUMENT, "argument \"%s\" is not valid metadata: %s", name, failure.message);
	failure_raise(&failure);
}

static void
parse_next(void *arg)
{
	MetadataCommit *commit = arg;

	commit->next_json = json_parse(bytes_of_string(commit->next_text));
	commit->next = iceberg_metadata_of(commit->next_json);
}

static void
compare_base(void *arg)
{
	MetadataCommit *commit = arg;
	const IcebergMetadata *current = commit->current;
	IcebergMetadata base = {json_parse(bytes_of_string(commit->base_text)), current->dialect, 0};
	const char *uuid = iceberg_key(current, "table-uuid");
	const char *updated = iceberg_key(current, "last-updated-ms");

	commit->is_stale =
		json_require_integer(base.json, updated) != json_get_integer(current->json, updated, 0) ||
		iceberg_current_snapshot_id(&base) != iceberg_current_snapshot_id(current) ||
		!string_equal(json_get_string(base.json, uuid, NULL),
					  json_get_string(current->json, uuid, NULL));
}

static NORETURN void
fail_changed(const MetadataCommit *commit)
{
	if (!commit->base_text)
		fail_with(FAIL_EXISTS, NULL,
				  "To change it, pass the result of paimon.iceberg_metadata as the base.",
				  "there is already a table at \"%s\"", uri_redact(commit->directory));
	fail_with(FAIL_CONFLICT, NULL, READ_AGAIN,
			  "the metadata of table \"%s\" has changed since the base was read",
			  uri_redact(commit->directory));
}

/* Paimon numbers an export's versions, snapshots and sequences alike, and keeps no log. */
static bool
is_paimon_export(const MetadataCommit *commit)
{
	const IcebergMetadata *current = commit->current;
	FileStatus status;

	if (current && !json_member(current->json, KEY("snapshot-log")) &&
		iceberg_current_snapshot_id(current) == commit->version - 1 &&
		json_get_integer(current->json, "last-sequence-number", 0) == commit->version - 1 &&
		!string_equal(json_get_string(current->json, "location", NULL), commit->directory))
		return true;
	return file_stat(commit->io, uri_join(commit->directory, "schema/schema-0"), &status);
}

/* A catalog that took a table over has left the hint behind, so any file of its kind tells. */
static void
require_no_catalog(const MetadataCommit *commit)
{
	FileList files = file_list(commit->io, uri_join(commit->directory, METADATA_DIRECTORY));

	for (int i = 0; i < files.count; i++)
	{
		const char *name = files.items[i].name;
		MetadataName parsed;

		if (name[0] != 'v' && metadata_name_parse(name, &parsed))
			fail_with(
				FAIL_UNSUPPORTED,
				string_format(
					"It has the file \"%s\", and only that catalog knows which one is current.",
					name),
				"Commit through that catalog.", "table \"%s\" belongs to another catalog",
				uri_redact(commit->directory));
	}
}

static void
load_current(MetadataCommit *commit)
{
	MetadataName name = {commit->next.dialect == DIALECT_DATASHARD ? -1 : 0, false};

	commit->current = NULL;
	if (iceberg_try_load(commit->io, uri_join(commit->directory, METADATA_DIRECTORY),
						 &commit->current_file))
	{
		ErrorScope scope;

		error_scope_enter(&scope, "metadata file", commit->current_file.uri);

		IcebergMetadata current = iceberg_metadata_parse(commit->current_file.text);

		commit->current = mem_copy(&current, sizeof(current));
		require_intact(metadata_name_parse(commit->current_file.name, &name),
					   "the current file has no version");
		error_scope_leave(&scope);
	}
	commit->version = name.version + 1;
}

static void
require_base_current(MetadataCommit *commit)
{
	if (commit->current && !commit->base_text)
		fail_changed(commit);
	if (!commit->base_text)
		return;
	if (!commit->current)
		fail_with(FAIL_NOT_FOUND, NULL, "A NULL base creates the table.",
				  "there is no Iceberg-style metadata at \"%s\"", uri_redact(commit->directory));
	if (commit->current->dialect != commit->next.dialect)
		fail(FAIL_BAD_ARGUMENT, "table \"%s\" is in %s format, but argument \"metadata\" is not",
			 uri_redact(commit->directory),
			 commit->current->dialect == DIALECT_ICEBERG ? "Iceberg's" : "DataShard's own");
	check_argument(compare_base, commit, "base");
	if (commit->is_stale)
		fail_changed(commit);
}

static const char *
property_of(const IcebergMetadata *metadata, const char *key)
{
	const Json *value = json_member(json_member(metadata->json, "properties"), key);

	return json_holds_string(value) ? json_as_string(value) : "";
}

/* Keeps the last entries, no more than most with the new one. */
static void
extend_log(MetadataCommit *commit, const char *key, const Json *entry, int64_t most)
{
	const Json *log = json_member(commit->next_json, key);
	Json *extended = json_new_array();

	for (int i = (int) GREATER(json_length(log) - most + 1, 0); i < json_length(log); i++)
		json_append(extended, json_item(log, i));
	json_append(extended, entry);
	json_put(commit->next_json, key, extended);
}

static const Json *
last_item(const Json *array)
{
	return json_length(array) > 0 ? json_item(array, json_length(array) - 1) : NULL;
}

/* So that setting "current-snapshot-id" is all that a rollback takes. */
static void
follow_current_snapshot(MetadataCommit *commit, int64_t now)
{
	int64_t before = commit->current ? iceberg_current_snapshot_id(commit->current) : NO_SNAPSHOT;
	int64_t id = iceberg_current_snapshot_id(&commit->next);
	Json *main = json_member(json_member(commit->next_json, "refs"), "main");
	const Json *logged = last_item(json_member(commit->next_json, KEY("snapshot-log")));
	Json *entry = json_new_object();

	if (id == before || id == NO_SNAPSHOT)
		return;
	if (main && iceberg_snapshot_id(&commit->next, main) == before)
		json_put(main, "snapshot-id", json_new_integer(id));
	if (logged && iceberg_snapshot_id(&commit->next, logged) == id)
		return;
	json_put(entry, KEY("timestamp-ms"), json_new_integer(now));
	json_put(entry, KEY("snapshot-id"), json_new_integer(id));
	extend_log(commit, KEY("snapshot-log"), entry, INT32_MAX);
}

/* These entries have hyphens in both dialects, but DataShard's paths are relative. */
static void
log_current_file(MetadataCommit *commit, int64_t updated)
{
	const char *path = uri_join(METADATA_DIRECTORY, commit->current_file.name);
	Json *entry = json_new_object();
	int64_t most;

	if (commit->next.dialect == DIALECT_ICEBERG)
	{
		const char *location = json_require_string(commit->next_json, "location");
		Uri uri;

		/* In the table's own spelling, unless its files are elsewhere. */
		path = uri_join(!uri_try_parse(location, &uri) &&
								string_equal(uri_format(uri), commit->directory)
							? location
							: commit->directory,
						path);
	}
	if (!text_parse_integer(property_of(&commit->next, "write.metadata.previous-versions-max"),
							&most))
		most = DEFAULT_LOGGED_VERSIONS;
	json_put(entry, "timestamp-ms", json_new_integer(updated));
	json_put(entry, "metadata-file", json_new_string(path));
	extend_log(commit, KEY("metadata-log"), entry, GREATER(most, 1));
}

/* The time always advances, since that is how the next commit tells this version from the last. */
static void
complete_next(void *arg)
{
	MetadataCommit *commit = arg;
	int64_t updated =
		commit->current ? json_get_integer(commit->current->json, KEY("last-updated-ms"), 0) : 0;
	const Json *logged = last_item(json_member(commit->next_json, KEY("snapshot-log")));
	int64_t now = GREATER(clock_millis(), LESSER(updated, INT64_MAX - 1) + 1);

	now = GREATER(now, json_get_integer(logged, KEY("timestamp-ms"), 0));
	follow_current_snapshot(commit, now);
	metadata_check(&commit->next, commit->current);
	json_put(commit->next_json, KEY("last-updated-ms"), json_new_integer(now));
	if (commit->next.dialect == DIALECT_DATASHARD)
		json_put(commit->next_json, KEY("current-snapshot-id"),
				 json_new_integer(iceberg_current_snapshot_id(&commit->next)));
	if (commit->current)
		log_current_file(commit, updated);
}

static Bytes
next_document(MetadataCommit *commit)
{
	check_argument(parse_next, commit, "metadata");
	check_argument(complete_next, commit, "metadata");
	return bytes_of_string(json_format(commit->next_json));
}

static void
write_file(void *arg)
{
	FileWrite *write = arg;

	write->is_done = file_store(write->io, write->uri, write->contents, write->mode);
}

/* False if the name was taken. */
static bool
write_commit_point(const MetadataCommit *commit, FileWrite write)
{
	Failure failure;

	if (failure_catch(write_file, &write, &failure))
		return write.is_done;
	if (failure.kind != FAIL_IO && failure.kind != FAIL_UNREACHABLE)
		failure_raise(&failure);
	fail_with(FAIL_IN_DOUBT, failure.message,
			  "Look at paimon.iceberg_metadata before repeating the change.",
			  "version %" PRId64 " of table \"%s\" may or may not have been committed",
			  commit->version, uri_redact(commit->directory));
}

static const char *
metadata_uri(const MetadataCommit *commit, const char *name)
{
	return uri_join(uri_join(commit->directory, METADATA_DIRECTORY), name);
}

static void
write_hint(void *arg)
{
	const MetadataCommit *commit = arg;

	iceberg_write_hint(commit->io, uri_join(commit->directory, METADATA_DIRECTORY),
					   commit->version);
}

static void
publish_hadoop(MetadataCommit *commit, Bytes document)
{
	const IcebergMetadata *settings = commit->current ? commit->current : &commit->next;
	bool is_gzip =
		string_equal_any_case(property_of(settings, "write.metadata.compression-codec"), "gzip");
	Failure failure;

	/* Creation excludes only writers of the same name, which depends on the codec. */
	const char *name =
		string_format("v%" PRId64 "%s.metadata.json", commit->version, is_gzip ? ".gz" : "");

	if (!write_commit_point(commit,
							(FileWrite){commit->io, metadata_uri(commit, name),
										is_gzip ? codec_deflate(CODEC_GZIP, document) : document,
										WRITE_NEW, false}))
		fail_changed(commit);
	if (!failure_catch(write_hint, commit, &failure))
		warn_with(failure.message,
				  "version %" PRId64 " was committed, but the version hint could not be written",
				  commit->version);
}

static void
publish_datashard(void *arg, DataShardLock *lock)
{
	MetadataCommit *commit = arg;

	load_current(commit);
	require_base_current(commit);

	Bytes document = next_document(commit);
	const char *hint = string_format("%" PRId64, commit->version);
	bool is_local = file_is_local(commit->directory);

	/*
	 * A file of that name is a leftover.  On an object store, though, its writer may
	 * not be done, so ours gets a unique name, as DataShard's own do from release 0.6.
	 */
	if (!file_store(commit->io, metadata_uri(commit, string_format("v%s.metadata.json", hint)),
					document, is_local ? WRITE_REPLACE : WRITE_NEW))
	{
		hint = string_format("v%s-%.8s.metadata.json", hint, random_uuid());
		file_store(commit->io, metadata_uri(commit, hint), document, WRITE_REPLACE);
	}
	write_commit_point(commit, (FileWrite){datashard_lock_begin_write(lock),
										   uri_join(commit->directory, DATASHARD_HINT),
										   bytes_of_string(hint), WRITE_REPLACE, false});
}

/* As for reading, the location may be that of the metadata directory, even of a new table. */
static const char *
table_directory(const MetadataCommit *commit, const char *location)
{
	const char *directory = uri_normalize(location);
	const Json *declared = json_member(commit->next_json, "location");
	IcebergFile file;
	Uri uri;

	if (location_is_metadata_file(directory))
		fail_with(FAIL_BAD_ARGUMENT, NULL, "Name the table's directory.",
				  "cannot commit to the single file \"%s\"", uri_redact(location));
	if (string_ends_with(directory, "/" METADATA_DIRECTORY) &&
		iceberg_try_load(commit->io, directory, &file))
		return file.table_directory;
	if (json_holds_string(declared) && !uri_try_parse(json_as_string(declared), &uri) &&
		string_equal(uri_join(uri_format(uri), METADATA_DIRECTORY), directory))
		return uri_format(uri);
	return directory;
}

int64_t
iceberg_commit(FileIO *io, const char *location, const char *base, const char *metadata)
{
	file_io_require_writable(io);

	MetadataCommit commit = {.io = io, .base_text = base, .next_text = metadata};

	check_argument(parse_next, &commit, "metadata");
	commit.directory = table_directory(&commit, location);
	require_no_catalog(&commit);
	load_current(&commit);
	if (is_paimon_export(&commit))
		fail_with(FAIL_UNSUPPORTED, "Paimon writes that metadata anew with each of its commits.",
				  "Change the Paimon table instead.",
				  "\"%s\" is a Paimon table, or the export of one", uri_redact(commit.directory));
	require_base_current(&commit);

	/* Nothing is written for a document that is refused, not even a lock. */
	Bytes document = next_document(&commit);

	if (commit.next.dialect == DIALECT_DATASHARD)
		datashard_lock_run(io, commit.directory, publish_datashard, &commit);
	else
		publish_hadoop(&commit, document);
	return commit.version;
}
