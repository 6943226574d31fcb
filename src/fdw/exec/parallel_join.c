/*
 * parallel_join.c
 *	  A hash join whose processes divide the reading of both sides among them.
 *
 * They exchange the build side's rows, and each makes a table of them all. Reading
 * the rows costs far more than that, and lookups then need no shared memory.
 *
 * Whether a build row has a match is known only when all processes have probed. So
 * each marks its matches in the exchange, and the last to finish returns those rows.
 */
#include "postgres.h"

#include "compute/row_loops.h"
#include "fdw/exec/parallel_join.h"

typedef struct BuildSide
{
	BatchReader reader;
	Exchange *exchange;
	BatchReader *input; /* NULL once it has been sent */
	bool is_partial;
	BatchReader *rows;
} BuildSide;

typedef struct MarkingJoin
{
	BatchReader reader;
	Exchange *exchange;
	bool returns_matched; /* the build rows with a match, or else those without */
	bool has_begun;
	int nprobe_columns;
	BatchReader *join; /* NULL once it has ended */
	BatchReader *build_rows;
} MarkingJoin;

static bool
advance_build_side(BatchReader *reader)
{
	BuildSide *self = (BuildSide *) reader;

	if (self->input)
		exchange_send(self->exchange, self->input, self->is_partial, (KeyList){0});
	self->input = NULL;
	return batch_follow(reader, self->rows);
}

/* The column after the input's has each row's position, which so survives a spill. */
static const Vector *
build_side_column(BatchReader *reader, int column)
{
	const BuildSide *self = (BuildSide *) reader;

	if (column < self->rows->row_type->nfields)
		return batch_source_column(reader, self->rows, column);

	Vector *positions = vector_allocate(reader->row_type->fields[column].type, reader->nrows);

	for (int row = 0; row < reader->nrows; row++)
		((int64_t *) positions->values)[row] = reader->position + row;
	return positions;
}

BatchReader *
parallel_join_build_side(Exchange *exchange, BatchReader *input, bool is_partial, int output)
{
	static const BatchReaderOps ops = {advance_build_side, build_side_column};
	BuildSide *self = mem_new(BuildSide);
	int ncolumns = input->row_type->nfields;
	Field *fields = mem_new_array(Field, ncolumns + 1);

	memcpy(fields, input->row_type->fields, ncolumns * sizeof(Field));
	if (output & OUTPUT_BUILD_ROWS)
		fields[ncolumns++] =
			(Field){.id = NO_FIELD_ID, .name = "", .type = type_scalar(TYPE_BIGINT)};
	batch_reader_init(&self->reader, &ops, type_row(fields, ncolumns));
	self->exchange = exchange;
	self->input = input;
	self->is_partial = is_partial;
	self->rows = exchange_open_all(exchange, input->row_type);
	return &self->reader;
}

static bool
advance_marking(BatchReader *reader)
{
	MarkingJoin *self = (MarkingJoin *) reader;

	/* If the others have finished, they have left no probe rows. */
	if (!self->has_begun && !exchange_begin_marking(self->exchange))
		return false;
	self->has_begun = true;
	while (self->join && batch_follow(reader, self->join))
	{
		if (!hash_join_is_at_build_rows(self->join))
			return true;
		exchange_mark(self->exchange, batch_column(self->join, reader->row_type->nfields - 1),
					  self->join->selection);
	}

	/* Only the last process goes on, to return the build rows. */
	if (self->join && !exchange_end_marking(self->exchange))
		return false;
	self->join = NULL;
	if (!batch_follow(reader, self->build_rows))
		return false;
	reader->selection = exchange_select(self->exchange, self->build_rows, self->returns_matched);
	return true;
}

static const Vector *
marking_column(BatchReader *reader, int column)
{
	const MarkingJoin *self = (MarkingJoin *) reader;

	if (self->join)
		return batch_source_column(reader, self->join, column);
	if (column < self->nprobe_columns)
		return hash_join_missing_column(reader, column);
	return batch_source_column(reader, self->build_rows, column - self->nprobe_columns);
}

BatchReader *
parallel_join_open(Exchange *exchange, const JoinRequest *request)
{
	static const BatchReaderOps ops = {advance_marking, marking_column};

	if (!(request->output & OUTPUT_BUILD_ROWS))
		return hash_join_open(request);

	MarkingJoin *self = mem_new(MarkingJoin);
	JoinRequest marking = *request;

	/* The local join reports its matched build rows, which are marked and not returned. */
	marking.output = (request->output & ~OUTPUT_BUILD_ROWS) | OUTPUT_MATCHED_BUILD;
	batch_reader_init(&self->reader, &ops, request->row_type);
	self->exchange = exchange;
	self->returns_matched = request->output & OUTPUT_MATCHED_BUILD;
	self->nprobe_columns = request->probe.reader->row_type->nfields;
	self->join = hash_join_open(&marking);
	self->build_rows =
		exchange_open_all(exchange, ((const BuildSide *) request->build.reader)->rows->row_type);
	return &self->reader;
}
