/*
 * history.c
 *	  The listings of a table's JSON metadata: $snapshots, $schemas, $options,
 *	  $tags, $branches and $consumers.
 *
 * A directory is listed at the start, and each file is read when its row is
 * wanted.  One that has gone by then is passed over.
 */
#include <math.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/wait.h"
#include "table/system/internal.h"
#include "vector/timestamp.h"

/* Where the record counts are, which the catalog may keep from a reader. */
#define SNAPSHOT_COUNTS 9
#define TAG_COUNT 4

/* A consumer's file is overwritten in place, so it may be caught half written. */
#define CONSUMER_READ_ATTEMPTS 5
#define CONSUMER_RETRY_MILLIS 50

struct IdWalk
{
	const TableDir *dir;
	IdList ids;
	int next;
};

typedef struct NameWalk
{
	FileList files;
	int next;
} NameWalk;

/* Ids that the conditions spell out are tried without listing the directory. */
static IdList
wanted_ids(const ListingScan *scan, const TableDir *dir, const char *kind, int column)
{
	const Predicate *list = predicate_find_list(scan->predicate, column);
	IdList wanted = {0};

	for (int i = 0; list && i < list->nliterals; i++)
		*array_push(wanted.items, wanted.count) = (int64_t) list->literals[i].integer;
	if (list)
		return wanted;

	Arena *scratch = arena_create("paimon directory listing");
	Arena *caller = arena_switch(scratch);
	IdList all = table_dir_list_ids(dir, kind);

	arena_switch(caller);
	for (int i = 0; i < all.count; i++)
	{
		if (listing_may_want(scan, column, value_of_integer(all.items[i])))
			*array_push(wanted.items, wanted.count) = all.items[i];
	}
	arena_delete(scratch);
	return wanted;
}

IdWalk *
snapshot_walk_begin(const ListingScan *scan, const CatalogTable *table, int first_column)
{
	IdWalk *walk = mem_new(IdWalk);

	if (listing_wants_any(scan, first_column + SNAPSHOT_COUNTS, 3))
		catalog_authorize_read(table, NULL);
	walk->dir = &table->dir;
	walk->ids = wanted_ids(scan, &table->dir, "snapshot", first_column);
	return walk;
}

bool
snapshot_walk_next(IdWalk *walk, Value *columns)
{
	const TableSnapshot *snapshot = NULL;

	while (!snapshot && walk->next < walk->ids.count)
	{
		check_interrupts();
		snapshot = table_dir_snapshot(walk->dir, walk->ids.items[walk->next++]);
	}
	if (!snapshot)
		return false;

	*columns++ = value_of_integer(snapshot->id);
	*columns++ = value_of_integer(snapshot->schema_id);
	*columns++ = value_of_string(snapshot->commit_user);
	*columns++ = value_of_integer(snapshot->commit_identifier);
	*columns++ = value_of_string(snapshot->commit_kind);
	*columns++ = listing_time(snapshot->time_millis);
	*columns++ = value_of_string(snapshot->base_list.name);
	*columns++ = value_of_string(snapshot->delta_list.name);
	*columns++ = value_of_string(snapshot->changelog_list.name);
	*columns++ = listing_number(snapshot->total_record_count);
	*columns++ = listing_number(snapshot->delta_record_count);
	*columns++ = listing_number(snapshot->changelog_record_count);
	*columns++ = json_member(snapshot->json, "watermark") ? value_of_integer(snapshot->watermark)
														  : NULL_VALUE;
	*columns++ = listing_number(snapshot->next_row_id);
	*columns++ = value_of_string(json_get_string(snapshot->json, "operation", NULL));
	*columns = value_of_string(json_get_string(snapshot->json, "writerVersion", NULL));
	return true;
}

static void
snapshots_begin(ListingScan *scan)
{
	scan->state = snapshot_walk_begin(scan, scan->version->table, 0);
}

static bool
snapshots_next(ListingScan *scan, Value *row)
{
	return snapshot_walk_next(scan->state, row);
}

