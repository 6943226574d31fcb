/*
 * manifest_source.c
 *	  The manifests and lists of a long history, each of which is read once.
 */
#include "table/maintain/manifest_source.h"

#include "base/bounds.h"
#include "base/error.h"
#include "table/live_files.h"
#include "table/maintain/roots.h"
#include "table/maintain/understood.h"

/* These bound what is fetched ahead for one window of snapshots. */
#define MAX_PREFETCHED_BYTES (256 * KIB)
#define MAX_PREFETCHED_PER_LIST 2

/* A larger file is left to its reader, which fetches it piece by piece. */
#define MAX_WHOLE_BYTES (16 * MIB)

struct ManifestSource
{
	const TableVersion *version;
	Arena *window;
	HashMap *prefetched; /* of InputFile, by name; it lives in the window */
};

typedef enum Content
{
	CONTENT_LIST,
	CONTENT_MANIFEST,
	CONTENT_INDEX,
} Content;

typedef struct Load
{
	ManifestSource *source;
	ManifestRef ref;
	Content content;
	Arena *file_arena;
	const void *result;
} Load;

ManifestSource *
manifest_source_create(const TableVersion *version)
{
	ManifestSource *source = mem_new(ManifestSource);

	*source = (ManifestSource){version, arena_create("paimon manifest window"), NULL};
	return source;
}

static InputFile *
open_and_fetch(const ManifestSource *source, ManifestRef ref)
{
	InputFile *file =
		source->prefetched ? hash_map_get(source->prefetched, bytes_of_string(ref.name)) : NULL;

	if (file)
		return file;
	file = file_open(source->version->table->dir.io, version_manifest_uri(source->version, ref),
					 ref.size);
	if (file->size <= MAX_WHOLE_BYTES)
		file_prefetch(file, &(ByteRange){0, file->size}, 1);
	return file;
}

static void
decode(void *arg)
{
	Load *load = arg;
	Arena *caller = arena_switch(load->file_arena);
	InputFile *file = open_and_fetch(load->source, load->ref);

	/* Its header is read more than once. */
	if (file->size <= MAX_WHOLE_BYTES)
		file = file_of_bytes(file->uri, file_read(file, 0, file->size));
	arena_switch(caller);
	if (load->content == CONTENT_LIST)
		load->result = read_understood_list(file);
	else if (load->content == CONTENT_MANIFEST)
		load->result = read_understood_manifest(file);
	else
		load->result = read_understood_index(file);
}

static const void *
load_file(ManifestSource *source, ManifestRef ref, Content content, bool missing_ok)
{
	Load load = {source, ref, content, arena_create("paimon manifest file"), NULL};
	Failure failure;

	check_interrupts();
	if (!missing_ok)
		decode(&load);
	else if (!failure_catch(decode, &load, &failure) && failure.kind != FAIL_MISSING_FILE)
		failure_raise(&failure);
	arena_delete(load.file_arena);
	return load.result;
}

const ManifestList *
manifest_source_list(ManifestSource *source, ManifestRef ref, bool missing_ok)
{
	return load_file(source, ref, CONTENT_LIST, missing_ok);
}

const Manifest *
manifest_source_manifest(ManifestSource *source, ManifestRef ref, bool missing_ok)
{
	return load_file(source, ref, CONTENT_MANIFEST, missing_ok);
}

const IndexManifest *
manifest_source_index(ManifestSource *source, ManifestRef ref, bool missing_ok)
{
	return load_file(source, ref, CONTENT_INDEX, missing_ok);
}

static bool
prefetch(ManifestSource *source, ManifestRef ref)
{
	if (!ref.name || ref.size == UNKNOWN_SIZE || ref.size > MAX_PREFETCHED_BYTES)
		return false;

	InputFile *file = open_and_fetch(source, ref);

	*hash_map_slot(source->prefetched, bytes_of_string(ref.name)) = file;
	return true;
}

static void
prefetch_manifests(ManifestSource *source, ManifestRef ref)
{
	if (!prefetch(source, ref))
		return;

	const ManifestList *list = manifest_source_list(source, ref, true);

	if (!list)
		hash_map_remove(source->prefetched, bytes_of_string(ref.name));
	for (int i = 0; list && i < LESSER(list->count, MAX_PREFETCHED_PER_LIST); i++)
		prefetch(source, list->items[i].file);
}

void
manifest_source_prefetch(ManifestSource *source, const TableSnapshot *const *snapshots, int count)
{
	source->prefetched = NULL;
	arena_reset(source->window);
	if (count < 2 || !table_dir_is_remote(&source->version->table->dir))
		return;

	Arena *caller = arena_switch(source->window);

	source->prefetched = hash_map_create();
	for (int i = 0; i < count; i++)
	{
		if (!snapshots[i])
			continue;
		prefetch(source, snapshots[i]->delta_list);
		prefetch(source, snapshots[i]->changelog_list);
		prefetch(source, snapshots[i]->base_list);
	}
	for (int i = 0; i < count; i++)
	{
		if (!snapshots[i])
			continue;
		prefetch_manifests(source, snapshots[i]->delta_list);
		prefetch_manifests(source, snapshots[i]->changelog_list);
	}
	arena_switch(caller);
}
