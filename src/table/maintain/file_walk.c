/*
 * file_walk.c
 *	  The files that snapshots, tags and long-lived changelogs refer to.
 *
 * Listing each snapshot's live files would take quadratic time.  So we look only
 * at the manifests by which a snapshot differs from the one before.  A file can
 * have become live only if they hold more additions than deletions of it, where
 * the records of a manifest that has left count the opposite way.  That assumes
 * nothing about how the two are related, so it holds across tags, branches,
 * rollbacks, and commits that add an old file again.
 */
#include "table/maintain/file_walk.h"

#include "base/error.h"
#include "table/live_files.h"
#include "table/maintain/manifest_source.h"
#include "table/maintain/understood.h"

typedef struct OpenManifest
{
	const char *name;
	const Manifest *contents; /* NULL if it is missing */
	Arena *arena;
	int times_before; /* that it was listed by the snapshot before */
	int times_now;
} OpenManifest;

/* The manifests of the snapshot before. */
typedef struct Trail
{
	HashMap *by_name;
	OpenManifest **items;
	int count;
	bool is_lenient; /* lists and manifests may be missing */
	bool wants_appends_only;
} Trail;

typedef struct Balance
{
	const DataFile *file;
	int64_t additions; /* less deletions */
} Balance;

typedef struct Balances
{
	HashMap *by_identity;
	Balance **items;
	int count;
} Balances;

struct FileWalk
{
	const TableVersion *version;
	WalkMode mode;
	FileVisitor visit;
	void *arg;
	Arena *arena;
	Arena *scratch; /* for one root */
	ManifestSource *source;
	HashMap *finished;	/* names of the manifests whose every record was reported */
	HashMap *producers; /* whether a schema has a changelog producer, by its path */
	Trail versions;
	Trail changelogs;
};

static bool truth_values[] = {false, true};

FileWalk *
file_walk_create(const TableVersion *version, WalkMode mode, FileVisitor visit, void *arg)
{
	FileWalk *walk = mem_new(FileWalk);

	*walk = (FileWalk){
		.version = version,
		.mode = mode,
		.visit = visit,
		.arg = arg,
		.arena = arena_current(),
		.scratch = arena_create("paimon file walk"),
		.source = manifest_source_create(version),
		.finished = hash_map_create(),
		.producers = hash_map_create(),
		.versions = {hash_map_create(), .is_lenient = mode == WALK_DISCARDED},
		.changelogs = {hash_map_create(), .is_lenient = true, .wants_appends_only = true},
	};
	return walk;
}

void
file_walk_prefetch(FileWalk *walk, const TableSnapshot *const *snapshots, int count)
{
	manifest_source_prefetch(walk->source, snapshots, count);
}

static void
report(const FileWalk *walk, TableFile file)
{
	check_interrupts();
	require_file_name(file.name);
	walk->visit(walk->arg, &file);
}

static void
report_record(const FileWalk *walk, const DataFile *record)
{
	TableFile file = {ROLE_DATA, record->name, record->external_path, .record = record};

	report(walk, file);
	for (int i = 0; i < record->extra_files.count; i++)
	{
		file.name = record->extra_files.items[i];
		report(walk, file);
	}
}

static ManifestList
read_list(FileWalk *walk, ManifestRef ref, bool is_lenient)
{
	const ManifestList *list = manifest_source_list(walk->source, ref, is_lenient);

	report(walk, (TableFile){ROLE_LIST, .name = ref.name});
	for (int i = 0; list && i < list->count; i++)
	{
		StringList sidecars = manifest_sidecars(&list->items[i]);

		for (int j = 0; j < sidecars.count; j++)
			report(walk, (TableFile){ROLE_MANIFEST, .name = sidecars.items[j]});
	}
	return list ? *list : (ManifestList){0};
}

static bool
is_finished(const FileWalk *walk, ManifestRef ref)
{
	return hash_map_get(walk->finished, bytes_of_string(ref.name)) != NULL;
}

static void
set_finished(FileWalk *walk, ManifestRef ref)
{
	*hash_map_slot(walk->finished, bytes_of_string(ref.name)) = &truth_values[true];
}