static void
schemas_begin(ListingScan *scan)
{
	IdWalk *walk = scan->state = mem_new(IdWalk);

	walk->dir = &scan->version->table->dir;
	walk->ids = wanted_ids(scan, walk->dir, "schema", 0);
}

static Value
member_text(const Json *object, const char *key)
{
	const Json *member = json_member(object, key);

	return member ? value_of_string(json_format(member)) : NULL_VALUE;
}

/* The JSON is not interpreted, so that a schema with a type that we lack is listed too. */
static bool
schemas_next(ListingScan *scan, Value *row)
{
	IdWalk *walk = scan->state;

	while (walk->next < walk->ids.count)
	{
		int64_t id = walk->ids.items[walk->next++];
		const Json *schema = table_dir_read(walk->dir, "schema", string_format("%" PRId64, id));

		check_interrupts();
		if (!schema)
			continue;
		*row++ = value_of_integer(id);
		*row++ = member_text(schema, "fields");
		*row++ = member_text(schema, "partitionKeys");
		*row++ = member_text(schema, "primaryKeys");
		*row++ = member_text(schema, "options");
		*row++ = value_of_string(json_get_string(schema, "comment", NULL));
		*row = listing_time(json_get_integer(schema, "timeMillis", 0));
		return true;
	}
	return false;
}

static void
options_begin(ListingScan *scan)
{
	scan->state = mem_new(int);
}

static bool
options_next(ListingScan *scan, Value *row)
{
	const Properties *options = &scan->version->schema->options;
	int *next = scan->state;

	if (*next == options->count)
		return false;
	row[0] = value_of_string(options->items[*next].key);
	row[1] = value_of_string(options->items[(*next)++].value);
	return true;
}

static void
begin_names(ListingScan *scan, const char *kind)
{
	NameWalk *walk = scan->state = mem_new(NameWalk);

	walk->files = table_dir_list(&scan->version->table->dir, kind);
}

/* Puts the next name that the conditions allow in the first column; NULL at the end. */
static const FileStatus *
next_name(ListingScan *scan, Value *row)
{
	NameWalk *walk = scan->state;

	while (walk->next < walk->files.count)
	{
		const FileStatus *file = &walk->files.items[walk->next++];

		check_interrupts();
		row[0] = value_of_string(file->name);
		if (listing_may_want(scan, 0, row[0]))
			return file;
	}
	return NULL;
}

static void
tags_begin(ListingScan *scan)
{
	if (scan->wanted[TAG_COUNT])
		catalog_authorize_read(scan->version->table, NULL);
	begin_names(scan, "tag");
}

/* From an array of year, month, day, hour, minute, and perhaps seconds and nanoseconds. */
static int64_t
tag_creation_millis(const Json *array)
{
	int fields[7] = {0};

	if (!json_holds_array(array))
		return NOT_RECORDED;
	for (int i = 0; i < json_length(array) && i < COUNT_OF(fields); i++)
		fields[i] = (int) json_as_integer(json_item(array, i));

	CivilTime time = {
		{fields[0], fields[1], fields[2]}, fields[3], fields[4], fields[5], fields[6]};

	require_intact(civil_is_valid(time.date), "a tag has a bad creation time");
	return (int64_t) floor_div_wide(civil_time_to_nanos(time), NANOS_PER_MILLI);
}

/* A number of seconds as ISO 8601 has it, with no unit above the hour: PT36H. */
static Value
duration_text(const Json *number)
{
	if (!number || json_holds_string(number))
		return number ? value_of_string(json_as_string(number)) : NULL_VALUE;

	double seconds = json_as_real(number);

	require_intact(fabs(seconds) < 0x1p63 / MILLIS_PER_SECOND, "a tag has a bad retention time");

	int64_t millis = llround(seconds * MILLIS_PER_SECOND);
	int64_t minutes = millis / 60000;
	ByteBuffer text = {0};

	buffer_append_string(&text, "PT");
	if (minutes / 60 != 0)
		buffer_append_format(&text, "%" PRId64 "H", minutes / 60);
	if (minutes % 60 != 0)
		buffer_append_format(&text, "%" PRId64 "M", minutes % 60);
	if (millis % 60000 != 0 || millis == 0)
		buffer_append_format(&text, "%gS", (double) (millis % 60000) / MILLIS_PER_SECOND);
	return value_of_bytes(buffer_bytes(&text));
}

