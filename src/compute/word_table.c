/*
 * word_table.c
 *	  Numbers for keys that are a fixed count of 64-bit words.
 *
 * While the keys are single words that lie close together, as most ids do, they
 * index an array. Otherwise they are hashed, with linear probing. The choice is
 * made again whenever the table must grow. Both forms keep a key's number plus
 * one, so that zero marks a free place.
 */
#include "compute/word_table.h"

#include "compute/row_loops.h"

/* An array with this many places for each key takes no more memory than hashing would. */
#define PLACES_PER_KEY 12
#define FEW_PLACES 4096
#define MAX_PLACES (INT64_C(1) << 27)

/* How far ahead of its use a slot is fetched into the processor's cache. */
#define PREFETCH_DISTANCE 16

struct WordTable
{
	Arena *arena;
	int nwords;
	int64_t count;
	int64_t least; /* of single words, as signed integers */
	int64_t greatest;

	uint32_t *array;   /* NULL if the keys are hashed */
	uint64_t first;	   /* the key of its first place */
	uint64_t *slots;   /* each a key's words, and then its number */
	uint64_t capacity; /* places or slots; of slots, a power of two */
};

WordTable *
word_table_create(int nwords)
{
	WordTable *table = mem_new(WordTable);

	*table = (WordTable){arena_current(), nwords, .least = INT64_MAX, .greatest = INT64_MIN};
	return table;
}

static ALWAYS_INLINE uint64_t
home_of(const WordTable *table, const uint64_t *key, int nwords)
{
	uint64_t hash = 0;

	for (int i = 0; i < nwords; i++)
		hash = hash_word(hash, key[i]);
	return hash_word(hash, 0) & (table->capacity - 1);
}

/* The key's slot, or the free one where it belongs. */
static ALWAYS_INLINE uint64_t *
probe(const WordTable *table, const uint64_t *key, int nwords, uint64_t place)
{
	for (;; place = (place + 1) & (table->capacity - 1))
	{
		uint64_t *slot = table->slots + place * (nwords + 1);
		uint64_t difference = 0;

		for (int i = 0; i < nwords; i++)
			difference |= slot[i] ^ key[i];
		if (difference == 0 || slot[nwords] == 0)
			return slot;
	}
}

static void
put(WordTable *table, const uint64_t *key, uint32_t entry)
{
	if (table->array)
	{
		table->array[key[0] - table->first] = entry;
		return;
	}

	uint64_t *slot = probe(table, key, table->nwords, home_of(table, key, table->nwords));

	memcpy(slot, key, table->nwords * sizeof(uint64_t));
	slot[table->nwords] = entry;
}

static void
move_keys(WordTable *table, const WordTable *old)
{
	/* The ends of an array may be unused, and need not lie within its successor. */
	if (old->array && table->array && old->count > 0)
	{
		memcpy(table->array + ((uint64_t) old->least - table->first),
			   old->array + ((uint64_t) old->least - old->first),
			   ((uint64_t) old->greatest - (uint64_t) old->least + 1) * sizeof(uint32_t));
		return;
	}
	for (uint64_t place = 0; place < old->capacity; place++)
	{
		const uint64_t *key =
			old->array ? &(uint64_t){old->first + place} : old->slots + place * (old->nwords + 1);
		uint32_t entry = old->array ? old->array[place] : (uint32_t) key[old->nwords];

		if (entry != 0)
			put(table, key, entry);
	}
}

/* The table's least and greatest already cover the new keys, and the old table's do not. */
static void
rebuild(WordTable *table, const WordTable *old, int64_t count)
{
	Arena *caller = arena_switch(table->arena);
	Int128 span = (Int128) table->greatest - table->least + 1;

	table->array = NULL;
	table->slots = NULL;
	if (table->nwords == 1 &&
		span <= LESSER(GREATER(count * PLACES_PER_KEY, FEW_PLACES), MAX_PLACES))
	{
		/* Leave room on the side where the keys have just spread, so that growth is geometric. */
		uint64_t below = old->array && table->least < old->least ? (uint64_t) span / 2 : 0;
		uint64_t above = old->array && table->greatest > old->greatest ? (uint64_t) span / 2 : 0;

		table->first = (uint64_t) table->least - below;
		table->capacity = below + (uint64_t) span + above;
		table->array = mem_new_array(uint32_t, table->capacity);
	}
	else
	{
		table->capacity = 16;
		while (table->capacity < (uint64_t) count * 2)
			table->capacity *= 2;
		table->slots = mem_new_array(uint64_t, table->capacity * (table->nwords + 1));
	}
	move_keys(table, old);
	mem_free(old->array);
	mem_free(old->slots);
	arena_switch(caller);
}

