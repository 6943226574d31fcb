/*
 * skipping.c
 *	  Ruling out row groups and pages that cannot satisfy a predicate.
 */
#include "format/parquet/skipping.h"

#include "base/error.h"
#include "base/memory.h"
#include "format/parquet/bloom.h"
#include "format/parquet/page.h"
#include "format/parquet/page_index.h"

/* A dictionary is searched only if it has at most one entry for this many rows. */
#define ROWS_PER_SEARCHED_ENTRY 8

/* One leaf of a predicate, and the chunk that it tests. */
typedef struct ChunkTest
{
	const GroupFilter *filter;
	const Predicate *leaf;
	ColumnReader *column;
	const Converter *converter;
	ColumnChunk chunk;
} ChunkTest;

/* False if the leaf is not about one scalar column of the file. */
static bool
chunk_test_init(ChunkTest *test, const GroupFilter *filter, const Predicate *leaf)
{
	ColumnReader *column = field_reader_column(filter->fields[leaf->column]);

	if (!column || !type_equal(leaf->type, column_reader_converter(column)->type))
		return false;
	test->filter = filter;
	test->leaf = leaf;
	test->column = column;
	test->converter = column_reader_converter(column);
	test->chunk = footer_chunk(filter->footer, filter->group, test->converter->node->column);
	return true;
}

/* Whether the writer chose bounds in the order of the type that we read. */
static bool
bounds_are_usable(const ChunkTest *test, bool is_legacy)
{
	const Footer *footer = test->filter->footer;
	const SchemaNode *node = test->converter->node;
	const DataType *type = test->converter->type;
	AnnotationKind annotation = node->annotation.kind;
	bool is_bytes = node->physical == PHYSICAL_BYTE_ARRAY || node->physical == PHYSICAL_FIXED;

	if (node->physical == PHYSICAL_INT96 || annotation == ANNOTATION_OTHER)
		return false;

	/* Signed numbers have always been compared as such. */
	if (!is_bytes && annotation != ANNOTATION_UNSIGNED)
		return true;
	if (is_legacy || !footer->has_known_order[node->column])
		return false;

	/* Until it took the name parquet-cpp-arrow, that writer misordered decimals held as bytes. */
	if (is_bytes && type->kind == TYPE_DECIMAL)
		return annotation == ANNOTATION_DECIMAL &&
			   !bytes_start_with(footer->created_by, bytes_of_string("parquet-cpp version"));
	return type->storage != STORAGE_BYTES ||
		   (annotation != ANNOTATION_DECIMAL && annotation != ANNOTATION_FLOAT16);
}

static bool
statistics_may_match(const ChunkTest *test, const Statistics *stored, int64_t nrows)
{
	ColumnStats stats = UNKNOWN_STATS;

	stats.row_count = nrows;
	if (test->converter->node->definition_level == 0)
		stats.null_count = 0;
	else if (stored->null_count >= 0)
		stats.null_count = stored->null_count;

	if (bounds_are_usable(test, stored->is_legacy))
	{
		stats.min = converter_bound(test->converter, stored->min);
		stats.max = converter_bound(test->converter, stored->max);
		if (!stats.min.is_null && !stats.max.is_null &&
			predicate_compare(test->leaf->type, stats.min, stats.max) > 0)
			stats.min = stats.max = NULL_VALUE;
	}
	return predicate_leaf_may_match(test->leaf, stats);
}

static bool
chunk_may_match(const Predicate *leaf, const void *arg)
{
	const GroupFilter *filter = arg;
	ChunkTest test;

	if (field_reader_is_absent(filter->fields[leaf->column]))
		return leaf->kind == PREDICATE_IS_NULL;
	return !chunk_test_init(&test, filter, leaf) ||
		   statistics_may_match(&test, &test.chunk.statistics, filter->group->nrows);
}

static bool
chunk_and_bloom_may_match(const Predicate *leaf, const void *arg)
{
	const GroupFilter *filter = arg;
	ChunkTest test;

	if (!chunk_may_match(leaf, filter))
		return false;
	return leaf->kind != PREDICATE_IN || !chunk_test_init(&test, filter, leaf) ||
		   bloom_may_contain(filter->footer->file, &test.chunk, test.converter, leaf->literals,
							 leaf->nliterals);
}

bool
group_may_match(const GroupFilter *filter)
{
	/* No bloom filter is read for a row group that statistics alone rule out. */
	return predicate_holds(filter->predicate, chunk_may_match, filter) &&
		   predicate_holds(filter->predicate, chunk_and_bloom_may_match, filter);
}

/* The range must not start before the last one does. */
static void
ranges_add(RowRanges *ranges, int64_t start, int64_t end)
{
	RowRange *last = ranges->count > 0 ? &ranges->items[ranges->count - 1] : NULL;

	if (last && start <= last->end)
		last->end = GREATER(last->end, end);
	else if (start < end)
		*array_push(ranges->items, ranges->count) = (RowRange){start, end};
}

