/*
 * manifests.c
 *	  The manifest lists and the index manifest of a new snapshot.
 *
 * Only the newest manifests are merged, and an older one joins them once they
 * have grown to its size.  So a list stays short, and a record is rewritten a
 * logarithmic number of times.  Merging keeps every record, in order; dropping
 * those that cancel out is left to the job that compacts the table.
 */
#include "table/commit/manifests.h"

#include "base/bounds.h"
#include "base/error.h"
#include "base/random.h"
#include "table/live_files.h"

#define MIN_MERGED_MANIFESTS 16
#define MAX_MERGED_BYTES (8 * MIB)

void
leftovers_add(Leftovers *leftovers, const char *uri)
{
	Arena *caller = arena_switch(leftovers->arena);

	string_list_add(&leftovers->uris, string_copy(uri));
	arena_switch(caller);
}

static const char *
new_uri(const TableVersion *version, const char *kind, Leftovers *leftovers)
{
	const char *name = string_format("%s-%s-0", kind, random_uuid());
	const char *uri = version_manifest_uri(version, (ManifestRef){name, UNKNOWN_SIZE});

	leftovers_add(leftovers, uri);
	return uri;
}

static InputFile *
open_manifest(const TableVersion *version, ManifestRef ref)
{
	return file_open(version->table->dir.io, version_manifest_uri(version, ref), ref.size);
}

static ManifestMeta
write_manifest(const TableVersion *version, DataFileList files, Leftovers *leftovers)
{
	return manifest_write(version->table->dir.io, new_uri(version, "manifest", leftovers),
						  version->schema, files);
}

static ManifestRef
write_list(const TableVersion *version, ManifestList list, Leftovers *leftovers)
{
	return manifest_list_write(version->table->dir.io, new_uri(version, "manifest-list", leftovers),
							   list);
}

ManifestRef
delta_list_write(const TableVersion *latest, DataFileList files, Leftovers *leftovers)
{
	if (files.count == 0)
		return write_list(latest, (ManifestList){0}, leftovers);

	ManifestMeta manifest = write_manifest(latest, files, leftovers);

	return write_list(latest, (ManifestList){.items = &manifest, .count = 1}, leftovers);
}

/* The first of the manifests at the end of the list that are worth merging, going by size. */
static int
find_merge_start(ManifestList list)
{
	int start = list.count;
	int64_t newer_bytes = 0;

	for (int i = list.count - 1; i >= 0; i--)
	{
		int64_t size = list.items[i].file.size;

		if (size > MAX_MERGED_BYTES - newer_bytes)
			break;
		if (size <= newer_bytes)
			start = i;
		newer_bytes += size;
	}
	return start;
}

/* Merging a manifest of a newer Paimon would lose unknown fields, of its records or about it. */
static int
skip_unknown_manifests(const TableVersion *version, ManifestList list, int start)
{
	for (int i = list.count - 1; i >= start; i--)
	{
		if (list.items[i].whole_type ||
			!manifest_is_understood(open_manifest(version, list.items[i].file)))
			return i + 1;
	}
	return start;
}

static void
merge_manifests(const TableVersion *version, ManifestList *list, Leftovers *leftovers)
{
	int start = find_merge_start(*list);
	DataFileList merged = {0};

	if (list->count - start >= MIN_MERGED_MANIFESTS)
		start = skip_unknown_manifests(version, *list, start);
	if (list->count - start < MIN_MERGED_MANIFESTS)
		return;
	for (int i = start; i < list->count; i++)
	{
		DataFileList records = version_manifest_records(version, list->items[i].file);

		for (int j = 0; j < records.count; j++)
			*array_push(merged.items, merged.count) = records.items[j];
	}
	list->count = start;
	if (merged.count > 0)
		list->items[list->count++] = write_manifest(version, merged, leftovers);
}

static void
append_list(const TableVersion *version, ManifestRef ref, ManifestList *list)
{
	const ManifestList *part = version_manifest_list(version, ref);

	if (part->has_unknown_fields)
	{
		/* A reader's arena becomes bounded, and the commit's must not. */
		Arena *caller = arena_switch(arena_create("paimon manifest list"));

		part = manifest_list_read_whole(open_manifest(version, ref));
		arena_switch(caller);
	}
	for (int i = 0; i < part->count; i++)
		*array_push(list->items, list->count) = part->items[i];
}

ManifestRef
base_list_write(const TableVersion *latest, Leftovers *leftovers)
{
	ManifestList list = {0};

	if (latest->snapshot)
	{
		append_list(latest, latest->snapshot->base_list, &list);
		append_list(latest, latest->snapshot->delta_list, &list);
		merge_manifests(latest, &list, leftovers);
	}
	return write_list(latest, list, leftovers);
}

ManifestRef
index_manifest_after(const TableVersion *latest, const ChangeSet *changes, Leftovers *leftovers)
{
	ManifestRef none = {NULL, UNKNOWN_SIZE};
	ManifestRef stored = latest->snapshot ? latest->snapshot->index_manifest : none;

	if (changes->added_indexes.count == 0 && changes->removed_indexes.count == 0)
		return stored;

	const IndexManifest *index = version_index_manifest(latest);

	if (index && index_manifest_has_unknown_fields(index))
	{
		Arena *caller = arena_switch(arena_create("paimon index manifest"));

		index = index_manifest_read_whole(open_manifest(latest, stored));
		arena_switch(caller);
	}

	IndexFileList files = change_set_apply_to_indexes(changes, index_manifest_files(index));

	if (files.count == 0)
		return none;
	return index_manifest_write(latest->table->dir.io, new_uri(latest, "index-manifest", leftovers),
								files);
}
