/*
 * row_builder.h
 *	  The rows of a batch that a merge engine builds out of several records.
 */
#ifndef PAIMON_ROW_BUILDER_H
#define PAIMON_ROW_BUILDER_H

#include "table/merge/sorted_run.h"

typedef struct RowBuilder RowBuilder;

/* Its rows have the columns of the layout's scan. */
extern RowBuilder *row_builder_create(const RunLayout *layout);

/* To be called for each batch, in whose arena the rows are then kept. */
extern void row_builder_clear(RowBuilder *builder);

/* Merges a key's records, oldest first.  Returns the row's position, or -1 if the key has none. */
extern int row_builder_add(RowBuilder *builder, const Record *records, int count);

/* NULL if the batch has no built row. */
extern const Vector *row_builder_column(const RowBuilder *builder, int column);

#endif /* PAIMON_ROW_BUILDER_H */
