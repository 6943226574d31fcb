/*
 * row_builder.h
 *	  The rows of a batch that a merge engine builds out of several records.
 */
#ifndef PAIMON_ROW_BUILDER_H
#define PAIMON_ROW_BUILDER_H

#include "table/merge/record_order.h"

typedef struct RowBuilder RowBuilder;

/* Its rows have the columns of the layout's scan. */
extern RowBuilder *row_builder_create(const RunLayout *layout);

/* Begins a batch, in the current arena.  Returns its number of rows: at most one for each key. */
extern int row_builder_start(RowBuilder *builder, KeyGroups groups);

/* One of the records that the row is built from. */
extern Record row_builder_record(const RowBuilder *builder, int row);

extern const Vector *row_builder_column(RowBuilder *builder, int column, Selection selection);

#endif /* PAIMON_ROW_BUILDER_H */
