/*
 * orc_values.c
 *	  Decoding the streams of an ORC column into a vector.
 *
 * Streams hold nothing for a NULL, nor for the fields of a NULL struct.  So
 * values are decoded side by side, and then spread out over their rows.
 *
 * The number of a list's elements is only what its lengths claim.  Arrays for
 * them therefore grow as the streams prove to hold that many.
 */
#include "format/orc/orc_values.h"

#include "base/bounds.h"
#include "vector/decimal.h"

/* Values by which such an array grows at a time. */
#define GROWTH_STEP (8 * BATCH_ROWS)

static Vector *read_vector(OrcColumn *column, int count, uint8_t *parent_nulls);

/* One more slot is there to be read, but not to be used. */
static void *
alloc_values(int count, size_t width)
{
	return buffer_create(size_of_array(count, width)).data;
}

static int64_t *
read_integers(OrcDecoder *decoder, int count)
{
	ByteBuffer values = buffer_create(LESSER(count, GROWTH_STEP) * sizeof(int64_t));

	for (int left = count; left > 0; left -= GROWTH_STEP)
	{
		int step = LESSER(left, GROWTH_STEP);

		check_interrupts();
		orc_decoder_read(decoder, (int64_t *) buffer_extend(&values, step * sizeof(int64_t)), step);
	}
	return (int64_t *) values.data;
}

static uint8_t *
read_bits(OrcDecoder *decoder, int count)
{
	ByteBuffer bits = buffer_create(LESSER(count, GROWTH_STEP));

	for (int left = count; left > 0; left -= GROWTH_STEP)
	{
		int step = LESSER(left, GROWTH_STEP);

		orc_decoder_read_bits(decoder, buffer_extend(&bits, step), step);
	}
	return bits.data;
}

static ALWAYS_INLINE void
spread_of_width(char *rows, const char *values, size_t width, const uint8_t *nulls, int count)
{
	for (int i = 0; i < count; i++)
	{
		memcpy(rows + i * width, values, width);
		values += nulls[i] ? 0 : width;
	}
}

/* A NULL gets the value after it, so the slot after the last value is read too. */
static void *
spread(void *values, size_t width, const uint8_t *nulls, int count)
{
	if (!nulls)
		return values;

	char *rows = alloc_values(count, width);

	/* With a constant width, each copy is one instruction. */
	if (width == 1)
		spread_of_width(rows, values, 1, nulls, count);
	else if (width == 4)
		spread_of_width(rows, values, 4, nulls, count);
	else if (width == 8)
		spread_of_width(rows, values, 8, nulls, count);
	else
		spread_of_width(rows, values, 16, nulls, count);
	return rows;
}

static int
count_present(const uint8_t *nulls, int count)
{
	int nnulls = 0;

	for (int i = 0; nulls && i < count; i++)
		nnulls += nulls[i];
	return count - nnulls;
}

static uint8_t *
read_nulls(OrcColumn *column, int count, uint8_t *parent_nulls)
{
	if (!column->present)
		return parent_nulls;

	uint8_t *present = read_bits(column->present, count_present(parent_nulls, count));
	uint8_t *nulls = spread(present, 1, parent_nulls, count);

	for (int i = 0; i < count; i++)
		nulls[i] ^= 1;
	for (int i = 0; parent_nulls && i < count; i++)
		nulls[i] = parent_nulls[i] ? 1 : nulls[i];
	return count_present(nulls, count) < count ? nulls : NULL;
}

static int32_t *
read_int32s(OrcDecoder *decoder, int count)
{
	const int64_t *wide = read_integers(decoder, count);
	int32_t *values = alloc_values(count, sizeof(int32_t));
	uint64_t biased = 0;

	for (int i = 0; i < count; i++)
	{
		values[i] = (int32_t) wide[i];
		biased |= (uint64_t) wide[i] - INT32_MIN;
	}
	require_intact(biased <= UINT32_MAX, "an ORC integer is out of range");
	return values;
}

