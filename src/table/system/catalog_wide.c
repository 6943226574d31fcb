/*
 * catalog_wide.c
 *	  The listings of the database sys that span the whole catalog.
 *
 * They go through one database and one table at a time, and ask for nothing
 * that the conditions on names rule out.  What is wrong with one table gives a
 * warning; what is wrong with the connection fails the listing.
 */
#include "base/error.h"
#include "table/system/internal.h"

/* Every listing here starts with these, or with the first. */
#define DATABASE_NAME 0
#define TABLE_NAME 1
#define NAME_COLUMNS \
	{"database_name", "STRING"}, \
	{ \
		"table_name", "STRING" \
	}

#define TOTAL_COLUMNS \
	{"record_count", "BIGINT"}, {"file_size_in_bytes", "BIGINT"}, {"file_count", "BIGINT"}, \
	{ \
		"last_file_creation_time", LISTING_TIME \
	}
#define NTOTAL_COLUMNS 4

typedef struct NameQueue
{
	StringList names;
	int next;
} NameQueue;

typedef struct CatalogWalk
{
	ListingScan *scan;
	NameQueue databases;
	NameQueue tables;
	Arena *database_arena;
	Arena *table_arena;
	TableName name; /* of the table in hand, or with a NULL table of the database in hand */
	Value *row;		/* being filled */
	bool has_row;

	/* What a listing keeps of the table in hand. */
	const CatalogTable *table;
	const TableVersion *version;
	IdWalk *snapshots;
	PartitionSummaries partitions;
	int next_item;
} CatalogWalk;

typedef void (*WalkStep)(void *walk);

/* A fault of the catalog or the store says nothing about the table, so it must not hide one. */
static bool
is_outage(FailureKind kind, TableName name)
{
	return kind == FAIL_UNREACHABLE || kind == FAIL_UNAUTHENTICATED || kind == FAIL_IO ||
		   (kind == FAIL_LIMIT && !name.table);
}

/* Returns whether the step succeeded.  What was dropped meanwhile is not worth a warning. */
static bool
attempt(CatalogWalk *walk, WalkStep step)
{
	TableName name = walk->name;
	Failure failure;

	if (failure_catch(step, walk, &failure))
		return true;
	if (is_outage(failure.kind, name))
		failure_raise(&failure);
	if (failure.kind != FAIL_NOT_FOUND)
		warn_with(failure.detail, "could not read %s: %s",
				  name.table ? string_format("table \"%s.%s\"", name.database, name.table)
							 : string_format("database \"%s\"", name.database),
				  failure.message);
	return false;
}

/* The same, in an arena that is emptied first. */
static bool
attempt_in(Arena *arena, CatalogWalk *walk, WalkStep step)
{
	arena_reset(arena);

	Arena *caller = arena_switch(arena);
	bool succeeded = attempt(walk, step);

	arena_switch(caller);
	return succeeded;
}

static const char *
next_wanted_name(const ListingScan *scan, NameQueue *queue, int column)
{
	while (queue->next < queue->names.count)
	{
		const char *name = queue->names.items[queue->next++];

		check_interrupts();
		if (listing_may_want(scan, column, value_of_string(name)))
			return name;
	}
	return NULL;
}

static void
walk_begin(ListingScan *scan)
{
	CatalogWalk *walk = scan->state = mem_new(CatalogWalk);

	walk->scan = scan;
	walk->database_arena = arena_create("paimon database listing");
	walk->table_arena = arena_create("paimon table listing");
	walk->databases.names =
		catalog_list_databases(scan->catalog, listing_name_filter(scan, DATABASE_NAME).prefix);
}

static bool
next_database(CatalogWalk *walk)
{
	walk->name =
		(TableName){.database = next_wanted_name(walk->scan, &walk->databases, DATABASE_NAME)};
	walk->row[DATABASE_NAME] = value_of_string(walk->name.database);
	return walk->name.database != NULL;
}

static void
list_tables(void *arg)
{
	CatalogWalk *walk = arg;

	walk->tables.names = catalog_list_tables(walk->scan->catalog, walk->name.database,
											 listing_name_filter(walk->scan, TABLE_NAME).prefix);
}

static bool
next_table(CatalogWalk *walk)
{
	while (!(walk->name.table = next_wanted_name(walk->scan, &walk->tables, TABLE_NAME)))
	{
		if (!next_database(walk))
			return false;
		walk->tables = (NameQueue){0};
		attempt_in(walk->database_arena, walk, list_tables);
	}
	return true;
}

static void
fill_names(const CatalogWalk *walk)
{
	walk->row[DATABASE_NAME] = value_of_string(walk->name.database);
	walk->row[TABLE_NAME] = value_of_string(walk->name.table);
}

/* For listings with many rows a table: open readies a table, and step sets has_row. */
static bool
next_row_of_tables(ListingScan *scan, Value *row, WalkStep open, WalkStep step)
{
	CatalogWalk *walk = scan->state;

	walk->row = row;
	while (!walk->table || !attempt(walk, step) || !walk->has_row)
	{
		if (!next_table(walk))
			return false;
		walk->next_item = 0;
		if (!attempt_in(walk->table_arena, walk, open))
			walk->table = NULL;
	}
	fill_names(walk);
	return true;
}

static void
open_table(void *arg)
{
	CatalogWalk *walk = arg;

	walk->table = catalog_load_table(walk->scan->catalog, walk->name);
}

static void
summarize_partitions(CatalogWalk *walk)
{
	walk->version = version_resolve(walk->table, (VersionRequest){0}, walk->scan->context);
	walk->partitions = partitions_summarize(walk->version, false);
}

