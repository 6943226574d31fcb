/*
 * spill_format.c
 *	  Some rows of a batch as bytes, which only the processes of the same query read again.
 *
 * A chunk is its number of rows, a byte of flags for each column, and then the
 * columns: any NULL marks and scales, and the values.
 */
#include "compute/spill_format.h"

#include "base/error.h"
#include "compute/row_loops.h"
#include "vector/decimal.h"

/* The low bits of a column's flags are its storage, which can vary for a DECIMAL. */
#define STORAGE_MASK 0x0f
#define HAS_NULLS 0x10
#define HAS_SCALES 0x20

/* The type of a column's vectors that have this storage. */
static const DataType *
stored_type(const DataType *declared, Storage storage)
{
	static const DataType numeric = {.kind = TYPE_DATUM, .storage = STORAGE_BYTES, .precision = -1};

	if (type_is_varying(declared))
		return storage == STORAGE_BYTES ? &numeric : decimal_type_in(storage, declared->scale);
	if (storage != declared->storage)
		fail(FAIL_TYPE_MISMATCH, "stored rows do not have the types of their columns");
	return declared;
}

static void
write_bytes(Bytes bytes, ByteBuffer *out)
{
	uint8_t *target = buffer_extend(out, sizeof(uint32_t) + bytes.length);

	store_le32(target, (uint32_t) bytes.length);
	if (bytes.length > 0)
		memcpy(target + sizeof(uint32_t), bytes.data, bytes.length);
}

static Bytes
read_bytes(ByteCursor *in, ChunkBatch *batch)
{
	uint32_t length = cursor_le32(in);

	return slab_copy_bytes(&batch->strings, cursor_take(in, length));
}

static const DataType *
item_type(const DataType *type, int item)
{
	return type->storage == STORAGE_LIST ? type->element : type->fields[item].type;
}

/* For nested values, which are rare enough here to go one at a time. */
static void
write_value(const DataType *type, Value value, ByteBuffer *out)
{
	buffer_append(out, bytes_of(&value, sizeof(value)));
	if (!value.is_null && type->storage == STORAGE_BYTES)
		write_bytes(value.bytes, out);
	for (int i = 0; !value.is_null && type_is_nested(type) && i < value.count; i++)
		write_value(item_type(type, i), value.items[i], out);
}

static Value
read_value(const DataType *type, ByteCursor *in, ChunkBatch *batch)
{
	Value value;

	memcpy(&value, cursor_take(in, sizeof(value)).data, sizeof(value));
	if (!value.is_null && type->storage == STORAGE_BYTES)
		value.bytes = read_bytes(in, batch);
	if (value.is_null || !type_is_nested(type))
		return value;
	value.items = mem_new_array(Value, value.count);
	for (int i = 0; i < value.count; i++)
		value.items[i] = read_value(item_type(type, i), in, batch);
	return value;
}

static void
write_marks(const uint8_t *marks, Selection rows, ByteBuffer *out)
{
	uint8_t *target = marks ? buffer_extend(out, rows.count) : NULL;

	for (int i = 0; marks && i < rows.count; i++)
		target[i] = marks[selection_row(rows, i)];
}

#define WRITE_SLOTS(width) \
	FOR_EACH_SELECTED_SLOT(vector, rows, \
						   memcpy(target + (size_t) i * (width), values + slot * (width), width))

static void
write_numbers(const Vector *vector, Selection rows, ByteBuffer *out)
{
	size_t width = storage_width(vector->type->storage);
	uint8_t *target = buffer_extend(out, rows.count * width);
	const uint8_t *values = vector->values;

	if (width == 4)
		WRITE_SLOTS(4);
	else if (width == 8)
		WRITE_SLOTS(8);
	else
		WRITE_SLOTS(width);
}

static void
write_column(const Vector *vector, Selection rows, ByteBuffer *out)
{
	if (type_is_nested(vector->type))
	{
		for (int i = 0; i < rows.count; i++)
			write_value(vector->type, vector_get(vector, selection_row(rows, i)), out);
		return;
	}
	write_marks(vector->nulls, rows, out);
	write_marks(vector->scales, rows, out);
	if (vector->type->storage != STORAGE_BYTES)
		write_numbers(vector, rows, out);
	for (int i = 0; vector->type->storage == STORAGE_BYTES && i < rows.count; i++)
	{
		int row = selection_row(rows, i);

		write_bytes(vector_is_null(vector, row) ? bytes_of(NULL, 0) : VECTOR_AT(Bytes, vector, row),
					out);
	}
}

