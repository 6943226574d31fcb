/*
 * page_bounds.c
 *	  The rows at which a column chunk's pages end, found without reading their contents.
 *
 * The offset index tells.  Without one the pages' headers do, but they count
 * entries, which in a list are not rows.
 */
#include "format/parquet/page_bounds.h"

#include "format/parquet/page.h"
#include "format/parquet/page_index.h"

struct PageBounds
{
	ColumnChunk chunk;
	int64_t nrows;
	int64_t end; /* of the last page looked at */
	PageIndex index;
	int next_indexed;
	PageReader headers;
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
rows_of_next_page(PageBounds *bounds)
{
	Page page;

	if (bounds->chunk.offset_index.length > 0)
	{
		if (bounds->index.npages == 0)
			bounds->index = page_index_load(bounds->headers.file, &bounds->chunk, bounds->nrows);
		return bounds->index.pages[bounds->next_indexed++].nrows;
	}
	if (bounds->chunk.nvalues != bounds->nrows || !page_reader_next(&bounds->headers, &page))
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