static bool
tags_next(ListingScan *scan, Value *row)
{
	for (const FileStatus *file; (file = next_name(scan, row)) != NULL;)
	{
		const TableSnapshot *tag = table_dir_tag(&scan->version->table->dir, file->name);

		if (!tag)
			continue;
		row[1] = value_of_integer(tag->id);
		row[2] = value_of_integer(tag->schema_id);
		row[3] = listing_time(tag->time_millis);
		row[TAG_COUNT] = listing_number(tag->total_record_count);
		row[5] = listing_wall_clock(scan->version,
									tag_creation_millis(json_member(tag->json, "tagCreateTime")));
		row[6] = duration_text(json_member(tag->json, "tagTimeRetained"));
		return true;
	}
	return false;
}

static void
branches_begin(ListingScan *scan)
{
	begin_names(scan, "branch");
}

static bool
branches_next(ListingScan *scan, Value *row)
{
	const FileStatus *directory = next_name(scan, row);

	if (directory)
		row[1] = listing_time(directory->modified_millis);
	return directory != NULL;
}

static void
consumers_begin(ListingScan *scan)
{
	begin_names(scan, "consumer");
}

/* NULL if the consumer has gone. */
static const Json *
read_consumer(const TableDir *dir, const FileStatus *file)
{
	for (int attempt = 1; attempt < CONSUMER_READ_ATTEMPTS; attempt++)
	{
		Bytes contents;
		const char *problem;

		if (!file_try_load(dir->io, table_dir_path(dir, "consumer", file->name), &contents))
			return NULL;

		const Json *consumer = json_try_parse(contents, &problem);

		if (consumer)
			return consumer;
		sleep_millis(CONSUMER_RETRY_MILLIS);
	}
	return table_dir_read(dir, "consumer", file->name);
}

static bool
consumers_next(ListingScan *scan, Value *row)
{
	for (const FileStatus *file; (file = next_name(scan, row)) != NULL;)
	{
		const Json *consumer = read_consumer(&scan->version->table->dir, file);

		if (!consumer)
			continue;
		row[1] = value_of_integer(json_require_integer(consumer, "nextSnapshot"));
		return true;
	}
	return false;
}

static const ListingColumn snapshots_columns[] = {SNAPSHOT_COLUMNS};

static const ListingColumn schemas_columns[] = {
	{"schema_id", "BIGINT"},	   {"fields", "STRING"},  {"partition_keys", "STRING"},
	{"primary_keys", "STRING"},	   {"options", "STRING"}, {"comment", "STRING"},
	{"update_time", LISTING_TIME},
};

static const ListingColumn options_columns[] = {{"key", "STRING"}, {"value", "STRING"}};

static const ListingColumn tags_columns[] = {
	{"tag_name", "STRING"},		   {"snapshot_id", "BIGINT"},  {"schema_id", "BIGINT"},
	{"commit_time", LISTING_TIME}, {"record_count", "BIGINT"}, {"create_time", LISTING_TIME},
	{"time_retained", "STRING"},
};

static const ListingColumn branches_columns[] = {
	{"branch_name", "STRING"},
	{"create_time", LISTING_TIME},
};

static const ListingColumn consumers_columns[] = {
	{"consumer_id", "STRING"},
	{"next_snapshot_id", "BIGINT"},
};

const Listing snapshots_listing =
	LISTING("snapshots", snapshots_columns, snapshots_begin, snapshots_next);
const Listing schemas_listing = LISTING("schemas", schemas_columns, schemas_begin, schemas_next);
const Listing options_listing = LISTING("options", options_columns, options_begin, options_next);
const Listing tags_listing = LISTING("tags", tags_columns, tags_begin, tags_next);
const Listing branches_listing =
	LISTING("branches", branches_columns, branches_begin, branches_next);
const Listing consumers_listing =
	LISTING("consumers", consumers_columns, consumers_begin, consumers_next);
