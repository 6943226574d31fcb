/*
 * ordered_rows.h
 *	  The rows of a window, copied into one batch in key order.
 */
#ifndef PAIMON_ORDERED_ROWS_H
#define PAIMON_ORDERED_ROWS_H

#include "table/merge/row_builder.h"
#include "vector/gather.h"

typedef struct OrderedRows
{
	const KeyWindow *window;
	RowBuilder *builder;
	int nbuilt;
	const RowOrigin *origins; /* a source is a segment, or after the last of those the builder */
	int count;
} OrderedRows;

/*
 * Takes the window's surviving records, which it marks as replaced, and the rows
 * of the builder's batch, which may be none.  The window has at most
 * BATCH_ROWS records.
 */
extern OrderedRows ordered_rows_take(const KeyWindow *window, RowBuilder *builder, int nbuilt,
									 bool keeps_retractions);

extern const Vector *ordered_rows_column(const OrderedRows *rows, const DataType *type, int column,
										 Selection selection);

#endif /* PAIMON_ORDERED_ROWS_H */
