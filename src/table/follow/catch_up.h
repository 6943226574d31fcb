/*
 * catch_up.h
 *	  Planning the changes that bring a copy of a table to a later snapshot.
 *
 * The work is divided into steps.  Each brings the rows that it touches
 * straight to their state in that snapshot, so steps may run in any order or
 * at once.  The same request gives the same steps, with their rows in the same
 * order, which lets a follower count its place in them.
 */
#ifndef PAIMON_CATCH_UP_H
#define PAIMON_CATCH_UP_H

#include "table/read/scan.h"

typedef enum CopyState
{
	COPY_EMPTY,
	COPY_UNKNOWN,	  /* it may hold anything */
	COPY_AT_SNAPSHOT, /* it equals an earlier snapshot */
} CopyState;

typedef struct CatchUpRequest
{
	const TableVersion *version; /* what to reach */
	const DataType *row_type;	 /* the columns of the copy, the primary key among them */
	CopyState state;
	int64_t after_snapshot; /* for COPY_AT_SNAPSHOT */
	bool knows_partitions;	/* the copy can tell which partition each of its rows is from */
} CatchUpRequest;

/* The first two concern the partitions that are rebuilt, and come first in a plan. */
typedef enum StepKind
{
	STEP_SWEEP,	  /* keyed table: delete the rows whose keys the step does not give */
	STEP_REPLACE, /* append table: delete all rows, and insert the step's */
	STEP_ADD,	  /* rows of one bucket, to be added or to replace those with their keys */
	STEP_LOOK_UP, /* keys of one bucket that have changed */
} StepKind;

typedef struct Step
{
	StepKind kind;
	SplitList splits;
	int64_t records; /* in the splits; at least as many as the step has rows */
	Bytes partition; /* these two for STEP_ADD and STEP_LOOK_UP */
	int bucket;
} Step;

static inline bool
step_clears(const Step *step)
{
	return step->kind == STEP_SWEEP || step->kind == STEP_REPLACE;
}

typedef struct CatchUp
{
	CatchUpRequest request;
	TableScan *scan;
	BucketList live; /* the version's files */
	const IndexManifest *index;

	bool rebuilds_all;
	Value *rebuilt_partitions; /* otherwise these, of the schema's partition type */
	int nrebuilt;

	Step **steps;
	int nsteps;
	int64_t digest; /* differs between plans whose steps differ */
} CatchUp;

/* A snapshot in between that has expired is FAIL_MISSING_FILE. */
extern CatchUp *catch_up_plan(const CatchUpRequest *request);

/* A scan of the rows that the copy is to have. */
extern TableScan *catch_up_scan(const CatchUp *plan, const DataType *row_type,
								const Predicate *predicate);

/* Whether a key can move from one partition to another. */
extern bool schema_keys_cross_partitions(const TableSchema *schema);

#endif /* PAIMON_CATCH_UP_H */
