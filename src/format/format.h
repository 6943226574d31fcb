/*
 * format.h
 *	  Data file formats: bytes to batches.
 */
#ifndef PAIMON_FORMAT_H
#define PAIMON_FORMAT_H

#include "base/calendar.h"
#include "io/file_io.h"
#include "vector/batch.h"
#include "vector/predicate.h"

/* Row groups or stripes, for EXPLAIN. */
typedef struct RowGroupCounters
{
	int64_t read;
	int64_t skipped;
} RowGroupCounters;

/* Zeroed, but for the row type, it reads the whole file. */
typedef struct ReadRequest
{
	/*
	 * The columns wanted, in the types with which the file was written; those
	 * outrank the file's annotations.  Fields are found by name at every depth,
	 * and one that the file lacks is NULL.  With no fields, rows are counted.
	 */
	const DataType *row_type;

	/* Lets the reader skip rows that cannot match.  It may still return any. */
	const Predicate *predicate;

	/* If not empty: one of the ranges, all of a length, that divide the file, and so its rows. */
	ByteRange portion;

	/* Rows a batch should not exceed, to save memory when many files are open; or 0. */
	int batch_rows;

	/* Stands for the zone of the JVM that wrote the file. */
	TimeZone writer_zone;

	/* ORC instants were stored less that zone's offset: orc.timestamp-ltz.legacy.type. */
	bool legacy_orc_instants;

	RowGroupCounters *counters; /* may be NULL */
} ReadRequest;

static inline int
request_batch_rows(const ReadRequest *request)
{
	return request->batch_rows > 0 ? LESSER(request->batch_rows, BATCH_ROWS) : BATCH_ROWS;
}

/* Whether the row group that starts at this offset is in the portion. */
static inline bool
request_covers(const ReadRequest *request, int64_t offset)
{
	ByteRange portion = request->portion;

	return portion.length == 0 ||
		   (offset >= portion.offset && offset - portion.offset < portion.length);
}

typedef struct FileFormat
{
	const char *name; /* also the extension of its files */

	/* Starts fetching what open() will read first. */
	void (*prefetch)(InputFile *file);

	/*
	 * Reads the file's metadata, and starts fetching its first rows.  The
	 * request is copied, but what it points to must outlive the reader.
	 */
	BatchReader *(*open)(InputFile *file, const ReadRequest *request);

	/* The row type that the file's own schema suggests, with the field ids that it has. */
	const DataType *(*describe)(InputFile *file);

	/*
	 * Replaces the request's predicate, between batches, by one that accepts no
	 * more rows.  NULL for a format that cannot skip.
	 */
	void (*narrow)(BatchReader *reader, const Predicate *predicate);
} FileFormat;

extern const FileFormat avro_format;
extern const FileFormat orc_format;
extern const FileFormat parquet_format;

/* By the last extension; FAIL_UNSUPPORTED for one that we do not read. */
extern const FileFormat *format_for_name(const char *file_name);

/* By the first bytes, for manifests, whose names have no extension. */
extern const FileFormat *format_for_contents(InputFile *file);

#endif /* PAIMON_FORMAT_H */
