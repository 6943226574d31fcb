/*
 * page_bounds.h
 *	  The rows at which a column chunk's pages end, found without reading their contents.
 */
#ifndef PAIMON_PAGE_BOUNDS_H
#define PAIMON_PAGE_BOUNDS_H

#include "format/parquet/footer.h"

typedef struct PageBounds PageBounds;

/* Reads nothing yet.  It must be used in the arena that is current now. */
extern PageBounds *page_bounds_create(InputFile *file, const ColumnChunk *chunk, int64_t nrows);

/*
 * The row after the last of the page that holds this row, or a guess if that
 * cannot be told.  Rows must be asked about in ascending order.
 */
extern int64_t page_bounds_end(PageBounds *bounds, int64_t row);

#endif /* PAIMON_PAGE_BOUNDS_H */
