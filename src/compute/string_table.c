/*
 * string_table.c
 *	  Numbers for strings, so that a key of any length can be treated as an integer.
 */
#include "compute/string_table.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/error.h"
#include "base/slab.h"
#include "compute/row_loops.h"

#define PREFETCH_DISTANCE 16

/* In by_code, for an entry that has not been looked up yet. */
#define NOT_LOOKED_UP (NO_KEY - 1)

typedef struct StringSlot
{
	uint32_t hash;
	uint32_t entry; /* the string's number plus one, or 0 if the slot is free */
} StringSlot;

struct StringTable
{
	Arena *arena;
	const Equality *equality;
	StringSlot *slots;
	uint32_t capacity; /* a power of two, and twice the room in "strings" */
	Bytes *strings;
	uint32_t count;
	Slab bytes;

	/* The numbers of the entries of the dictionary that was seen last. */
	uint64_t dictionary_id;
	uint32_t *by_code;
};

StringTable *
string_table_create(const Equality *equality)
{
	StringTable *table = mem_new(StringTable);

	table->arena = arena_current();
	table->equality = equality;
	table->capacity = 16;
	table->slots = mem_new_array(StringSlot, table->capacity);
	table->strings = mem_new_array(Bytes, table->capacity / 2);
	table->by_code = mem_alloc(0);
	return table;
}

uint32_t
string_hash(const Equality *equality, Bytes string)
{
	if (UNLIKELY(string.length > LONG_STRING_BYTES))
		check_interrupts();
	return equality ? equality->hash(equality, string)
					: (uint32_t) XXH3_64bits(string.data, string.length);
}

static void
grow(StringTable *table)
{
	StringSlot *old = table->slots;
	uint32_t mask = table->capacity * 2 - 1;

	table->slots = mem_new_array(StringSlot, mask + 1);
	table->strings = mem_resize(table->strings, table->capacity * sizeof(Bytes));
	for (uint32_t i = 0; i < table->capacity; i++)
	{
		uint32_t place = old[i].hash & mask;

		if (old[i].entry == 0)
			continue;
		while (table->slots[place].entry != 0)
			place = (place + 1) & mask;
		table->slots[place] = old[i];
	}
	table->capacity = mask + 1;
	mem_free(old);
}

static uint32_t
add(StringTable *table, StringSlot *slot, Bytes string, uint32_t hash)
{
	Arena *caller = arena_switch(table->arena);

	table->strings[table->count] = slab_copy_bytes(&table->bytes, string);
	*slot = (StringSlot){hash, ++table->count};
	if (table->count == table->capacity / 2)
		grow(table);
	arena_switch(caller);
	return table->count - 1;
}

static inline uint32_t
look_up(StringTable *table, Bytes string, uint32_t hash, bool insert)
{
	const Equality *equality = table->equality;

	for (uint32_t place = hash;; place++)
	{
		StringSlot *slot = &table->slots[place & (table->capacity - 1)];

		if (slot->entry == 0)
			return insert ? add(table, slot, string, hash) : NO_KEY;
		if (slot->hash != hash)
			continue;

		Bytes known = table->strings[slot->entry - 1];

		if (bytes_equal(known, string) || (equality && equality->equal(equality, known, string)))
			return slot->entry - 1;
	}
}

/* A large table misses the cache three times: for the slot, the string's address, its bytes. */
static void
look_up_strings(StringTable *table, const Bytes *strings, Selection rows, bool insert,
				uint32_t *numbers)
{
	for (int i = 0; i < rows.count; i++)
	{
		numbers[i] = string_hash(table->equality, strings[selection_row(rows, i)]);
		__builtin_prefetch(&table->slots[numbers[i] & (table->capacity - 1)]);
	}
	for (int i = 0; i < rows.count; i++)
	{
		if (i + PREFETCH_DISTANCE < rows.count)
		{
			uint32_t mask = table->capacity - 1;
			uint32_t far = table->slots[numbers[i + PREFETCH_DISTANCE] & mask].entry;
			uint32_t near = table->slots[numbers[i + PREFETCH_DISTANCE / 2] & mask].entry;

			__builtin_prefetch(&table->strings[far - (far != 0)]);
			__builtin_prefetch(table->strings[near - (near != 0)].data);
		}
		numbers[i] = look_up(table, strings[selection_row(rows, i)], numbers[i], insert);
	}
}

static inline bool
needs_lookup(uint32_t number, bool insert)
{
	return number == NOT_LOOKED_UP || (number == NO_KEY && insert);
}

/* Fills in by_code for these rows. The entries are gathered, so that cache misses overlap. */
static void
look_up_entries(StringTable *table, const Vector *vector, Selection rows, bool insert)
{
	uint32_t *codes = scratch_array(uint32_t, rows.count);
	uint32_t *numbers = scratch_array(uint32_t, rows.count);
	Bytes *entries = scratch_array(Bytes, rows.count);
	int count = 0;

	for (int i = 0; i < rows.count; i++)
	{
		uint32_t code = vector->codes[selection_row(rows, i)];

		if (!needs_lookup(table->by_code[code], insert))
			continue;
		table->by_code[code] = 0; /* so that it is gathered once */
		codes[count++] = code;
	}
	for (int i = 0; i < count; i++)
	{
		entries[i] = ((const Bytes *) vector->values)[codes[i]];
		__builtin_prefetch(entries[i].data);
	}
	look_up_strings(table, entries, (Selection){NULL, count}, insert, numbers);
	for (int i = 0; i < count; i++)
		table->by_code[codes[i]] = numbers[i];
}

/* False if some row's entry has yet to be looked up. */
static bool
copy_known_numbers(const StringTable *table, const Vector *vector, Selection rows, bool insert,
				   uint32_t *restrict numbers)
{
	const uint32_t *by_code = table->by_code;
	bool has_unknown = false;

	FOR_EACH_SELECTED_SLOT(vector, rows, numbers[i] = by_code[slot]);
	for (int i = 0; i < rows.count; i++)
		has_unknown |= needs_lookup(numbers[i], insert);
	return !has_unknown;
}

void
string_table_look_up(StringTable *table, const Vector *vector, Selection rows, bool insert,
					 uint32_t *numbers)
{
	if (!vector->codes)
	{
		look_up_strings(table, vector->values, rows, insert, numbers);
		return;
	}
	if (table->dictionary_id != vector->dictionary_id)
	{
		table->by_code = mem_resize(table->by_code, vector->dictionary_size * sizeof(uint32_t));
		for (int code = 0; code < vector->dictionary_size; code++)
			table->by_code[code] = NOT_LOOKED_UP;
		table->dictionary_id = vector->dictionary_id;
	}
	while (!copy_known_numbers(table, vector, rows, insert, numbers))
		look_up_entries(table, vector, rows, insert);
}

const Bytes *
string_table_strings(const StringTable *table)
{
	return table->strings;
}
