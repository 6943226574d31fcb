/*
 * sweep.c
 *	  Removing the files that only some discarded snapshots, changelogs or tags need.
 *
 * Roots go before their files, so that every version that can be found can be
 * read, whenever we are killed.  A journal keeps the roots' contents meanwhile,
 * one on each line.  It only says where to look for unused files: a stale one,
 * or another host's, does no harm.
 */
#include "table/maintain/sweep.h"

#include "base/bounds.h"
#include "base/buffer.h"
#include "base/error.h"
#include "base/random.h"
#include "table/maintain/files_in_use.h"
#include "table/maintain/removal.h"

#define MAX_JOURNAL_BYTES (16 * MIB)

/* A file goes before those that lead to it, so that a second attempt finds what is left. */
typedef enum Stage
{
	STAGE_LEAVES,
	STAGE_MANIFESTS,
	STAGE_LISTS,
	STAGES,
} Stage;

struct Sweep
{
	const TableVersion *version;
	Arena *arena;
	FilesInUse *used;
	HashMap *discarded; /* by the roots' URIs */
	ByteBuffer *journals;
	int njournals;
	FileList old_journals;
	FileList new_journals;

	HashMap *unused_names;
	StringList unused_uris[STAGES];
	FileList unused[STAGES];
	const StringList *external_paths; /* NULL until they are needed */
	const char *foreign_uri;		  /* of the first file that is not ours to remove */
};

static const char *
journal_directory(const TableDir *dir)
{
	return table_dir_directory(&(TableDir){dir->io, dir->root, NULL}, "snapshot");
}

static FileList
list_journals(const TableDir *dir)
{
	FileList all = file_list(dir->io, journal_directory(dir));
	FileList journals = {all.items, 0};

	for (int i = 0; i < all.count; i++)
	{
		if (string_after(all.items[i].name, JOURNAL_PREFIX) && !all.items[i].is_directory)
			journals.items[journals.count++] = all.items[i];
	}
	return journals;
}

bool
sweep_is_unfinished(const TableDir *dir)
{
	return list_journals(dir).count > 0;
}

Sweep *
sweep_create(const TableVersion *version)
{
	Sweep *sweep = mem_new(Sweep);

	*sweep = (Sweep){
		.version = version,
		.arena = arena_current(),
		.used = files_in_use_create(version, WALK_NEEDED),
		.discarded = hash_map_create(),
		.unused_names = hash_map_create(),
	};
	return sweep;
}

static void
add_to_journal(Sweep *sweep, const TableSnapshot *snapshot)
{
	const char *line = json_format(snapshot->json);
	Arena *caller = arena_switch(sweep->arena);

	if (sweep->njournals == 0 || sweep->journals[sweep->njournals - 1].length > MAX_JOURNAL_BYTES)
		*array_push(sweep->journals, sweep->njournals) = buffer_create(strlen(line) + 1);
	buffer_append_string(&sweep->journals[sweep->njournals - 1], line);
	buffer_append_string(&sweep->journals[sweep->njournals - 1], "\n");
	arena_switch(caller);
}

void
sweep_discard(Sweep *sweep, RootList roots)
{
	for (int first = 0; first < roots.count; first += ROOT_WINDOW)
	{
		Arena *caller = arena_switch(arena_create("paimon roots"));
		const TableSnapshot *snapshots[ROOT_WINDOW];
		int count = LESSER(roots.count - first, ROOT_WINDOW);

		roots_read(roots.items + first, count, snapshots);
		for (int i = 0; i < count; i++)
		{
			*hash_map_slot(sweep->discarded, bytes_of_string(roots.items[first + i].file.uri)) =
				sweep;
			if (snapshots[i])
				add_to_journal(sweep, snapshots[i]);
		}
		arena_delete(arena_switch(caller));
	}
}

void
sweep_keep_changelogs(Sweep *sweep, RootList snapshots)
{
	files_in_use_add_changelogs(sweep->used, snapshots);
}

