/*
 * data_file.c
 *	  Writing one data file, and the manifest record that describes it.
 */
#include "table/write/data_file.h"

#include "base/error.h"
#include "base/random.h"
#include "format/format.h"
#include "scan/system_fields.h"
#include "spec/binary_row.h"
#include "spec/file_index_write.h"
#include "spec/manifest_write.h"
#include "table/live_files.h"

#define DEFAULT_BOUND_LENGTH 16
#define DEFAULT_EMBEDDED_INDEX_BYTES 500

#define SMALL_FILE_ROWS 65536
#define SMALL_FILE_PAGES 16
#define MIN_PAGE_ROWS 256

#define DATA_PREFIX "data-"
#define CHANGELOG_PREFIX "changelog-"

/* Java parses this for a user and a writer, whose files it replays by their creation times. */
#define POSTPONED_PREFIX "data--u-paimon_fdw-s-0-w-"

static const char *
new_name(const char *prefix)
{
	return string_format("%s%s-0.parquet", prefix, random_uuid());
}

static bool
is_changelog(const DataFile *file)
{
	return string_after(file->name, CHANGELOG_PREFIX) != NULL;
}

static DataFile *
create_record(const WriteLayout *layout, const char *prefix, Bytes partition, int bucket,
			  Arena *arena)
{
	Arena *caller = arena_switch(arena);
	Bytes empty_row = binary_row_encode(type_row(NULL, 0), NULL);
	int64_t now = clock_millis();
	int64_t offset =
		timezone_offset_at(layout->version->context.writer_zone, now / MILLIS_PER_SECOND);
	DataFile file = {
		.partition = bytes_copy(partition),
		.bucket = bucket,
		.total_buckets = layout->total_buckets,
		.name = new_name(prefix),
		.min_key = empty_row,
		.max_key = empty_row,
		.schema_id = layout->version->schema->id,
		.creation_millis = now + offset * MILLIS_PER_SECOND,
		.embedded_index = bytes_of_string(""),
		.source = FILE_FROM_APPEND,
		.first_row_id = NOT_RECORDED,
	};
	DataFile *created = mem_copy(&file, sizeof(file));

	arena_switch(caller);
	return created;
}

DataFile *
data_file_create(const WriteLayout *layout, Bytes partition, int bucket, Arena *arena)
{
	return create_record(layout, bucket == BUCKET_POSTPONED ? POSTPONED_PREFIX : DATA_PREFIX,
						 partition, bucket, arena);
}

DataFile *
changelog_file_create(const WriteLayout *layout, Bytes partition, int bucket, Arena *arena)
{
	return create_record(layout, CHANGELOG_PREFIX, partition, bucket, arena);
}

const char *
data_file_uri(const WriteLayout *layout, const DataFile *file)
{
	return data_file_locations(layout->version, file, file->name).items[0];
}

void
data_file_add_uris(const WriteLayout *layout, const DataFile *file, StringList *uris)
{
	string_list_add(uris, data_file_uri(layout, file));
	for (int i = 0; i < file->extra_files.count; i++)
		string_list_add(
			uris, data_file_locations(layout->version, file, file->extra_files.items[i]).items[0]);
}

void
data_file_list_add_all(DataFileList *list, DataFileList more)
{
	for (int i = 0; i < more.count; i++)
		*array_push(list->items, list->count) = more.items[i];
}

static bool
ends_before(const DataType *key_type, const DataFile *a, const DataFile *b)
{
	return value_compare(key_type, binary_row_decode(a->max_key, key_type),
						 binary_row_decode(b->min_key, key_type)) < 0;
}

bool
data_files_overlap(const DataType *key_type, const DataFile *a, const DataFile *b)
{
	return !ends_before(key_type, a, b) && !ends_before(key_type, b, a);
}

void
data_file_set_keys(DataFile *file, const RowBuffer *buffer, int first_row, int last_row,
				   Arena *arena)
{
	if (!buffer->layout->is_keyed)
		return;

	Bytes least = row_buffer_key(buffer, first_row);
	Bytes greatest = row_buffer_key(buffer, last_row);
	Arena *caller = arena_switch(arena);

	file->min_key = bytes_copy(least);
	file->max_key = bytes_copy(greatest);
	arena_switch(caller);
}

