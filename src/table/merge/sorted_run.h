/*
 * sorted_run.h
 *	  A cursor over files that are in key order and do not overlap.
 */
#ifndef PAIMON_SORTED_RUN_H
#define PAIMON_SORTED_RUN_H

#include "table/read/file_reader.h"

/* What the runs of one merge have in common. */
typedef struct RunLayout
{
	BranchScan *scan;
	FileRequest request;
	const DataType *key_type;
	const int *key_columns; /* these three are in the request's row type */
	int sequence_column;
	int kind_column;
} RunLayout;

typedef struct SortedRun
{
	const RunLayout *layout;
	FileHandle **files; /* those not yet opened */
	int nfiles;

	Arena *arena;		  /* of the open file */
	const DataFile *file; /* the open one */
	BatchReader *reader;

	/* The current record is the index-th selected row of the reader's batch. */
	int index;
	int count;
	const Vector **keys;
	uint64_t *prefixes;	 /* for each selected row: a number that sorts as the start of its key */
	bool prefixes_exact; /* equal prefixes mean equal keys */
} SortedRun;

/* A row of a run's current batch. */
typedef struct Record
{
	const SortedRun *run;
	int row;
	RowKind kind;
} Record;

/* Its files are then to be added. */
extern void sorted_run_init(SortedRun *run, const RunLayout *layout);

/* Moves to the first record of the next batch; false at the end of the run. */
extern bool sorted_run_refill(SortedRun *run);

/* Compares the whole keys of the index-th records of two runs. */
extern int sorted_run_compare_keys(const SortedRun *a, int a_index, const SortedRun *b,
								   int b_index);

/* Compares the keys of the current records. */
static inline int
sorted_run_compare(const SortedRun *a, const SortedRun *b)
{
	uint64_t x = a->prefixes[a->index];
	uint64_t y = b->prefixes[b->index];

	if (x != y || (a->prefixes_exact && b->prefixes_exact))
		return THREE_WAY(x, y);
	return sorted_run_compare_keys(a, a->index, b, b->index);
}

static inline int
sorted_run_row(const SortedRun *run)
{
	return selection_row(run->reader->selection, run->index);
}

static inline const Vector *
record_column(const Record *record, int column)
{
	BatchReader *reader = record->run->reader;

	return reader->columns[column] ? reader->columns[column] : batch_column(reader, column);
}

static inline RowKind
record_kind(const RunLayout *layout, const Record *record)
{
	return row_kind_at(record_column(record, layout->kind_column), record->row);
}

static inline int64_t
record_sequence(const RunLayout *layout, const Record *record)
{
	const Vector *sequences = record_column(record, layout->sequence_column);

	require_intact(!vector_is_null(sequences, record->row), "a record has no _SEQUENCE_NUMBER");
	return VECTOR_AT(int64_t, sequences, record->row);
}

#endif /* PAIMON_SORTED_RUN_H */