static void
make_room(WordTable *table, const uint64_t *keys, int count)
{
	WordTable old = *table;
	int64_t least = table->least;
	int64_t greatest = table->greatest;

	for (int i = 0; table->nwords == 1 && i < count; i++)
	{
		least = LESSER(least, (int64_t) keys[i]);
		greatest = GREATER(greatest, (int64_t) keys[i]);
	}
	table->least = least;
	table->greatest = greatest;

	bool has_room = table->array ? (uint64_t) least - table->first < table->capacity &&
									   (uint64_t) greatest - table->first < table->capacity &&
									   (uint64_t) greatest - (uint64_t) least < table->capacity
								 : (uint64_t) (table->count + count) * 3 <= table->capacity * 2;

	if (!has_room)
		rebuild(table, &old, table->count + count);
}

/* Inlined for the common widths, and for finding alone, when the numbering is NULL. */
static ALWAYS_INLINE void
look_up_hashed(const WordTable *table, int nwords, const uint64_t *keys, int count,
			   uint32_t *restrict numbers, Numbering *numbering)
{
	for (int i = 0; i < count; i++)
		numbers[i] = (uint32_t) home_of(table, keys + (size_t) i * nwords, nwords);
	for (int i = 0; i < count; i++)
	{
		const uint64_t *key = keys + (size_t) i * nwords;

		if (i + PREFETCH_DISTANCE < count)
			__builtin_prefetch(table->slots +
							   (size_t) numbers[i + PREFETCH_DISTANCE] * (nwords + 1));

		uint64_t *slot = probe(table, key, nwords, numbers[i]);

		if (numbering && slot[nwords] == 0)
		{
			memcpy(slot, key, nwords * sizeof(uint64_t));
			slot[nwords] = ++numbering->next;
			numbering->added[numbering->nadded++] = (uint16_t) i;
		}
		numbers[i] = (uint32_t) slot[nwords] - 1;
	}
}

void
word_table_find(const WordTable *table, const uint64_t *keys, int count, uint32_t *numbers)
{
	if (!table->slots)
	{
		for (int i = 0; i < count; i++)
		{
			uint64_t place = keys[i] - table->first;

			numbers[i] = place < table->capacity ? table->array[place] - 1 : NO_KEY;
		}
	}
	else if (table->nwords == 1)
		look_up_hashed(table, 1, keys, count, numbers, NULL);
	else if (table->nwords == 2)
		look_up_hashed(table, 2, keys, count, numbers, NULL);
	else
		look_up_hashed(table, table->nwords, keys, count, numbers, NULL);
}

static void
insert_in_array(const WordTable *table, const uint64_t *keys, int count, uint32_t *restrict numbers,
				Numbering *numbering)
{
	uint32_t *restrict array = table->array;
	uint64_t first = table->first;

	for (int i = 0; i < count; i++)
	{
		uint32_t *entry = &array[keys[i] - first];

		if (i + PREFETCH_DISTANCE < count)
			__builtin_prefetch(&array[keys[i + PREFETCH_DISTANCE] - first]);
		if (*entry == 0)
		{
			*entry = ++numbering->next;
			numbering->added[numbering->nadded++] = (uint16_t) i;
		}
		numbers[i] = *entry - 1;
	}
}

void
word_table_insert(WordTable *table, const uint64_t *keys, int count, uint32_t *numbers,
				  Numbering *numbering)
{
	Numbering local = *numbering; /* which can stay in registers */

	if (count == 0)
		return;
	make_room(table, keys, count);
	if (table->array)
		insert_in_array(table, keys, count, numbers, &local);
	else if (table->nwords == 1)
		look_up_hashed(table, 1, keys, count, numbers, &local);
	else if (table->nwords == 2)
		look_up_hashed(table, 2, keys, count, numbers, &local);
	else
		look_up_hashed(table, table->nwords, keys, count, numbers, &local);
	table->count += local.next - numbering->next;
	*numbering = local;
}
