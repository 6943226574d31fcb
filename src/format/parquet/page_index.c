/*
 * page_index.c
 *	  The optional indexes that list a column chunk's pages and their statistics.
 *
 * Field ids are those of the format's parquet.thrift.
 */
#include "format/parquet/page_index.h"

#include "base/bounds.h"
#include "base/error.h"
#include "base/memory.h"

static void
require_sound(bool condition)
{
	require_intact(condition, "invalid page index in a Parquet file");
}

static Thrift
read_index(InputFile *file, ByteRange range)
{
	check_metadata_size(range.length, "a Parquet page index");
	return thrift_over(file_read(file, range.offset, range.length));
}

static void
parse_locations(Thrift *thrift, const ColumnChunk *chunk, int64_t nrows, PageIndex *index)
{
	for (ThriftList list = thrift_list(thrift); thrift_next_item(thrift, &list);)
	{
		IndexedPage page = {.first_row = -1, .statistics.null_count = -1};

		check_interrupts();
		for (int id = thrift_enter(thrift); thrift_next_field(thrift, &id);)
		{
			if (id == 1)
				page.offset = thrift_int64(thrift);
			else if (id == 3)
				page.first_row = thrift_int64(thrift);
			else
				thrift_skip(thrift);
		}

		IndexedPage *previous = index->npages > 0 ? &index->pages[index->npages - 1] : NULL;

		require_sound(page.offset >= chunk->range.offset &&
					  page.offset - chunk->range.offset < chunk->range.length &&
					  page.first_row < nrows);
		require_sound(previous
						  ? page.offset > previous->offset && page.first_row > previous->first_row
						  : page.first_row == 0);
		if (previous)
			previous->nrows = page.first_row - previous->first_row;
		page.nrows = nrows - page.first_row;
		*array_push(index->pages, index->npages) = page;
	}
}

PageIndex
page_index_load(InputFile *file, const ColumnChunk *chunk, int64_t nrows)
{
	PageIndex index = {0};

	if (chunk->offset_index.length == 0)
		return index;

	Thrift thrift = read_index(file, chunk->offset_index);

	for (int id = thrift_enter(&thrift); thrift_next_field(&thrift, &id);)
	{
		if (id == 1)
			parse_locations(&thrift, chunk, nrows, &index);
		else
			thrift_skip(&thrift);
	}
	require_sound(!thrift.broken && index.npages > 0);
	return index;
}

void
page_index_load_statistics(PageIndex *index, InputFile *file, const ColumnChunk *chunk)
{
	Thrift thrift = read_index(file, chunk->column_index);
	bool *unbounded = mem_new_array(bool, index->npages);

	for (int id = thrift_enter(&thrift); thrift_next_field(&thrift, &id);)
	{
		if (id != 1 && id != 2 && id != 3 && id != 5)
		{
			thrift_skip(&thrift);
			continue;
		}

		ThriftList list = thrift_list(&thrift);

		require_sound(list.count == index->npages);
		while (thrift_next_item(&thrift, &list))
		{
			Statistics *statistics = &index->pages[list.index].statistics;

			if (id == 1)
				unbounded[list.index] = thrift_boolean_item(&thrift);
			else if (id == 2)
				statistics->min = thrift_binary(&thrift);
			else if (id == 3)
				statistics->max = thrift_binary(&thrift);
			else
				statistics->null_count = thrift_int64(&thrift);
		}
	}
	require_sound(!thrift.broken);

	/*
	 * The flag is meant for pages of NULLs, but writers also set it on pages for
	 * which they kept no statistics.  So only a count can show that all are NULL.
	 */
	for (int i = 0; i < index->npages; i++)
	{
		IndexedPage *page = &index->pages[i];

		if (unbounded[i])
			page->statistics = (Statistics){
				.null_count = page->statistics.null_count == page->nrows ? page->nrows : -1};
	}
}