FileWriter *
data_file_open(const WriteLayout *layout, const DataFile *file, int64_t nrows)
{
	WriteOptions options = layout->options;
	OutputFile *output =
		file_create(layout->version->table->dir.io, data_file_uri(layout, file), WRITE_UNIQUE);

	/* A lookup decompresses a page of every file, and here that counts for more than size. */
	if (layout->is_keyed && nrows <= SMALL_FILE_ROWS)
		options.page_rows = (int) GREATER(nrows / SMALL_FILE_PAGES, MIN_PAGE_ROWS);
	return parquet_writer_open(output, layout->file_type, options);
}

void
data_file_append(DataFile *file, FileWriter *writer, const RowBuffer *buffer, const int32_t *rows,
				 int count)
{
	bool is_keyed = buffer->layout->is_keyed;
	Arena *caller = arena_switch(arena_create("paimon write batch"));

	writer_append(writer, row_buffer_batch(buffer, rows, count, file->min_sequence),
				  (Selection){NULL, count});
	file->max_sequence = file->min_sequence + (is_keyed ? 0 : writer->row_count - 1);
	for (int i = 0; is_keyed && i < count; i++)
		file->retraction_count += row_kind_retracts(row_buffer_kind(buffer, rows[i]));
	arena_delete(arena_switch(caller));
}

static bool
continues_character(uint8_t byte)
{
	return (byte & 0xC0) == 0x80;
}

static Bytes
first_characters(Bytes text, int64_t count)
{
	size_t end = 0;

	while (end < text.length && (continues_character(text.data[end]) || count-- > 0))
		end++;
	return bytes_of(text.data, end);
}

/* A short string that is no less than the given one; NULL if there is none. */
static Value
upper_bound(Bytes text, int64_t length)
{
	Bytes prefix = first_characters(text, length);

	if (prefix.length == text.length)
		return value_of_bytes(text);

	uint8_t *bound = mem_copy(prefix.data, prefix.length);

	for (size_t end = prefix.length; end > 0; end--)
	{
		/* Raising the last byte of a character leaves valid UTF-8, but for these two. */
		if (bound[end - 1] != 0x7F && bound[end - 1] != 0xBF)
		{
			bound[end - 1]++;
			return value_of_bytes(bytes_of(bound, end));
		}
		while (end > 1 && continues_character(bound[end - 1]))
			end--;
	}
	return NULL_VALUE;
}

/* Paimon 1.3 does not order binary values as Parquet does, and would skip files that match. */
static ColumnStats
without_binary_bounds(const DataType *type, ColumnStats stats)
{
	if (type_is_binary(type))
		stats.min = stats.max = NULL_VALUE;
	return stats;
}

/* Keeps as much as the column's mode says: none, counts, truncate(n) or full. */
static ColumnStats
reduce_stats(const Properties *options, const Field *field, ColumnStats stats)
{
	const char *mode = string_lower(
		string_trim(properties_get(options, string_format("fields.%s.stats-mode", field->name),
								   properties_get(options, "metadata.stats-mode", ""))));
	const char *argument = string_after(mode, "truncate(");
	int64_t length = DEFAULT_BOUND_LENGTH;

	if (string_equal(mode, "none"))
		return UNKNOWN_STATS;
	if (string_equal(mode, "counts"))
		stats.min = stats.max = NULL_VALUE;
	if (stats.min.is_null || !type_is_string(field->type) || string_equal(mode, "full"))
		return stats;
	if (argument &&
		!text_parse_integer(string_of_bytes(bytes_of(argument, strcspn(argument, ")"))), &length))
		fail(FAIL_BAD_OPTION, "invalid statistics mode \"%s\"", mode);
	stats.max = upper_bound(stats.max.bytes, length);
	stats.min =
		stats.max.is_null ? NULL_VALUE : value_of_bytes(first_characters(stats.min.bytes, length));
	return stats;
}

typedef struct StoredFile
{
	const WriteLayout *layout;
	const DataFile *file;
} StoredFile;

static BatchReader *
read_columns(const void *arg, const DataType *columns)
{
	const StoredFile *stored = arg;
	InputFile *input = file_open(stored->layout->version->table->dir.io,
								 data_file_uri(stored->layout, stored->file), stored->file->size);

	return parquet_format.open(input, &(ReadRequest){.row_type = columns});
}

static bool
may_have_index(const WriteLayout *layout, const DataFile *file)
{
	const Properties *options = &layout->version->schema->options;

	for (int i = 0; i < options->count; i++)
	{
		if (string_after(options->items[i].key, "file-index."))
			return !is_changelog(file);
	}
	return false;
}

void
leftovers_add_data_file(Leftovers *leftovers, const WriteLayout *layout, const DataFile *file)
{
	const char *uri = data_file_uri(layout, file);

	leftovers_add(leftovers, uri);
	if (may_have_index(layout, file))
		leftovers_add(leftovers, string_format("%s.index", uri));
}

