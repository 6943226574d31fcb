/*
 * data_files.c
 *	  The listings $files and $manifests: what makes up one snapshot.
 */
#include "base/buffer.h"
#include "base/error.h"
#include "base/sort.h"
#include "spec/file_bounds.h"
#include "table/live_files.h"
#include "table/system/internal.h"
#include "vector/cast.h"
#include "vector/value_text.h"

static const ListingColumn files_columns[] = {
	{"partition", "STRING"},
	{"bucket", "INT"},
	{"file_path", "STRING"},
	{"file_format", "STRING"},
	{"schema_id", "BIGINT"},
	{"level", "INT"},
	{"record_count", "BIGINT"},
	{"file_size_in_bytes", "BIGINT"},
	{"min_key", "STRING"},
	{"max_key", "STRING"},
	{"null_value_counts", "STRING"},
	{"min_value_stats", "STRING"},
	{"max_value_stats", "STRING"},
	{"min_sequence_number", "BIGINT"},
	{"max_sequence_number", "BIGINT"},
	{"creation_time", LISTING_TIME},
	{"deleteRowCount", "BIGINT"},
	{"file_source", "STRING"},
	{"first_row_id", "BIGINT"},
	{"write_cols", LISTING_STRINGS},
};

/* Where the costly ones are. */
#define FILE_PATH 2
#define VALUE_STATS 10
#define NVALUE_STATS 3

static const ListingColumn manifests_columns[] = {
	{"file_name", "STRING"},		   {"file_size", "BIGINT"},	 {"num_added_files", "BIGINT"},
	{"num_deleted_files", "BIGINT"},   {"schema_id", "BIGINT"},	 {"min_partition_stats", "STRING"},
	{"max_partition_stats", "STRING"}, {"min_row_id", "BIGINT"}, {"max_row_id", "BIGINT"},
};

typedef struct FileWalk
{
	BucketList buckets;
	int bucket;
	int file;
	Field *columns_by_name; /* the table's */
} FileWalk;

typedef struct ManifestWalk
{
	const ManifestMeta **manifests;
	int count;
	int next;
} ManifestWalk;

/* Java shows a binary value's address in memory; we show its bytes. */
static void
append_value(ByteBuffer *text, const DataType *type, Value value, const TimeZone *cast_zone)
{
	if (value.is_null)
		buffer_append_string(text, "null");
	else if (type->storage == STORAGE_BYTES && !type_is_string(type))
	{
		buffer_append_string(text, "\\x");
		for (size_t i = 0; i < value.bytes.length; i++)
			buffer_append_format(text, "%02x", value.bytes.data[i]);
	}
	else
		buffer_append(text, cast_zone ? value_text(type, value, *cast_zone)
									  : value_legacy_text(type, value));
}

/* The values are as a cast to STRING in that zone gives them, or without one as Java holds them. */
static Value
row_text(const DataType *type, Bytes row, const char *brackets, const TimeZone *cast_zone)
{
	ByteBuffer text = {0};

	buffer_append_byte(&text, brackets[0]);
	for (int i = 0; i < type->nfields; i++)
	{
		const DataType *field_type = type->fields[i].type;

		buffer_append_string(&text, i > 0 ? ", " : "");
		append_value(&text, field_type, key_bound_get(row, i, field_type), cast_zone);
	}
	buffer_append_byte(&text, brackets[1]);
	return value_of_bytes(buffer_bytes(&text));
}

static Value
partition_text(const TableVersion *version, Bytes partition)
{
	return row_text(version->schema->partition_type, partition, "{}",
					&version->context.writer_zone);
}

static Value
key_text(const TableVersion *version, Bytes key)
{
	const DataType *key_type = version->schema->key_type;

	return key_type->nfields == 0 ? NULL_VALUE : row_text(key_type, key, "[]", NULL);
}

/* The statistics of one of the table's columns, in the type that it has now. */
static ColumnStats
stats_of_column(const TableVersion *version, const DataFile *file, const Field *column)
{
	const DataType *file_type = version_schema(version, file->schema_id)->row_type;
	int position = type_find_field_id(file_type, column->id);
	const StringList *written = file->written_columns;

	if (position < 0 ||
		(written && string_list_find(*written, file_type->fields[position].name) < 0))
		return column_stats_of_constant(NULL_VALUE, file->row_count);

	const Field *stored = &file_type->fields[position];
	const StringList *listed = file->value_stats_columns ? file->value_stats_columns : written;

	if (listed)
		position = string_list_find(*listed, stored->name);
	if (position < 0)
		return UNKNOWN_STATS;

	ColumnStats stats =
		stored_stats_get(&file->value_stats, position, stored->type, file->row_count);

	if (stats.min.is_null && stats.max.is_null)
		return stats;

	const Cast *cast = cast_find(stored->type, column->type, version->context.writer_zone);

	if (cast && !stats.min.is_null)
		stats.min = cast_value(cast, stats.min);
	if (cast && !stats.max.is_null)
		stats.max = cast_value(cast, stats.max);
	return stats;
}

