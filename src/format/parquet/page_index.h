/*
 * page_index.h
 *	  The optional indexes that list a column chunk's pages and their statistics.
 */
#ifndef PAIMON_PAGE_INDEX_H
#define PAIMON_PAGE_INDEX_H

#include "format/parquet/footer.h"

typedef struct IndexedPage
{
	int64_t offset; /* of its header, inside the chunk */
	int64_t first_row;
	int64_t nrows; /* at least 1 */
	Statistics statistics;
} IndexedPage;

/* The pages cover the row group, in order. */
typedef struct PageIndex
{
	IndexedPage *pages;
	int npages;
} PageIndex;

/* Has no pages if the chunk has no offset index. */
extern PageIndex page_index_load(InputFile *file, const ColumnChunk *chunk, int64_t nrows);

/* Fills in the statistics from the chunk's column index. */
extern void page_index_load_statistics(PageIndex *index, InputFile *file, const ColumnChunk *chunk);

#endif /* PAIMON_PAGE_INDEX_H */
