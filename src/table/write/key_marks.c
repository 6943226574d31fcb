/*
 * key_marks.c
 *	  Numbers noted against any number of keys, in bounded memory.
 *
 * A key is known by 96 bits of a hash with a random seed: among a billion keys,
 * two share them about once in 10^11 times.  When the hash table is full, it goes
 * to a temporary file as it is, and is probed there.  A Bloom filter spares most
 * of those reads.
 */
#include <xxhash.h>

#include "table/write/key_marks.h"

#include "base/bounds.h"
#include "base/error.h"
#include "base/random.h"
#include "base/temp_file.h"

#define MIN_SLOTS 16
#define MAX_SLOTS (UINT32_C(1) << 19) /* 8 MB */
#define SLOTS_PER_READ 32

/* About ten bits for each key.  Tables after so many have no filter. */
#define FILTER_WORDS (MAX_SLOTS / 8)
#define MAX_FILTERS 128

typedef struct Slot
{
	uint64_t low;
	uint32_t high;
	uint32_t mark; /* 0 if it is free */
} Slot;

typedef struct SpilledTable
{
	int64_t offset;
	uint64_t *filter; /* may be NULL */
} SpilledTable;

struct KeyMarks
{
	Arena *arena;
	uint64_t seed;
	Slot *slots;
	uint32_t nslots;
	uint32_t nused;

	TempFile *file;
	SpilledTable *spilled;
	int nspilled;
};

KeyMarks *
key_marks_create(void)
{
	KeyMarks *marks = mem_new(KeyMarks);

	*marks = (KeyMarks){.arena = arena_current(),
						.seed = random_bits(),
						.slots = mem_new_array(Slot, MIN_SLOTS),
						.nslots = MIN_SLOTS};
	return marks;
}

static Slot
slot_of_key(const KeyMarks *marks, Bytes key, uint32_t mark)
{
	XXH128_hash_t hash = XXH3_128bits_withSeed(key.data, key.length, marks->seed);

	return (Slot){hash.low64, (uint32_t) hash.high64, mark};
}

static bool
have_same_key(Slot a, Slot b)
{
	return a.low == b.low && a.high == b.high;
}

static size_t
filter_word(Slot slot)
{
	return (slot.low >> 32) % FILTER_WORDS;
}

static uint64_t
filter_bits(Slot slot)
{
	uint64_t bits = 0;

	for (int shift = 0; shift < 30; shift += 6)
		bits |= UINT64_C(1) << (slot.high >> shift & 63);
	return bits;
}

/* False if the table has it already. */
static bool
insert(Slot *slots, uint32_t nslots, Slot slot)
{
	size_t at = slot.low & (nslots - 1);

	for (; slots[at].mark != 0; at = (at + 1) & (nslots - 1))
	{
		if (have_same_key(slots[at], slot) && slots[at].mark == slot.mark)
			return false;
	}
	slots[at] = slot;
	return true;
}

static void
grow(KeyMarks *marks)
{
	uint32_t nslots = marks->nslots * 2;
	Slot *slots = mem_new_array(Slot, nslots);

	for (uint32_t i = 0; i < marks->nslots; i++)
	{
		if (marks->slots[i].mark != 0)
			insert(slots, nslots, marks->slots[i]);
	}
	mem_free(marks->slots);
	marks->slots = slots;
	marks->nslots = nslots;
}

static void
spill(KeyMarks *marks)
{
	if (!marks->file)
		marks->file = temp_file_create_in_arena();

	SpilledTable table = {
		temp_file_append(marks->file, bytes_of(marks->slots, MAX_SLOTS * sizeof(Slot))),
		marks->nspilled < MAX_FILTERS ? mem_new_array(uint64_t, FILTER_WORDS) : NULL};

	for (uint32_t i = 0; table.filter && i < MAX_SLOTS; i++)
	{
		if (marks->slots[i].mark != 0)
			table.filter[filter_word(marks->slots[i])] |= filter_bits(marks->slots[i]);
	}
	*array_push(marks->spilled, marks->nspilled) = table;
	memset(marks->slots, 0, MAX_SLOTS * sizeof(Slot));
	marks->nused = 0;
}

void
key_marks_add(KeyMarks *marks, Bytes key, uint32_t mark)
{
	if (marks->nused >= marks->nslots / 4 * 3)
	{
		Arena *caller = arena_switch(marks->arena);

		if (marks->nslots < MAX_SLOTS)
			grow(marks);
		else
			spill(marks);
		arena_switch(caller);
	}
	marks->nused += insert(marks->slots, marks->nslots, slot_of_key(marks, key, mark));
}

/* Returns whether a free slot has ended the search. */
static bool
visit_slots(const Slot *slots, size_t count, Slot wanted, MarkVisitor visitor, void *arg)
{
	for (size_t i = 0; i < count; i++)
	{
		if (slots[i].mark == 0)
			return true;
		if (have_same_key(slots[i], wanted))
			visitor(arg, slots[i].mark);
	}
	return false;
}

static void
visit_spilled(TempFile *file, int64_t offset, Slot wanted, MarkVisitor visitor, void *arg)
{
	Slot slots[SLOTS_PER_READ];
	size_t at = wanted.low % MAX_SLOTS;
	size_t count;

	do
	{
		count = LESSER(SLOTS_PER_READ, MAX_SLOTS - at);
		temp_file_read(file, offset + (int64_t) (at * sizeof(Slot)), slots, count * sizeof(Slot));
		at = (at + count) % MAX_SLOTS;
	} while (!visit_slots(slots, count, wanted, visitor, arg));
}

void
key_marks_visit(const KeyMarks *marks, Bytes key, MarkVisitor visitor, void *arg)
{
	Slot wanted = slot_of_key(marks, key, 0);
	size_t at = wanted.low & (marks->nslots - 1);

	if (!visit_slots(marks->slots + at, marks->nslots - at, wanted, visitor, arg))
		visit_slots(marks->slots, at, wanted, visitor, arg);
	for (int i = 0; i < marks->nspilled; i++)
	{
		const SpilledTable *table = &marks->spilled[i];

		if (!table->filter || (~table->filter[filter_word(wanted)] & filter_bits(wanted)) == 0)
			visit_spilled(marks->file, table->offset, wanted, visitor, arg);
	}
}
