/*
 * parquet_writer.c
 *	  Writes a Parquet file: row groups, then their page indexes, then the footer.
 *
 * A row group is held, compressed, until it ends.  Between row groups a writer
 * keeps only what the end of the file will say.
 */
#include "base/bounds.h"
#include "base/cursor.h"
#include "format/parquet/write/flatten.h"
#include "format/row_size.h"

#define MAGIC "PAR1"

/* Java ignores the statistics of strings unless this has the form "name version number". */
#define CREATED_BY "paimon_fdw version 0.2.0"

#define DEFAULT_GROUP_BYTES (128 * MIB)

/* Row groups are what parallel scans divide, so even narrow rows need several. */
#define MAX_GROUP_ROWS ((int64_t) 512 * BATCH_ROWS)

/*
 * Readers size their batches by a row group's average row, so one batch may get
 * all its large rows.  Those are limited, however well they compress.
 */
#define LARGE_ROW_BYTES (8 * KIB)
#define MAX_GROUP_LARGE_BYTES (64 * MIB)

typedef enum IndexKind
{
	OFFSET_INDEX,
	COLUMN_INDEX,
	NINDEXES,
} IndexKind;

typedef struct ChunkRecord
{
	Bytes metadata;
	Bytes indexes[NINDEXES];
	int64_t index_offsets[NINDEXES];
} ChunkRecord;

typedef struct GroupRecord
{
	int64_t nrows;
	ByteRange range;
	int64_t uncompressed_size;
	ChunkRecord *chunks;
} GroupRecord;

/* Of one field, over the file. */
typedef struct FieldTotals
{
	Extremes extremes;
	int64_t null_count;
} FieldTotals;

typedef struct ParquetWriter
{
	FileWriter base;
	WriteOptions options;
	const Layout *layout;
	FieldTotals *totals;
	GroupRecord *groups;
	int ngroups;

	Arena *group_arena;
	ChunkWriter **chunks; /* NULL between row groups */
	int64_t group_rows;
	int64_t group_size;
	int64_t group_large_bytes;
} ParquetWriter;

static void
begin_group(ParquetWriter *writer)
{
	const Layout *layout = writer->layout;
	Arena *outer = arena_switch(writer->group_arena);

	writer->chunks = mem_new_array(ChunkWriter *, layout->ncolumns);
	for (int i = 0; i < layout->ncolumns; i++)
		writer->chunks[i] = chunk_create(layout->columns[i], &writer->options);
	arena_switch(outer);
}

static Bytes
keep(ParquetWriter *writer, Bytes bytes)
{
	Arena *outer = arena_switch(writer->base.arena);
	Bytes kept = bytes_copy(bytes);

	arena_switch(outer);
	return kept;
}

static void
emit_page(ParquetWriter *writer, PageBytes page)
{
	writer_emit(&writer->base, page.header);
	writer_emit(&writer->base, page.contents);
}

static ChunkRecord
emit_chunk(ParquetWriter *writer, ChunkWriter *chunk)
{
	int64_t offset = writer->base.written;

	chunk_finish(chunk);
	emit_page(writer, chunk->dictionary_page);
	for (int i = 0; i < chunk->npages; i++)
		emit_page(writer, chunk->pages[i].bytes);
	return (ChunkRecord){
		.metadata = keep(writer, chunk_metadata(chunk, offset)),
		.indexes[OFFSET_INDEX] = keep(writer, chunk_offset_index(chunk, offset)),
		.indexes[COLUMN_INDEX] = keep(writer, chunk_column_index(chunk)),
	};
}

