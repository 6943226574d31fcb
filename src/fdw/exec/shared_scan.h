/*
 * shared_scan.h
 *	  The queue of splits that the processes of a parallel scan share.
 */
#ifndef PAIMON_SHARED_SCAN_H
#define PAIMON_SHARED_SCAN_H

#include "port/atomics.h"
#include "storage/spin.h"

#include "table/read/scan.h"

typedef struct ScanStatistics
{
	ScanCounters files;
	IoCounters io;
} ScanStatistics;

typedef struct SharedScan
{
	pg_atomic_uint32 next_split;
	slock_t lock;			   /* protects the statistics */
	ScanStatistics statistics; /* of the workers that have finished */
	uint32 nsplits;

	/* Offsets from this struct: of each split, and last, of the exported pins. */
	size_t offsets[FLEXIBLE_ARRAY_MEMBER];
} SharedScan;

/* A split in the current arena, or NULL past the end. */
extern const Split *shared_scan_split(const SharedScan *shared, uint32 index);
extern SplitList shared_scan_all_splits(const SharedScan *shared);

/* The next index that no process has taken, which may be past the end. */
extern uint32 shared_scan_claim(SharedScan *shared);

#endif /* PAIMON_SHARED_SCAN_H */
