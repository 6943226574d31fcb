/*
 * version.c
 *	  Choosing the snapshot and schema with which a table is read.
 */
#include "table/version.h"

#include "base/error.h"
#include "table/snapshot_holds.h"
#include "vector/value_text.h"

static const char *
describe(const CatalogTable *table)
{
	const TableName *name = &table->name;
	const char *text = string_format("table \"%s.%s\"", name->database, name->table);

	return name->branch ? string_format("branch \"%s\" of %s", name->branch, text) : text;
}

static const char *
time_text(int64_t millis)
{
	Value micros =
		value_of_integer(GREATER(LESSER(millis, INT64_MAX / 1000), INT64_MIN / 1000) * 1000);
	Bytes text = value_text(type_sized(TYPE_TIMESTAMP, 3), micros, (TimeZone){0});

	return string_format("%s UTC", string_of_bytes(text));
}

static NORETURN void
report_missing(const CatalogTable *table, const char *what)
{
	const TableSnapshot *earliest = table_dir_earliest_snapshot(&table->dir);
	const TableSnapshot *latest = catalog_latest_snapshot(table);
	const char *detail = "Nothing has been committed to it.";

	if (earliest && latest)
		detail = string_format(
			"Snapshots %" PRId64 " to %" PRId64 " remain, committed from %s to %s.", earliest->id,
			latest->id, time_text(earliest->time_millis), time_text(latest->time_millis));
	fail_with(FAIL_NOT_FOUND, detail, NULL, "%s has no %s", describe(table), what);
}

const TableSnapshot *
snapshot_require(const CatalogTable *table, int64_t id)
{
	const TableSnapshot *snapshot = table_dir_snapshot(&table->dir, id);

	if (!snapshot)
		report_missing(table, string_format("snapshot %" PRId64, id));
	return snapshot;
}

/* The newest snapshot committed by then, or NULL. */
static const TableSnapshot *
search_by_time(const CatalogTable *table, int64_t millis)
{
	const TableSnapshot *latest = catalog_latest_snapshot(table);

	if (!latest || latest->time_millis <= millis)
		return latest;

	const TableSnapshot *found = table_dir_earliest_snapshot(&table->dir);

	if (!found || found->time_millis > millis)
		return NULL;

	int64_t low = found->id;
	int64_t high = latest->id;

	while (high - low > 1)
	{
		int64_t middle = low + (high - low) / 2;
		const TableSnapshot *snapshot = table_dir_snapshot(&table->dir, middle);

		/* One that expired just now takes all before it along. */
		if (snapshot && snapshot->time_millis > millis)
			high = middle;
		else
		{
			low = middle;
			found = snapshot;
		}
	}
	return found;
}

const TableSnapshot *
snapshot_find(const CatalogTable *table, VersionRequest request)
{
	const TableSnapshot *snapshot = NULL;

	switch (request.kind)
	{
		case VERSION_LATEST:
			return catalog_latest_snapshot(table);
		case VERSION_SNAPSHOT:
			return snapshot_require(table, request.number);
		case VERSION_TIME:
			snapshot = search_by_time(table, request.number);
			if (!snapshot)
				report_missing(table,
							   string_format("snapshot as of %s", time_text(request.number)));
			break;
		case VERSION_TAG:
			snapshot = table_dir_tag(&table->dir, request.tag);
			if (!snapshot)
				fail_with(FAIL_NOT_FOUND, NULL, "The system table $tags lists its tags.",
						  "%s has no tag \"%s\"", describe(table), request.tag);
			break;
	}
	return snapshot;
}

static Pin
choose(const CatalogTable *table, VersionRequest request)
{
	Pin pin = {snapshot_find(table, request), table->schema};

	if (!pin.snapshot || pin.snapshot->schema_id == table->schema->id)
		return pin;

	if (request.kind != VERSION_LATEST)
	{
		TableSchema *past = table_dir_schema(&table->dir, pin.snapshot->schema_id);

		past->options = table->schema->options;
		pin.schema = past;
	}
	else if (pin.snapshot->schema_id > table->schema->id)
	{
		/* The table was altered and written since we loaded it. */
		pin.schema = table_dir_schema(&table->dir, pin.snapshot->schema_id);
	}
	return pin;
}

