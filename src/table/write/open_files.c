/*
 * open_files.c
 *	  The data files that a transaction's writer has begun and not finished.
 */
#include "table/write/open_files.h"

#include "table/write/data_file.h"

/* For the bucket's rows from that one on. */
static OpenFile *
open_file(OpenFiles *files, const RowSource *source, const BucketRows *bucket, int first_row)
{
	DataFile *file =
		data_file_create(files->layout, bucket->partition, bucket->bucket, files->pending->arena);
	PendingFile *pending = pending_files_add(files->pending, file, source->stamp);

	pending_file_link(pending, 0);

	Arena *caller = arena_switch(files->pending->arena);

	files->items[files->count] = (OpenFile){pending, arena_create("paimon data file"), NULL};

	OpenFile *open = &files->items[files->count++];

	arena_switch(open->arena);
	data_file_set_keys(file, source->buffer, first_row, bucket->rows[bucket->nrows - 1],
					   files->pending->arena);
	file->min_sequence =
		sequences_next(source->sequences, file, pending_chain_records(pending->previous));
	open->encoder = data_file_open(files->layout, file, bucket->nrows);
	arena_switch(caller);
	return open;
}

void
open_files_forget(OpenFiles *files, OpenFile *open)
{
	arena_delete(open->arena);
	*open = files->items[--files->count];
}

void
open_files_close(OpenFiles *files, OpenFile *open)
{
	open->pending->plain_size = open->encoder->plain_size;
	data_file_finish(files->layout, open->pending->file, open->encoder, files->pending->arena);
	open_files_forget(files, open);
}

static OpenFile *
file_for(OpenFiles *files, const RowSource *source, const BucketRows *bucket, int first_row)
{
	for (int i = 0; i < files->count; i++)
	{
		const DataFile *file = files->items[i].pending->file;

		if (file->bucket == bucket->bucket && bytes_equal(file->partition, bucket->partition))
			return &files->items[i];
	}
	return open_file(files, source, bucket, first_row);
}

void
open_files_relieve(const OpenFiles *files, size_t budget)
{
	for (int round = 0; round < files->count; round++)
	{
		FileWriter *largest = files->items[0].encoder;
		size_t total = 0;

		for (int i = 0; i < files->count; i++)
		{
			total += writer_memory(files->items[i].encoder);
			if (writer_memory(files->items[i].encoder) > writer_memory(largest))
				largest = files->items[i].encoder;
		}
		if (total <= budget)
			return;
		writer_flush(largest);
	}
}

void
open_files_write(OpenFiles *files, const RowSource *source, const BucketRows *bucket,
				 bool may_stay_open)
{
	const WriteLayout *layout = files->layout;

	for (int done = 0; done < bucket->nrows;)
	{
		int first_row = bucket->rows[done];
		OpenFile *open = file_for(files, source, bucket, first_row);
		PendingFile *pending = open->pending;
		bool is_full = false;

		pending->stamp.command = LESSER(pending->stamp.command, source->stamp.command);
		pending->last_command = GREATER(pending->last_command, source->last_command);
		while (done < bucket->nrows && !is_full)
		{
			int count = LESSER(bucket->nrows - done, BATCH_ROWS);

			data_file_append(pending->file, open->encoder, source->buffer, bucket->rows + done,
							 count);
			done += count;
			is_full = writer_size(open->encoder) >= layout->target_file_size;
		}
		if (is_full)
			data_file_set_keys(pending->file, source->buffer, first_row, bucket->rows[done - 1],
							   files->pending->arena);
		if (is_full || !may_stay_open || files->count > MAX_OPEN_FILES)
			open_files_close(files, open);
	}
}
