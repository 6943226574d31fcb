/*
 * data_files.c
 *	  Fuzz targets for the formats of data files.
 *
 * A file is read twice: whole, and then with gaps and with a predicate made of
 * values from the first time.  A table's schema need not agree with its files,
 * so the types that are asked for stray a little from the file's own.
 */
#include "base/error.h"
#include "format/blob.h"
#include "fuzz.h"

#define MAX_ROWS 5000

static const DataType *vary_type(const DataType *type);

/* Sometimes adds a field that the file lacks. */
static const DataType *
vary_row(const DataType *row)
{
	Field *fields = mem_new_array(Field, row->nfields + 1);

	for (int i = 0; i < row->nfields; i++)
	{
		fields[i] = row->fields[i];
		fields[i].type = vary_type(fields[i].type);
	}
	fields[row->nfields] = (Field){.name = "absent", .type = vary_type(type_scalar(TYPE_INT))};
	return type_row(fields, row->nfields + (choose(8) == 0));
}

static const DataType *
any_type(void)
{
	const DataType *scalar = type_scalar((TypeKind) choose(TYPE_TIMESTAMP_LTZ + 1));
	const DataType *types[] = {scalar, scalar, type_array(scalar), type_map(scalar, scalar),
							   type_variant()};

	return types[choose(COUNT_OF(types))];
}

static const DataType *
vary_type(const DataType *type)
{
	check_interrupts();
	if (choose(100) == 0)
		return any_type();
	if (type->kind == TYPE_ROW)
		return type_find_field(type, "metadata") >= 0 ? type_variant() : vary_row(type);
	if (type->kind == TYPE_ARRAY)
		return type_array(vary_type(type->element));
	if (type->kind == TYPE_MAP)
		return type_map(vary_type(type->element->fields[0].type),
						vary_type(type->element->fields[1].type));
	if (choose(4) != 0)
		return type;
	if (type_is_timestamp(type))
		return type_sized(type->kind, choose(10));
	if (type->kind == TYPE_DECIMAL)
		return type_decimal(MAX_DECIMAL_PRECISION, type->scale);
	return type_is_string(type) ? type_sized(TYPE_CHAR, 5) : type;
}

static void
check_vector(const Vector *vector, int nrows)
{
	promise(vector->length >= nrows);
	promise(!vector->codes || vector->dictionary_size > 0);
	for (int row = 0; vector->codes && row < nrows; row++)
		promise(vector->codes[row] < (uint32_t) vector->dictionary_size);
}

static void
narrow_selection(BatchReader *reader)
{
	uint16_t *rows = mem_new_array(uint16_t, reader->selection.count);
	int count = 0;

	for (int i = choose(8); i < reader->selection.count; i += 1 + choose(40))
		rows[count++] = selection_row(reader->selection, i);
	reader->selection = (Selection){rows, count};
}

/* Keeps a value of each scalar column. */
static void
read_column(BatchReader *reader, int column, Value *sample)
{
	const Vector *vector = batch_column(reader, column);

	check_vector(vector, reader->nrows);
	for (int i = 0; i < reader->selection.count; i++)
	{
		Value value = vector_get(vector, selection_row(reader->selection, i));

		touch_value(vector->type, value);
		if (!type_is_nested(vector->type) && (sample->is_null || choose(32) == 0))
			*sample = value_copy(vector->type, value);
	}
}

static void
read_rows(BatchReader *reader, bool with_gaps, Value *samples)
{
	int64_t end = 0;

	for (int nrows = 0; nrows < MAX_ROWS && batch_next(reader); nrows += reader->nrows)
	{
		promise(reader->nrows > 0 && reader->nrows <= BATCH_ROWS);
		promise(reader->position >= end);
		end = reader->position + reader->nrows;
		if (with_gaps && choose(2))
			narrow_selection(reader);
		for (int i = 0; i < reader->row_type->nfields && reader->selection.count > 0; i++)
		{
			if (!with_gaps || choose(3) == 0)
				read_column(reader, i, &samples[i]);
		}
	}
}

typedef struct Reading
{
	const FileFormat *format;
	InputFile *file;
	ReadRequest request;
	bool with_gaps;
	Value *samples;
} Reading;

static void
read_file(void *arg)
{
	Reading *reading = arg;

	read_rows(reading->format->open(reading->file, &reading->request), reading->with_gaps,
			  reading->samples);
}

static void
fuzz_format(const FileFormat *format, Bytes input)
{
	InputFile *file = file_of_bytes("input", input);
	const DataType *row_type = vary_row(format->describe(file));
	Value *samples = mem_new_array(Value, row_type->nfields);
	Reading reading = {format, file, {.row_type = row_type}, false, samples};
	Failure failure;

	for (int i = 0; i < row_type->nfields; i++)
		samples[i] = NULL_VALUE;
	failure_catch(read_file, &reading, &failure);

	Predicate either = {.kind = choose(2) ? PREDICATE_OR : PREDICATE_AND};

	for (int count = choose(3); count > 0 && row_type->nfields > 0; count--)
	{
		int column = choose(row_type->nfields);

		*array_push(either.children, either.nchildren) =
			choose_condition(row_type, column, samples[column]);
	}
	reading.with_gaps = true;
	reading.request.predicate = either.nchildren > 0 ? &either : NULL;
	reading.request.batch_rows = 1 + choose(30);
	reading.request.legacy_orc_instants = choose(2);
	timezone_find(choose(4) ? "+08:00" : "Europe/Paris", &reading.request.writer_zone);
	read_file(&reading);
}

void
fuzz_avro(Bytes input)
{
	fuzz_format(&avro_format, input);
}

void
fuzz_blob(Bytes input)
{
	fuzz_format(&blob_format, input);
}

void
fuzz_orc(Bytes input)
{
	fuzz_format(&orc_format, input);
}

void
fuzz_parquet(Bytes input)
{
	fuzz_format(&parquet_format, input);
}
