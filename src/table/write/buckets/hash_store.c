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

#define GROUPS 256
#define MIN_GROUPED_HASHES 2048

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

static Bytes
read_range(HashStore *store, const HashRun *run, int start, int end)
{
	size_t length = (size_t) (end - start) * HASH_SIZE;

	if (run->bytes)
		return bytes_of(run->bytes + (size_t) start * HASH_SIZE, length);
	temp_file_read(store->file, run->offset + (int64_t) start * HASH_SIZE, store->window, length);
	return bytes_of(store->window, length);
}

Bytes
hash_store_read(HashStore *store, HashRun run)
{
	return read_range(store, &run, 0, run.count);
}

/* An error leaves the run as it was. */
static void
group_run(HashStore *store, HashRun *run)
{
	Bytes hashes = hash_store_read(store, *run);
	uint8_t *grouped = mem_alloc(hashes.length);
	Arena *caller = arena_switch(store->arena);
	int32_t *starts = mem_new_array(int32_t, GROUPS + 1);

	arena_switch(caller);
	for (size_t at = 0; at < hashes.length; at += HASH_SIZE)
		starts[hashes.data[at]]++;
	for (int group = 1; group <= GROUPS; group++)
		starts[group] += starts[group - 1];
	for (size_t at = 0; at < hashes.length; at += HASH_SIZE)
		memcpy(grouped + (size_t) --starts[hashes.data[at]] * HASH_SIZE, hashes.data + at,
			   HASH_SIZE);
	if (run->bytes)
		memcpy(run->bytes, grouped, hashes.length);
	else
		run->offset = temp_file_append(store->file, bytes_of(grouped, hashes.length));
	run->group_starts = starts;
	mem_free(grouped);
}

Bytes
hash_store_read_group(HashStore *store, HashRun *run, uint8_t first_byte)
{
	if (run->count < MIN_GROUPED_HASHES)
		return hash_store_read(store, *run);
	if (!run->group_starts)
		group_run(store, run);
	return read_range(store, run, run->group_starts[first_byte], run->group_starts[first_byte + 1]);
}
