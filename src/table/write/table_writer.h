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
#include "table/write/buckets/settlement.h"
#include "table/write/pending_files.h"
#include "table/write/write_layout.h"

typedef struct TableWriter TableWriter;

/* It lives in the arena that is current now, as the layout must. */
extern TableWriter *table_writer_create(const WriteLayout *layout);

extern const WriteLayout *table_writer_layout(const TableWriter *writer);
extern int64_t table_writer_start_millis(const TableWriter *writer);
extern Settlement *table_writer_settlement(const TableWriter *writer);

/* The function makes a version show the transaction's changes that are in none of these files. */
extern void table_writer_set_view_hook(TableWriter *writer,
									   void (*amend)(void *arg, TableVersion *view), void *arg);

/* Rows in memory, and unfinished files, may each take about this many bytes. */
extern void table_writer_set_budget(TableWriter *writer, size_t bytes);

extern void table_writer_guard_merges(TableWriter *writer, MergeGuard guard);

/* Takes a value that fits for each of the table's columns. */
extern void table_writer_add(TableWriter *writer, WriteStamp stamp, RowKind kind,
							 const Value *values);

/* Inserts a row that keeps that id.  If it is NULL, the commit gives it one. */
extern void table_writer_add_tracked(TableWriter *writer, WriteStamp stamp, const Value *values,
									 Value row_id);

/* Finishes the files of a large statement.  Small ones stay buffered, to share a file. */
extern void table_writer_end_statement(TableWriter *writer, uint32_t command);

/* The files of the commands before that one, with records fit for TableVersion.pending. */
extern DataFileList table_writer_visible_files(TableWriter *writer, uint32_t command);

/* The files of every command.  That one's rows are kept apart from those of earlier ones. */
extern DataFileList table_writer_all_files(TableWriter *writer, uint32_t command);

/* The version's pending files, or copies where it has some of their keys in other buckets. */
extern DataFileList table_writer_place(TableWriter *writer, const TableVersion *version);

extern bool table_writer_is_empty(const TableWriter *writer);

/* Makes every row durable.  The files come as from pending_files_current(). */
extern PendingFileList table_writer_finish(TableWriter *writer);

/*
 * These do not fail.  The first hands the changes of that level to its parent.
 * The second forgets them, and returns their files, for removal before the next call.
 */
extern void table_writer_release(TableWriter *writer, int level);
extern PendingFileList table_writer_roll_back(TableWriter *writer, int level);

#endif /* PAIMON_TABLE_WRITER_H */
