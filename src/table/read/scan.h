/*
 * scan.h
 *	  Reading a version of a table: first into splits, then into batches.
 */
#ifndef PAIMON_SCAN_H
#define PAIMON_SCAN_H

#include "format/format.h"
#include "table/live_files.h"
#include "table/read/split.h"
#include "table/version.h"

typedef enum ScanView
{
	VIEW_ROWS,
	VIEW_AUDIT_LOG,		 /* $audit_log: keys that end in a retraction too */
	VIEW_READ_OPTIMIZED, /* $ro: only fully compacted files */
	VIEW_ROW_TRACKING,	 /* $row_tracking: with row ids */
} ScanView;

typedef struct ScanCounters
{
	int64_t files_read;
	int64_t files_skipped;	  /* in partitions that were not themselves skipped */
	double records_skipped;	  /* in those files, while planning */
	int64_t records_read;	  /* whether or not they matched */
	int64_t files_summarized; /* whose statistics stood in for their rows */
	RowGroupCounters row_groups;
} ScanCounters;

typedef struct ScanRequest
{
	const TableVersion *version;
	ScanView view;
	const DataType *row_type;	/* some fields of scan_view_type(); any other reads as NULL */
	const Predicate *predicate; /* over those; only matching rows are returned */
	int shard;					/* which share of the table, if nshards is above 1 */
	int nshards;
	ScanCounters *counters;
} ScanRequest;

/* A predicate by which data may be skipped, and which may change while it is being read. */
typedef struct SkipCondition
{
	const Predicate *predicate;
	int64_t version; /* 0 while it is just the request's */
} SkipCondition;

/* The request as it applies to one branch; a table with a fallback branch has two. */
typedef struct BranchScan
{
	ScanRequest request;
	ReadRules rules;
	const Predicate *key_predicate; /* the part that all records of a key agree on */
	int spelling;					/* of partition directories: the one that last worked */

	/* The predicate and its key part, with what table_scan_narrow() has added. */
	SkipCondition skip;
	SkipCondition key_skip;

	void *format_state; /* see table_format.h */
} BranchScan;

typedef struct TableScan
{
	BranchScan branches[2]; /* the one that wins a partition comes first */
	int nbranches;
	Arena *skip_arena; /* for the branches' skip conditions */
} TableScan;

/* False if the system table's name is not that of a view. */
extern bool scan_view_find(const char *name, ScanView *view);

/* All the columns of a view.  Raises FAIL_UNSUPPORTED for a table that we cannot read. */
extern const DataType *scan_view_type(const TableVersion *version, ScanView view);

extern TableScan *table_scan_create(const ScanRequest *request);

/*
 * Lets the scan skip splits, files, row groups and pages in which no row matches
 * another predicate over the request's row type.  Rows that do not match it may
 * still be returned, so the caller must test them.
 *
 * It may be called before planning, or between the batches of an open reader.
 * The predicate replaces the last call's, and must stay unchanged until the
 * next.  NULL clears it.  A reader skips ahead of what it has returned, so
 * while one is open, each predicate must accept no more than the last did.
 */
extern void table_scan_narrow(TableScan *scan, const Predicate *extra);

/* The splits that may hold a matching row. */
extern SplitList table_scan_plan(const TableScan *scan);

/* Adds those of some files of one bucket, for a scan of one branch.  The index may be NULL. */
extern void table_scan_plan_bucket(const TableScan *scan, const BucketFiles *bucket,
								   const IndexManifest *index, SplitList *splits);

/* Divides large splits, and puts the largest first, so that the processes finish together. */
extern SplitList table_scan_divide(const TableScan *scan, SplitList splits, int nprocesses);

/*
 * Sorts splits so that those which may hold the first rows in the order of a
 * column of the request come first.  One with unknown bounds may hold any.
 */
extern void table_scan_order_splits(const TableScan *scan, SplitList splits, int column,
									bool descending, bool nulls_first);

/* Gives the next split, which must last as long as the current arena, or NULL at the end. */
typedef const Split *(*SplitSource)(void *arg);

/* The rows of the splits, one split after another. */
extern BatchReader *table_scan_open(TableScan *scan, SplitSource source, void *arg);

/* The split that the current batch of such a reader is from. */
extern const Split *table_scan_current_split(const BatchReader *reader);

/* A source for the splits of a list, whose address is the argument, and which it consumes. */
extern const Split *split_list_next(void *list);

#endif /* PAIMON_SCAN_H */
