/*
 * footer.c
 *	  A Parquet file's metadata.
 *
 * Field ids are those of the format's parquet.thrift.
 */
#include "format/parquet/footer.h"

#include "base/bounds.h"
#include "base/cursor.h"
#include "base/memory.h"

#define MAGIC_SIZE 4
#define TRAILER_SIZE (4 + MAGIC_SIZE)

/* A remote file up to this size is fetched whole; of a larger one, this much of its end. */
#define SMALL_FILE_SIZE MIB
#define TAIL_SIZE (128 * KIB)

/* Members of the ColumnOrder union. */
#define ORDER_OF_TYPE 1
#define ORDER_IEEE_754 2

static void
require_parsed(const Thrift *thrift)
{
	require_intact(!thrift->broken, "invalid Parquet footer");
}

static NORETURN void
refuse_encryption(void)
{
	fail(FAIL_UNSUPPORTED, "encrypted Parquet files are not supported");
}

static ByteRange
tail_range(const InputFile *file)
{
	int64_t length = file->size <= SMALL_FILE_SIZE ? file->size : TAIL_SIZE;

	return (ByteRange){file->size - length, length};
}

void
footer_prefetch(InputFile *file)
{
	ByteRange tail = tail_range(file);

	file_prefetch(file, &tail, 1);
}

static Bytes
read_footer_bytes(InputFile *file)
{
	uint8_t trailer[TRAILER_SIZE];

	require_intact(file->size >= MAGIC_SIZE + TRAILER_SIZE, "file is too short to be Parquet");
	footer_prefetch(file);
	file_read_into(file, file->size - TRAILER_SIZE, TRAILER_SIZE, trailer);
	if (memcmp(trailer + 4, "PARE", MAGIC_SIZE) == 0)
		refuse_encryption();
	require_intact(memcmp(trailer + 4, "PAR1", MAGIC_SIZE) == 0,
				   "file does not end as a Parquet file does");

	int64_t length = load_le32(trailer);

	require_intact(length <= file->size - MAGIC_SIZE - TRAILER_SIZE,
				   "a Parquet footer is longer than its file");
	check_metadata_size(length, "a Parquet footer");
	return file_read(file, file->size - TRAILER_SIZE - length, length);
}

static void
note_chunks(const Footer *footer, Thrift *thrift, RowGroup *group)
{
	ThriftList chunks = thrift_list(thrift);

	require_intact(chunks.count == footer->ncolumns,
				   "a Parquet row group has %d columns, but the schema has %d", chunks.count,
				   footer->ncolumns);
	group->chunk_offsets = mem_new_array(uint32_t, chunks.count);
	while (thrift_next_item(thrift, &chunks))
	{
		group->chunk_offsets[chunks.index] = thrift->next - footer->bytes.data;
		thrift_skip(thrift);
	}
}

/* Returns the number of their rows. */
static int64_t
parse_row_groups(Footer *footer, Thrift *thrift)
{
	int64_t next_row = 0;

	footer->groups = NULL;
	footer->ngroups = 0;
	for (ThriftList groups = thrift_list(thrift); thrift_next_item(thrift, &groups);)
	{
		RowGroup group = {.first_row = next_row, .nrows = -1};

		check_interrupts();
		for (int id = thrift_enter(thrift); thrift_next_field(thrift, &id);)
		{
			if (id == 1)
				note_chunks(footer, thrift, &group);
			else if (id == 3)
				group.nrows = thrift_int64(thrift);
			else
				thrift_skip(thrift);
		}
		require_intact(group.chunk_offsets && group.nrows >= 0 &&
						   group.nrows <= INT64_MAX - next_row &&
						   (group.nrows == 0 || footer->ncolumns > 0),
					   "invalid row group in a Parquet footer");
		next_row += group.nrows;
		if (group.nrows > 0)
			*array_push(footer->groups, footer->ngroups) = group;
	}
	return next_row;
}

static void
parse_column_orders(Footer *footer, Thrift *thrift)
{
	for (ThriftList orders = thrift_list(thrift); thrift_next_item(thrift, &orders);)
	{
		int order = thrift_union_id(thrift);

		if (orders.count == footer->ncolumns)
			footer->has_known_order[orders.index] =
				order == ORDER_OF_TYPE || order == ORDER_IEEE_754;
	}
}

const Footer *
footer_load(InputFile *file)
{
	Footer *footer = mem_new(Footer);
	int64_t declared_rows = 0;
	int64_t rows_in_groups = 0;

	footer->file = file;
	footer->bytes = read_footer_bytes(file);

	Thrift thrift = thrift_over(footer->bytes);

	for (int id = thrift_enter(&thrift); thrift_next_field(&thrift, &id);)
	{
		if (id == 2 && !footer->root)
		{
			footer->root = parquet_schema_parse(&thrift, &footer->ncolumns);
			footer->has_known_order = mem_new_array(bool, footer->ncolumns);
		}
		else if (id == 3)
			declared_rows = thrift_int64(&thrift);
		else if (id == 4)
		{
			require_intact(footer->root, "invalid Parquet footer");
			rows_in_groups = parse_row_groups(footer, &thrift);
		}
		else if (id == 6)
			footer->created_by = thrift_binary(&thrift);
		else if (id == 7 && footer->root)
			parse_column_orders(footer, &thrift);
		else if (id == 8)
			refuse_encryption();
		else
			thrift_skip(&thrift);
	}
	require_parsed(&thrift);
	require_intact(footer->root, "a Parquet footer has no schema");

	/* Some writers declare too few. */
	require_intact(rows_in_groups >= declared_rows,
				   "a Parquet file has more rows than its row groups hold");
	return footer;
}

