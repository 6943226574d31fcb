/*
 * partition_bounds.h
 *	  The rows that a foreign table may show and change if it is a partition.
 *
 * The server trusts a foreign partition to keep to its bounds.  A Paimon table
 * knows nothing of them, and several partitions may name the same one.
 */
#ifndef PAIMON_PARTITION_BOUNDS_H
#define PAIMON_PARTITION_BOUNDS_H

#include "nodes/execnodes.h"

#include "bridge/binding.h"

typedef struct PartitionBounds
{
	List *clauses;
	Bitmapset *attnums; /* that they use */
	ExprState *test;
	ExprContext *econtext;
	TupleTableSlot *slot;
} PartitionBounds;

/* Conditions on the relation as range table entry 1, its ancestors' included.  NIL if none. */
extern List *partition_bound_clauses(Relation relation);

/* NULL if every row is within them.  They may outlive the open relation. */
extern PartitionBounds *partition_bounds_of(Relation relation);

extern bool partition_bounds_hold(const PartitionBounds *bounds, TupleTableSlot *row);

/*
 * The reader's selected rows that are within the bounds, in its batch arena.  Its
 * first columns are those of the binding, which has every attribute that they use.
 */
extern Selection partition_bounds_select(const PartitionBounds *bounds, Binding *binding,
										 BatchReader *reader);

/* A reader of only those rows.  The bounds may be NULL. */
extern BatchReader *partition_bounds_apply(const PartitionBounds *bounds, Binding *binding,
										   BatchReader *source);

#endif /* PAIMON_PARTITION_BOUNDS_H */