static void
parquet_flush(FileWriter *base)
{
	ParquetWriter *writer = (ParquetWriter *) base;
	const Layout *layout = writer->layout;

	if (!writer->chunks)
		return;

	Arena *outer = arena_switch(base->arena);
	GroupRecord *group = array_push(writer->groups, writer->ngroups);

	group->chunks = mem_new_array(ChunkRecord, layout->ncolumns);
	arena_switch(outer);

	group->nrows = writer->group_rows;
	group->range.offset = base->written;
	for (int i = 0; i < layout->ncolumns; i++)
	{
		group->chunks[i] = emit_chunk(writer, writer->chunks[i]);
		group->uncompressed_size += writer->chunks[i]->uncompressed_size;
	}
	group->range.length = base->written - group->range.offset;

	for (int i = 0; i < layout->root.nchildren; i++)
	{
		const LayoutNode *field = &layout->root.children[i];

		if (field->physical != PHYSICAL_GROUP)
			extremes_merge(&writer->totals[i].extremes, &writer->chunks[field->column]->extremes);
	}
	arena_reset(writer->group_arena);
	writer->chunks = NULL;
	writer->group_rows = writer->group_size = writer->group_large_bytes = 0;
}

static int
count_nulls(const Vector *vector, Entries rows)
{
	int count = 0;

	for (int i = 0; vector->nulls && i < rows.count; i++)
		count += vector->nulls[rows.rows[i]];
	return count;
}

static void
add_to_group(ParquetWriter *writer, const Vector *const *columns, Entries rows)
{
	const Layout *layout = writer->layout;

	if (!writer->chunks)
		begin_group(writer);
	for (int i = 0; i < layout->root.nchildren; i++)
	{
		flatten_into(writer->chunks, &layout->root.children[i], columns[i], rows);
		writer->totals[i].null_count += count_nulls(columns[i], rows);
	}
	writer->group_rows += rows.count;
	writer->group_size = 0;
	for (int i = 0; i < layout->ncolumns; i++)
		writer->group_size += chunk_size(writer->chunks[i]);
}

/* How many of the rows the open group has room for.  An empty one takes at least the first. */
static int
make_room(ParquetWriter *writer, const int64_t *sizes, int count)
{
	for (int i = 0; i < count; i++)
	{
		if (UNLIKELY(sizes[i] >= LARGE_ROW_BYTES))
		{
			if (writer->group_large_bytes + sizes[i] > MAX_GROUP_LARGE_BYTES &&
				writer->group_rows + i > 0)
				return i;
			writer->group_large_bytes += sizes[i];
		}
		writer->base.plain_size += sizes[i];
	}
	return count;
}

static void
parquet_append(FileWriter *base, const Vector *const *columns, Selection selection)
{
	ParquetWriter *writer = (ParquetWriter *) base;
	int32_t *rows = mem_alloc(selection.count * sizeof(int32_t));

	for (int i = 0; i < selection.count; i++)
		rows[i] = selection_row(selection, i);

	const int64_t *sizes = row_sizes(base->row_type, columns, rows, selection.count);

	for (int done = 0; done < selection.count;)
	{
		int count = make_room(writer, sizes + done, selection.count - done);

		if (count > 0)
			add_to_group(writer, columns, (Entries){.count = count, .rows = rows + done});
		done += count;
		if (done < selection.count || writer->group_rows >= MAX_GROUP_ROWS ||
			writer->group_size >= writer->options.row_group_bytes)
			parquet_flush(base);
	}
}

static int64_t
parquet_size(const FileWriter *base)
{
	return base->written + ((const ParquetWriter *) base)->group_size;
}

static void
emit_indexes(ParquetWriter *writer, IndexKind kind)
{
	ByteBuffer all = {0};

	for (int i = 0; i < writer->ngroups; i++)
	{
		for (int column = 0; column < writer->layout->ncolumns; column++)
		{
			ChunkRecord *chunk = &writer->groups[i].chunks[column];

			chunk->index_offsets[kind] = writer->base.written + (int64_t) all.length;
			buffer_append(&all, chunk->indexes[kind]);
		}
	}
	writer_emit(&writer->base, buffer_bytes(&all));
}