/* The rows of any table may point into these, and we do not read rows. */
static bool
may_be_shared_blob(const TableSchema *schema, const char *name)
{
	return string_ends_with(name, ".managed.blob") ||
		   (string_ends_with(name, ".blob") &&
			(properties_get(&schema->options, "blob-descriptor-field", NULL) ||
			 properties_get(&schema->options, "blob-view-field", NULL)));
}

static bool
lies_under(const char *directory, Uri uri)
{
	Uri outer;

	return !uri_try_parse(directory, &outer) && uri_contains(outer, uri);
}

/* Where any of the branch's schemas has had files put. */
static const StringList *
external_paths(Sweep *sweep)
{
	static const char *const keys[] = {"data-file.external-paths", "global-index.external-path"};
	const TableVersion *version = sweep->version;

	if (sweep->external_paths)
		return sweep->external_paths;

	Arena *caller = arena_switch(sweep->arena);
	IdList ids = table_dir_list_ids(&version->table->dir, "schema");
	StringList *all = mem_new(StringList);

	for (int i = 0; i <= ids.count; i++)
	{
		const TableSchema *schema =
			i < ids.count ? version_schema(version, ids.items[i]) : version->schema;

		for (int k = 0; k < COUNT_OF(keys); k++)
		{
			StringList paths = string_split(properties_get(&schema->options, keys[k], NULL), ',');

			for (int p = 0; p < paths.count; p++)
			{
				if (string_list_find(*all, paths.items[p]) < 0)
					string_list_add(all, paths.items[p]);
			}
		}
	}
	arena_switch(caller);
	return sweep->external_paths = all;
}

/* A manifest can name any file at all, such as one that was borrowed from another table. */
static bool
belongs_to_table(Sweep *sweep, const TableFile *file, const char *location)
{
	Uri uri;

	if (uri_try_parse(location, &uri) || !string_equal(strrchr(location, '/') + 1, file->name))
		return false;
	if (!file->external_path)
		return lies_under(sweep->version->table->dir.root, uri);

	const StringList *paths = external_paths(sweep);

	for (int i = 0; i < paths->count; i++)
	{
		if (lies_under(paths->items[i], uri))
			return true;
	}
	return false;
}

static void
note_unused(void *arg, const TableFile *file)
{
	Sweep *sweep = arg;
	Bytes name = bytes_of_string(file->name);

	if (file_is_in_use(sweep->used, file->name) || hash_map_get(sweep->unused_names, name) ||
		may_be_shared_blob(sweep->version->schema, file->name))
		return;
	*hash_map_slot(sweep->unused_names, name) = sweep;

	Arena *caller = arena_switch(arena_create("paimon file locations"));
	Arena *scratch = arena_current();
	StringList locations = table_file_locations(sweep->version, file);
	Stage stage = file->role == ROLE_LIST		? STAGE_LISTS
				  : file->role == ROLE_MANIFEST ? STAGE_MANIFESTS
												: STAGE_LEAVES;

	for (int i = 0; i < locations.count; i++)
	{
		bool is_ours = belongs_to_table(sweep, file, locations.items[i]);

		arena_switch(sweep->arena);
		if (is_ours)
			string_list_add(&sweep->unused_uris[stage], string_copy(locations.items[i]));
		else if (!sweep->foreign_uri)
			sweep->foreign_uri = string_copy(locations.items[i]);
		arena_switch(scratch);
	}
	arena_delete(arena_switch(caller));
}

static const TableSnapshot *
take_line(Bytes *text)
{
	const uint8_t *end = memchr(text->data, '\n', text->length);

	require_intact(end, "a journal ends within a line");

	Bytes line = bytes_of(text->data, end - text->data);

	*text = bytes_of(end + 1, text->length - line.length - 1);
	return snapshot_from_json(json_parse(line));
}

