/*
 * row_changes.h
 *	  The records with which statements change the rows of a table.
 *
 * An INSERT gives its row to the merge engine, as in Spark.  An UPDATE or DELETE
 * needs a record after which the row reads as the statement says; if there is
 * none, these raise FAIL_UNSUPPORTED, unless a DELETE can do without one.  Rows
 * have a value for each column.
 */
#ifndef PAIMON_ROW_CHANGES_H
#define PAIMON_ROW_CHANGES_H

#include "table/write/record_rules.h"

/* Whether the engine has no record that deletes a row, so that a key's records must be removed. */
extern bool delete_removes_records(const RecordRules *rules);

/* Raises if no row of the keyed table can be updated, or deleted. */
extern void require_changeable_rows(const RecordRules *rules, RowKind kind);

/* Sets the kind of the record.  False if the table ignores those of that kind. */
extern bool record_of_insert(const RecordRules *rules, const Value *row, RowKind *kind);

extern bool update_needs_old_row(const RecordRules *rules);

/* The old row may be NULL if it is not needed. */
extern const Value *record_of_update(const RecordRules *rules, const Value *old_row,
									 const Value *new_row);

/* Its record has the row's own values. */
extern void require_deletable_row(const RecordRules *rules, const Value *row);

#endif /* PAIMON_ROW_CHANGES_H */