static const ListingColumn databases_columns[] = {
	{"database_name", "STRING"},
	{"location", "STRING"},
	AUDIT_COLUMNS,
	{"options", LISTING_JSON},
};

static void
describe_database(void *arg)
{
	CatalogWalk *walk = arg;
	const CatalogDatabase *database =
		catalog_load_database(walk->scan->catalog, walk->name.database);

	walk->row[1] = value_of_string(database->location);
	listing_fill_audit(&walk->row[2], &database->audit);
	walk->row[2 + NAUDIT_COLUMNS] =
		value_of_string(json_format(json_new_properties(&database->options)));
}

static bool
databases_next(ListingScan *scan, Value *row)
{
	CatalogWalk *walk = scan->state;

	walk->row = row;
	if (!next_database(walk))
		return false;
	if (listing_wants_any(scan, 1, COUNT_OF(databases_columns) - 1))
		attempt(walk, describe_database);
	return true;
}

static const ListingColumn tables_columns[] = {
	NAME_COLUMNS,
	{"table_type", "STRING"},
	{"partitioned", "BOOLEAN"},
	{"primary_key", "BOOLEAN"},
	AUDIT_COLUMNS,
	TOTAL_COLUMNS,
};

static void
describe_table(void *arg)
{
	CatalogWalk *walk = arg;
	Value *row = walk->row;
	int totals = COUNT_OF(tables_columns) - NTOTAL_COLUMNS;

	open_table(walk);

	const TableSchema *schema = walk->table->schema;

	row[2] = value_of_string(properties_get(&schema->options, "type", "table"));
	row[3] = value_of_integer(schema->partition_keys.count > 0);
	row[4] = value_of_integer(schema_has_primary_key(schema));
	listing_fill_audit(&row[5], &walk->table->audit);
	if (!listing_wants_any(walk->scan, totals, NTOTAL_COLUMNS))
		return;
	summarize_partitions(walk);

	PartitionSummary total = partitions_total(walk->partitions);

	/* A table of another type keeps its data elsewhere than in snapshots. */
	if (walk->version->snapshot || !properties_get(&schema->options, "type", NULL))
		partition_fill_totals(&row[totals], walk->version, &total);
}

/* A table that cannot be read is still listed, with as much as could be learned. */
static bool
tables_next(ListingScan *scan, Value *row)
{
	CatalogWalk *walk = scan->state;

	walk->row = row;
	if (!next_table(walk))
		return false;
	fill_names(walk);
	if (listing_wants_any(scan, 2, COUNT_OF(tables_columns) - 2))
		attempt(walk, describe_table);
	return true;
}

static const ListingColumn snapshots_columns[] = {NAME_COLUMNS, SNAPSHOT_COLUMNS};

static void
open_snapshots(void *arg)
{
	CatalogWalk *walk = arg;

	open_table(walk);
	walk->snapshots = snapshot_walk_begin(walk->scan, walk->table, 2);
}

static void
step_snapshots(void *arg)
{
	CatalogWalk *walk = arg;

	walk->has_row = snapshot_walk_next(walk->snapshots, &walk->row[2]);
}

static bool
snapshots_next(ListingScan *scan, Value *row)
{
	return next_row_of_tables(scan, row, open_snapshots, step_snapshots);
}

static const ListingColumn partitions_columns[] = {
	NAME_COLUMNS,
	{"partition_name", "STRING"},
	TOTAL_COLUMNS,
	{"done", "BOOLEAN"},
};

static void
open_partitions(void *arg)
{
	CatalogWalk *walk = arg;

	open_table(walk);
	walk->partitions = (PartitionSummaries){0};
	if (walk->table->schema->partition_keys.count > 0)
		summarize_partitions(walk);
}

static void
step_partitions(void *arg)
{
	CatalogWalk *walk = arg;

	walk->has_row = walk->next_item < walk->partitions.count;
	if (!walk->has_row)
		return;

	const PartitionSummary *summary = walk->partitions.items[walk->next_item++];

	walk->row[2] = value_of_bytes(summary->name);
	partition_fill_totals(&walk->row[3], walk->version, summary);
	walk->row[3 + NTOTAL_COLUMNS] = value_of_integer(false);
}

static bool
partitions_next(ListingScan *scan, Value *row)
{
	return next_row_of_tables(scan, row, open_partitions, step_partitions);
}

static const ListingColumn options_columns[] = {
	NAME_COLUMNS, {"key", "STRING"}, {"value", "STRING"}};

static void
step_options(void *arg)
{
	CatalogWalk *walk = arg;
	const Properties *options = &walk->table->schema->options;

	walk->has_row = walk->next_item < options->count;
	if (!walk->has_row)
		return;
	walk->row[2] = value_of_string(options->items[walk->next_item].key);
	walk->row[3] = value_of_string(options->items[walk->next_item++].value);
}

static bool
options_next(ListingScan *scan, Value *row)
{
	return next_row_of_tables(scan, row, open_table, step_options);
}

const Listing all_databases_listing =
	LISTING("databases", databases_columns, walk_begin, databases_next);
const Listing all_tables_listing = LISTING("tables", tables_columns, walk_begin, tables_next);
const Listing all_snapshots_listing =
	LISTING("snapshots", snapshots_columns, walk_begin, snapshots_next);
const Listing all_partitions_listing =
	LISTING("partitions", partitions_columns, walk_begin, partitions_next);
const Listing all_table_options_listing =
	LISTING("all_table_options", options_columns, walk_begin, options_next);
