/*
 * statements.h
 *	  The statements that are writing to one table at this moment.
 *
 * There are several when a WITH has several parts, when partitions name one
 * table, and when a trigger or function writes.  Each must notice what the
 * others do to its rows, as it would in a heap.
 */
#ifndef PAIMON_STATEMENTS_H
#define PAIMON_STATEMENTS_H

#include "table/write/key_log.h"
#include "table/write/removal/removals.h"
#include "table/write/stored_rows.h"
#include "table/write/table_writer.h"

/* Decides whether an INSERT may replace stored rows, and raises if not. */
typedef struct ReplacementCheck
{
	const DataType *columns; /* those that it reads */
	StoredRowVisitor check;
	void *arg;
} ReplacementCheck;

typedef struct StatementRequest
{
	const TableVersion *version; /* as the statement sees the table */
	WriteStamp stamp;
	RowKind kind;
	bool may_repeat_rows;				  /* an UPDATE or DELETE may come to a row twice */
	bool skips_taken_keys;				  /* INSERT ... ON CONFLICT DO NOTHING */
	const ReplacementCheck *replacements; /* NULL if any row may be replaced */
	ReadSet *reads; /* gets the keys, if what is written depends on what the version has for them */
} StatementRequest;

typedef struct Statements Statements;
typedef struct Statement Statement;

/* It lives in the arena that is current now. */
extern Statements *statements_create(const WriteLayout *layout, TableWriter *writer,
									 Removals *removals);

/*
 * What the request points to must last until the statement ends, or is rolled
 * back.  Raises if the table can take no such statement.
 */
extern Statement *statement_begin(Statements *statements, const StatementRequest *request);

/*
 * Takes a value for each of the table's columns.  Those that are marked as
 * missing, if there are marks, keep their stored values.  The row is written
 * only if the result is FATE_UNCHANGED.
 */
extern RowFate statement_write(Statement *statement, const Value *values, const bool *is_missing);

/* Whether it is an UPDATE whose records depend on the old rows, which it then looks up. */
extern bool statement_needs_old_rows(const Statement *statement);

/* As statement_write(), but spares that lookup.  No value of either row is missing. */
extern RowFate statement_update(Statement *statement, const Value *old_row, const Value *new_row);

/* For an INSERT into an append table: the new version of a tracked row.  Its id may be NULL. */
extern void statement_write_tracked(Statement *statement, const Value *values, Value row_id);

extern void statement_end(Statement *statement);

/* Gives the table's writer every row that a query of that command should see. */
extern void statements_flush(Statements *statements, uint32_t command);

/* Whether one of an earlier command is running, and so has set off that one. */
extern bool statements_have_outer(const Statements *statements, uint32_t command);

/* A subtransaction has ended.  This does not fail. */
extern void statements_end_level(Statements *statements, int level, bool committed);

#endif /* PAIMON_STATEMENTS_H */
