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

/* The request as it applies to one branch; a table with a fallback branch has two. */
typedef struct BranchScan
{
	ScanRequest request;
	ReadRules rules;
	const Predicate *key_predicate; /* the part that all records of a key agree on */
	int spelling;					/* of partition directories: the one that last worked */
} BranchScan;

typedef struct TableScan
{
	BranchScan branches[2]; /* the one that wins a partition comes first */
	int nbranches;
} TableScan;

/* False if the system table's name is not that of a view. */
extern bool scan_view_find(const char *name, ScanView *view);

/* All the columns of a view.  Raises FAIL_UNSUPPORTED for a table that we cannot read. */
extern const DataType *scan_view_type(const TableVersion *version, ScanView view);

extern TableScan *table_scan_create(const ScanRequest *request);

/* The splits that may hold a matching row. */
extern SplitList table_scan_plan(const TableScan *scan);

/* Adds those of some files of one bucket, for a scan of one branch.  The index may be NULL. */
extern void table_scan_plan_bucket(const TableScan *scan, const BucketFiles *bucket,
								   const IndexManifest *index, SplitList *splits);

/* Divides large splits, and puts the largest first, so that the processes finish together. */
extern SplitList table_scan_divide(const TableScan *scan, SplitList splits, int nprocesses);

/* Gives the next split, which must last as long as the current arena, or NULL at the end. */
typedef const Split *(*SplitSource)(void *arg);

/* The rows of the splits, one split after another. */
extern BatchReader *table_scan_open(TableScan *scan, SplitSource source, void *arg);

/* A source for the splits of a list, whose address is the argument, and which it consumes. */
extern const Split *split_list_next(void *list);

#endif /* PAIMON_SCAN_H */