static void
put_chunk(ThriftOut *out, const ChunkRecord *chunk)
{
	begin_struct(out, LIST_ITEM);
	put_int64(out, 2, 0); /* an offset that is required but no longer used */
	put_finished_struct(out, 3, chunk->metadata);
	for (int kind = 0; kind < NINDEXES; kind++)
	{
		if (chunk->indexes[kind].length == 0)
			continue;
		put_int64(out, 4 + 2 * kind, chunk->index_offsets[kind]);
		put_int32(out, 5 + 2 * kind, (int32_t) chunk->indexes[kind].length);
	}
	end_struct(out);
}

static void
put_group(ThriftOut *out, const GroupRecord *group, int ncolumns)
{
	begin_struct(out, LIST_ITEM);
	put_list(out, 1, THRIFT_STRUCT, ncolumns);
	for (int i = 0; i < ncolumns; i++)
		put_chunk(out, &group->chunks[i]);
	put_int64(out, 2, group->uncompressed_size);
	put_int64(out, 3, group->nrows);
	put_int64(out, 5, group->range.offset);
	put_int64(out, 6, group->range.length);
	end_struct(out);
}

static void
emit_footer(ParquetWriter *writer)
{
	int ncolumns = writer->layout->ncolumns;
	ThriftOut out = {0};

	put_int32(&out, 1, 1); /* the format's version */
	layout_put_schema(&out, 2, writer->layout);
	put_int64(&out, 3, writer->base.row_count);
	put_list(&out, 4, THRIFT_STRUCT, writer->ngroups);
	for (int i = 0; i < writer->ngroups; i++)
		put_group(&out, &writer->groups[i], ncolumns);
	put_binary(&out, 6, bytes_of_string(CREATED_BY));

	/* Every column's bounds follow the order of its type. */
	put_list(&out, 7, THRIFT_STRUCT, ncolumns);
	for (int i = 0; i < ncolumns; i++)
	{
		begin_struct(&out, LIST_ITEM);
		put_empty_struct(&out, 1);
		end_struct(&out);
	}

	uint32_t length = (uint32_t) thrift_out_finish(&out).length;

	store_le32(buffer_extend(&out.buffer, sizeof(length)), length);
	buffer_append_string(&out.buffer, MAGIC);
	writer_emit(&writer->base, buffer_bytes(&out.buffer));
}

static const ColumnStats *
parquet_finish(FileWriter *base)
{
	ParquetWriter *writer = (ParquetWriter *) base;
	ColumnStats *stats = mem_new_array(ColumnStats, base->row_type->nfields);

	for (int i = 0; i < base->row_type->nfields; i++)
	{
		stats[i] = extremes_to_stats(&writer->totals[i].extremes);
		stats[i].null_count = writer->totals[i].null_count;
		stats[i].row_count = base->row_count;
	}

	Arena *outer = arena_switch(base->scratch);

	emit_indexes(writer, COLUMN_INDEX);
	emit_indexes(writer, OFFSET_INDEX);
	emit_footer(writer);
	arena_switch(outer);
	return stats;
}

FileWriter *
parquet_writer_open(OutputFile *file, const DataType *row_type, WriteOptions options)
{
	static const FileWriterOps ops = {parquet_append, parquet_size, parquet_flush, parquet_finish};
	FileWriter *base = writer_create(sizeof(ParquetWriter), &ops, file, row_type);
	ParquetWriter *writer = (ParquetWriter *) base;
	Arena *outer = arena_switch(base->arena);

	writer->options = options;
	if (options.row_group_bytes <= 0)
		writer->options.row_group_bytes = DEFAULT_GROUP_BYTES;
	writer->layout = layout_create(row_type);
	writer->totals = mem_new_array(FieldTotals, row_type->nfields);
	for (int i = 0; i < row_type->nfields; i++)
		writer->totals[i].extremes = extremes_create(row_type->fields[i].type);
	writer->group_arena = arena_create("paimon_fdw row group");
	arena_switch(outer);
	writer_emit(base, bytes_of_string(MAGIC));
	return base;
}
