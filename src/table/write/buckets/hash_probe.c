/*
 * hash_probe.c
 *	  Some key hashes, whose buckets are found by showing it the indexes.
 *
 * Nearly all stored hashes are not in the table.  A filter that fits the
 * processor's cache turns those away without a branch.
 */
#include "table/write/buckets/hash_probe.h"

#include "base/cursor.h"
#include "base/memory.h"
#include "base/random.h"
#include "table/write/buckets/hash_store.h"

#define FREE_SLOT (-2)
#define MIN_SLOT_BITS 10

/* The filter has a 32-bit word for every four slots, and so for at most two hashes. */
#define SLOTS_PER_WORD 4

#define CANDIDATES_AT_ONCE 1024

typedef struct Slot
{
	uint32_t hash;
	int32_t bucket; /* or NO_BUCKET, or FREE_SLOT */
} Slot;

struct HashProbe
{
	Slot *slots;
	int slot_bits;
	uint32_t multiplier; /* random, so that no choice of keys crowds the table */
	uint32_t *places;	 /* the slot of each hash that was given */
	uint32_t *filter;
	uint32_t word_mask;
};

static inline uint32_t
filter_bits(uint32_t hash)
{
	return UINT32_C(1) << (hash >> 27) | UINT32_C(1) << (hash >> 22 & 31);
}

static inline Slot *
first_slot(const HashProbe *probe, uint32_t hash)
{
	return &probe->slots[hash * probe->multiplier >> (32 - probe->slot_bits)];
}

/* The hash's slot, or the free one that it would take. */
static inline Slot *
find_slot(const HashProbe *probe, uint32_t hash)
{
	size_t mask = ((size_t) 1 << probe->slot_bits) - 1;
	size_t place = first_slot(probe, hash) - probe->slots;

	while (probe->slots[place].bucket != FREE_SLOT && probe->slots[place].hash != hash)
		place = (place + 1) & mask;
	return &probe->slots[place];
}

HashProbe *
hash_probe_create(const uint32_t *hashes, int count)
{
	int bits = MIN_SLOT_BITS;

	while ((INT64_C(1) << bits) < INT64_C(2) * count)
		bits++;

	size_t nslots = (size_t) 1 << bits;
	HashProbe probe = {
		.slots = mem_alloc(nslots * sizeof(Slot)),
		.slot_bits = bits,
		.multiplier = (uint32_t) random_bits() | 1,
		.places = mem_alloc(count * sizeof(uint32_t)),
		.filter = mem_new_array(uint32_t, nslots / SLOTS_PER_WORD),
		.word_mask = (uint32_t) (nslots / SLOTS_PER_WORD - 1),
	};

	for (size_t i = 0; i < nslots; i++)
		probe.slots[i] = (Slot){0, FREE_SLOT};
	for (int i = 0; i < count; i++)
	{
		check_interrupts_at(i);
		if (i + PROBE_LOOKAHEAD < count)
			__builtin_prefetch(first_slot(&probe, hashes[i + PROBE_LOOKAHEAD]));

		Slot *slot = find_slot(&probe, hashes[i]);

		*slot = (Slot){hashes[i], NO_BUCKET};
		probe.places[i] = (uint32_t) (slot - probe.slots);
		probe.filter[hashes[i] & probe.word_mask] |= filter_bits(hashes[i]);
	}
	return mem_copy(&probe, sizeof(probe));
}

static int
pass_filter(const HashProbe *probe, const uint8_t *stored, int count, uint32_t *restrict candidates)
{
	int passed = 0;

	for (int i = 0; i < count; i++)
	{
		uint32_t hash = load_be32(stored + (size_t) i * HASH_SIZE);

		candidates[passed] = hash;
		passed += (~probe->filter[hash & probe->word_mask] & filter_bits(hash)) == 0;
	}
	return passed;
}

int
hash_probe_match(HashProbe *probe, Bytes stored, int bucket)
{
	int count = (int) (stored.length / HASH_SIZE);
	uint32_t candidates[CANDIDATES_AT_ONCE] = {0};

	for (int done = 0; done < count; done += CANDIDATES_AT_ONCE)
	{
		int passed = pass_filter(probe, stored.data + (size_t) done * HASH_SIZE,
								 LESSER(count - done, CANDIDATES_AT_ONCE), candidates);

		for (int i = 0; i < passed; i++)
			__builtin_prefetch(first_slot(probe, candidates[i]));
		for (int i = 0; i < passed; i++)
		{
			Slot *slot = find_slot(probe, candidates[i]);

			if (slot->bucket == NO_BUCKET)
				slot->bucket = bucket;
			else if (slot->bucket != FREE_SLOT && slot->bucket != bucket)
				return slot->bucket;
		}
	}
	return NO_BUCKET;
}

int32_t *
hash_probe_bucket(const HashProbe *probe, int index)
{
	return &probe->slots[probe->places[index]].bucket;
}