static RowRanges
ranges_union(RowRanges a, RowRanges b)
{
	RowRanges result = {0};

	for (int i = 0, j = 0; i < a.count || j < b.count;)
	{
		bool from_a = j == b.count || (i < a.count && a.items[i].start < b.items[j].start);
		RowRange next = from_a ? a.items[i++] : b.items[j++];

		ranges_add(&result, next.start, next.end);
	}
	return result;
}

RowRanges
row_ranges_intersection(RowRanges a, RowRanges b)
{
	RowRanges result = {0};

	for (int i = 0, j = 0; i < a.count && j < b.count;)
	{
		int64_t start = GREATER(a.items[i].start, b.items[j].start);
		int64_t end = LESSER(a.items[i].end, b.items[j].end);

		if (start < end)
			ranges_add(&result, start, end);
		if (a.items[i].end == end)
			i++;
		else
			j++;
	}
	return result;
}

static RowRanges
all_rows(const GroupFilter *filter)
{
	RowRanges ranges = {0};

	ranges_add(&ranges, 0, filter->group->nrows);
	return ranges;
}

static bool
dictionary_may_match(const ChunkTest *test)
{
	if (test->leaf->kind != PREDICATE_IN || !test->chunk.only_dictionary)
		return true;

	const Vector *entries = column_reader_dictionary(test->column, test->filter->group->nrows /
																	   ROWS_PER_SEARCHED_ENTRY);

	for (int i = 0; entries && i < entries->length; i++)
	{
		check_interrupts_at(i);
		if (predicate_leaf_accepts(test->leaf, vector_get(entries, i)))
			return true;
	}
	return !entries;
}

static RowRanges
rows_by_page_index(const ChunkTest *test)
{
	InputFile *file = test->filter->footer->file;
	PageIndex index = page_index_load(file, &test->chunk, test->filter->group->nrows);
	RowRanges ranges = {0};

	page_index_load_statistics(&index, file, &test->chunk);
	for (const IndexedPage *page = index.pages; page < index.pages + index.npages; page++)
	{
		if (statistics_may_match(test, &page->statistics, page->nrows))
			ranges_add(&ranges, page->first_row, page->first_row + page->nrows);
	}
	return ranges;
}

static RowRanges
rows_by_page_headers(const ChunkTest *test)
{
	PageReader reader = page_reader_create(test->filter->footer->file);
	int64_t nrows = test->filter->group->nrows;
	RowRanges ranges = {0};
	int64_t row = 0;
	Page page;

	page_reader_start(&reader, &test->chunk);
	while (row < nrows && page_reader_next(&reader, &page))
	{
		if (!page_holds_data(&page))
			continue;
		if (page.nvalues > nrows - row)
			break;
		if (statistics_may_match(test, &page.statistics, page.nvalues))
			ranges_add(&ranges, row, row + page.nvalues);
		row += page.nvalues;
	}
	ranges_add(&ranges, row, nrows);
	return ranges;
}

static RowRanges
leaf_candidate_rows(const GroupFilter *filter, const Predicate *leaf, bool read_chunks)
{
	ChunkTest test;

	if (!chunk_may_match(leaf, filter))
		return (RowRanges){0};
	if (!chunk_test_init(&test, filter, leaf))
		return all_rows(filter);

	/* Writers that keep an index leave statistics out of the headers. */
	bool has_index = test.chunk.offset_index.length != 0;
	RowRanges ranges = has_index && test.chunk.column_index.length != 0 ? rows_by_page_index(&test)
					   : !has_index && read_chunks ? rows_by_page_headers(&test)
												   : all_rows(filter);

	if (read_chunks && ranges.count > 0 && !dictionary_may_match(&test))
		return (RowRanges){0};
	return ranges;
}

static RowRanges
candidate_rows(const GroupFilter *filter, const Predicate *predicate, bool read_chunks)
{
	check_recursion();
	if (!predicate)
		return all_rows(filter);
	if (predicate_is_leaf(predicate))
		return leaf_candidate_rows(filter, predicate, read_chunks);

	bool is_and = predicate->kind == PREDICATE_AND;
	RowRanges ranges = is_and ? all_rows(filter) : (RowRanges){0};

	for (int i = 0; i < predicate->nchildren && !(is_and && ranges.count == 0); i++)
	{
		RowRanges more = candidate_rows(filter, predicate->children[i], read_chunks);

		ranges = is_and ? row_ranges_intersection(ranges, more) : ranges_union(ranges, more);
	}
	return ranges;
}

RowRanges
group_indexed_rows(const GroupFilter *filter)
{
	return candidate_rows(filter, filter->predicate, false);
}

RowRanges
group_candidate_rows(const GroupFilter *filter)
{
	return candidate_rows(filter, filter->predicate, true);
}
