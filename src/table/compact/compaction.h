/*
 * compaction.h
 *	  Rewriting a table's files into fewer, without changing its rows.
 */
#ifndef PAIMON_COMPACTION_H
#define PAIMON_COMPACTION_H

#include "table/live_files.h"

typedef enum CompactionStrategy
{
	COMPACT_FULL,  /* each bucket into one sorted run, or as few files as can be */
	COMPACT_MINOR, /* what the table's options call for, which is often nothing */
	COMPACT_OWED,  /* what a commit owes: the work without which rows or changes stay hidden */
} CompactionStrategy;

typedef struct CompactionRequest
{
	const TableVersion *version; /* the latest, or one that lately was */
	const Predicate *partitions; /* over the schema's partition type; NULL for all */
	CompactionStrategy strategy;
	StringList order_by; /* for an append table */
	bool allows_shared_writes;
} CompactionRequest;

typedef struct CompactionResult
{
	int64_t snapshot_id;  /* the last that it committed; 0 if there was nothing to do */
	int64_t files_before; /* these four count all the live files of the chosen partitions */
	int64_t files_after;
	int64_t bytes_before;
	int64_t bytes_after;
} CompactionResult;

/* Commits as it goes, so what is done stays done after an error or a cancel. */
extern CompactionResult table_compact(const CompactionRequest *request);

typedef struct Fragmentation
{
	int sorted_runs;	 /* the most that a bucket has; 0 for an append table */
	int64_t small_files; /* that share their bucket, and are below the size that is left alone */
	bool is_due;		 /* COMPACT_MINOR would do something */
} Fragmentation;

/* None if the bucket has just one. */
extern int small_file_count(const BucketFiles *bucket, int64_t small_file_size);

/* Reads only manifests. */
extern Fragmentation table_fragmentation(const TableVersion *version);

#endif /* PAIMON_COMPACTION_H */
