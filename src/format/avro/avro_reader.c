/*
 * avro_reader.c
 *	  Avro files, as batches.
 *
 * Rows are stored whole, so every wanted column is decoded at once.  A batch
 * stays within one block, which holds its strings.  A row's position is known
 * only by reading all that precede it, so a file is a single row group.
 */
#include "format/avro/avro_container.h"
#include "format/avro/avro_decoder.h"
#include "format/format.h"

#define SCOPE_NAME "Avro file"

typedef struct AvroReader
{
	BatchReader base;
	InputFile *file;
	int batch_rows;
	AvroContainer *container; /* NULL if the portion has no rows */
	const AvroDecoder *decoder;
	Vector *rows; /* a struct of the columns */

	ByteCursor input; /* the rest of the current block */
	int64_t rows_left;
} AvroReader;

static bool
decode_batch(AvroReader *reader)
{
	while (reader->rows_left == 0)
	{
		AvroBlock block;

		require_intact(cursor_remaining(&reader->input) == 0,
					   "an Avro block is longer than its rows");
		if (!reader->container || !avro_container_next(reader->container, &block))
			return false;
		reader->input = cursor_over(block.data);
		reader->rows_left = block.nrows;
	}

	reader->base.position += reader->base.nrows;
	reader->base.nrows = (int) LESSER(reader->rows_left, reader->batch_rows);
	reader->rows_left -= reader->base.nrows;
	vector_clear(reader->rows);
	avro_decode(reader->decoder, &reader->input, reader->base.nrows);
	require_intact(!reader->rows->nulls, "an Avro file has a null in place of a row");
	return true;
}

static bool
avro_advance(BatchReader *base)
{
	AvroReader *reader = (AvroReader *) base;
	ErrorScope scope;

	error_scope_enter(&scope, SCOPE_NAME, reader->file->uri);

	bool advanced = decode_batch(reader);

	error_scope_leave(&scope);
	return advanced;
}

static const Vector *
avro_column(BatchReader *base, int column)
{
	return ((AvroReader *) base)->rows->children[column];
}

static BatchReader *
avro_open(InputFile *file, const ReadRequest *request)
{
	static const BatchReaderOps ops = {avro_advance, avro_column};
	AvroReader *reader = mem_new(AvroReader);
	ErrorScope scope;

	batch_reader_init(&reader->base, &ops, request->row_type);
	reader->file = file;
	reader->batch_rows = request_batch_rows(request);
	if (!request_covers(request, 0))
		return &reader->base;

	error_scope_enter(&scope, SCOPE_NAME, file->uri);
	reader->container = avro_container_open(file);
	reader->rows = vector_create(request->row_type, 0);
	reader->decoder = avro_decoder_create(avro_container_schema(reader->container), reader->rows);
	error_scope_leave(&scope);
	return &reader->base;
}

static const DataType *
avro_describe(InputFile *file)
{
	ErrorScope scope;

	error_scope_enter(&scope, SCOPE_NAME, file->uri);

	const DataType *row_type = avro_type_describe(avro_container_schema(avro_container_open(file)));

	error_scope_leave(&scope);
	return row_type;
}

const FileFormat avro_format = {"avro", avro_container_prefetch, avro_open, avro_describe, NULL};
