/*
 * orphans.c
 *	  Files in a table's directories that no version of any branch mentions.
 *
 * The order matters: files are listed, then running writers are asked for, then
 * versions are read.  A listed file's writer is thus either seen running, or has
 * ended and its commit is seen.  Those of other hosts have only the age to save them.
 *
 * Only a file with a name that Paimon gives, in a directory where Paimon puts such
 * files, is taken.  External paths are left alone, since tables may share them.
 */
#include "table/maintain/orphans.h"

#include "base/error.h"
#include "table/maintain/files_in_use.h"
#include "table/maintain/removal.h"
#include "table/maintain/sweep.h"
#include "table/snapshot_holds.h"

/* How far a store's clock may be behind ours.  Beyond this, S3 rejects our requests. */
#define REMOTE_CLOCK_SKEW_MILLIS (15 * 60 * MILLIS_PER_SECOND)
#define LOCAL_CLOCK_SKEW_MILLIS MILLIS_PER_SECOND

typedef struct Search
{
	const TableVersion *version;
	int64_t older_than_millis;
	const char *real_root; /* without symbolic links */
	Arena *arena;
	FileList candidates;
} Search;

typedef bool (*NameTest)(const Properties *options, const char *name);

static bool
is_temporary(const char *name)
{
	return name[0] == '.' && string_ends_with(name, ".tmp");
}

static bool
is_manifest(const Properties *options, const char *name)
{
	return string_after(name, "manifest-") || string_after(name, "index-manifest-");
}

static bool
is_index(const Properties *options, const char *name)
{
	return string_after(name, "index-") != NULL;
}

static bool
is_statistics(const Properties *options, const char *name)
{
	return string_after(name, "stat-") != NULL;
}

static bool
is_journal(const Properties *options, const char *name)
{
	return string_after(name, JOURNAL_PREFIX) != NULL;
}

/* Blobs are not among these, since rows may point to them. */
static bool
is_in_bucket(const Properties *options, const char *name)
{
	static const char *const extensions[] = {".parquet", ".orc", ".avro", ".index"};
	bool has_prefix =
		string_after(name, properties_get(options, "data-file.prefix", "data-")) ||
		string_after(name, properties_get(options, "changelog-file.prefix", "changelog-"));

	for (int i = 0; has_prefix && i < COUNT_OF(extensions); i++)
	{
		if (string_ends_with(name, extensions[i]))
			return true;
	}
	return is_index(options, name);
}

static const char *
real_location(const char *uri)
{
	StringList spellings = location_spellings(uri);

	return spellings.items[spellings.count - 1];
}

/* Nothing, for a link that leads out of the table: the files there may be another's. */
static FileList
list_own_directory(const Search *search, const char *uri)
{
	check_interrupts();
	if (!uri_contains(uri_parse(search->real_root), uri_parse(real_location(uri))))
		return (FileList){0};
	return file_list(search->version->table->dir.io, uri);
}

static void
search_directory(Search *search, const char *uri, NameTest is_paimons)
{
	Arena *scratch = arena_create("paimon directory");
	Arena *caller = arena_switch(scratch);
	FileList files = list_own_directory(search, uri);

	arena_switch(search->arena);
	for (int i = 0; i < files.count; i++)
	{
		FileStatus file = files.items[i];

		if (file.is_directory || file.modified_millis == 0 ||
			file.modified_millis >= search->older_than_millis ||
			!(is_temporary(file.name) || is_paimons(&search->version->schema->options, file.name)))
			continue;
		file.uri = string_copy(file.uri);
		file.name = strrchr(file.uri, '/') + 1;
		*array_push(search->candidates.items, search->candidates.count) = file;
	}
	arena_switch(caller);
	arena_delete(scratch);
}

static void
search_partitions(Search *search, const char *uri, int levels)
{
	Arena *caller = arena_switch(arena_create("paimon directory"));
	FileList entries = list_own_directory(search, uri);

	check_recursion();
	for (int i = 0; i < entries.count; i++)
	{
		const FileStatus *entry = &entries.items[i];

		if (entry->is_directory && levels == 0 && string_after(entry->name, "bucket-"))
			search_directory(search, entry->uri, is_in_bucket);
		else if (entry->is_directory && levels > 0 && strchr(entry->name, '='))
			search_partitions(search, entry->uri, levels - 1);
	}
	arena_delete(arena_switch(caller));
}

/* Such a branch is being made or dropped, or is damaged. */
static void
require_schema(const TableDir *branch)
{
	if (branch->branch && table_dir_list_ids(branch, "schema").count == 0)
		fail_with(FAIL_WRONG_STATE, NULL,
				  "If it is not being created, remove it with paimon.drop_branch.",
				  "branch \"%s\" of \"%s\" has no schema", branch->branch, branch->root);
}

static void
search_table(Search *search)
{
	const TableSchema *schema = search->version->schema;
	const TableDir *dir = &search->version->table->dir;
	const char *data = properties_get(&schema->options, "data-file.path-directory", NULL);
	int count;
	const TableDir *branches = table_branches(dir, &count);

	for (int i = 0; i < count; i++)
	{
		require_schema(&branches[i]);
		search_directory(search, table_dir_directory(&branches[i], "snapshot"), is_journal);
		search_directory(search, table_dir_directory(&branches[i], "changelog"), is_journal);
	}
	search_directory(search, uri_join(dir->root, "manifest"), is_manifest);
	search_directory(search, uri_join(dir->root, "index"), is_index);
	search_directory(search, uri_join(dir->root, "statistics"), is_statistics);
	search_partitions(search, data ? uri_join(dir->root, data) : dir->root,
					  schema->partition_keys.count);
}

static int64_t
before_running_writers(const TableDir *dir)
{
	return first_writer_millis(dir) -
		   (table_dir_is_remote(dir) ? REMOTE_CLOCK_SKEW_MILLIS : LOCAL_CLOCK_SKEW_MILLIS);
}

FileList
orphans_remove(const TableVersion *version, int64_t older_than_millis, bool is_dry_run)
{
	const TableDir *dir = &version->table->dir;
	Search search = {version, older_than_millis, real_location(dir->root),
					 .arena = arena_current()};
	Arena *caller = arena_switch(arena_create("paimon orphans"));

	search_table(&search);

	int64_t cutoff = before_running_writers(dir);
	FilesInUse *used = files_in_use_create(
		version_at(version, catalog_latest_snapshot(version->table)), WALK_MENTIONED);
	FileList orphans = {search.candidates.items, 0};

	/* The second look finds what a fast-forward moved behind the back of the first. */
	files_in_use_collect(used, NULL);
	files_in_use_collect(used, NULL);
	for (int i = 0; i < search.candidates.count; i++)
	{
		FileStatus file = search.candidates.items[i];

		if (file.modified_millis < cutoff && !file_is_in_use(used, file.name))
			orphans.items[orphans.count++] = file;
	}
	if (!is_dry_run)
		files_remove(dir->io, orphans);
	arena_delete(arena_switch(caller));
	return orphans;
}