static const char *
pin_key(const CatalogTable *table, VersionRequest request)
{
	return string_format("%s\n%d %" PRId64 " %s", table_dir_identity(&table->dir), request.kind,
						 request.number, request.tag ? request.tag : "");
}

void
version_repin_schema(const CatalogTable *table, PinSet *pins)
{
	const char *key = pin_key(table, (VersionRequest){.kind = VERSION_LATEST});
	const Pin *pinned = pins_find(pins, key);

	if (pinned)
		pins_add(pins, key, (Pin){pinned->snapshot, table->schema});
}

static TableVersion *
resolve_branch(const CatalogTable *table, VersionRequest request, const ReadContext *context)
{
	const char *key = pin_key(table, request);
	const Pin *pinned = context->pins ? pins_find(context->pins, key) : NULL;
	Pin pin = pinned ? *pinned : choose(table, request);
	TableVersion *version = mem_new(TableVersion);

	if (context->pins && !pinned)
		pins_add(context->pins, key, pin);
	if (context->pins && request.kind != VERSION_TAG)
		hold_for_reading(&table->dir, pin.snapshot);
	*version = (TableVersion){
		.table = table,
		.context = *context,
		.snapshot = pin.snapshot,
		.schema = pin.schema,
		.is_latest = request.kind == VERSION_LATEST,
		.arena = arena_current(),
		.schemas = hash_map_create(),
	};
	return version;
}

typedef struct BranchLoad
{
	Catalog *catalog;
	TableName name;
	const CatalogTable *table;
} BranchLoad;

static void
load_branch(void *arg)
{
	BranchLoad *load = arg;

	load->table = catalog_load_table(load->catalog, load->name);
}

static void
attach_other_branch(TableVersion *version, VersionRequest request, const char *branch)
{
	const CatalogTable *table = version->table;
	BranchLoad load = {table->catalog, table->name, NULL};
	Failure failure;

	load.name.branch = branch_normalize(branch);
	if (string_equal(load.name.branch, table->name.branch))
		return;
	if (!failure_catch(load_branch, &load, &failure))
	{
		if (failure.kind != FAIL_NOT_FOUND)
			failure_raise(&failure);
		warn_with("Its rows are read without that branch.", "%s refers to a missing branch \"%s\"",
				  describe(table), branch);
		return;
	}

	/* Snapshot ids mean nothing across branches, so Java goes by the commit time. */
	if (request.kind == VERSION_SNAPSHOT && version->snapshot)
	{
		const TableSnapshot *match = search_by_time(load.table, version->snapshot->time_millis);

		request.number = match ? match->id : 1;
	}
	version->other_branch = resolve_branch(load.table, request, &version->context);
}

TableVersion *
version_resolve(const CatalogTable *table, VersionRequest request, const ReadContext *context)
{
	TableVersion *version = resolve_branch(table, request, context);
	const Properties *options = &version->schema->options;
	const char *fallback = string_trim(properties_get(options, "scan.fallback-branch", ""));
	const char *primary = string_trim(properties_get(options, "scan.primary-branch", ""));

	version->other_branch_first = fallback[0] == '\0';
	if (fallback[0] != '\0' || primary[0] != '\0')
		attach_other_branch(version, request, version->other_branch_first ? primary : fallback);
	return version;
}

TableVersion *
version_at(const TableVersion *version, const TableSnapshot *snapshot)
{
	TableVersion *moved = mem_copy(version, sizeof(TableVersion));

	moved->snapshot = snapshot;
	moved->other_branch = NULL;
	return moved;
}

const TableSchema *
version_schema(const TableVersion *version, int64_t id)
{
	if (id == version->schema->id)
		return version->schema;

	void **slot = hash_map_slot(version->schemas, bytes_of(&id, sizeof(id)));

	if (!*slot)
	{
		Arena *caller = arena_switch(version->arena);

		*slot = table_dir_schema(&version->table->dir, id);
		arena_switch(caller);
	}
	return *slot;
}
