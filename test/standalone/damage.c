/*
 * damage.c
 *	  Reads a data file again and again, with each of its bytes changed in turn.
 *
 * Any reading may give rows or an error.  The program is built with the
 * sanitizers, which end it at anything else.
 */
#include <stdio.h>

#include "base/bounds.h"
#include "base/error.h"
#include "counted_file.h"
#include "format/format.h"
#include "format/variant.h"
#include "runtime.h"
#include "spec/type_parser.h"

/* A changed count may rightly stand for far more data than the file had. */
#define MAX_ROWS 5000
#define MAX_HELD_BYTES (64 * MIB)

typedef struct Trial
{
	const FileFormat *format;
	const DataType *row_type;
	Bytes contents;
	bool selective; /* with a predicate, short batches and few rows of each */
} Trial;

static void touch_value(const DataType *type, Value value);

static void
touch_variant_part(void *arg, VariantEvent event, const DataType *type, Value value)
{
	if (type)
		touch_value(type, value);
}

/* Copies every byte, so that the sanitizers check it. */
static void
touch_value(const DataType *type, Value value)
{
	value = value_copy(type, value);
	if (type->kind == TYPE_VARIANT && !value.is_null && !value.items[0].is_null &&
		!value.items[1].is_null)
		variant_walk(value.items[0].bytes, value.items[1].bytes, touch_variant_part, NULL);
}

/* Some column equals a value that is likely to be within its bounds. */
static const Predicate *
any_column_matches(const DataType *row_type)
{
	Predicate *any = mem_new(Predicate);

	any->kind = PREDICATE_OR;
	for (int i = 0; i < row_type->nfields; i++)
	{
		const DataType *type = row_type->fields[i].type;
		Value literal = type->storage == STORAGE_BYTES ? value_of_string("m")
						: type_is_floating(type)	   ? value_of_real(1)
													   : value_of_integer(1);
		Predicate leaf = {
			.kind = type_is_nested(type) ? PREDICATE_IS_NULL : PREDICATE_IN,
			.column = i,
			.type = type,
			.literals = mem_copy(&literal, sizeof(literal)),
			.nliterals = !type_is_nested(type),
		};

		*array_push(any->children, any->nchildren) = mem_copy(&leaf, sizeof(leaf));
	}
	return any;
}

static void
read_rows(void *arg)
{
	static const uint16_t second_row[] = {1};
	const Trial *trial = arg;
	ReadRequest request = {
		.row_type = trial->row_type,
		.predicate = trial->selective ? any_column_matches(trial->row_type) : NULL,
		.batch_rows = trial->selective ? 3 : 0,
	};
	BatchReader *reader = trial->format->open(file_of_bytes("damaged", trial->contents), &request);

	for (int nrows = 0, nbatches = 0; nrows < MAX_ROWS && batch_next(reader); nbatches++)
	{
		nrows += reader->nrows;
		if (trial->selective && (nbatches % 4 != 3 || reader->nrows < 2))
			continue;
		if (trial->selective)
			reader->selection = (Selection){second_row, 1};
		for (int column = 0; column < trial->row_type->nfields; column++)
		{
			const Vector *vector = batch_column(reader, column);

			for (int i = 0; i < reader->selection.count; i++)
				touch_value(vector->type, vector_get(vector, selection_row(reader->selection, i)));
		}
	}
}

static bool
can_read(Trial trial)
{
	Arena *arena = arena_create("trial");
	Arena *outer = arena_switch(arena);
	Failure failure;
	bool succeeded = failure_catch(read_rows, &trial, &failure);

	trial.selective = true;
	succeeded &= failure_catch(read_rows, &trial, &failure);
	arena_switch(outer);
	arena_delete(arena);
	return succeeded;
}

int
main(int argc, char **argv)
{
	static const uint8_t changes[] = {0x01, 0x10, 0xff};

	if (argc < 2 || argc > 3)
	{
		fputs("usage: damage FILE [FIELDS AS JSON]\n", stderr);
		return 2;
	}

	InputFile *file = counted_file_open(argv[1]);
	Trial trial = {.format = format_for_name(argv[1]), .contents = file_read(file, 0, file->size)};
	uint8_t *contents = (uint8_t *) trial.contents.data;
	int outcomes[2] = {0};

	trial.row_type = argc > 2 ? type_parse_fields(json_parse(bytes_of_string(argv[2])))
							  : trial.format->describe(file);
	runtime_byte_limit = MAX_HELD_BYTES;
	require_intact(can_read(trial), "the file cannot be read even before it is damaged");
	for (int64_t offset = 0; offset < file->size; offset++)
	{
		for (int i = 0; i < COUNT_OF(changes); i++)
		{
			contents[offset] ^= changes[i];
			outcomes[can_read(trial)]++;
			contents[offset] ^= changes[i];
		}
	}
	printf("{\"refused\":%d,\"read\":%d}\n", outcomes[false], outcomes[true]);
	return 0;
}
