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

/* Some rows of the batch that was last converted. */
typedef struct RowSlice
{
	const Mapping *mapping;
	ColumnSet columns; /* the others are NULL */
	int start;
	int count;
} RowSlice;

extern bool column_is_in(const MappedColumn *column, ColumnSet set);

/* All of the reader's selected rows.  They last as its batch does. */
extern RowSlice rows_convert(const Mapping *mapping, BatchReader *reader, ColumnSet columns);

/* A relation for SPI_register_relation(), whose columns are named c0, c1, ... */
extern EphemeralNamedRelation row_set_create(const Mapping *mapping, const char *name);
extern void row_set_add(EphemeralNamedRelation set, RowSlice rows);
extern void row_set_end(EphemeralNamedRelation set);

#endif /* PAIMON_ROWS_H */
