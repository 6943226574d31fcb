/*
 * buffered_file.c
 *	  Between a buffer's rows and whole files.
 */
#include "table/write/buffered_file.h"

#include "table/write/data_file.h"

int64_t
write_buffered_file(DataFile *file, const RowBuffer *buffer, const BucketRows *rows,
					Sequences *sequences, DataFileList earlier, Arena *arena)
{
	Arena *caller = arena_switch(arena_create("paimon data file"));

	data_file_set_keys(file, buffer, rows->rows[0], rows->rows[rows->nrows - 1], arena);
	if (sequences)
		file->min_sequence = sequences_next(sequences, file, earlier);

	FileWriter *encoder = data_file_open(buffer->layout, file, rows->nrows);

	for (int done = 0; done < rows->nrows; done += BATCH_ROWS)
		data_file_append(file, encoder, buffer, rows->rows + done,
						 LESSER(rows->nrows - done, BATCH_ROWS));

	int64_t plain_size = encoder->plain_size;

	data_file_finish(buffer->layout, file, encoder, arena);
	arena_delete(arena_switch(caller));
	return plain_size;
}

void
load_buffered_file(RowBuffer *buffer, const DataFile *file)
{
	const WriteLayout *layout = buffer->layout;
	int ncolumns = layout->version->schema->row_type->nfields;
	Arena *scratch = arena_create("paimon file rows");
	Arena *caller = arena_switch(scratch);
	BatchReader *reader = data_file_read(layout, file);
	Value *values = mem_new_array(Value, ncolumns);

	while (batch_next(reader))
	{
		for (int row = 0; row < reader->nrows; row++)
		{
			RowKind kind = layout->is_keyed
							   ? VECTOR_AT(int32_t, batch_column(reader, layout->kind_column), row)
							   : ROW_INSERT;

			for (int i = 0; i < ncolumns; i++)
				values[i] = vector_get(batch_column(reader, layout->first_value_column + i), row);
			row_buffer_add(buffer, kind, values);
			if (layout->row_id_column >= 0)
				row_buffer_add_row_id(buffer,
									  vector_get(batch_column(reader, layout->row_id_column), row));
		}
	}
	arena_switch(caller);
	arena_delete(scratch);
}

BucketRows
all_buffered_rows(const RowBuffer *buffer)
{
	BucketRows all = {0};

	for (int i = 0; i < buffer->nrows; i++)
		*array_push(all.rows, all.nrows) = i;
	return all;
}
