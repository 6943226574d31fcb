/*
 * grouper.h
 *	  Sorting rows into groups, in bounded memory.
 *
 * Once its memory is used up, a grouper makes no more groups. Rows of other
 * groups go to disk, and come back in later passes. So all the rows of a group
 * are met in one pass.
 */
#ifndef PAIMON_GROUPER_H
#define PAIMON_GROUPER_H

#include "compute/column_store.h"
#include "compute/spill.h"

typedef struct PendingPartition PendingPartition;

typedef struct Grouper
{
	const DataType *row_type;
	KeyList keys;
	Workspace *workspace;
	int share; /* it may have one in so many of the workspace's bytes */

	/* This lasts for a pass. What the caller keeps in it for each group counts too. */
	Arena *pass_arena;
	KeyTable *table;

	Arena *arena;
	Arena *reader_arena;
	int depth;
	Partitions *overflow; /* NULL while this pass still makes groups */
	PendingPartition *pending;
} Grouper;

typedef struct GroupedRows
{
	Selection rows;		  /* those that were not put off */
	uint32_t *groups;	  /* for each of them */
	Selection first_rows; /* of the new groups, in their order */
} GroupedRows;

/* It grows in the current arena. */
extern Grouper *grouper_create(const DataType *row_type, KeyList keys, Workspace *workspace,
							   int share);

/* There is a vector for each column. The result is in the current arena. */
extern GroupedRows grouper_assign(Grouper *grouper, const Vector *const *vectors, Selection rows);

/* The same, but past the memory limit if need be. No row of this pass may have been put off. */
extern GroupedRows grouper_insert(Grouper *grouper, const Vector *const *vectors, Selection rows);

/* Whether the memory is used up. Unless the caller starts a new pass, rows are then put off. */
extern bool grouper_is_full(const Grouper *grouper);

/* Forgets the groups. Returns some rows that were put off, for the caller to assign; or NULL. */
extern BatchReader *grouper_next_pass(Grouper *grouper);

#endif /* PAIMON_GROUPER_H */
