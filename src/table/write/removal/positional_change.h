/*
 * positional_change.h
 *	  The UPDATEs and DELETEs that are running on an append table.
 *
 * Both remove a row by its address, and an UPDATE inserts its new version.
 */
#ifndef PAIMON_POSITIONAL_CHANGE_H
#define PAIMON_POSITIONAL_CHANGE_H

#include "table/write/removal/removals.h"
#include "table/write/statements.h"

typedef struct PositionalChange PositionalChange;

typedef struct PositionalChanges
{
	Removals *removals;
	PositionalChange *newest; /* NULL if none is running */
} PositionalChanges;

/* Takes the place of statement_begin(). */
extern PositionalChange *positional_change_begin(PositionalChanges *running, Statements *statements,
												 const StatementRequest *request);

/* The address of row 0 of a batch that a scan of that version has read from the file. */
extern uint64_t positional_changes_address(PositionalChanges *running, const TableVersion *version,
										   const DataFile *file, const BatchReader *batch);

/* As statement_write().  A DELETE does not look at the values. */
extern RowFate positional_change_row(PositionalChange *change, uint64_t address,
									 const Value *values, const bool *is_missing);

extern void positional_change_end(PositionalChange *change);

/* Whether the scan of one of them may come to rows that the command wrote. */
extern bool positional_changes_may_see(const PositionalChanges *running, uint32_t command);

/* Inserts the rows that they hold back.  It must precede any other use of the table. */
extern void positional_changes_flush(PositionalChanges *running);

/* A subtransaction has ended.  This does not fail. */
extern void positional_changes_end_level(PositionalChanges *running, int level);

#endif /* PAIMON_POSITIONAL_CHANGE_H */
