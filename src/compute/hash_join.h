/*
 * hash_join.h
 *	  Hash joins on batches.
 *
 * The build side is read into a table, and the probe side streams past it. The
 * result has the probe side's columns and then the build side's.
 */
#ifndef PAIMON_HASH_JOIN_H
#define PAIMON_HASH_JOIN_H

#include "compute/expression.h"
#include "compute/join_table.h"
#include "compute/key_filter.h"

/* Which rows a join returns. Every kind of join, with either side built, is a sum of these. */
typedef enum JoinOutput
{
	OUTPUT_PAIRS = 1 << 0,
	OUTPUT_MATCHED_PROBE = 1 << 1, /* these come once each, with NULLs for the other side */
	OUTPUT_UNMATCHED_PROBE = 1 << 2,
	OUTPUT_MATCHED_BUILD = 1 << 3,
	OUTPUT_UNMATCHED_BUILD = 1 << 4,
} JoinOutput;

#define OUTPUT_BUILD_ROWS (OUTPUT_MATCHED_BUILD | OUTPUT_UNMATCHED_BUILD)

typedef struct JoinSide
{
	BatchReader *reader; /* no column is a varying DECIMAL on the build side */
	KeyList keys;		 /* of the same types as the other side's */
} JoinSide;

typedef struct JoinRequest
{
	int output;
	JoinSide probe;
	JoinSide build;
	const DataType *row_type; /* of the result */
	Expression *condition;	  /* that a pair must also satisfy to match, over row_type; or NULL */
	Workspace *workspace;

	/* A table that an earlier join of the same build side left, or NULL. */
	JoinTable *table;

	/* Holds a table that is built whole, and so can be used again. */
	Arena *table_arena;

	/* Told, before the probe side is read, of each filter that its rows must pass to matter. */
	void (*offer_filter)(void *arg, int key, const KeyFilter *filter);
	void *arg;
} JoinRequest;

extern BatchReader *hash_join_open(const JoinRequest *request);

/* Whether the current batch has build rows alone, and no pairs or probe rows. */
extern bool hash_join_is_at_build_rows(const BatchReader *reader);

/* NULLs, for a column of the side that the current batch lacks. */
extern const Vector *hash_join_missing_column(const BatchReader *join, int column);

/* The table of all the build side's rows; NULL if they were spilled, or are not yet read. */
extern JoinTable *hash_join_table(const BatchReader *join);

#endif /* PAIMON_HASH_JOIN_H */