/* Reading the columns back lets many files be open while only one index is in memory. */
static void
add_index(const WriteLayout *layout, DataFile *file, Arena *arena)
{
	const TableSchema *schema = layout->version->schema;
	Bytes index =
		file_index_build(&schema->options, schema->row_type,
						 (IndexedFile){file->row_count, read_columns, &(StoredFile){layout, file}});

	if (index.length == 0)
		return;

	bool is_embedded = (int64_t) index.length <=
					   properties_get_size(&schema->options, "file-index.in-manifest-threshold",
										   DEFAULT_EMBEDDED_INDEX_BYTES);
	Arena *caller = arena_switch(arena);

	if (is_embedded)
		file->embedded_index = bytes_copy(index);
	else
		string_list_add(&file->extra_files, string_format("%s.index", file->name));
	arena_switch(caller);
	if (!is_embedded)
		file_store(layout->version->table->dir.io,
				   string_format("%s.index", data_file_uri(layout, file)), index, WRITE_UNIQUE);
}

static const StringList *
field_names(const DataType *row_type)
{
	StringList *names = mem_new(StringList);

	for (int i = 0; i < row_type->nfields; i++)
		string_list_add(names, string_copy(row_type->fields[i].name));
	return names;
}

/* A record that names _ROW_ID among its columns is given no range of ids at the commit. */
static void
declare_row_ids(const WriteLayout *layout, DataFile *file, const ColumnStats *stats)
{
	int column = type_find_field_id(layout->file_type, FIELD_ID_ROW_ID);

	if (column < 0 || stats[column].null_count != 0)
		return;
	file->written_columns = field_names(layout->file_type);
	file->value_stats_columns = field_names(layout->version->schema->row_type);
}

void
data_file_finish(const WriteLayout *layout, DataFile *file, FileWriter *writer, Arena *arena)
{
	const TableSchema *schema = layout->version->schema;
	const DataType *row_type = schema->row_type;
	Arena *scratch = arena_create("paimon file statistics");
	Arena *caller = arena_switch(scratch);
	WrittenFile written = writer_finish(writer);
	ColumnStats *stats = mem_new_array(ColumnStats, layout->file_type->nfields);
	ColumnStats *values = stats + layout->first_value_column;

	for (int i = 0; i < layout->file_type->nfields; i++)
		stats[i] = without_binary_bounds(layout->file_type->fields[i].type, written.stats[i]);
	for (int i = 0; i < row_type->nfields; i++)
		values[i] = reduce_stats(&schema->options, &row_type->fields[i], values[i]);
	arena_switch(arena);
	file->size = written.size;
	file->row_count = written.row_count;
	file->key_stats = stored_stats_encode(schema->key_type, stats);
	file->value_stats = stored_stats_encode(row_type, values);
	declare_row_ids(layout, file, stats);
	arena_switch(scratch);
	if (may_have_index(layout, file))
		add_index(layout, file, arena);
	arena_switch(caller);
	arena_delete(scratch);
}

BatchReader *
data_file_read(const WriteLayout *layout, const DataFile *file)
{
	return read_columns(&(StoredFile){layout, file}, layout->file_type);
}

DataFile *
data_file_renumbered(const DataFile *file, int64_t sequence)
{
	DataFile *copy = mem_copy(file, sizeof(DataFile));

	copy->name = new_name(is_changelog(file) ? CHANGELOG_PREFIX : DATA_PREFIX);
	copy->min_sequence = sequence;
	copy->max_sequence += sequence - file->min_sequence;
	return copy;
}

void
data_file_write_renumbered(const WriteLayout *layout, const DataFile *original, DataFile *copy)
{
	Arena *scratch = arena_create("paimon renumbering");
	Arena *caller = arena_switch(scratch);
	const DataType *file_type = layout->file_type;
	BatchReader *reader = data_file_read(layout, original);
	FileWriter *writer = data_file_open(layout, copy, original->row_count);
	const Vector **columns = mem_new_array(const Vector *, file_type->nfields);
	const Vector *numbers = vector_constant(file_type->fields[layout->sequence_column].type,
											value_of_integer(copy->min_sequence));

	while (batch_next(reader))
	{
		for (int i = 0; i < file_type->nfields; i++)
			columns[i] = i == layout->sequence_column ? numbers : batch_column(reader, i);
		writer_append(writer, columns, reader->selection);
	}
	copy->size = writer_finish(writer).size;
	arena_switch(caller);
	arena_delete(scratch);
}