/* The null counts, minimums and maximums, each as {a=1, b=2}. */
static void
fill_value_stats(Value *columns, const TableVersion *version, const Field *fields,
				 const DataFile *file)
{
	ByteBuffer texts[NVALUE_STATS] = {0};

	for (int i = 0; i < version->schema->row_type->nfields; i++)
	{
		ColumnStats stats = stats_of_column(version, file, &fields[i]);

		check_interrupts();
		for (int j = 0; j < NVALUE_STATS; j++)
			buffer_append_format(&texts[j], "%s%s=", i > 0 ? ", " : "{", fields[i].name);
		if (stats.null_count == UNKNOWN_COUNT)
			buffer_append_string(&texts[0], "null");
		else
			buffer_append_format(&texts[0], "%" PRId64, stats.null_count);
		append_value(&texts[1], fields[i].type, stats.min, NULL);
		append_value(&texts[2], fields[i].type, stats.max, NULL);
	}
	for (int j = 0; j < NVALUE_STATS; j++)
	{
		buffer_append_byte(&texts[j], '}');
		columns[j] = value_of_bytes(buffer_bytes(&texts[j]));
	}
}

static Value
format_text(const char *file_name)
{
	const char *dot = strrchr(file_name, '.');

	return value_of_string(dot ? dot + 1 : NULL);
}

static Value
source_text(int64_t source)
{
	if (source == NOT_RECORDED)
		return NULL_VALUE;
	return value_of_string(source == FILE_FROM_APPEND ? "APPEND" : "COMPACT");
}

static int
compare_field_names(const void *a, const void *b, void *arg)
{
	return strcmp(((const Field *) a)->name, ((const Field *) b)->name);
}

BucketList
listed_buckets(const TableVersion *version)
{
	catalog_authorize_read(version->table, NULL);

	BucketList all = version_live_files(version, NULL, NULL);
	BucketList listed = {0};

	for (int i = 0; i < all.count; i++)
	{
		if (all.items[i]->bucket != BUCKET_POSTPONED)
			*array_push(listed.items, listed.count) = all.items[i];
	}
	return listed;
}

static void
files_begin(ListingScan *scan)
{
	const DataType *row_type = scan->version->schema->row_type;
	FileWalk *walk = scan->state = mem_new(FileWalk);

	walk->buckets = listed_buckets(scan->version);
	walk->columns_by_name = mem_copy(row_type->fields, row_type->nfields * sizeof(Field));
	sort_stably(walk->columns_by_name, row_type->nfields, sizeof(Field), compare_field_names, NULL);
}

static bool
files_next(ListingScan *scan, Value *row)
{
	const TableVersion *version = scan->version;
	FileWalk *walk = scan->state;

	if (walk->bucket == walk->buckets.count)
		return false;

	const BucketFiles *bucket = walk->buckets.items[walk->bucket];
	const DataFile *file = bucket->files[walk->file++];

	if (walk->file == bucket->nfiles)
	{
		walk->bucket++;
		walk->file = 0;
	}

	*row++ = partition_text(version, file->partition);
	*row++ = value_of_integer(file->bucket);
	*row++ = value_of_string(
		scan->wanted[FILE_PATH] ? data_file_locations(version, file, file->name).items[0] : NULL);
	*row++ = format_text(file->name);
	*row++ = value_of_integer(file->schema_id);
	*row++ = value_of_integer(file->level);
	*row++ = value_of_integer(file->row_count);
	*row++ = value_of_integer(file->size);
	*row++ = key_text(version, file->min_key);
	*row++ = key_text(version, file->max_key);
	if (listing_wants_any(scan, VALUE_STATS, NVALUE_STATS))
		fill_value_stats(row, version, walk->columns_by_name, file);
	row += NVALUE_STATS;
	*row++ = value_of_integer(file->min_sequence);
	*row++ = value_of_integer(file->max_sequence);
	*row++ = listing_wall_clock(version, file->creation_millis);
	*row++ = listing_number(file->retraction_count);
	*row++ = source_text(file->source);
	*row++ = listing_number(file->first_row_id);
	*row = value_of_strings(file->written_columns);
	return true;
}

static void
add_manifests(ManifestWalk *walk, const TableVersion *version, ManifestRef ref)
{
	const ManifestList *list = ref.name ? version_manifest_list(version, ref) : NULL;

	for (int i = 0; list && i < list->count; i++)
		*array_push(walk->manifests, walk->count) = &list->items[i];
}

static void
manifests_begin(ListingScan *scan)
{
	const TableSnapshot *snapshot = scan->version->snapshot;
	ManifestWalk *walk = scan->state = mem_new(ManifestWalk);

	catalog_authorize_read(scan->version->table, NULL);
	if (!snapshot)
		return;
	add_manifests(walk, scan->version, snapshot->base_list);
	add_manifests(walk, scan->version, snapshot->delta_list);
	add_manifests(walk, scan->version, snapshot->changelog_list);
}

static bool
manifests_next(ListingScan *scan, Value *row)
{
	ManifestWalk *walk = scan->state;

	if (walk->next == walk->count)
		return false;

	const ManifestMeta *manifest = walk->manifests[walk->next++];

	*row++ = value_of_string(manifest->file.name);
	*row++ = value_of_integer(manifest->file.size);
	*row++ = listing_number(manifest->added_files);
	*row++ = listing_number(manifest->deleted_files);
	*row++ = listing_number(manifest->schema_id);
	*row++ = partition_text(scan->version, manifest->partition_stats.min_values);
	*row++ = partition_text(scan->version, manifest->partition_stats.max_values);
	*row++ = listing_number(manifest->min_row_id);
	*row = listing_number(manifest->max_row_id);
	return true;
}

const Listing files_listing = LISTING("files", files_columns, files_begin, files_next);
const Listing manifests_listing =
	LISTING("manifests", manifests_columns, manifests_begin, manifests_next);
