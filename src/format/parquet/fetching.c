/*
 * fetching.c
 *	  Asking a remote store, ahead of time, for the parts of a row group that will be read.
 */
#include "format/parquet/fetching.h"

#include "base/memory.h"
#include "format/parquet/page.h"
#include "format/parquet/page_index.h"

typedef struct Wanted
{
	ByteRange *ranges;
	int count;
} Wanted;

static void
want(Wanted *wanted, ByteRange range)
{
	if (range.length != 0)
		*array_push(wanted->ranges, wanted->count) = range;
}

/* Reading a header takes in a little of what follows it. */
static void
want_span(Wanted *wanted, const ColumnChunk *chunk, int64_t start, int64_t end)
{
	int64_t chunk_end = chunk->range.offset + chunk->range.length;

	want(wanted, (ByteRange){start, LESSER(end + PAGE_WINDOW_SIZE, chunk_end) - start});
}

/* The dictionary, and the pages that hold any of the rows. */
static void
want_pages(Wanted *wanted, const ColumnChunk *chunk, PageIndex index, RowRanges rows)
{
	int64_t start = chunk->range.offset;
	int64_t end = index.pages[0].offset;
	int next_range = 0;

	for (int i = 0; i < index.npages; i++)
	{
		const IndexedPage *page = &index.pages[i];

		while (next_range < rows.count && rows.items[next_range].end <= page->first_row)
			next_range++;
		if (next_range == rows.count ||
			rows.items[next_range].start >= page->first_row + page->nrows)
			continue;
		if (page->offset > end)
		{
			want_span(wanted, chunk, start, end);
			start = page->offset;
		}
		end = i + 1 < index.npages ? page[1].offset : chunk->range.offset + chunk->range.length;
	}
	want_span(wanted, chunk, start, end);
}

bool
group_prefetch(const GroupFilter *filter, const RowReader *row)
{
	InputFile *file = filter->footer->file;
	int64_t nrows = filter->group->nrows;
	ColumnChunk *chunks = mem_new_array(ColumnChunk, row->ncolumns);
	Wanted indexes = {0};
	Wanted pages = {0};

	for (int i = 0; i < row->ncolumns; i++)
	{
		chunks[i] =
			footer_chunk(filter->footer, filter->group, column_reader_position(row->columns[i]));
		want(&indexes, chunks[i].offset_index);
		if (filter->predicate)
			want(&indexes, chunks[i].column_index);
	}
	file_prefetch(file, indexes.ranges, indexes.count);

	RowRanges rows = group_indexed_rows(filter);

	if (rows.count == 0)
		return false;

	bool is_whole = rows.items[0].end - rows.items[0].start == nrows;

	for (int i = 0; i < row->ncolumns; i++)
	{
		if (is_whole || chunks[i].offset_index.length == 0)
			want(&pages, chunks[i].range);
		else
			want_pages(&pages, &chunks[i], page_index_load(file, &chunks[i], nrows), rows);
	}
	file_prefetch(file, pages.ranges, pages.count);
	return true;
}