/* About what write_value() writes. */
static size_t
value_size(const DataType *type, Value value)
{
	size_t size = sizeof(value);

	if (!value.is_null && type->storage == STORAGE_BYTES)
		size += value.bytes.length;
	for (int i = 0; !value.is_null && type_is_nested(type) && i < value.count; i++)
		size += value_size(item_type(type, i), value.items[i]);
	return size;
}

static int
fitting_values(const Vector *vector, Selection rows, size_t limit)
{
	bool is_nested = type_is_nested(vector->type);
	size_t size = 0;

	if (!is_nested && vector->type->storage != STORAGE_BYTES)
		return rows.count;
	for (int i = 0; i < rows.count; i++)
	{
		int row = selection_row(rows, i);

		if (is_nested)
			size += value_size(vector->type, vector_get(vector, row));
		else if (!vector_is_null(vector, row))
			size += VECTOR_AT(Bytes, vector, row).length;
		if (size > limit && i > 0)
			return i;
	}
	return rows.count;
}

int
chunk_fitting_rows(const DataType *row_type, const Vector *const *vectors, Selection rows,
				   size_t column_bytes)
{
	for (int i = 0; i < row_type->nfields; i++)
		rows.count = fitting_values(vectors[i], rows, column_bytes);
	return rows.count;
}

void
chunk_write(const DataType *row_type, const Vector *const *vectors, Selection rows, ByteBuffer *out)
{
	uint8_t *header = buffer_extend(out, sizeof(uint16_t) + row_type->nfields);

	store_le16(header, (uint16_t) rows.count);
	for (int i = 0; i < row_type->nfields; i++)
	{
		const Vector *vector = vectors[i];

		header[sizeof(uint16_t) + i] =
			(uint8_t) (vector->type->storage | (vector->nulls ? HAS_NULLS : 0) |
					   (vector->scales ? HAS_SCALES : 0));
	}
	for (int i = 0; i < row_type->nfields; i++)
		write_column(vectors[i], rows, out);
}

static void
read_column(Vector *vector, uint8_t flags, int count, ByteCursor *in, ChunkBatch *batch)
{
	if (type_is_nested(vector->type))
	{
		for (int i = 0; i < count; i++)
			vector_append(vector, read_value(vector->type, in, batch));
		return;
	}

	const uint8_t *nulls = flags & HAS_NULLS ? cursor_take(in, count).data : NULL;
	void *values = vector_extend(vector, count);
	size_t size = count * storage_width(vector->type->storage);

	for (int i = 0; nulls && i < count; i++)
	{
		if (nulls[i])
			vector_set_null(vector, batch->nrows + i);
	}
	if (flags & HAS_SCALES)
	{
		if (!vector->scales)
			vector->scales = memset(mem_alloc(BATCH_ROWS), vector->type->scale, BATCH_ROWS);
		memcpy((uint8_t *) vector->scales + batch->nrows, cursor_take(in, count).data, count);
	}
	if (vector->type->storage != STORAGE_BYTES)
		memcpy(values, cursor_take(in, size).data, size);
	for (int i = 0; vector->type->storage == STORAGE_BYTES && i < count; i++)
		((Bytes *) values)[i] = read_bytes(in, batch);
}

bool
chunk_read(const DataType *row_type, ByteCursor *in, ChunkBatch *batch)
{
	ByteCursor cursor = *in;
	int count = cursor_le16(&cursor);
	const uint8_t *flags = cursor_take(&cursor, row_type->nfields).data;

	if (batch->nrows + count > BATCH_ROWS)
		return false;
	for (int i = 0; i < row_type->nfields; i++)
	{
		const DataType *type = stored_type(row_type->fields[i].type, flags[i] & STORAGE_MASK);

		if (!batch->columns[i])
			batch->columns[i] = vector_create(type, BATCH_ROWS);
		else if (batch->columns[i]->type != type)
			return false;
	}
	for (int i = 0; i < row_type->nfields; i++)
		read_column(batch->columns[i], flags[i], count, &cursor, batch);
	batch->nrows += count;
	*in = cursor;
	return true;
}
