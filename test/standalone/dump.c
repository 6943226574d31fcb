/*
 * dump.c
 *	  Prints a data file as one JSON object for each row.
 *
 * Decimals are strings, binary values hexadecimal, dates days, times
 * milliseconds and timestamps nanoseconds.  The bytes of strings pass as they
 * are, valid or not.  A VARIANT is the value that it encodes.
 */
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/cpu.h"
#include "base/error.h"
#include "counted_file.h"
#include "format/blob.h"
#include "format/variant.h"
#include "runtime.h"
#include "spec/type_parser.h"
#include "vector/decimal.h"

static const char usage[] =
	"usage: dump [OPTION]... FILE\n"
	"  --describe          print the row type instead of the rows\n"
	"  --descriptor        the file is a blob descriptor: print what it points to\n"
	"  --schema JSON       read these fields, an array as in a Paimon schema\n"
	"  --columns A,B       read only these columns\n"
	"  --portion FROM,LEN  read only the share of the rows that these bytes stand for\n"
	"  --batch-rows N      ask for batches of at most N rows\n"
	"  --every N           select the rows whose position is a multiple of N\n"
	"  --where COL:OP:VAL  a predicate for skipping; repeat it for AND.  OP is lt, le, gt,\n"
	"                      ge, eq, ne, null or notnull, and VAL is in the column's own unit\n"
	"  --any               join those predicates with OR\n"
	"  --local             read as from a local disk, without prefetching\n"
	"  --portable          use no kernels that need a particular processor\n"
	"  --zone NAME         the zone of the writer\n"
	"  --legacy-instants   ORC instants are of the legacy kind\n"
	"  --memory-limit N    fail rather than hold more than N bytes\n"
	"  --positions         add each row's position, as \"_position\"\n"
	"  --quiet             decode the rows, but do not print them\n"
	"  --stats             end with a line of counters on standard error\n";

typedef struct Options
{
	const char *schema;
	StringList columns;
	StringList conditions;
	int64_t every;
	int any;
	int local;
	int portable;
	int describe;
	int descriptor;
	int positions;
	int quiet;
	int stats;
	ReadRequest request;
} Options;

static void
print_string(Bytes text)
{
	putchar('"');
	for (size_t i = 0; i < text.length; i++)
	{
		if (text.data[i] < ' ' || text.data[i] == '"' || text.data[i] == '\\')
			printf("\\u%04x", text.data[i]);
		else
			putchar(text.data[i]);
	}
	putchar('"');
}

static void
print_binary(Bytes bytes)
{
	putchar('"');
	for (size_t i = 0; i < bytes.length; i++)
	{
		putchar("0123456789abcdef"[bytes.data[i] >> 4]);
		putchar("0123456789abcdef"[bytes.data[i] & 15]);
	}
	putchar('"');
}

static void
print_real(double real)
{
	if (isnan(real))
		fputs("NaN", stdout);
	else if (isinf(real))
		fputs(real < 0 ? "-Infinity" : "Infinity", stdout);
	else
		printf("%.17e", real);
}

static void
print_name(const char *name, bool first)
{
	if (!first)
		putchar(',');
	print_string(bytes_of_string(name));
	putchar(':');
}

static void print_value(const DataType *type, Value value);

static void
print_variant_part(void *arg, VariantEvent event, const DataType *type, Value value)
{
	bool *follows_value = arg;
	bool begins = event == VARIANT_BEGIN_OBJECT || event == VARIANT_BEGIN_ARRAY;

	if (event == VARIANT_END_OBJECT || event == VARIANT_END_ARRAY)
		putchar(event == VARIANT_END_OBJECT ? '}' : ']');
	else
	{
		if (*follows_value)
			putchar(',');
		if (begins)
			putchar(event == VARIANT_BEGIN_OBJECT ? '{' : '[');
		else
			print_value(type, value);
		if (event == VARIANT_KEY)
			putchar(':');
	}
	*follows_value = !begins && event != VARIANT_KEY;
}

static void
print_value(const DataType *type, Value value)
{
	if (value.is_null)
		fputs("null", stdout);
	else if (type->kind == TYPE_VARIANT)
		variant_walk(value.items[0].bytes, value.items[1].bytes, print_variant_part,
					 &(bool){false});
	else if (type_is_nested(type))
	{
		bool is_list = type->storage == STORAGE_LIST;

		putchar(is_list ? '[' : '{');
		for (int i = 0; i < value.count; i++)
		{
			if (!is_list)
				print_name(type->fields[i].name, i == 0);
			else if (i > 0)
				putchar(',');
			print_value(is_list ? type->element : type->fields[i].type, value.items[i]);
		}
		putchar(is_list ? ']' : '}');
	}
	else if (type_is_string(type) || type->kind == TYPE_JSON)
		print_string(value.bytes);
	else if (type->storage == STORAGE_BYTES)
		print_binary(value.bytes);
	else if (type_is_floating(type))
		print_real(value.real);
	else if (type->kind == TYPE_BOOLEAN)
		fputs(value.integer ? "true" : "false", stdout);
	else if (type->kind == TYPE_DECIMAL)
		printf("\"%s\"", decimal_format(value.integer, type->scale));
	else if (type_is_timestamp(type))
		fputs(decimal_format(value.integer * type_timestamp_unit(type), 0), stdout);
	else
		printf("%" PRId64, (int64_t) value.integer);
}