static void
walk_journal(const Sweep *sweep, FileWalk *walk, Bytes text)
{
	while (text.length > 0)
	{
		Arena *caller = arena_switch(arena_create("paimon roots"));
		const TableSnapshot *snapshots[ROOT_WINDOW];
		int count = 0;

		while (text.length > 0 && count < ROOT_WINDOW)
			snapshots[count++] = take_line(&text);
		file_walk_prefetch(walk, snapshots, count);
		for (int i = 0; i < count; i++)
			file_walk_add(walk, ROOT_SNAPSHOT, &sweep->version->table->dir, snapshots[i]);
		arena_delete(arena_switch(caller));
	}
}

static void
find_unused(Sweep *sweep)
{
	Arena *caller = arena_switch(arena_create("paimon sweep"));
	FileWalk *walk = file_walk_create(sweep->version, WALK_DISCARDED, note_unused, sweep);

	for (int i = 0; i < sweep->old_journals.count; i++)
	{
		const char *uri = sweep->old_journals.items[i].uri;
		ErrorScope scope;
		Bytes text;

		error_scope_enter(&scope, "journal of an unfinished expiry", uri);
		if (file_try_load(sweep->version->table->dir.io, uri, &text))
			walk_journal(sweep, walk, text);
		error_scope_leave(&scope);
	}
	for (int i = 0; i < sweep->njournals; i++)
		walk_journal(sweep, walk, buffer_bytes(&sweep->journals[i]));
	arena_delete(arena_switch(caller));
}

static void
add_totals(FileTotals *totals, FileList files)
{
	totals->files += files.count;
	for (int i = 0; i < files.count; i++)
		totals->bytes += files.items[i].size;
}

static FileTotals
totals_of(const Sweep *sweep)
{
	FileTotals totals = {0};

	add_totals(&totals, sweep->old_journals);
	for (Stage stage = 0; stage < STAGES; stage++)
		add_totals(&totals, sweep->unused[stage]);
	return totals;
}

FileTotals
sweep_plan(Sweep *sweep)
{
	const TableDir *dir = &sweep->version->table->dir;

	sweep->old_journals = list_journals(dir);
	if (sweep->njournals == 0 && sweep->old_journals.count == 0)
		return (FileTotals){0};
	files_in_use_collect(sweep->used, sweep->discarded);
	find_unused(sweep);
	for (Stage stage = 0; stage < STAGES; stage++)
		sweep->unused[stage] = files_that_exist(dir->io, sweep->unused_uris[stage]);
	if (sweep->foreign_uri)
		warn_with(
			string_format("The first is \"%s\".", uri_redact(sweep->foreign_uri)),
			"files outside the table's directory and its \"data-file.external-paths\" are kept");
	return totals_of(sweep);
}

static bool
has_unused_files(const Sweep *sweep)
{
	return totals_of(sweep).files > sweep->old_journals.count;
}

void
sweep_record(Sweep *sweep)
{
	const TableDir *dir = &sweep->version->table->dir;

	for (int i = 0; has_unused_files(sweep) && i < sweep->njournals; i++)
	{
		FileStatus *journal = array_push(sweep->new_journals.items, sweep->new_journals.count);

		journal->uri =
			string_format("%s/" JOURNAL_PREFIX "%s", journal_directory(dir), random_uuid());
		file_store(dir->io, journal->uri, buffer_bytes(&sweep->journals[i]), WRITE_REPLACE);
	}
}

FileTotals
sweep_finish(Sweep *sweep)
{
	FileIO *io = sweep->version->table->dir.io;

	/* The snapshots are gone now, so this sees every tag that was made of one meanwhile. */
	if (has_unused_files(sweep))
		files_in_use_collect(sweep->used, NULL);
	for (Stage stage = 0; stage < STAGES; stage++)
	{
		FileList planned = sweep->unused[stage];
		FileList *unused = &sweep->unused[stage];

		unused->count = 0;
		for (int i = 0; i < planned.count; i++)
		{
			if (!file_is_in_use(sweep->used, planned.items[i].name))
				unused->items[unused->count++] = planned.items[i];
		}
		files_remove(io, *unused);
	}
	files_remove(io, sweep->old_journals);
	files_remove(io, sweep->new_journals);
	return totals_of(sweep);
}
