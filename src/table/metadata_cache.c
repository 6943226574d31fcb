/*
 * metadata_cache.c
 *	  Decoded manifests, kept for the life of the process within a memory bound.
 *
 * Nothing is ever invalidated.  That is safe only for files whose names hold a
 * random UUID; the names of snapshots and schemas come round again when a table
 * is rolled back, or dropped and made anew, so those are never cached.
 */
#include "table/metadata_cache.h"

#include "base/bounds.h"
#include "base/error.h"
#include "base/hash_map.h"
#include "base/text.h"
#include "io/cache/file_cache.h"

/* Manifests that are fetched together. */
#define FETCH_WINDOW 64

/* Larger manifests are left to their reader, which fetches them piece by piece. */
#define MAX_PREFETCHED_MANIFEST (16 * MIB)

typedef struct Entry
{
	const char *key;
	const void *object;
	Arena *arena; /* holds the entry too */
	size_t size;
	int users;
	struct Entry *older; /* these two link the entries that have no user */
	struct Entry *newer;
} Entry;

int metadata_cache_kilobytes = 128 * 1024;

static Arena *cache_arena;
static HashMap *entries;									/* by key */
static Entry unused = {.older = &unused, .newer = &unused}; /* the ring's head */
static size_t total_size;

static void
leave_ring(Entry *entry)
{
	entry->older->newer = entry->newer;
	entry->newer->older = entry->older;
	entry->older = entry->newer = entry;
}

static void
evict_oldest(void)
{
	Entry *entry = unused.newer;

	hash_map_remove(entries, bytes_of_string(entry->key));
	leave_ring(entry);
	total_size -= entry->size;
	arena_delete(entry->arena);
}

static void
release(void *arg)
{
	Entry *entry = arg;

	if (--entry->users > 0)
		return;
	entry->older = unused.older;
	entry->newer = &unused;
	unused.older->newer = entry;
	unused.older = entry;
	while (total_size > (size_t) metadata_cache_kilobytes * 1024 && unused.newer != &unused)
		evict_oldest();
}

static void
acquire(Entry *entry)
{
	arena_on_release(release, entry);
	entry->users++;
	leave_ring(entry);
}

const void *
metadata_cache_find(const char *key)
{
	Entry *entry = entries ? hash_map_get(entries, bytes_of_string(key)) : NULL;

	if (!entry)
		return NULL;
	acquire(entry);
	return entry->object;
}

static void
create_cache(void)
{
	cache_arena = arena_create_lasting("paimon metadata cache");

	Arena *caller = arena_switch(cache_arena);

	entries = hash_map_create();
	arena_switch(caller);
}

void
metadata_cache_add(const char *key, const void *object, Arena *arena)
{
	if (!entries)
		create_cache();

	Arena *caller = arena_switch(arena);
	Entry *entry = mem_new(Entry);

	*entry = (Entry){string_copy(key), object, arena, .older = entry, .newer = entry};
	arena_switch(caller);

	void **slot = hash_map_slot(entries, bytes_of_string(key));

	acquire(entry);

	/* Nothing can fail from here on. */
	arena_set_parent(arena, cache_arena);
	entry->size = arena_size(arena);
	total_size += entry->size;
	*slot = entry;
}

static void
load_window(FileIO *io, const char *scope, const CachedFile *wanted, int count, Decoder decode,
			const void **objects)
{
	Arena *caller = arena_current();
	Arena *scratch = arena_create("paimon manifest fetch");
	const char *keys[FETCH_WINDOW];
	InputFile *files[FETCH_WINDOW] = {0};

	for (int i = 0; i < count; i++)
	{
		/* The kind is part of the key, since nothing stops a file from being named as two. */
		arena_switch(scratch);
		keys[i] = string_format("%s %" PRIxPTR " %" PRId64 " %s", scope, (uintptr_t) decode,
								wanted[i].size, wanted[i].uri);
		arena_switch(caller);
		objects[i] = metadata_cache_find(keys[i]);
		if (objects[i])
			continue;
		arena_switch(scratch);
		files[i] = file_open_cached(io, wanted[i].uri, wanted[i].size, "");
		if (files[i]->size <= MAX_PREFETCHED_MANIFEST)
			file_prefetch(files[i], &(ByteRange){0, files[i]->size}, 1);
	}
	for (int i = 0; i < count; i++)
	{
		if (!files[i])
			continue;
		arena_switch(scratch);

		Arena *own = arena_create("paimon manifest");

		arena_switch(own);
		objects[i] = decode(files[i]);
		arena_switch(caller);
		metadata_cache_add(keys[i], objects[i], own);
	}
	arena_switch(caller);
	arena_delete(scratch);
}

const void **
metadata_cache_load(FileIO *io, const char *scope, const CachedFile *files, int count,
					Decoder decode)
{
	const void **objects = mem_new_array(const void *, count);

	for (int i = 0; i < count; i += FETCH_WINDOW)
	{
		check_interrupts();
		load_window(io, scope, files + i, LESSER(count - i, FETCH_WINDOW), decode, objects + i);
	}
	return objects;
}
