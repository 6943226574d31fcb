/*
 * page_bounds.c
 *	  The rows at which a column chunk's pages end, found without reading their contents.
 *
 * The offset index tells.  Without one the pages' headers do, but they count
 * entries, which in a list are not rows.  There the bounds are made up, and are
 * as far apart as suits the page with the largest entries.
 */
#include "format/parquet/page_bounds.h"

#include "base/error.h"
#include "format/parquet/page.h"
#include "format/parquet/page_index.h"

#define MADE_UP_PAGE_BYTES (4 * MIB)

struct PageBounds
{
	ColumnChunk chunk;
	int64_t nrows;
	int64_t end; /* of the last page looked at */
	PageIndex index;
	int next_indexed;
	PageReader headers;
	int64_t made_up_rows; /* 0 until it is needed */
};

PageBounds *
page_bounds_create(InputFile *file, const ColumnChunk *chunk, int64_t nrows)
{
	PageBounds *bounds = mem_new(PageBounds);

	*bounds = (PageBounds){.chunk = *chunk, .nrows = nrows, .headers = page_reader_create(file)};
	page_reader_start(&bounds->headers, chunk);
	return bounds;
}

static int64_t
make_up_rows(PageBounds *bounds)
{
	int64_t rows = bounds->nrows;
	Page page;

	while (page_reader_next(&bounds->headers, &page))
	{
		check_interrupts();
		if (page_holds_data(&page) && page.nvalues > 0 && page.uncompressed_size > 0)
			rows =
				LESSER(rows, (int64_t) page.nvalues * MADE_UP_PAGE_BYTES / page.uncompressed_size);
	}
	return GREATER(rows, 1);
}

static int64_t
rows_of_next_page(PageBounds *bounds)
{
	Page page;

	if (bounds->chunk.offset_index.length > 0)
	{
		if (bounds->index.npages == 0)
			bounds->index = page_index_load(bounds->headers.file, &bounds->chunk, bounds->nrows);
		return bounds->index.pages[bounds->next_indexed++].nrows;
	}
	if (bounds->chunk.nvalues != bounds->nrows)
	{
		if (bounds->made_up_rows == 0)
			bounds->made_up_rows = make_up_rows(bounds);
		return LESSER(bounds->made_up_rows, bounds->nrows - bounds->end);
	}
	if (!page_reader_next(&bounds->headers, &page))
		return bounds->nrows - bounds->end;
	return page_holds_data(&page) ? page.nvalues : 0;
}

int64_t
page_bounds_end(PageBounds *bounds, int64_t row)
{
	while (bounds->end <= row)
		bounds->end += rows_of_next_page(bounds);
	return bounds->end;
}
