/*
 * rolling_writer.h
 *	  Writing a stream of batches to one bucket, as files of the table's target size.
 */
#ifndef PAIMON_ROLLING_WRITER_H
#define PAIMON_ROLLING_WRITER_H

#include "table/commit/manifests.h"
#include "table/write/write_layout.h"
#include "vector/batch.h"

typedef struct RollingTarget
{
	const WriteLayout *layout;
	Bytes partition;
	int bucket;
	int level;
	int64_t source; /* FILE_FROM_APPEND or FILE_FROM_COMPACTION */
	bool is_changelog;
	int64_t first_sequence; /* of an append table's rows; a keyed record brings its own */
	int64_t expected_rows;	/* about how many will come, or 0; small files get small pages */
	size_t memory;			/* that a row group may take before it is ended; 0 for the default */
	Leftovers *leftovers;	/* learns of each file before it is created */
} RollingTarget;

typedef struct RollingWriter RollingWriter;

/* The table's columns and, if it is keyed, then _SEQUENCE_NUMBER and _VALUE_KIND. */
extern const DataType *record_type_of(const WriteLayout *layout);

/*
 * The row type has those fields, found by id, and any other that the layout's
 * file type has.  The writer and the records of its files live in the arena
 * that is current now.  No file is created before there is a row for it.
 */
extern RollingWriter *rolling_writer_open(const RollingTarget *target, const DataType *row_type);

/*
 * Writes the selected rows of the reader's current batch.  A keyed file's range
 * of keys is that of its first and last rows, so they must come in key order.
 */
extern void rolling_writer_append(RollingWriter *writer, BatchReader *reader);

/* Ends the open file, and returns the files since the last call.  More rows may follow. */
extern DataFileList rolling_writer_finish(RollingWriter *writer);

/* All three, for the rest of a reader's batches. */
extern DataFileList rolling_write_all(const RollingTarget *target, BatchReader *reader);

#endif /* PAIMON_ROLLING_WRITER_H */