Statistics
statistics_parse(Thrift *thrift)
{
	Statistics legacy = {.is_legacy = true};
	Statistics current = {.null_count = -1};

	for (int id = thrift_enter(thrift); thrift_next_field(thrift, &id);)
	{
		if (id == 1)
			legacy.max = thrift_binary(thrift);
		else if (id == 2)
			legacy.min = thrift_binary(thrift);
		else if (id == 3)
			current.null_count = thrift_int64(thrift);
		else if (id == 5)
			current.max = thrift_binary(thrift);
		else if (id == 6)
			current.min = thrift_binary(thrift);
		else
			thrift_skip(thrift);
	}
	legacy.null_count = current.null_count;
	return current.min.data || current.max.data ? current : legacy;
}

/* Whether a list of PageEncodingStats shows only dictionary-encoded data pages. */
static bool
parse_encoding_stats(Thrift *thrift)
{
	bool any_dictionary = false;
	bool any_other = false;

	for (ThriftList list = thrift_list(thrift); thrift_next_item(thrift, &list);)
	{
		int32_t page_type = PAGE_DATA;
		int32_t encoding = ENCODING_PLAIN;

		for (int id = thrift_enter(thrift); thrift_next_field(thrift, &id);)
		{
			if (id == 1)
				page_type = thrift_int32(thrift);
			else if (id == 2)
				encoding = thrift_int32(thrift);
			else
				thrift_skip(thrift);
		}
		if (page_type != PAGE_DICTIONARY)
		{
			any_dictionary |= encoding_uses_dictionary(encoding);
			any_other |= !encoding_uses_dictionary(encoding);
		}
	}
	return any_dictionary && !any_other;
}

static int64_t
parse_size_statistics(Thrift *thrift)
{
	int64_t string_bytes = 0;

	for (int id = thrift_enter(thrift); thrift_next_field(thrift, &id);)
	{
		if (id == 1)
			string_bytes = thrift_int64(thrift);
		else
			thrift_skip(thrift);
	}
	return string_bytes;
}

static void
parse_chunk_metadata(Thrift *thrift, ColumnChunk *chunk)
{
	int64_t dictionary_offset = 0;

	for (int id = thrift_enter(thrift); thrift_next_field(thrift, &id);)
	{
		if (id == 4)
			chunk->codec = thrift_int32(thrift);
		else if (id == 5)
			chunk->nvalues = thrift_int64(thrift);
		else if (id == 6)
			chunk->uncompressed_size = thrift_int64(thrift);
		else if (id == 7)
			chunk->range.length = thrift_int64(thrift);
		else if (id == 9)
			chunk->range.offset = thrift_int64(thrift);
		else if (id == 11)
			dictionary_offset = thrift_int64(thrift);
		else if (id == 12)
			chunk->statistics = statistics_parse(thrift);
		else if (id == 13)
			chunk->only_dictionary = parse_encoding_stats(thrift);
		else if (id == 14)
			chunk->bloom_filter.offset = thrift_int64(thrift);
		else if (id == 15 && thrift->type == THRIFT_I32) /* Dremio has a list of its own here */
			chunk->bloom_filter.length = thrift_int32(thrift);
		else if (id == 16 && thrift->type == THRIFT_STRUCT)
			chunk->string_bytes = parse_size_statistics(thrift);
		else
			thrift_skip(thrift);
	}

	/* Some writers put 0 where there is no dictionary. */
	if (dictionary_offset > 0 && dictionary_offset < chunk->range.offset)
		chunk->range.offset = dictionary_offset;
}

ColumnChunk
footer_chunk(const Footer *footer, const RowGroup *group, int column)
{
	uint32_t offset = group->chunk_offsets[column];
	Thrift thrift = thrift_over(bytes_slice(footer->bytes, offset, footer->bytes.length - offset));
	ColumnChunk chunk = {.statistics.null_count = -1};

	for (int id = thrift_enter(&thrift); thrift_next_field(&thrift, &id);)
	{
		if (id == 1 && thrift.type == THRIFT_BINARY)
		{
			if (thrift_binary(&thrift).length > 0)
				fail(FAIL_UNSUPPORTED, "Parquet columns kept in other files are not supported");
		}
		else if (id == 3)
			parse_chunk_metadata(&thrift, &chunk);
		else if (id == 4)
			chunk.offset_index.offset = thrift_int64(&thrift);
		else if (id == 5)
			chunk.offset_index.length = thrift_int32(&thrift);
		else if (id == 6)
			chunk.column_index.offset = thrift_int64(&thrift);
		else if (id == 7)
			chunk.column_index.length = thrift_int32(&thrift);
		else
			thrift_skip(&thrift);
	}
	require_parsed(&thrift);
	require_intact(chunk.range.offset >= MAGIC_SIZE && chunk.range.length > 0 &&
					   chunk.range.length <= footer->file->size - chunk.range.offset,
				   "a Parquet column chunk lies outside its file");
	require_intact(chunk.nvalues >= group->nrows,
				   "a Parquet column chunk has fewer values than its row group has rows");
	return chunk;
}
