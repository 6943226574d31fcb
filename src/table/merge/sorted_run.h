/*
 * sorted_run.h
 *	  A cursor over files that are in key order and do not overlap.
 */
#ifndef PAIMON_SORTED_RUN_H
#define PAIMON_SORTED_RUN_H

#include "table/merge/key_batch.h"
#include "table/read/file_reader.h"

/* What the runs of one merge have in common. */
typedef struct RunLayout
{
	BranchScan *scan;
	FileRequest request;		  /* with the conditions on the key */
	FileRequest filtered_request; /* with all the scan's conditions */
	int64_t filtered_below;		  /* which serves for files whose sequence numbers are less */
	bool copies_small_files;	  /* and closes them at once, which takes less memory */

	/* These are positions in the request's row type. */
	const int *key_columns;
	int nkey_columns;
	const int *order_columns; /* those of sequence.field */
	int sequence_column;
	int kind_column;
} RunLayout;

typedef struct SortedRun
{
	const RunLayout *layout;
	FileHandle **files; /* those not yet opened */
	int nfiles;

	Arena *arena; /* of the open file */
	const DataFile *file;
	BatchReader *reader;
	bool is_filtered; /* its rows have passed all the scan's conditions */

	/* Its records are newer than those of a file whose range is wholly below this one. */
	int64_t oldest;
	int64_t newest;

	/* The records of the reader's batch.  Arrays have an element for each selected row. */
	Selection rows;
	KeyBatch keys;
	bool has_retractions;
	uint8_t *is_replaced;	/* by another record, or by a row built from several */
	const uint32_t *hashes; /* NULL until they are needed */
	uint32_t *links;		/* likewise; zeros, for the merge to use */

	int next; /* the first record that no window has taken */
} SortedRun;

/* The index-th record of a run's current batch. */
typedef struct Record
{
	const SortedRun *run;
	int index;
	int row;
} Record;

/* Whether the manifest's range of sequence numbers is enough to compare the file's age by. */
static inline bool
sequence_range_tells_age(const ReadRules *rules, const DataFile *file)
{
	return rules->sequence_fields.count == 0 && !rules->sequence_by_snapshot &&
		   file->min_sequence <= file->max_sequence;
}

static inline const FileRequest *
run_layout_request(const RunLayout *layout, const DataFile *file)
{
	return file->max_sequence < layout->filtered_below ? &layout->filtered_request
													   : &layout->request;
}

/* Its request has the scan's columns, then those that a merge needs, and no conditions yet. */
extern RunLayout run_layout_of(BranchScan *scan, int nruns);

/* Its files are then to be added. */
extern void sorted_run_init(SortedRun *run, const RunLayout *layout);

/* Moves to the next batch; false at the end of the run. */
extern bool sorted_run_refill(SortedRun *run);

/* Makes sure of the batch's hashes and links. */
extern void sorted_run_hash(SortedRun *run);

/* The batch's rows that have not been replaced, with or without retractions. */
extern Selection sorted_run_survivors(const SortedRun *run, bool keeps_retractions);

static inline Record
record_of(const SortedRun *run, int index)
{
	return (Record){run, index, selection_row(run->rows, index)};
}

static inline const Vector *
record_column(const Record *record, int column)
{
	BatchReader *reader = record->run->reader;

	return reader->columns[column] ? reader->columns[column] : batch_column(reader, column);
}

static inline RowKind
record_kind(const Record *record)
{
	return row_kind_at(record_column(record, record->run->layout->kind_column), record->row);
}

static inline bool
record_retracts(const Record *record)
{
	return record->run->has_retractions && row_kind_retracts(record_kind(record));
}

static inline int64_t
record_sequence(const Record *record)
{
	const Vector *sequences = record_column(record, record->run->layout->sequence_column);

	require_intact(!vector_is_null(sequences, record->row), "a record has no _SEQUENCE_NUMBER");
	return VECTOR_AT(int64_t, sequences, record->row);
}

#endif /* PAIMON_SORTED_RUN_H */
