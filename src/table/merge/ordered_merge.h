/*
 * ordered_merge.h
 *	  A merge in key order that tells what became of each key, for compaction.
 */
#ifndef PAIMON_ORDERED_MERGE_H
#define PAIMON_ORDERED_MERGE_H

#include "table/read/scan.h"
#include "vector/gather.h"

typedef struct OrderedMergeRequest
{
	/* For VIEW_AUDIT_LOG, with all the table's columns, _SEQUENCE_NUMBER and _VALUE_KIND. */
	BranchScan *scan;

	/* Each list has splits that do not overlap, in key order. */
	SplitList inputs;
	SplitList consulted; /* deeper files, which count only for keys that an input has */

	const Predicate *wanted_keys; /* lets parts of the consulted files be skipped; may be NULL */
	int settled_level;			  /* records below it are new */
	bool needs_settled_values;	  /* besides the settled record's kind and place */
	bool folds_lone_records;	  /* a new record goes through the engine even if it is alone */
} OrderedMergeRequest;

/* The source of a RowOrigin that stands for no record. */
#define NO_SOURCE (-1)

typedef struct MergedKey
{
	RowOrigin result;
	RowOrigin settled; /* the key's record before the new ones, if there are both */
	bool retracts;	   /* the result does */
	bool is_new;	   /* a new record had its say in the result */
} MergedKey;

typedef struct MergedKeys
{
	MergedKey *items;
	int count;
	int nrecords; /* of the inputs, that they were merged from */
} MergedKeys;

typedef struct StoredPlace
{
	const DataFile *file;
	int64_t position;
} StoredPlace;

typedef struct OrderedMerge OrderedMerge;

/* Whether a new record's result can depend on the values of the settled one. */
extern bool settled_values_matter(const ReadRules *rules);

extern OrderedMerge *ordered_merge_open(const OrderedMergeRequest *request);

/*
 * The next keys; none at the end.  It makes current an arena that lasts, as do the
 * keys, until the next call, and at the end the arena in which the merge was opened.
 */
extern MergedKeys ordered_merge_next(OrderedMerge *merge);

extern const DataType *ordered_merge_row_type(const OrderedMerge *merge);

/* These take records of the current keys, and columns of that row type. */
extern const Vector *ordered_merge_gather(OrderedMerge *merge, const RowOrigin *records, int count,
										  int column);
extern Value ordered_merge_value(OrderedMerge *merge, RowOrigin record, int column);
extern bool ordered_merge_retracts(OrderedMerge *merge, RowOrigin record);

/* Where a settled record is.  There is no file unless it is a consulted one. */
extern StoredPlace ordered_merge_consulted_place(const OrderedMerge *merge, RowOrigin record);

#endif /* PAIMON_ORDERED_MERGE_H */
