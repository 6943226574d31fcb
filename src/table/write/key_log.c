/*
 * key_log.c
 *	  Which commands of a transaction have written which keys of a table.
 */
#include "table/write/key_log.h"

#include "base/hash_map.h"
#include "base/slab.h"

#define ROLLED_BACK (-1)

typedef struct Entry
{
	uint32_t command;
	int level;				/* never falls along the log; or ROLLED_BACK */
	struct Entry *previous; /* in the log, which has none that were rolled back */
	struct Entry *same_key; /* the one before it with its key */
} Entry;

struct KeyLog
{
	Arena *arena;
	HashMap *newest_by_key; /* NULL while the log is empty */
	Entry *newest;
	Slab entries;
};

KeyLog *
key_log_create(void)
{
	KeyLog *log = mem_new(KeyLog);

	log->arena = arena_create("paimon changed keys");
	return log;
}

void
key_log_add(KeyLog *log, Bytes key, uint32_t command, int level)
{
	Arena *caller = arena_switch(log->arena);

	if (!log->newest_by_key)
		log->newest_by_key = hash_map_create();

	Entry *entry = slab_alloc(&log->entries, sizeof(Entry));
	void **slot = hash_map_slot(log->newest_by_key, key);

	*entry = (Entry){command, level, log->newest, *slot};
	*slot = log->newest = entry;
	arena_switch(caller);
}

RowFate
key_log_fate(const KeyLog *log, Bytes key, uint32_t command)
{
	const Entry *entry = log->newest_by_key ? hash_map_get(log->newest_by_key, key) : NULL;
	RowFate fate = FATE_UNCHANGED;

	/* As in a heap, the first change to the version that the command sees decides. */
	for (; entry && entry->command >= command; entry = entry->same_key)
	{
		if (entry->level != ROLLED_BACK)
			fate = entry->command == command ? FATE_CHANGED_BY_SAME : FATE_CHANGED_BY_LATER;
	}
	return fate;
}

void
key_log_clear(KeyLog *log)
{
	arena_reset(log->arena);
	*log = (KeyLog){.arena = log->arena};
}

void
key_log_end_level(KeyLog *log, int level, bool committed)
{
	for (Entry *entry = log->newest; entry && entry->level >= level; entry = entry->previous)
	{
		entry->level = committed ? level - 1 : ROLLED_BACK;
		if (!committed)
			log->newest = entry->previous;
	}
}