static void *
read_reals(OrcColumn *column, int count)
{
	size_t width = storage_width(column->type->storage);
	const uint8_t *stored = orc_stream_take(&column->data->stream, count * width);

	return memcpy(alloc_values(count, width), stored, count * width);
}

/* A zigzag integer of up to 128 bits.  Most end within the first 64. */
static Int128
read_wide_varint(OrcStream *stream)
{
	uint64_t low = 0;
	int shift = 0;

	for (; shift < 63; shift += 7)
	{
		uint8_t byte = orc_stream_byte(stream);

		low |= (uint64_t) (byte & 0x7f) << shift;
		if (byte < 0x80)
			return zigzag_decode(low);
	}
	for (UInt128 value = low; shift < 128; shift += 7)
	{
		uint8_t byte = orc_stream_byte(stream);

		value |= (UInt128) (byte & 0x7f) << shift;
		if (byte < 0x80 && (shift + 7 < 128 || byte >> (128 - shift) == 0))
			return (Int128) ((value >> 1) ^ -(value & 1));
	}
	fail(FAIL_DAMAGED, "a decimal has too many digits");
}

/* Each value has its own scale, because Java drops trailing zeros. */
static void *
read_decimals(OrcColumn *column, int count)
{
	const DataType *type = column->type;
	const int64_t *scales = read_integers(column->extra, count);
	void *values = alloc_values(count, storage_width(type->storage));
	UInt128 limit = power_of_ten(type->precision);

	for (int i = 0; i < count; i++)
	{
		Int128 value = read_wide_varint(&column->data->stream);
		bool scaled =
			scales[i] == type->scale || (scales[i] == (int32_t) scales[i] &&
										 decimal_rescale(value, scales[i], type->scale, &value));

		check_interrupts_at(i);
		require_intact(scaled && decimal_magnitude(value) < limit, "a stored value does not fit %s",
					   type_name(type));
		if (type->storage == STORAGE_INT64)
			((int64_t *) values)[i] = (int64_t) value;
		else
			((Int128 *) values)[i] = value;
	}
	return values;
}

static void *
read_timestamps(OrcColumn *column, int count)
{
	const int64_t *seconds = read_integers(column->data, count);
	const int64_t *nanos = read_integers(column->extra, count);
	void *values = alloc_values(count, storage_width(column->type->storage));

	orc_clock_convert(column->clock, seconds, nanos, count, values);
	return values;
}

static Bytes *
cut_strings(const DataType *type, const uint8_t *text, const int64_t *lengths, int count)
{
	Bytes *strings = alloc_values(count, sizeof(Bytes));

	for (int i = 0; i < count; i++)
	{
		strings[i] = bytes_of(text, lengths[i]);
		text += lengths[i];
	}

	/* ORC pads a CHAR, and Java takes all trailing spaces off again. */
	for (int i = 0; type->kind == TYPE_CHAR && i < count; i++)
	{
		while (strings[i].length > 0 && strings[i].data[strings[i].length - 1] == ' ')
			strings[i].length--;
	}
	return strings;
}

static Bytes *
read_strings(OrcColumn *column, int count)
{
	const int64_t *lengths = read_integers(column->extra, count);
	const uint8_t *text = orc_stream_take(&column->data->stream, orc_sum_lengths(lengths, count));

	return cut_strings(column->type, text, lengths, count);
}

static void
load_dictionary(OrcColumn *column)
{
	Arena *caller = arena_switch(column->stripe->arena);
	const OrcLayout *layout = orc_column_layout(column);
	Bytes text = orc_read_range(&column->stripe->file->source,
								layout->streams[STREAM_DICTIONARY_DATA], MAX_ALLOCATION);

	/* Entries are distinct, so only one can be empty. */
	require_intact(layout->dictionary_size <= text.length + 1,
				   "an ORC dictionary has an invalid size");

	int count = (int) layout->dictionary_size;
	int64_t *lengths = read_integers(orc_column_open_integers(column, STREAM_LENGTH, false), count);

	require_intact((size_t) orc_sum_lengths(lengths, count) <= text.length,
				   "an ORC dictionary is shorter than its entries");
	column->dictionary = cut_strings(column->type, text.data, lengths, count);
	column->dictionary_id = dictionary_new_id();

	/* A vector's dictionary cannot be empty, though every row may be NULL. */
	if (count == 0)
		column->dictionary[0] = bytes_of(text.data, 0);
	mem_free(lengths);
	arena_switch(caller);
}

