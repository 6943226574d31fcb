/*
 * key_window.c
 *	  Finding the records that share a key, in one range of keys after another.
 *
 * A window ends at the least of the keys that end the runs' current batches, so
 * every record of its keys is in memory.  Equal keys are then found by hashing.
 * Unlike taking records off a heap, that costs the same for any number of runs,
 * and seldom mispredicts a branch.  A window in a single run costs nothing.
 */
#include "table/merge/key_window.h"

/* Ids must fit 32 bits, and so must the size of the hash table. */
#define MAX_SEGMENTS ((1 << 29) / BATCH_ROWS)

typedef enum HeapKey
{
	NEXT_KEY,
	LAST_KEY,
} HeapKey;

static inline int
key_index(const SortedRun *run, HeapKey key)
{
	return key == NEXT_KEY ? run->next : run->keys.count - 1;
}

static inline bool
precedes(const SortedRun *a, const SortedRun *b, HeapKey key)
{
	return key_compare(&a->keys, key_index(a, key), &b->keys, key_index(b, key)) < 0;
}

static void
push_run(RunHeap *heap, SortedRun *run, HeapKey key)
{
	int at = heap->count++;

	for (; at > 0 && precedes(run, heap->runs[(at - 1) / 2], key); at = (at - 1) / 2)
		heap->runs[at] = heap->runs[(at - 1) / 2];
	heap->runs[at] = run;
}

static SortedRun *
pop_run(RunHeap *heap, HeapKey key)
{
	SortedRun **runs = heap->runs;
	SortedRun *least = runs[0];
	SortedRun *moved = runs[--heap->count];
	int at = 0;

	for (int child = 1; child < heap->count; child = 2 * at + 1)
	{
		child += child + 1 < heap->count && precedes(runs[child + 1], runs[child], key);
		if (!precedes(runs[child], moved, key))
			break;
		runs[at] = runs[child];
		at = child;
	}
	runs[at] = moved;
	return least;
}

KeyWindow
key_window_create(int nruns)
{
	KeyWindow window = {
		.segments = mem_new_array(Segment, nruns),
		.matches = mem_alloc(0),
		.spent = mem_new_array(SortedRun *, nruns),
		.by_next_key.runs = mem_new_array(SortedRun *, nruns),
		.by_last_key.runs = mem_new_array(SortedRun *, nruns),
		.slots = mem_alloc(0),
	};

	if (nruns > MAX_SEGMENTS)
		fail(FAIL_LIMIT, "cannot merge more than %d sorted runs", MAX_SEGMENTS);
	return window;
}

void
key_window_add(KeyWindow *window, SortedRun *run)
{
	push_run(&window->by_next_key, run, NEXT_KEY);
	push_run(&window->by_last_key, run, LAST_KEY);
}

static void
take_segments(KeyWindow *window)
{
	const KeyBatch *bound = &window->by_last_key.runs[0]->keys;
	RunHeap *waiting = &window->by_next_key;

	window->nsegments = 0;
	while (waiting->count > 0 && key_compare(&waiting->runs[0]->keys, waiting->runs[0]->next, bound,
											 bound->count - 1) <= 0)
	{
		SortedRun *run = pop_run(waiting, NEXT_KEY);
		int start = run->next;

		check_interrupts();
		run->next = key_batch_search(&run->keys, start + 1, bound, bound->count - 1);
		window->segments[window->nsegments++] = (Segment){run, start, run->next};
	}
	for (int i = 0; i < window->nsegments; i++)
	{
		SortedRun *run = window->segments[i].run;

		/* The spent runs all end with the bound, so they are the top of that heap. */
		if (run->next == run->keys.count)
			window->spent[window->nspent++] = pop_run(&window->by_last_key, LAST_KEY);
		else
			push_run(waiting, run, NEXT_KEY);
	}
}

static int
segment_length(Segment segment)
{
	return segment.end - segment.start;
}

/* Returns the number of records in the window. */
static size_t
put_longest_last(KeyWindow *window)
{
	Segment *last = &window->segments[window->nsegments - 1];
	Segment *longest = last;
	size_t nrecords = 0;

	for (Segment *segment = window->segments; segment <= last; segment++)
	{
		nrecords += segment_length(*segment);
		if (segment_length(*segment) > segment_length(*longest))
			longest = segment;
	}

	Segment displaced = *last;

	*last = *longest;
	*longest = displaced;
	return nrecords;
}

/* Looks up a segment's records in the hash table and, if it inserts, adds those of new keys. */
static ALWAYS_INLINE void
match_segment(KeyWindow *window, int number, int slot_bits, bool inserts)
{
	Segment segment = window->segments[number];
	const uint32_t *hashes = segment.run->hashes;
	RecordId base = record_id(number, 0);
	RecordId *slots = window->slots;
	uint32_t mask = (UINT32_C(1) << slot_bits) - 1;
	int shift = 32 - slot_bits;
	uint16_t candidates[BATCH_ROWS + 1];
	int ncandidates = 0;

	/* Without a branch, settle every record whose first slot is free. */
	for (int i = segment.start; i < segment.end; i++)
	{
		RecordId *slot = &slots[hashes[i] >> shift];
		RecordId held = *slot;

		candidates[ncandidates] = (uint16_t) i;
		ncandidates += held != 0;
		if (inserts)
			*slot = held | ((base + i) & -(RecordId) (held == 0));
	}

	Match *match = window->matches + window->nmatches;

	for (int j = 0; j < ncandidates; j++)
	{
		int i = candidates[j];
		uint32_t at = hashes[i] >> shift;

		for (; slots[at] != 0; at = (at + 1) & mask)
		{
			const SortedRun *holder = key_window_run(window, slots[at]);
			int index = record_id_index(slots[at]);

			if (holder->hashes[index] != hashes[i])
				continue;
			if (key_compare(&holder->keys, index, &segment.run->keys, i) == 0)
				break;
			check_interrupts();
		}
		if (slots[at] != 0)
			*match++ = (Match){slots[at], base + i};
		else if (inserts)
			slots[at] = base + i;
	}
	window->nmatches = (int) (match - window->matches);
}

/* A run has no key twice, so the longest segment is only looked up, and not inserted. */
static void
find_matches(KeyWindow *window)
{
	size_t nrecords = window->nrecords;
	int last = window->nsegments - 1;
	size_t ninserted = nrecords - segment_length(window->segments[last]);
	int slot_bits = 64 - __builtin_clzll(2 * (nrecords + ninserted) - 1);
	size_t nslots = (size_t) 1 << slot_bits;

	if (nslots > window->slot_capacity)
	{
		window->slots = mem_resize(window->slots, nslots * sizeof(RecordId));
		window->matches = mem_resize(window->matches, nslots / 2 * sizeof(Match));
		window->slot_capacity = nslots;
	}
	memset(window->slots, 0, nslots * sizeof(RecordId));
	for (int i = 0; i <= last; i++)
	{
		check_interrupts();
		sorted_run_hash(window->segments[i].run);
		if (i < last)
			match_segment(window, i, slot_bits, true);
		else
			match_segment(window, i, slot_bits, false);
	}
}

bool
key_window_advance(KeyWindow *window)
{
	if (window->by_last_key.count == 0)
		return false;
	take_segments(window);
	window->nrecords = put_longest_last(window);
	window->nmatches = 0;
	if (window->nsegments > 1)
		find_matches(window);
	return true;
}
