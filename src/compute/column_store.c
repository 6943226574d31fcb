/*
 * column_store.c
 *	  Rows that are kept in memory, column by column.
 */
#include "compute/column_store.h"

#include "compute/row_loops.h"

/*
 * Rows of a store up to this size are handed out as codes into it. Later
 * operators then do their work once for each stored row.
 */
#define MAX_DICTIONARY_ROWS 16384
#define MAX_DICTIONARY_STRINGS (1 << 18) /* on which work costs more */

typedef struct StoreReader
{
	BatchReader reader;
	const ColumnStore *store;
	int next_row;
} StoreReader;

ColumnStore *
column_store_create(const DataType *row_type)
{
	ColumnStore *store = mem_new(ColumnStore);

	store->arena = arena_current();
	store->row_type = row_type;
	store->columns = mem_new_array(Vector *, row_type->nfields);
	store->borrows_strings = mem_new_array(bool, row_type->nfields);
	for (int i = 0; i < row_type->nfields; i++)
		store->columns[i] = vector_create(row_type->fields[i].type, 0);
	return store;
}

#define COPY_SLOTS(width) \
	FOR_EACH_SELECTED_SLOT(source, rows, \
						   memcpy(out + (size_t) i * (width), in + slot * (width), width))

static void
append_scalars(Vector *target, const Vector *source, Selection rows)
{
	int start = target->length;
	char *restrict out = vector_extend(target, rows.count);
	const char *in = source->values;

	switch (storage_width(target->type->storage))
	{
		case 1:
			COPY_SLOTS(1);
			break;
		case 4:
			COPY_SLOTS(4);
			break;
		case 8:
			COPY_SLOTS(8);
			break;
		default:
			COPY_SLOTS(16);
			break;
	}
	for (int i = 0; source->nulls && i < rows.count; i++)
	{
		if (source->nulls[selection_row(rows, i)])
			vector_set_null(target, start + i);
	}
}

static void
keep_strings(ColumnStore *store, Vector *column, int start)
{
	Bytes *strings = column->values;

	for (int row = start; row < column->length; row++)
	{
		strings[row] = vector_is_null(column, row) ? bytes_of(NULL, 0)
												   : slab_copy_bytes(&store->strings, strings[row]);
		store->longest_string = GREATER(store->longest_string, strings[row].length);
	}
}

static void
append_nested(ColumnStore *store, Vector *target, const Vector *source, Selection rows)
{
	for (int i = 0; i < rows.count; i++)
	{
		Value value = vector_get(source, selection_row(rows, i));
		Arena *caller = arena_switch(store->arena);

		vector_append(target, value_copy(target->type, value));
		arena_switch(caller);
	}
}

void
column_store_append(ColumnStore *store, const Vector *const *vectors, Selection rows)
{
	for (int i = 0; i < store->row_type->nfields; i++)
	{
		Vector *column = store->columns[i];

		column->dictionary_id = 0;
		if (type_is_nested(column->type))
		{
			append_nested(store, column, vectors[i], rows);
			continue;
		}

		Arena *caller = arena_switch(store->arena);

		append_scalars(column, vectors[i], rows);
		if (column->type->storage == STORAGE_BYTES && !store->borrows_strings[i])
			keep_strings(store, column, store->count);
		arena_switch(caller);
	}
	store->count += rows.count;
}

/* Inlined for each width, so that the copy becomes a single move. */
static ALWAYS_INLINE void *
take_items(const void *items, size_t width, const uint32_t *rows, int nrows, Selection selection)
{
	char *restrict out =
		selection.count < nrows ? mem_alloc_zero(nrows * width) : mem_alloc(nrows * width);

	for (int i = 0; i < selection.count; i++)
	{
		size_t row = selection_row(selection, i);

		memcpy(out + row * width, (const char *) items + rows[row] * width, width);
	}
	return out;
}

static void *
take_values(const Vector *source, const uint32_t *rows, int nrows, Selection selection)
{
	switch (storage_width(source->type->storage))
	{
		case 1:
			return take_items(source->values, 1, rows, nrows, selection);
		case 4:
			return take_items(source->values, 4, rows, nrows, selection);
		case 8:
			return take_items(source->values, 8, rows, nrows, selection);
		default:
			return take_items(source->values, 16, rows, nrows, selection);
	}
}

const Vector *
vector_take(const Vector *source, const uint32_t *rows, int nrows, Selection selection)
{
	Vector *result = mem_copy(source, sizeof(Vector));

	result->length = nrows;
	if (source->nulls)
		result->nulls = take_items(source->nulls, 1, rows, nrows, selection);
	if (source->scales)
		result->scales = take_items(source->scales, 1, rows, nrows, selection);

	if (source->codes)
		result->codes = take_items(source->codes, sizeof(uint32_t), rows, nrows, selection);
	else if (source->type->storage != STORAGE_STRUCT)
		result->values = take_values(source, rows, nrows, selection); /* a list's child is shared */
	else
	{
		result->children = mem_new_array(Vector *, source->type->nfields);
		for (int i = 0; i < source->type->nfields; i++)
			result->children[i] =
				(Vector *) vector_take(source->children[i], rows, nrows, selection);
	}
	return result;
}

const Vector *
column_store_take(ColumnStore *store, int column, const uint32_t *rows, int nrows,
				  Selection selection)
{
	Vector *source = store->columns[column];

	if (type_is_nested(source->type) ||
		store->count >
			(source->type->storage == STORAGE_BYTES ? MAX_DICTIONARY_STRINGS : MAX_DICTIONARY_ROWS))
		return vector_take(source, rows, nrows, selection);
	if (source->dictionary_id == 0)
		source->dictionary_id = dictionary_new_id();

	Vector *result = mem_copy(source, sizeof(Vector));
	uint32_t *codes = mem_new_array(uint32_t, nrows);

	for (int i = 0; i < selection.count; i++)
		codes[selection_row(selection, i)] = rows[selection_row(selection, i)];
	result->length = nrows;
	result->codes = codes;
	result->dictionary_size = store->count;
	if (source->nulls)
		result->nulls = take_items(source->nulls, 1, rows, nrows, selection);
	return result;
}

static bool
advance_store(BatchReader *reader)
{
	StoreReader *self = (StoreReader *) reader;

	reader->position = self->next_row;
	reader->nrows = LESSER(self->store->count - self->next_row, BATCH_ROWS);
	self->next_row += reader->nrows;
	return reader->nrows > 0;
}

const Vector *
column_store_slice(const ColumnStore *store, int column, int first, int count)
{
	Vector *slice = vector_slice(store->columns[column], first);

	slice->length = count;
	return slice;
}

static const Vector *
stored_column(BatchReader *reader, int column)
{
	return column_store_slice(((StoreReader *) reader)->store, column, (int) reader->position,
							  reader->nrows);
}

BatchReader *
column_store_open(const ColumnStore *store)
{
	static const BatchReaderOps ops = {advance_store, stored_column};
	StoreReader *self = mem_new(StoreReader);

	batch_reader_init(&self->reader, &ops, store->row_type);
	self->store = store;
	return &self->reader;
}

const Vector *const *
batch_all_columns(BatchReader *reader)
{
	for (int i = 0; i < reader->row_type->nfields; i++)
		batch_column(reader, i);
	return reader->columns;
}
