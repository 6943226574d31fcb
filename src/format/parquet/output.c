/*
 * output.c
 *	  Building one column's vector from the pieces that its pages give.
 */
#include "format/parquet/output.h"

#include "base/memory.h"

/* Calls an inline function with a width that the compiler knows. */
#define WITH_CONSTANT_WIDTH(function, width, ...) \
	((width) == 1	? function(1, __VA_ARGS__) \
	 : (width) == 4 ? function(4, __VA_ARGS__) \
	 : (width) == 8 ? function(8, __VA_ARGS__) \
					: function(16, __VA_ARGS__))

ColumnOutput
output_create(const DataType *type)
{
	return (ColumnOutput){
		.vector.type = type,
		.width = storage_width(type->storage),
		.values = buffer_create(0),
		.codes = buffer_create(0),
		.nulls = buffer_create(0),
	};
}

void
output_begin(ColumnOutput *output)
{
	output->vector = (Vector){.type = output->vector.type};
	output->form = OUTPUT_UNDECIDED;
	output->values.length = 0;
	output->codes.length = 0;
	output->nulls.length = 0;
	output->borrowed_from = -1;
}

/* Brings an array up to that size with zeros, which is how blanks get their contents. */
static void
pad_to(ByteBuffer *array, size_t size)
{
	if (array->length < size)
	{
		size_t missing = size - array->length;

		memset(buffer_extend(array, missing), 0, missing);
	}
}

static void *
room_in(const ColumnOutput *output, ByteBuffer *array, size_t width, int nslots)
{
	pad_to(array, output->vector.length * width);
	return buffer_extend(array, nslots * width);
}

uint8_t *
output_null_room(ColumnOutput *output, int nslots)
{
	return room_in(output, &output->nulls, 1, nslots);
}

uint32_t *
output_code_room(ColumnOutput *output, int nslots)
{
	return room_in(output, &output->codes, sizeof(uint32_t), nslots);
}

/* Works backwards, in place, and zeroes the slots of NULLs. */
static ALWAYS_INLINE void
spread(size_t width, uint8_t *slots, const uint8_t *nulls, int nslots, int npresent)
{
	size_t word_size = LESSER(width, sizeof(uint64_t));

	for (int slot = nslots - 1; slot >= npresent; slot--)
	{
		uint64_t mask = (uint64_t) nulls[slot] - 1;

		npresent -= !nulls[slot];
		for (size_t at = 0; at < width; at += word_size)
		{
			uint64_t word = 0;

			memcpy(&word, slots + npresent * width + at, word_size);
			word &= mask;
			memcpy(slots + slot * width + at, &word, word_size);
		}
	}
}

static void
spread_piece(const ColumnOutput *output, ByteBuffer *array, size_t width, int nslots, int npresent)
{
	int first = output->vector.length;

	if (npresent < nslots)
		WITH_CONSTANT_WIDTH(spread, width, array->data + first * width, output->nulls.data + first,
							nslots, npresent);
}

static ALWAYS_INLINE void
gather(size_t width, const uint8_t *entries, const uint32_t *codes, size_t count, uint8_t *target)
{
	for (size_t i = 0; i < count; i++)
		memcpy(target + i * width, entries + codes[i] * width, width);
}

/* Appends to the values the entries for the codes from that slot on. */
static void
look_up_codes(ColumnOutput *output, size_t first)
{
	size_t count = output->codes.length / sizeof(uint32_t) - first;

	pad_to(&output->values, first * output->width);
	WITH_CONSTANT_WIDTH(gather, output->width, output->dictionary->values,
						(const uint32_t *) output->codes.data + first, count,
						buffer_extend(&output->values, count * output->width));
}

void
output_add_codes(ColumnOutput *output, const Vector *dictionary, int nslots, int npresent)
{
	spread_piece(output, &output->codes, sizeof(uint32_t), nslots, npresent);
	output->dictionary = dictionary;
	if (output->form == OUTPUT_VALUES)
		look_up_codes(output, output->vector.length);
	else
		output->form = OUTPUT_CODES;
	output->vector.length += nslots;
}

void *
output_value_room(ColumnOutput *output, int nslots)
{
	if (output->form == OUTPUT_CODES)
		look_up_codes(output, 0);
	output->form = OUTPUT_VALUES;
	return room_in(output, &output->values, output->width, nslots);
}

void
output_add_values(ColumnOutput *output, int nslots, int npresent)
{
	spread_piece(output, &output->values, output->width, nslots, npresent);
	if (output->borrowed_from < 0)
		output->borrowed_from = output->vector.length;
	output->vector.length += nslots;
}

void
output_add_blanks(ColumnOutput *output, int nslots)
{
	output->vector.length += nslots;
}

void
output_borrow(ColumnOutput *output, const void *values, int count)
{
	output->vector.values = (void *) values;
	output->vector.length = count;
}

void
output_leave_page(ColumnOutput *output)
{
	if (output->vector.type->storage != STORAGE_BYTES || output->borrowed_from < 0)
		return;

	Bytes *first = (Bytes *) output->values.data + output->borrowed_from;
	Bytes *end = (Bytes *) (output->values.data + output->values.length);
	size_t size = 0;

	for (const Bytes *string = first; string < end; string++)
		size += string->length;

	uint8_t *copy = mem_alloc(size + BUFFER_PADDING);

	for (Bytes *string = first; string < end; string++)
	{
		if (string->length > 0)
			memcpy(copy, string->data, string->length);
		string->data = copy;
		copy += string->length;
	}
	output->borrowed_from = -1;
}

const Vector *
output_finish(ColumnOutput *output)
{
	Vector *vector = &output->vector;

	if (output->nulls.length > 0)
	{
		pad_to(&output->nulls, vector->length);
		vector->nulls = output->nulls.data;
	}
	if (output->form == OUTPUT_CODES)
	{
		pad_to(&output->codes, vector->length * sizeof(uint32_t));
		vector->codes = (const uint32_t *) output->codes.data;
		vector->values = output->dictionary->values;
		vector->dictionary_size = output->dictionary->length;
		vector->dictionary_id = output->dictionary->dictionary_id;
	}
	else if (!vector->values)
	{
		pad_to(&output->values, vector->length * output->width);
		vector->values = output->values.data;
	}

	/* Whoever holds the vector is done with it before the page changes. */
	output->borrowed_from = -1;
	return vector;
}
