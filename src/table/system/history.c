/*
 * history.c
 *	  The listings of a table's JSON metadata: $snapshots, $schemas, $options,
 *	  $tags, $branches and $consumers.
 *
 * A directory is listed at the start, and each file is read when its row is
 * wanted.  One that has gone by then is passed over.
 */
#include "base/buffer.h"
#include "base/error.h"
#include "spec/tag.h"
#include "table/system/internal.h"

/* Where the record counts are, which the catalog may keep from a reader. */
#define SNAPSHOT_COUNTS 9
#define TAG_COUNT 4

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

/* A number of seconds as ISO 8601 has it, with no unit above the hour: PT36H. */
static Value
retention_text(const TableSnapshot *tag)
{
	const Json *number = json_member(tag->json, "tagTimeRetained");

	if (!number || json_holds_string(number))
		return number ? value_of_string(json_as_string(number)) : NULL_VALUE;

	int64_t millis = tag_retention_millis(tag);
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
		row[5] = listing_wall_clock(scan->version, tag_creation_millis(tag));
		row[6] = retention_text(tag);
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

static bool
consumers_next(ListingScan *scan, Value *row)
{
	for (const FileStatus *file; (file = next_name(scan, row)) != NULL;)
	{
		int64_t next_snapshot;

		if (!table_dir_consumer(&scan->version->table->dir, file->name, &next_snapshot))
			continue;
		row[1] = value_of_integer(next_snapshot);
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
