/*
 * rewrite.c
 *	  Reads a data file and writes its rows to another, to test the writers.
 *
 * Prints what the writer reports, as JSON.
 */
#include <getopt.h>
#include <stdio.h>
#include <time.h>

#include "base/buffer.h"
#include "base/error.h"
#include "counted_file.h"
#include "format/format.h"
#include "format/writer.h"
#include "spec/manifest_types.h"
#include "spec/type_parser.h"
#include "vector/decimal.h"

static const char usage[] =
	"usage: rewrite [OPTION]... SOURCE TARGET\n"
	"  --schema JSON      the fields, as in a Paimon schema; by default the source's own\n"
	"  --manifest KIND    write Avro records of a list or entry\n"
	"  --every N          keep every Nth row\n"
	"  --flush N          flush after every Nth batch\n"
	"  --group-bytes N    the size of a row group\n"
	"  --level N          the level of compression\n";

typedef struct Options
{
	const DataType *row_type;
	bool is_manifest;
	int64_t every;
	int64_t flush_every;
	WriteOptions write;
} Options;

typedef struct Measures
{
	size_t peak_memory;
	size_t flushed_memory; /* the most that was held just after a flush */
	clock_t time;
} Measures;

struct OutputFile
{
	FILE *stream;
};

void
file_write(OutputFile *file, Bytes bytes)
{
	if (bytes.length > 0 && fwrite(bytes.data, bytes.length, 1, file->stream) != 1)
		fail(FAIL_IO, "could not write the target");
}

bool
file_finish(OutputFile *file)
{
	if (fclose(file->stream) != 0)
		fail(FAIL_IO, "could not close the target");
	return true;
}

static const DataType *
manifest_type(const char *kind)
{
	return string_equal(kind, "list") ? manifest_list_type() : manifest_entry_type();
}

static bool
parse_options(int argc, char **argv, Options *options)
{
	static const struct option known[] = {
		{"schema", required_argument, NULL, 's'},
		{"manifest", required_argument, NULL, 'm'},
		{"every", required_argument, NULL, 'e'},
		{"flush", required_argument, NULL, 'f'},
		{"group-bytes", required_argument, NULL, 'g'},
		{"level", required_argument, NULL, 'l'},
		{0},
	};

	for (int option; (option = getopt_long(argc, argv, "", known, NULL)) != -1;)
	{
		int64_t number;

		options->is_manifest |= option == 'm';
		if (option == 's')
			options->row_type = type_parse_fields(json_parse(bytes_of_string(optarg)));
		else if (option == 'm')
			options->row_type = manifest_type(optarg);
		else if (option == '?' || !text_parse_integer(optarg, &number) || number < 1)
			return false;
		else if (option == 'e')
			options->every = number;
		else if (option == 'f')
			options->flush_every = number;
		else if (option == 'g')
			options->write.row_group_bytes = number;
		else
			options->write.zstd_level = (int) number;
	}
	return optind == argc - 2;
}

static void
thin_out(BatchReader *reader, int64_t every)
{
	static uint16_t rows[BATCH_ROWS];
	int count = 0;

	for (int row = 0; row < reader->nrows; row++)
	{
		if ((reader->position + row) % every == 0)
			rows[count++] = (uint16_t) row;
	}
	reader->selection = (Selection){rows, count};
}

static void
append_singly(FileWriter *writer, const Vector **columns, Selection rows)
{
	Value *fields = mem_new_array(Value, writer->row_type->nfields);

	for (int i = 0; i < rows.count; i++)
	{
		for (int column = 0; column < writer->row_type->nfields; column++)
			fields[column] = vector_get(columns[column], selection_row(rows, i));
		writer_append_row(writer, fields);
	}
}

static Measures
copy_rows(BatchReader *reader, FileWriter *writer, const Options *options)
{
	const Vector **columns = mem_new_array(const Vector *, reader->row_type->nfields);
	Measures measures = {0};

	for (int64_t nbatches = 1; batch_next(reader); nbatches++)
	{
		if (options->every > 1)
			thin_out(reader, options->every);
		if (reader->selection.count == 0)
			continue;
		for (int i = 0; i < reader->row_type->nfields; i++)
			columns[i] = batch_column(reader, i);

		clock_t start = clock();

		if (options->is_manifest)
			append_singly(writer, columns, reader->selection);
		else
			writer_append(writer, columns, reader->selection);
		measures.time += clock() - start;
		measures.peak_memory = GREATER(measures.peak_memory, writer_memory(writer));
		if (options->flush_every > 0 && nbatches % options->flush_every == 0)
		{
			writer_flush(writer);
			measures.flushed_memory = GREATER(measures.flushed_memory, writer_memory(writer));
		}
	}
	return measures;
}

/* Numbers as they are held, and bytes in hexadecimal. */
static Json *
bound_json(const DataType *type, Value value)
{
	ByteBuffer text = {0};

	if (value.is_null)
		return NULL;
	if (type_is_floating(type))
		buffer_append_format(&text, "%.17g", value.real);
	else if (type->storage != STORAGE_BYTES)
		buffer_append_string(&text, decimal_format(value.integer, 0));
	for (size_t i = 0; type->storage == STORAGE_BYTES && i < value.bytes.length; i++)
		buffer_append_format(&text, "%02x", value.bytes.data[i]);
	return json_new_string(buffer_string(&text));
}

static Json *
stats_json(const DataType *row_type, const ColumnStats *stats)
{
	Json *all = json_new_object();

	for (int i = 0; stats && i < row_type->nfields; i++)
	{
		Json *column = json_new_object();

		json_put(column, "min", bound_json(row_type->fields[i].type, stats[i].min));
		json_put(column, "max", bound_json(row_type->fields[i].type, stats[i].max));
		json_put(column, "nulls", json_new_integer(stats[i].null_count));
		json_put(all, row_type->fields[i].name, column);
	}
	return all;
}

int
main(int argc, char **argv)
{
	Options options = {0};

	if (!parse_options(argc, argv, &options))
	{
		fputs(usage, stderr);
		return 2;
	}

	InputFile *source = counted_file_open(argv[optind]);
	const FileFormat *format = format_for_contents(source);
	ReadRequest request = {.row_type =
							   options.row_type ? options.row_type : format->describe(source)};
	OutputFile target = {fopen(argv[optind + 1], "wb")};

	if (!target.stream)
		fail(FAIL_IO, "could not create the target");

	FileWriter *writer = (options.is_manifest ? avro_writer_open : parquet_writer_open)(
		&target, request.row_type, options.write);
	Measures measures = copy_rows(format->open(source, &request), writer, &options);
	int64_t estimate = writer_size(writer);
	WrittenFile written = writer_finish(writer);
	Json *report = json_new_object();

	json_put(report, "size", json_new_integer(written.size));
	json_put(report, "estimate", json_new_integer(estimate));
	json_put(report, "rows", json_new_integer(written.row_count));
	json_put(report, "peak_memory", json_new_integer((int64_t) measures.peak_memory));
	json_put(report, "flushed_memory", json_new_integer((int64_t) measures.flushed_memory));
	json_put(report, "append_millis", json_new_integer(measures.time * 1000 / CLOCKS_PER_SEC));
	json_put(report, "stats", stats_json(request.row_type, written.stats));
	return puts(json_format(report)) < 0;
}
