/*
 * hash_store.c
 *	  Runs of key hashes, kept in memory at first and then in a temporary file.
 */
#include "table/write/buckets/hash_store.h"

#include "base/bounds.h"
#include "base/memory.h"
#include "base/temp_file.h"

#define MAX_MEMORY ((size_t) (32 * MIB))

/* So short a run takes less room than the record of its data file, and is not worth a read. */
#define SHORT_RUN_BYTES 256

struct HashStore
{
	Arena *arena;
	size_t memory;
	TempFile *file; /* NULL until it is needed */
	uint8_t *window;
};

HashStore *
hash_store_create(void)
{
	HashStore *store = mem_new(HashStore);

	store->arena = arena_current();
	return store;
}

HashRun
hash_store_add(HashStore *store, Bytes hashes)
{
	Arena *caller = arena_switch(store->arena);
	HashRun run = {.count = (int) (hashes.length / HASH_SIZE)};

	if (hashes.length <= SHORT_RUN_BYTES || store->memory + hashes.length <= MAX_MEMORY)
	{
		run.bytes = mem_copy(hashes.data, hashes.length);
		store->memory += hashes.length;
	}
	else
	{
		if (!store->file)
		{
			store->window = mem_alloc((size_t) MAX_RUN_HASHES * HASH_SIZE);
			store->file = temp_file_create_in_arena();
		}
		run.offset = temp_file_append(store->file, hashes);
	}
	arena_switch(caller);
	return run;
}

Bytes
hash_store_read(HashStore *store, HashRun run)
{
	size_t length = (size_t) run.count * HASH_SIZE;

	if (!run.bytes)
		temp_file_read(store->file, run.offset, store->window, length);
	return bytes_of(run.bytes ? run.bytes : store->window, length);
}
