/*
 * writer.h
 *	  Writing data files and manifests: batches to bytes.
 *
 * A writer lives in the arena that was current when it was opened.  It copies
 * what it keeps, so a batch may go as soon as it has been appended.  Values
 * must already fit their types; a NULL in a NOT NULL field is FAIL_BAD_VALUE.
 * After any error the writer can only be dropped.
 */
#ifndef PAIMON_WRITER_H
#define PAIMON_WRITER_H

#include "base/memory.h"
#include "base/properties.h"
#include "io/file_io.h"
#include "vector/predicate.h"
#include "vector/vector.h"

/* Zeroed, it gives Paimon's defaults. */
typedef struct WriteOptions
{
	int zstd_level;			 /* file.compression.zstd-level; 0 for 1 */
	int64_t row_group_bytes; /* file.block-size, once compressed; 0 for 128 MB */
	int page_rows;			 /* the most in a Parquet page; 0 for 20,480 */
} WriteOptions;

#define LONGEST_BOUND 4096

typedef struct WrittenFile
{
	int64_t size;
	int64_t row_count;

	/*
	 * For each field of the row type; NULL from an Avro writer.  Bounds are
	 * values that occur, but a zero covers both signs, and a string of
	 * LONGEST_BOUND bytes or more is replaced by a short bound.  They are unknown
	 * for a nested column, and for one that holds a NaN.
	 */
	const ColumnStats *stats;
} WrittenFile;

typedef struct FileWriter FileWriter;

typedef struct FileWriterOps
{
	void (*append)(FileWriter *writer, const Vector *const *columns, Selection rows);
	int64_t (*size)(const FileWriter *writer);
	void (*flush)(FileWriter *writer);
	const ColumnStats *(*finish)(FileWriter *writer);
} FileWriterOps;

struct FileWriter
{
	const FileWriterOps *ops;
	OutputFile *file;
	const DataType *row_type;
	Arena *arena;
	Arena *scratch;	 /* current during every operation but finish, and then reset */
	int64_t written; /* bytes that the file has been given */
	int64_t row_count;
	int64_t plain_size; /* of those rows, as row_size.h counts; only for Parquet */
};

/*
 * Both compress with zstd.  The row type must outlive the writer.  Parquet takes
 * all but the geospatial types, and Avro those that manifests have.
 */
extern FileWriter *parquet_writer_open(OutputFile *file, const DataType *row_type,
									   WriteOptions options);
extern FileWriter *avro_writer_open(OutputFile *file, const DataType *row_type,
									WriteOptions options);

/*
 * For Iceberg's manifests, whose header the caller supplies, schema included.  A map is an
 * array of pairs there.  It compresses with deflate, which all read.
 */
extern FileWriter *avro_writer_open_plain(OutputFile *file, const DataType *row_type,
										  const Properties *header);

/* Takes a vector for each field, flat or with a dictionary, and at most BATCH_ROWS rows. */
extern void writer_append(FileWriter *writer, const Vector *const *columns, Selection rows);

/* Takes a value for each field.  Slower, but enough for manifests. */
extern void writer_append_row(FileWriter *writer, const Value *fields);

/* About how large the file would be if it were finished now. */
extern int64_t writer_size(const FileWriter *writer);

/* The memory that the writer holds, most of which writer_flush() gives back. */
extern size_t writer_memory(const FileWriter *writer);

/* Ends the row group or block early, and hands it to the file. */
extern void writer_flush(FileWriter *writer);

/*
 * Also finishes the file; FAIL_EXISTS if its name was taken.  The statistics
 * are in the current arena, and the writer's own memory is freed.
 */
extern WrittenFile writer_finish(FileWriter *writer);

/* The id that Paimon gives an element, key or value so many levels below a field, from 1. */
extern int32_t derived_field_id(int32_t owner_id, int depth, bool is_key);

/* For the writers themselves.  The first makes the writer's arena, a child of the current one. */
extern FileWriter *writer_create(size_t size, const FileWriterOps *ops, OutputFile *file,
								 const DataType *row_type);
extern void writer_emit(FileWriter *writer, Bytes bytes);
extern NORETURN void writer_fail_null(const char *field);

/* Compresses the pieces as one, into the current arena. */
extern Bytes writer_compress(const Bytes *pieces, int npieces, int zstd_level);

#endif /* PAIMON_WRITER_H */
