/*
 * table_writer.h
 *	  One transaction's changes to one table, on their way from rows to files.
 *
 * Every row is stamped with the statement and subtransaction that wrote it.
 * Rows share a file only if they are rolled back together.
 */
#ifndef PAIMON_TABLE_WRITER_H
#define PAIMON_TABLE_WRITER_H

#include "spec/manifest_write.h"
#include "spec/row_kind.h"
#include "table/commit/read_set.h"
#include "table/write/write_layout.h"

typedef struct WriteStamp
{
	uint32_t command; /* rises from statement to statement */
	int level;		  /* of subtransaction nesting */
	ReadPoint read;	  /* where an UPDATE or DELETE took its rows from */
} WriteStamp;

typedef struct PendingFile
{
	DataFile *file;
	WriteStamp stamp; /* the least of each member among its rows */
	uint32_t last_command;
} PendingFile;

typedef struct PendingFileList
{
	PendingFile **items; /* oldest first */
	int count;
} PendingFileList;

typedef struct TableWriter TableWriter;

/* It lives in the arena that is current now, as the layout must. */
extern TableWriter *table_writer_create(const WriteLayout *layout);

/* Rows in memory, and unfinished files, may each take about this many bytes. */
extern void table_writer_set_budget(TableWriter *writer, size_t bytes);

/* Takes a value that fits for each of the table's columns. */
extern void table_writer_add(TableWriter *writer, WriteStamp stamp, RowKind kind,
							 const Value *values);

/* Finishes the files of a large statement.  A small one's rows wait for company. */
extern void table_writer_end_statement(TableWriter *writer, uint32_t command);

/* The files of the commands before that one, with records fit for TableVersion.pending. */
extern DataFileList table_writer_visible_files(TableWriter *writer, uint32_t command);

extern bool table_writer_is_empty(const TableWriter *writer);

/* Makes every row durable. */
extern PendingFileList table_writer_finish(TableWriter *writer);

/*
 * These do not fail.  The first hands the changes of that level to its parent.
 * The second forgets them, and returns their files, for removal before the next call.
 */
extern void table_writer_release(TableWriter *writer, int level);
extern PendingFileList table_writer_roll_back(TableWriter *writer, int level);

#endif /* PAIMON_TABLE_WRITER_H */
