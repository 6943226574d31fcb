/*
 * chunk_metadata.c
 *	  What a file says about a finished column chunk: its ColumnMetaData, its
 *	  OffsetIndex and its ColumnIndex.
 */
#include "format/parquet/write/chunk.h"

#define COMPRESSION_ZSTD 6
#define BOUNDARY_UNORDERED 0

static void
put_encodings(ThriftOut *out, int id, const ChunkWriter *chunk)
{
	bool has_coded = chunk->ncoded_pages > 0;
	bool has_plain = chunk->ncoded_pages < chunk->npages;

	put_list(out, id, THRIFT_I32, 1 + has_coded + has_plain);
	put_int32(out, LIST_ITEM, ENCODING_RLE);
	if (has_coded)
		put_int32(out, LIST_ITEM, ENCODING_PLAIN_DICTIONARY);
	if (has_plain)
		put_int32(out, LIST_ITEM, ENCODING_PLAIN);
}

static void
put_page_count(ThriftOut *out, PageType type, Encoding encoding, int count)
{
	if (count == 0)
		return;
	begin_struct(out, LIST_ITEM);
	put_int32(out, 1, type);
	put_int32(out, 2, encoding);
	put_int32(out, 3, count);
	end_struct(out);
}

/* From these a reader learns that the dictionary has every value, and can filter by it. */
static void
put_page_counts(ThriftOut *out, int id, const ChunkWriter *chunk)
{
	bool has_coded = chunk->ncoded_pages > 0;
	int nplain = chunk->npages - chunk->ncoded_pages;

	put_list(out, id, THRIFT_STRUCT, 2 * has_coded + (nplain > 0));
	put_page_count(out, PAGE_DICTIONARY, ENCODING_PLAIN_DICTIONARY, has_coded);
	put_page_count(out, PAGE_DATA, ENCODING_PLAIN_DICTIONARY, chunk->ncoded_pages);
	put_page_count(out, PAGE_DATA, ENCODING_PLAIN, nplain);
}

static void
put_statistics(ThriftOut *out, int id, const ChunkWriter *chunk)
{
	StoredBounds bounds;

	begin_struct(out, id);
	put_int64(out, 3, chunk->null_count);
	if (extremes_to_bounds(&chunk->extremes, chunk->column, &bounds))
	{
		put_binary(out, 5, bounds.max);
		put_binary(out, 6, bounds.min);
		if (chunk->column->physical == PHYSICAL_BYTE_ARRAY)
		{
			/* Whether each is exact. */
			put_boolean(out, 7, bytes_equal(bounds.max, chunk->extremes.max.bytes));
			put_boolean(out, 8, bytes_equal(bounds.min, chunk->extremes.min.bytes));
		}
	}
	end_struct(out);
}

Bytes
chunk_metadata(const ChunkWriter *chunk, int64_t offset)
{
	ThriftOut out = {0};

	put_int32(&out, 1, chunk->column->physical);
	put_encodings(&out, 2, chunk);
	layout_put_path(&out, 3, chunk->column);
	put_int32(&out, 4, COMPRESSION_ZSTD);
	put_int64(&out, 5, chunk->nentries);
	put_int64(&out, 6, chunk->uncompressed_size);
	put_int64(&out, 7, chunk->stored_size);
	put_int64(&out, 9,
			  offset + (int64_t) page_length(chunk->dictionary_page)); /* the first data page */
	if (chunk->dictionary)
		put_int64(&out, 11, offset);
	put_statistics(&out, 12, chunk);
	put_page_counts(&out, 13, chunk);
	return thrift_out_finish(&out);
}

Bytes
chunk_offset_index(const ChunkWriter *chunk, int64_t offset)
{
	ThriftOut out = {0};

	offset += (int64_t) page_length(chunk->dictionary_page);
	put_list(&out, 1, THRIFT_STRUCT, chunk->npages);
	for (int i = 0; i < chunk->npages; i++)
	{
		const StoredPage *page = &chunk->pages[i];

		begin_struct(&out, LIST_ITEM);
		put_int64(&out, 1, offset);
		put_int32(&out, 2, (int32_t) page_length(page->bytes));
		put_int64(&out, 3, page->first_row);
		end_struct(&out);
		offset += (int64_t) page_length(page->bytes);
	}
	return thrift_out_finish(&out);
}

Bytes
chunk_column_index(const ChunkWriter *chunk)
{
	const StoredPage *pages = chunk->pages;
	int npages = chunk->npages;
	ThriftOut out = {0};

	for (int i = 0; i < npages; i++)
	{
		if (!pages[i].all_null && !pages[i].has_bounds)
			return (Bytes){0};
	}

	put_list(&out, 1, THRIFT_TRUE, npages);
	for (int i = 0; i < npages; i++)
		put_boolean(&out, LIST_ITEM, pages[i].all_null);
	put_list(&out, 2, THRIFT_BINARY, npages);
	for (int i = 0; i < npages; i++)
		put_binary(&out, LIST_ITEM, pages[i].bounds.min);
	put_list(&out, 3, THRIFT_BINARY, npages);
	for (int i = 0; i < npages; i++)
		put_binary(&out, LIST_ITEM, pages[i].bounds.max);
	put_int32(&out, 4, BOUNDARY_UNORDERED);
	put_list(&out, 5, THRIFT_I64, npages);
	for (int i = 0; i < npages; i++)
		put_int64(&out, LIST_ITEM, pages[i].null_count);
	return thrift_out_finish(&out);
}
