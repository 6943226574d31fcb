/*
 * fallback.h
 *	  Where a subscription goes on from if the compactions that it last saw are undone.
 *
 * Under a REST catalog, a Java writer that conflicts with the newest commit rolls
 * that back if it is a compaction, and takes its snapshot id.  So when we head for
 * a compaction, we also keep a checkpoint of the last commit before it.
 */
#ifndef PAIMON_FALLBACK_H
#define PAIMON_FALLBACK_H

#include "jobs/subscribe/mapping.h"

typedef struct Fallback
{
	Checkpoint checkpoint;
	bool has_same_rows; /* the compactions after it changed nothing in the target */
} Fallback;

/* Call it whenever a snapshot becomes the subscription's goal or starting point. */
extern void fallback_record(const Subscription *subscription, const Mapping *mapping,
							int64 snapshot_id);

/* False if there is none, or if the table's history no longer leads through it either. */
extern bool fallback_find(const Subscription *subscription, const TableVersion *latest,
						  Fallback *fallback);

#endif /* PAIMON_FALLBACK_H */