static void
walk_all_records(FileWalk *walk, ManifestRef list_ref, bool is_lenient)
{
	ManifestList list = read_list(walk, list_ref, is_lenient);

	for (int i = 0; i < list.count; i++)
	{
		ManifestRef ref = list.items[i].file;

		if (is_finished(walk, ref))
			continue;

		Arena *caller = arena_switch(arena_create("paimon manifest"));
		const Manifest *manifest = manifest_source_manifest(walk->source, ref, is_lenient);

		report(walk, (TableFile){ROLE_MANIFEST, .name = ref.name});
		for (int p = 0; manifest && p < manifest->npartitions; p++)
		{
			for (int f = 0; f < manifest->partitions[p].nfiles; f++)
				report_record(walk, manifest->partitions[p].files[f]);
		}
		if (manifest)
			set_finished(walk, ref);
		arena_delete(arena_switch(caller));
	}
}

static void
walk_indexes(FileWalk *walk, ManifestRef ref, bool is_lenient)
{
	if (!ref.name || is_finished(walk, ref))
		return;

	const IndexManifest *index = manifest_source_index(walk->source, ref, is_lenient);
	IndexFileList files = index_manifest_files(index);

	report(walk, (TableFile){ROLE_MANIFEST, .name = ref.name});
	for (int i = 0; i < files.count; i++)
	{
		const IndexFile *file = files.items[i];

		report(walk, (TableFile){ROLE_INDEX, file->name, file->external_path, .index = file});
	}
	if (index)
		set_finished(walk, ref);
}

static OpenManifest *
open_manifest(FileWalk *walk, Trail *trail, ManifestRef ref)
{
	OpenManifest *open = hash_map_get(trail->by_name, bytes_of_string(ref.name));

	if (open)
		return open;

	Arena *arena = arena_create("paimon manifest");
	Arena *caller = arena_switch(arena);

	open = mem_new(OpenManifest);
	open->name = string_copy(ref.name);
	open->contents = manifest_source_manifest(walk->source, ref, trail->is_lenient);
	open->arena = arena;
	arena_set_parent(arena, walk->arena);
	arena_switch(walk->arena);
	*array_push(trail->items, trail->count) = open;
	*hash_map_slot(trail->by_name, bytes_of_string(ref.name)) = open;
	arena_switch(caller);
	report(walk, (TableFile){ROLE_MANIFEST, .name = ref.name});
	return open;
}

static void
add_to_balances(Balances *balances, const Manifest *manifest, int times)
{
	ByteBuffer key = {0};

	for (int p = 0; p < manifest->npartitions; p++)
	{
		for (int f = 0; f < manifest->partitions[p].nfiles; f++)
		{
			const DataFile *file = manifest->partitions[p].files[f];
			void **slot = hash_map_slot(balances->by_identity, data_file_identity(&key, file));
			Balance *balance = *slot;

			check_interrupts_at(f);
			if (!balance)
			{
				*slot = balance = mem_new(Balance);
				balance->file = file;
				*array_push(balances->items, balances->count) = balance;
			}
			balance->additions += file->is_deletion ? -times : times;
		}
	}
}

static void
close_unlisted_manifests(Trail *trail)
{
	int kept = 0;

	for (int i = 0; i < trail->count; i++)
	{
		OpenManifest *open = trail->items[i];

		open->times_before = open->times_now;
		if (open->times_now > 0)
		{
			trail->items[kept++] = open;
			continue;
		}
		hash_map_remove(trail->by_name, bytes_of_string(open->name));
		arena_delete(open->arena);
	}
	trail->count = kept;
}