static void
print_row(BatchReader *reader, int row, bool with_position)
{
	const DataType *type = reader->row_type;

	putchar('{');
	for (int i = 0; i < type->nfields; i++)
	{
		print_name(type->fields[i].name, i == 0);
		print_value(type->fields[i].type, vector_get(batch_column(reader, i), row));
	}
	if (with_position)
	{
		print_name("_position", type->nfields == 0);
		printf("%" PRId64, reader->position + row);
	}
	puts("}");
}

static void
select_every(BatchReader *reader, int64_t every)
{
	uint16_t *rows = mem_new_array(uint16_t, reader->selection.count);
	int count = 0;

	for (int i = 0; i < reader->selection.count; i++)
	{
		int row = selection_row(reader->selection, i);

		if ((reader->position + row) % every == 0)
			rows[count++] = row;
	}
	reader->selection = (Selection){rows, count};
}

/* Returns the number of rows selected. */
static int64_t
print_rows(BatchReader *reader, const Options *options)
{
	Arena *scratch = arena_create("dump");
	int64_t nrows = 0;

	arena_switch(scratch);
	while (batch_next(reader))
	{
		if (options->request.batch_rows > 0 && reader->nrows > options->request.batch_rows)
			fail(FAIL_LIMIT, "the reader gave a batch of %d rows", reader->nrows);
		if (options->every > 1)
			select_every(reader, options->every);
		for (int i = 0; i < reader->row_type->nfields && reader->selection.count > 0; i++)
			batch_column(reader, i);
		for (int i = 0; i < reader->selection.count && !options->quiet; i++)
			print_row(reader, selection_row(reader->selection, i), options->positions);
		nrows += reader->selection.count;
		arena_reset(scratch);
	}
	return nrows;
}

static int64_t
integer_argument(const char *text)
{
	int64_t value;

	if (!text_parse_integer(text, &value))
		fail(FAIL_BAD_ARGUMENT, "\"%s\" is not an integer", text);
	return value;
}

static int
column_argument(const DataType *row_type, const char *name)
{
	int column = type_find_field(row_type, name);

	if (column < 0)
		fail(FAIL_BAD_ARGUMENT, "there is no column \"%s\"", name);
	return column;
}

static const DataType *
project(const DataType *row_type, StringList names)
{
	Field *fields = mem_new_array(Field, names.count);

	for (int i = 0; i < names.count; i++)
		fields[i] = row_type->fields[column_argument(row_type, names.items[i])];
	return type_row(fields, names.count);
}

static const Predicate *
parse_condition(const DataType *row_type, const char *text)
{
	/* In the order of PredicateKind. */
	const char *operators = "null,notnull,lt,le,gt,ge,eq,ne";
	StringList parts = string_split(text, ':');
	int position =
		parts.count < 2 ? -1 : string_list_find(string_split(operators, ','), parts.items[1]);

	if (position < 0 || parts.count != (position < 2 ? 2 : 3))
		fail(FAIL_BAD_ARGUMENT, "invalid condition \"%s\"", text);

	Predicate *leaf = mem_new(Predicate);
	Value *literal = mem_new(Value);

	leaf->kind = PREDICATE_IS_NULL + position;
	leaf->column = column_argument(row_type, parts.items[0]);
	leaf->type = row_type->fields[leaf->column].type;
	leaf->literals = literal;
	leaf->nliterals = parts.count - 2;
	if (leaf->nliterals == 0)
		return leaf;
	if (leaf->type->storage == STORAGE_BYTES)
		*literal = value_of_string(parts.items[2]);
	else if (type_is_floating(leaf->type))
		*literal = value_of_real(strtod(parts.items[2], NULL));
	else
		*literal = value_of_integer(integer_argument(parts.items[2]));
	return leaf;
}

static const Predicate *
parse_conditions(const DataType *row_type, StringList conditions, bool any)
{
	Predicate *all = mem_new(Predicate);

	all->kind = any ? PREDICATE_OR : PREDICATE_AND;
	for (int i = 0; i < conditions.count; i++)
		*array_push(all->children, all->nchildren) = parse_condition(row_type, conditions.items[i]);
	return conditions.count > 0 ? all : NULL;
}

