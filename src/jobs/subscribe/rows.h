/*
 * rows.h
 *	  Converted rows of a source, and sets of them that SQL can read.
 */
#ifndef PAIMON_ROWS_H
#define PAIMON_ROWS_H

#include "utils/queryenvironment.h"

#include "jobs/subscribe/mapping.h"

typedef enum ColumnSet
{
	ALL_COLUMNS,
	KEY_COLUMNS,
	PARTITION_COLUMNS,
} ColumnSet;

/* Some of the rows whose Datums are in the mapping's binding: those last converted or fetched. */
typedef struct RowSlice
{
	const Mapping *mapping;
	ColumnSet columns; /* the others are NULL */
	int start;
	int count;
} RowSlice;

/* A relation for SPI, whose columns are named c0, c1, ...  It spills to disk past work_mem. */
typedef EphemeralNamedRelationData RowSet;

extern bool column_is_in(const MappedColumn *column, ColumnSet set);

/* All of the reader's selected rows.  They last as its batch does. */
extern RowSlice rows_convert(const Mapping *mapping, BatchReader *reader, ColumnSet columns);

/* SQL knows it by that name. */
extern RowSet *row_set_create(const Mapping *mapping, const char *name);
extern void row_set_add(RowSet *set, RowSlice rows);
extern void row_set_end(RowSet *set); /* accepts NULL */

static inline int64
row_set_count(const RowSet *set)
{
	return (int64) set->md.enrtuples;
}

/* Reads a set back, up to a batch at a time, into the current arena.  The last slice is empty. */
extern void row_set_rewind(RowSet *set);
extern RowSlice row_set_fetch(RowSet *set, const Mapping *mapping);

#endif /* PAIMON_ROWS_H */