static void
read_codes(OrcColumn *column, Vector *vector, int npresent)
{
	uint64_t size = orc_column_layout(column)->dictionary_size;
	const int64_t *stored = read_integers(column->data, npresent);
	uint32_t *codes = alloc_values(npresent, sizeof(uint32_t));
	bool in_range = true;

	for (int i = 0; i < npresent; i++)
	{
		codes[i] = (uint32_t) stored[i];
		in_range &= (uint64_t) stored[i] < size;
	}
	require_intact(in_range, "an ORC value is not in its dictionary");
	codes[npresent] = 0;

	if (!column->dictionary)
		load_dictionary(column);
	vector->values = column->dictionary;
	vector->codes = spread(codes, sizeof(uint32_t), vector->nulls, vector->length);
	vector->dictionary_size = (int) GREATER(size, 1);
	vector->dictionary_id = column->dictionary_id;
}

static Vector **
read_children(OrcColumn *column, int count, uint8_t *nulls)
{
	Vector **children = mem_new_array(Vector *, column->nchildren);

	for (int i = 0; i < column->nchildren; i++)
		children[i] = read_vector(&column->children[i], count, nulls);
	return children;
}

static void
read_elements(OrcColumn *column, Vector *vector, int count)
{
	vector->children = read_children(column, count, NULL);
	if (type_is_map(column->type))
	{
		Vector *pairs = mem_new(Vector);

		*pairs =
			(Vector){.type = column->type->element, .length = count, .children = vector->children};
		vector->children = mem_copy(&pairs, sizeof(pairs));
	}
}

static void
read_lists(OrcColumn *column, Vector *vector, int npresent)
{
	const int64_t *lengths = read_integers(column->data, npresent);
	ListSpan *spans = alloc_values(vector->length, sizeof(ListSpan));
	int32_t start = 0;

	check_batch_elements(orc_sum_lengths(lengths, npresent));
	for (int i = 0; i < vector->length; i++)
	{
		spans[i] = (ListSpan){start, vector_is_null(vector, i) ? 0 : (int32_t) *lengths++};
		start += spans[i].count;
	}
	vector->values = spans;
	read_elements(column, vector, start);
}

static void *
read_scalars(OrcColumn *column, int count)
{
	const DataType *type = column->type;

	if (type->kind == TYPE_DECIMAL)
		return read_decimals(column, count);
	if (type_is_timestamp(type))
		return read_timestamps(column, count);

	switch (type->storage)
	{
		case STORAGE_BOOLEAN:
			return read_bits(column->data, count);
		case STORAGE_INT32:
			return read_int32s(column->data, count);
		case STORAGE_INT64:
			return read_integers(column->data, count);
		case STORAGE_BYTES:
			return read_strings(column, count);
		default:
			return read_reals(column, count);
	}
}

static Vector *
read_vector(OrcColumn *column, int count, uint8_t *parent_nulls)
{
	if (!column->stored)
		return vector_of_nulls(column->type, count);

	Vector *vector = mem_new(Vector);
	Storage storage = column->type->storage;

	vector->type = column->type;
	vector->length = count;
	vector->nulls = read_nulls(column, count, parent_nulls);

	int npresent = count_present(vector->nulls, count);

	if (storage == STORAGE_STRUCT)
		vector->children = read_children(column, count, vector->nulls);
	else if (storage == STORAGE_LIST)
		read_lists(column, vector, npresent);
	else if (orc_column_layout(column)->has_dictionary)
		read_codes(column, vector, npresent);
	else
		vector->values =
			spread(read_scalars(column, npresent), storage_width(storage), vector->nulls, count);
	return vector;
}

Vector *
orc_values_read(OrcColumn *column, int count)
{
	return read_vector(column, count, NULL);
}