static ByteRange
parse_portion(const char *text)
{
	StringList parts = string_split(text, ',');

	if (parts.count != 2)
		fail(FAIL_BAD_ARGUMENT, "invalid portion \"%s\"", text);
	return (ByteRange){integer_argument(parts.items[0]), integer_argument(parts.items[1])};
}

/* Returns false if the arguments are not as the usage says. */
static bool
parse_options(int argc, char **argv, Options *options)
{
	const struct option known[] = {
		{"any", no_argument, &options->any, 1},
		{"local", no_argument, &options->local, 1},
		{"portable", no_argument, &options->portable, 1},
		{"describe", no_argument, &options->describe, 1},
		{"descriptor", no_argument, &options->descriptor, 1},
		{"positions", no_argument, &options->positions, 1},
		{"quiet", no_argument, &options->quiet, 1},
		{"stats", no_argument, &options->stats, 1},
		{"schema", required_argument, NULL, 's'},
		{"columns", required_argument, NULL, 'c'},
		{"portion", required_argument, NULL, 'p'},
		{"batch-rows", required_argument, NULL, 'b'},
		{"every", required_argument, NULL, 'e'},
		{"where", required_argument, NULL, 'w'},
		{"memory-limit", required_argument, NULL, 'm'},
		{"zone", required_argument, NULL, 'z'},
		{"legacy-instants", no_argument, NULL, 'l'},
		{0},
	};

	for (int option; (option = getopt_long(argc, argv, "", known, NULL)) != -1;)
	{
		if (option == 's')
			options->schema = optarg;
		else if (option == 'c')
			options->columns = string_split(optarg, ',');
		else if (option == 'p')
			options->request.portion = parse_portion(optarg);
		else if (option == 'b')
			options->request.batch_rows = (int) integer_argument(optarg);
		else if (option == 'e')
			options->every = integer_argument(optarg);
		else if (option == 'w')
			string_list_add(&options->conditions, optarg);
		else if (option == 'm')
			runtime_byte_limit = integer_argument(optarg);
		else if (option == 'l')
			options->request.legacy_orc_instants = true;
		else if (option == 'z' && !timezone_find(optarg, &options->request.writer_zone))
			fail(FAIL_BAD_ARGUMENT, "unknown time zone \"%s\"", optarg);
		else if (option == '?')
			return false;
	}
	return optind == argc - 1;
}

static void
print_descriptor(InputFile *file)
{
	BlobDescriptor descriptor = blob_descriptor_parse(file_read(file, 0, file->size));

	putchar('[');
	print_string(bytes_of_string(descriptor.uri));
	printf(",%" PRId64 ",%" PRId64 "]\n", descriptor.range.offset, descriptor.range.length);
}

static const FileFormat *
format_of(InputFile *file)
{
	const char *slash = strrchr(file->uri, '/');
	const char *name = slash ? slash + 1 : file->uri;

	return strchr(name, '.') ? format_for_name(name) : format_for_contents(file);
}

int
main(int argc, char **argv)
{
	Options options = {0};
	RowGroupCounters counters = {0};

	if (!parse_options(argc, argv, &options))
	{
		fputs(usage, stderr);
		return 2;
	}

	InputFile *file = counted_file_open(argv[optind]);

	if (options.descriptor)
	{
		print_descriptor(file);
		return 0;
	}

	const FileFormat *format = format_of(file);

	/* Describing uses a handle of its own, so that the counters cover only the reading. */
	const DataType *row_type = options.schema
								   ? type_parse_fields(json_parse(bytes_of_string(options.schema)))
								   : format->describe(counted_file_open(file->uri));

	if (options.columns.count > 0)
		row_type = project(row_type, options.columns);
	if (options.describe)
		return puts(type_name(row_type)) < 0;

	options.request.row_type = row_type;
	options.request.predicate = parse_conditions(row_type, options.conditions, options.any);
	options.request.counters = &counters;
	io_counters = (IoCounters){0};
	cpu_simd_enabled = !options.portable;

	InputFileOps local_ops = {.read = file->ops->read};

	if (options.local)
		file->ops = &local_ops;
	format->prefetch(file);

	int64_t nrows = print_rows(format->open(file, &options.request), &options);

	if (options.stats)
		fprintf(stderr,
				"{\"rows\":%" PRId64 ",\"groups_read\":%" PRId64 ",\"groups_skipped\":%" PRId64
				",\"requests\":%" PRId64 ",\"bytes_read\":%" PRId64 ",\"peak_prefetched\":%" PRId64
				",\"peak_memory\":%zu}\n",
				nrows, counters.read, counters.skipped, io_counters.requests,
				io_counters.bytes_read, counted_file_peak_bytes(file), runtime_peak_bytes);
	return 0;
}
