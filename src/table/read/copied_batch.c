/*
 * copied_batch.c
 *	  A small file's rows, copied into one batch so that the file can be closed.
 *
 * An open file takes kilobytes for each column, however few its rows are.
 */
#include "table/read/copied_batch.h"

typedef struct CopiedBatch
{
	BatchReader reader;
	Vector **columns;
	int nrows; /* not yet returned */
} CopiedBatch;

static bool
copied_advance(BatchReader *reader)
{
	CopiedBatch *self = (CopiedBatch *) reader;

	reader->nrows = self->nrows;
	self->nrows = 0;
	return reader->nrows > 0;
}

static const Vector *
copied_column(BatchReader *reader, int column)
{
	return ((CopiedBatch *) reader)->columns[column];
}

/* False if the copy would be too large. */
static bool
append_batch(CopiedBatch *self, BatchReader *source, size_t max_bytes)
{
	const DataType *row_type = source->row_type;
	Selection selection = source->selection;

	if (selection.count > BATCH_ROWS - self->nrows)
		return false;
	for (int i = 0; i < row_type->nfields; i++)
	{
		const DataType *type = row_type->fields[i].type;
		const Vector *vector = batch_column(source, i);
		bool is_variable = type->storage == STORAGE_BYTES || type_is_nested(type);

		if (!self->columns[i])
			self->columns[i] = vector_create(type, selection.count);
		for (int j = 0; j < selection.count; j++)
		{
			vector_append(self->columns[i],
						  value_copy(type, vector_get(vector, selection_row(selection, j))));
			if (is_variable && arena_size(self->reader.arena) > max_bytes)
				return false;
		}
	}
	self->nrows += selection.count;
	if (!self->reader.origin)
		self->reader.origin = string_copy(source->origin);
	return true;
}

BatchReader *
copied_batch_open(BatchReader *source, size_t max_bytes)
{
	static const BatchReaderOps ops = {copied_advance, copied_column};
	CopiedBatch *self = mem_new(CopiedBatch);

	batch_reader_init(&self->reader, &ops, source->row_type);
	self->columns = mem_new_array(Vector *, source->row_type->nfields);

	Arena *caller = arena_switch(self->reader.arena);
	bool fits = true;

	while (fits && batch_next(source))
		fits = append_batch(self, source, max_bytes);
	arena_switch(caller);
	return fits ? &self->reader : NULL;
}
