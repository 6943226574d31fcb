/*
 * batch.c
 *	  The part of a batch reader that all producers share.
 */
#include "vector/batch.h"

#include "base/error.h"

#define AT_END (-1)
#define ALL_ROWS (-1)

static uint64_t last_batch_id = 0;

void
batch_reader_init(BatchReader *reader, const BatchReaderOps *ops, const DataType *row_type)
{
	Arena *caller = arena_switch(arena_create("paimon reader"));

	arena_set_bounded(arena_current());
	*reader = (BatchReader){
		.ops = ops,
		.row_type = row_type,
		.arena = arena_current(),
		.batch_arena = arena_create("paimon batch"),
		.columns = mem_new_array(const Vector *, row_type->nfields),
	};
	arena_switch(caller);
}

bool
batch_next(BatchReader *reader)
{
	while (reader->nrows != AT_END)
	{
		check_interrupts();
		arena_reset(reader->batch_arena);
		memset(reader->columns, 0, reader->row_type->nfields * sizeof(Vector *));
		reader->selection = (Selection){NULL, ALL_ROWS};
		reader->batch_id = ++last_batch_id;

		Arena *caller = arena_switch(reader->batch_arena);
		bool advanced = reader->ops->advance(reader);

		arena_switch(caller);
		if (!advanced)
			reader->nrows = AT_END;
		else if (reader->selection.count == ALL_ROWS)
			reader->selection.count = reader->nrows;
		if (advanced && reader->selection.count > 0)
			return true;
	}
	return false;
}

const Vector *
batch_column(BatchReader *reader, int column)
{
	if (!reader->columns[column])
	{
		Arena *caller = arena_switch(reader->batch_arena);

		reader->columns[column] = reader->ops->column(reader, column);
		arena_switch(caller);
	}
	return reader->columns[column];
}

const Vector *
batch_field(BatchReader *reader, int column, int field)
{
	if (!reader->field || reader->columns[column])
		return NULL;

	Arena *caller = arena_switch(reader->batch_arena);
	const Vector *vector = reader->field(reader, column, field);

	arena_switch(caller);
	return vector;
}

bool
batch_follow(BatchReader *reader, BatchReader *source)
{
	if (!batch_next(source))
		return false;
	reader->nrows = source->nrows;
	reader->position = source->position;
	reader->selection = source->selection;
	reader->origin = source->origin;
	return true;
}

const Vector *
batch_source_column(const BatchReader *reader, BatchReader *source, int column)
{
	source->selection = reader->selection;
	return batch_column(source, column);
}
