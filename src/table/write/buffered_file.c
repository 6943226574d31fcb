/*
 * buffered_file.c
 *	  Writing some of a buffer's rows as one whole file.
 */
#include "table/write/buffered_file.h"

#include "table/write/data_file.h"

int64_t
write_buffered_file(DataFile *file, const RowBuffer *buffer, const BucketRows *rows,
					Sequences *sequences, DataFileList earlier, Arena *arena)
{
	Arena *caller = arena_switch(arena_create("paimon data file"));

	data_file_set_keys(file, buffer, rows->rows[0], rows->rows[rows->nrows - 1], arena);
	file->min_sequence = sequences ? sequences_next(sequences, file, earlier) : 0;

	FileWriter *encoder = data_file_open(buffer->layout, file, rows->nrows);

	for (int done = 0; done < rows->nrows; done += BATCH_ROWS)
		data_file_append(file, encoder, buffer, rows->rows + done,
						 LESSER(rows->nrows - done, BATCH_ROWS));

	int64_t plain_size = encoder->plain_size;

	data_file_finish(buffer->layout, file, encoder, arena);
	arena_delete(arena_switch(caller));
	return plain_size;
}
