/*
 * rescan_cache.h
 *	  Serving a scan that is run again and again from one pass over its table.
 */
#ifndef PAIMON_RESCAN_CACHE_H
#define PAIMON_RESCAN_CACHE_H

#include "fdw/exec/batch_node.h"

typedef struct RescanCache RescanCache;

/* The rows of the node's table that pass some clauses, read from its files. */
typedef BatchReader *(*PassOpener)(BatchNode *node, List *clauses);

/* For a scan with those clauses. It stays empty until the scan has been repeated enough. */
extern RescanCache *rescan_cache_create(BatchNode *node, List *clauses);

/* Called at each rescan, with the parameters that have changed. */
extern void rescan_cache_note_change(RescanCache *cache, const Bitmapset *parameters);

/*
 * The rows of the next pass, or NULL if the scan should read its files. The
 * counters are those of all its passes so far.
 */
extern BatchReader *rescan_cache_open(RescanCache *cache, const ScanCounters *counters,
									  PassOpener open_pass);

/* How many passes it has served. */
extern int64 rescan_cache_hits(const RescanCache *cache);

#endif /* PAIMON_RESCAN_CACHE_H */
