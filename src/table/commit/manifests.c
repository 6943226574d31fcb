/*
 * manifests.c
 *	  The manifest lists and the index manifest of a new snapshot.
 */
#include "table/commit/manifests.h"

#include "base/error.h"
#include "base/random.h"
#include "table/commit/manifest_merge.h"
#include "table/live_files.h"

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

static ManifestList
all_manifests(const TableVersion *version)
{
	ManifestList list = {0};

	if (version->snapshot)
	{
		append_list(version, version->snapshot->base_list, &list);
		append_list(version, version->snapshot->delta_list, &list);
	}
	return list;
}

ManifestRef
base_list_write(const TableVersion *latest, Leftovers *leftovers)
{
	ManifestList list = all_manifests(latest);
	ManifestMerge merge = manifest_merge_plan(latest, list);
	ManifestList merged = {0};

	for (int i = 0; i < list.count && i < merge.start; i++)
		*array_push(merged.items, merged.count) = list.items[i];
	for (int i = 0; i < merge.nparts; i++)
	{
		const MergePart *part = &merge.parts[i];

		*array_push(merged.items, merged.count) =
			part->kept ? *part->kept : write_manifest(latest, part->records, leftovers);
	}
	return write_list(latest, merged, leftovers);
}

bool
manifests_need_compaction(const TableVersion *latest)
{
	return manifest_list_is_wasteful(latest, all_manifests(latest));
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
