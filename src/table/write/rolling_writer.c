/*
 * rolling_writer.c
 *	  Writing a stream of batches to one bucket, as files of the table's target size.
 */
#include "table/write/rolling_writer.h"

#include "base/bounds.h"
#include "base/buffer.h"
#include "scan/system_fields.h"
#include "spec/binary_row.h"
#include "table/write/data_file.h"
#include "vector/selection.h"

/* A row group waits in memory, so it ends here even if "file.block-size" allows more. */
#define DEFAULT_MEMORY ((size_t) (48 * MIB))

struct RollingWriter
{
	RollingTarget target;
	Arena *arena;
	int *positions; /* of each column of the file type, in the row type */
	DataFileList finished;
	int64_t rows_written; /* to finished files */

	DataFile *file; /* NULL between files */
	Arena *file_arena;
	FileWriter *encoder;
	ByteBuffer last_key;
};

const DataType *
record_type_of(const WriteLayout *layout)
{
	const DataType *row_type = layout->version->schema->row_type;
	Field *fields = NULL;
	int count = 0;

	if (!layout->is_keyed)
		return row_type;
	for (int i = 0; i < row_type->nfields; i++)
		*array_push(fields, count) = row_type->fields[i];
	*array_push(fields, count) = system_field(FIELD_ID_SEQUENCE_NUMBER);
	*array_push(fields, count) = system_field(FIELD_ID_VALUE_KIND);
	return type_row(fields, count);
}

RollingWriter *
rolling_writer_open(const RollingTarget *target, const DataType *row_type)
{
	const WriteLayout *layout = target->layout;
	const DataType *key_type = layout->version->schema->key_type;
	RollingWriter *writer = mem_new(RollingWriter);

	writer->target = *target;
	writer->target.memory = target->memory > 0 ? target->memory : DEFAULT_MEMORY;
	writer->arena = arena_current();
	writer->file_arena = arena_create("paimon rolled file");
	writer->positions = type_positions(layout->file_type, row_type);
	buffer_reserve(&writer->last_key, 0);

	/* A keyed file starts with copies of the key's columns, under other ids. */
	for (int i = 0; layout->is_keyed && i < key_type->nfields; i++)
		writer->positions[i] = type_find_field_id(row_type, key_type->fields[i].id);
	return writer;
}

static void
start_file(RollingWriter *writer)
{
	const RollingTarget *target = &writer->target;
	const WriteLayout *layout = target->layout;
	DataFile *file = (target->is_changelog ? changelog_file_create : data_file_create)(
		layout, target->partition, target->bucket, writer->arena);
	Arena *caller = arena_switch(writer->file_arena);

	file->level = target->level;
	file->source = target->source;
	file->min_sequence = INT64_MAX;
	file->max_sequence = INT64_MIN;
	leftovers_add_data_file(target->leftovers, layout, file);
	writer->file = file;
	writer->encoder =
		data_file_open(layout, file, target->expected_rows > 0 ? target->expected_rows : INT64_MAX);
	arena_switch(caller);
}

static void
end_file(RollingWriter *writer)
{
	const RollingTarget *target = &writer->target;
	DataFile *file = writer->file;
	Arena *caller = arena_switch(writer->arena);

	data_file_finish(target->layout, file, writer->encoder, writer->arena);
	if (target->layout->is_keyed)
		file->max_key = bytes_copy(buffer_bytes(&writer->last_key));
	else
	{
		file->min_sequence = target->first_sequence + writer->rows_written;
		file->max_sequence = file->min_sequence + file->row_count - 1;
	}
	writer->rows_written += file->row_count;
	*array_push(writer->finished.items, writer->finished.count) = file;
	writer->file = NULL;
	arena_switch(caller);
	arena_reset(writer->file_arena);
}

static Bytes
key_of_row(const DataType *key_type, const Vector *const *columns, int row)
{
	Value *key = mem_new_array(Value, key_type->nfields);

	for (int i = 0; i < key_type->nfields; i++)
		key[i] = vector_get(columns[i], row);
	return binary_row_encode(key_type, key);
}

/* Widens the file's ranges of keys and sequence numbers, and counts its retractions. */
static void
describe_records(RollingWriter *writer, const Vector *const *columns, Selection rows)
{
	const WriteLayout *layout = writer->target.layout;
	const DataType *key_type = layout->version->schema->key_type;
	const Vector *sequences = columns[layout->sequence_column];
	const Vector *kinds = columns[layout->kind_column];
	DataFile *file = writer->file;
	int64_t least = file->min_sequence;
	int64_t greatest = file->max_sequence;
	int retractions = 0;

	FOR_EACH_ROW(rows, {
		int64_t sequence = VECTOR_AT(int64_t, sequences, row);

		least = LESSER(least, sequence);
		greatest = GREATER(greatest, sequence);
		retractions += row_kind_retracts(VECTOR_AT(int32_t, kinds, row));
	});
	file->min_sequence = least;
	file->max_sequence = greatest;
	file->retraction_count += retractions;

	writer->last_key.length = 0;
	buffer_append(&writer->last_key,
				  key_of_row(key_type, columns, selection_row(rows, rows.count - 1)));
	if (writer->encoder->row_count == 0)
	{
		Bytes first = key_of_row(key_type, columns, selection_row(rows, 0));
		Arena *caller = arena_switch(writer->arena);

		file->min_key = bytes_copy(first);
		arena_switch(caller);
	}
}

void
rolling_writer_append(RollingWriter *writer, BatchReader *reader)
{
	const WriteLayout *layout = writer->target.layout;

	if (reader->selection.count == 0)
		return;

	Arena *caller = arena_switch(reader->batch_arena);
	const Vector **columns = mem_new_array(const Vector *, layout->file_type->nfields);

	for (int i = 0; i < layout->file_type->nfields; i++)
		columns[i] = batch_column(reader, writer->positions[i]);
	if (!writer->file)
		start_file(writer);
	if (layout->is_keyed)
		describe_records(writer, columns, reader->selection);
	writer_append(writer->encoder, columns, reader->selection);
	if (writer_size(writer->encoder) >= layout->target_file_size ||
		writer_memory(writer->encoder) > writer->target.memory)
	{
		/* Open pages count uncompressed.  A file that ended by that might be compacted for ever. */
		writer_flush(writer->encoder);
		if (writer_size(writer->encoder) >= layout->target_file_size / 10 * 9)
			end_file(writer);
	}
	arena_switch(caller);
}

DataFileList
rolling_writer_finish(RollingWriter *writer)
{
	if (writer->file)
		end_file(writer);

	DataFileList files = writer->finished;

	writer->finished = (DataFileList){0};
	return files;
}

DataFileList
rolling_write_all(const RollingTarget *target, BatchReader *reader)
{
	RollingWriter *writer = rolling_writer_open(target, reader->row_type);

	while (batch_next(reader))
		rolling_writer_append(writer, reader);
	return rolling_writer_finish(writer);
}