/* Reports the files that are live under those lists, and were not under the trail's. */
static void
move_trail(FileWalk *walk, Trail *trail, const ManifestList *lists, int nlists)
{
	Balances balances = {.by_identity = hash_map_create()};

	for (int i = 0; i < trail->count; i++)
		trail->items[i]->times_now = 0;
	for (int i = 0; i < nlists; i++)
	{
		for (int j = 0; j < lists[i].count; j++)
			open_manifest(walk, trail, lists[i].items[j].file)->times_now++;
	}
	for (int i = 0; i < trail->count; i++)
	{
		const OpenManifest *open = trail->items[i];

		if (open->contents && open->times_now != open->times_before)
			add_to_balances(&balances, open->contents, open->times_now - open->times_before);
	}
	for (int i = 0; i < balances.count; i++)
	{
		const DataFile *file = balances.items[i]->file;

		if (balances.items[i]->additions > 0 &&
			!(trail->wants_appends_only && file->source == FILE_FROM_COMPACTION))
			report_record(walk, file);
	}
	close_unlisted_manifests(trail);
}

/* A lenient trail also gets the files that the commit deleted, which a changelog shows as such. */
static void
walk_live_files(FileWalk *walk, Trail *trail, const TableSnapshot *snapshot)
{
	ManifestList lists[2];

	lists[0] = read_list(walk, snapshot->base_list, trail->is_lenient);
	lists[1] = read_list(walk, snapshot->delta_list, trail->is_lenient);
	if (trail->is_lenient)
		move_trail(walk, trail, lists, 1);
	move_trail(walk, trail, lists, 2);
}

static bool
has_producer(const TableSchema *schema)
{
	return !string_equal_any_case(
		string_trim(properties_get(&schema->options, "changelog-producer", "none")), "none");
}

/* Without a producer, then or now, a table's changelog is the files that its commits added. */
static bool
changelog_is_delta(FileWalk *walk, const TableDir *dir, const TableSnapshot *snapshot)
{
	const char *path =
		table_dir_path(dir, "schema", string_format("%" PRId64, snapshot->schema_id));
	const bool *produces = hash_map_get(walk->producers, bytes_of_string(path));

	if (!produces)
	{
		const TableSchema *latest = table_dir_latest_schema(dir);
		bool *found = &truth_values[latest && has_producer(latest) &&
									has_producer(table_dir_schema(dir, snapshot->schema_id))];

		produces = *hash_map_slot(walk->producers, bytes_of_string(path)) = found;
	}
	return !*produces;
}

void
file_walk_add(FileWalk *walk, RootKind kind, const TableDir *dir, const TableSnapshot *snapshot)
{
	/* Of a long-lived changelog's files, most went with its snapshot. */
	bool is_lenient = walk->mode == WALK_DISCARDED || kind == ROOT_CHANGELOG;
	bool is_needed = walk->mode == WALK_NEEDED;

	arena_reset(walk->scratch);

	Arena *caller = arena_switch(walk->scratch);
	const char *statistics = json_get_string(snapshot->json, "statistics", NULL);

	require_understood_snapshot(snapshot);
	if (walk->mode == WALK_MENTIONED)
	{
		walk_all_records(walk, snapshot->base_list, is_lenient);
		walk_all_records(walk, snapshot->delta_list, is_lenient);
	}
	else if (kind != ROOT_CHANGELOG)
		walk_live_files(walk, &walk->versions, snapshot);
	else if (changelog_is_delta(walk, dir, snapshot))
		walk_live_files(walk, &walk->changelogs, snapshot);

	/* A tag does not keep its changelog, so a branch that was made from it may lack that too. */
	if (snapshot->changelog_list.name && !(is_needed && kind == ROOT_TAG))
		walk_all_records(walk, snapshot->changelog_list, true);
	if (!(is_needed && kind == ROOT_CHANGELOG))
	{
		walk_indexes(walk, snapshot->index_manifest, is_lenient);
		if (statistics)
			report(walk, (TableFile){ROLE_STATISTICS, .name = statistics});
	}
	arena_switch(caller);
}

StringList
table_file_locations(const TableVersion *version, const TableFile *file)
{
	const char *directory = file->role == ROLE_STATISTICS ? "statistics" : "manifest";
	StringList locations = {0};

	if (file->record)
		return data_file_locations(version, file->record, file->name);
	string_list_add(&locations, file->index ? index_file_uri(version, file->index)
											: string_format("%s/%s/%s", version->table->dir.root,
															directory, file->name));
	return locations;
}
