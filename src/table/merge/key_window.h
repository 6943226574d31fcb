/*
 * key_window.h
 *	  Finding the records that share a key, in one range of keys after another.
 */
#ifndef PAIMON_KEY_WINDOW_H
#define PAIMON_KEY_WINDOW_H

#include "table/merge/sorted_run.h"

/* A record of the window: its segment and its index, plus one so that 0 stands for none. */
typedef uint32_t RecordId;

/* The records of one run that are in the window. */
typedef struct Segment
{
	SortedRun *run;
	int start;
	int end;
} Segment;

/* A key with n records has n - 1 matches, which all name the same one as the first. */
typedef struct Match
{
	RecordId first;
	RecordId other;
} Match;

typedef struct RunHeap
{
	SortedRun **runs;
	int count;
} RunHeap;

typedef struct KeyWindow
{
	Segment *segments;
	int nsegments;
	size_t nrecords;
	Match *matches;
	int nmatches;

	/* Runs whose batch has been taken to its end.  They must be refilled and added again. */
	SortedRun **spent;
	int nspent;

	RunHeap by_next_key;
	RunHeap by_last_key;
	RecordId *slots; /* a hash table */
	size_t slot_capacity;
} KeyWindow;

extern KeyWindow key_window_create(int nruns);

/* For a run that has just been refilled. */
extern void key_window_add(KeyWindow *window, SortedRun *run);

/* Moves to the next range, once no run is spent; false if no record is left. */
extern bool key_window_advance(KeyWindow *window);

static inline RecordId
record_id(int segment, int index)
{
	return (RecordId) segment * BATCH_ROWS + index + 1;
}

static inline int
record_id_segment(RecordId id)
{
	return (int) ((id - 1) / BATCH_ROWS);
}

static inline SortedRun *
key_window_run(const KeyWindow *window, RecordId id)
{
	return window->segments[record_id_segment(id)].run;
}

static inline int
record_id_index(RecordId id)
{
	return (int) ((id - 1) % BATCH_ROWS);
}

static inline Record
key_window_record(const KeyWindow *window, RecordId id)
{
	return record_of(key_window_run(window, id), record_id_index(id));
}

#endif /* PAIMON_KEY_WINDOW_H */
