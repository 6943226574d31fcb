/*
 * hash_map.c
 *	  A map from runs of bytes to pointers, by open addressing.
 */
#include "base/hash_map.h"

#include <xxhash.h>

#include "base/memory.h"

#define INITIAL_CAPACITY 16

typedef struct Entry
{
	uint64_t hash; /* never 0, which marks a free entry */
	Bytes key;
	void *value;
} Entry;

struct HashMap
{
	Arena *arena;
	Entry *entries;
	size_t capacity; /* a power of two */
	size_t count;
};

HashMap *
hash_map_create(void)
{
	HashMap *map = mem_new(HashMap);

	map->arena = arena_current();
	map->capacity = INITIAL_CAPACITY;
	map->entries = mem_new_array(Entry, map->capacity);
	return map;
}

static uint64_t
hash_of(Bytes key)
{
	return XXH3_64bits(key.data, key.length) | UINT64_C(1) << 63;
}

/* The key's entry, or the free one where it belongs. */
static Entry *
probe(const HashMap *map, uint64_t hash, Bytes key)
{
	for (size_t i = hash;; i++)
	{
		Entry *entry = &map->entries[i & (map->capacity - 1)];

		if (entry->hash == 0 || (entry->hash == hash && bytes_equal(entry->key, key)))
			return entry;
	}
}

static void
grow(HashMap *map)
{
	Entry *old = map->entries;
	size_t old_capacity = map->capacity;

	map->entries = mem_new_array(Entry, old_capacity * 2);
	map->capacity = old_capacity * 2;
	for (size_t i = 0; i < old_capacity; i++)
	{
		if (old[i].hash != 0)
			*probe(map, old[i].hash, old[i].key) = old[i];
	}
	mem_free(old);
}

void *
hash_map_get(const HashMap *map, Bytes key)
{
	return probe(map, hash_of(key), key)->value;
}

void **
hash_map_slot(HashMap *map, Bytes key)
{
	uint64_t hash = hash_of(key);
	Entry *entry = probe(map, hash, key);

	if (entry->hash == 0)
	{
		Arena *caller = arena_switch(map->arena);

		if (map->count >= map->capacity / 4 * 3)
		{
			grow(map);
			entry = probe(map, hash, key);
		}
		*entry = (Entry){hash, bytes_copy(key), NULL};
		map->count++;
		arena_switch(caller);
	}
	return &entry->value;
}

void
hash_map_remove(HashMap *map, Bytes key)
{
	size_t mask = map->capacity - 1;
	size_t hole = (size_t) (probe(map, hash_of(key), key) - map->entries);

	if (map->entries[hole].hash == 0)
		return;
	mem_free((void *) map->entries[hole].key.data);
	map->count--;

	/* A search stops at a free entry, so move back each later one whose search passes the hole. */
	for (size_t i = (hole + 1) & mask; map->entries[i].hash != 0; i = (i + 1) & mask)
	{
		if (((i - map->entries[i].hash) & mask) >= ((i - hole) & mask))
		{
			map->entries[hole] = map->entries[i];
			hole = i;
		}
	}
	map->entries[hole] = (Entry){0};
}
