/*
 * filesystem_admin.c
 *	  Creating and dropping databases, tables and tags as directories and files.
 *
 * A table comes to exist with the atomic creation of its first schema, and is
 * altered with that of the next.  A tag is a file that is created likewise.
 */
#include "catalog/filesystem/filesystem.h"

#include "base/memory.h"
#include "catalog/publish.h"
#include "catalog/resource/resource_drop.h"
#include "vector/timestamp.h"

static TableDir
table_directory(Catalog *catalog, TableName name)
{
	const char *database = database_path(catalog, name.database);

	return (TableDir){catalog->io, uri_join(database, path_segment("table", name.table)), NULL};
}

static bool
store_new(const TableDir *dir, const char *kind, const char *name, const Json *json)
{
	return file_store(dir->io, table_dir_path(dir, kind, name),
					  bytes_of_string(json_format_pretty(json)), WRITE_NEW);
}

static Json *
copy_members(Json *target, const Json *source)
{
	StringList keys = json_keys(source);

	for (int i = 0; i < keys.count; i++)
		json_put(target, keys.items[i], json_member(source, keys.items[i]));
	return target;
}

static bool
filesystem_create_database(Catalog *catalog, const char *name)
{
	return file_create_directory(catalog->io, database_path(catalog, name));
}

static StringList
resource_names(Catalog *catalog, const char *database)
{
	ResourceQuery query = {.database = {database, true}, .name = {"", false}, .names_only = true};
	ResourceCursor *cursor = resource_cursor_open(catalog, query);
	StringList names = {0};

	for (const Resource *resource; (resource = resource_cursor_next(cursor)) != NULL;)
		string_list_add(&names, string_copy(resource->id.name));
	return names;
}

void
database_drop_resources(Catalog *catalog, const char *database, bool cascade)
{
	StringList resources = resource_names(catalog, database);

	if (resources.count > 0 && !cascade)
		fail_database_not_empty(database, "resource", resources.items[0]);
	for (int i = 0; i < resources.count; i++)
		resource_purge(catalog, (ResourceName){database, resources.items[i]});
}

static bool
filesystem_drop_database(Catalog *catalog, const char *name, bool cascade)
{
	database_drop_resources(catalog, name, cascade);
	file_delete_tree(catalog->io, database_path(catalog, name), (StringList){0});
	return true;
}

bool
table_files_create(const TableDir *dir, const TableSchema *schema)
{
	Json *json = json_new_object();

	/* Snapshots are listed first: a concurrent creator writes its schema before any. */
	bool has_snapshots = table_dir_list_ids(dir, "snapshot").count > 0;

	if (table_dir_list_ids(dir, "schema").count > 0)
		return false;
	if (has_snapshots)
		fail_earlier_snapshots(dir);

	json_put(json, "version", json_new_integer(NEWEST_SCHEMA_VERSION));
	json_put(json, "id", json_new_integer(0));
	copy_members(json, schema->json);
	json_put(json, "highestFieldId", json_new_integer(schema_highest_field_id(schema)));
	json_put(json, "timeMillis", json_new_integer(clock_millis()));
	return store_new(dir, "schema", "0", json);
}

static bool
filesystem_create_table(Catalog *catalog, TableName name, const TableSchema *schema)
{
	TableDir dir = table_directory(catalog, name);

	catalog_load_database(catalog, name.database);
	return table_files_create(&dir, schema);
}

bool
table_files_remove(const TableDir *dir)
{
	if (table_dir_list_ids(dir, "schema").count == 0)
		return false;

	/*
	 * If this is interrupted, the table can be dropped again, and meanwhile does
	 * not pass for an older version of itself.
	 */
	file_delete_tree(dir->io, dir->root, string_split("schema snapshot", ' '));
	file_delete_tree(dir->io, dir->root, string_split("schema", ' '));
	file_delete_tree(dir->io, dir->root, (StringList){0});
	return true;
}

static bool
filesystem_drop_table(Catalog *catalog, TableName name)
{
	TableDir dir = table_directory(catalog, name);

	return table_files_remove(&dir);
}

bool
table_schema_is_latest(const CatalogTable *table)
{
	const TableSchema *latest = table_dir_latest_schema(&table->dir);

	return latest && latest->id == table->schema->id &&
		   latest->time_millis == table->schema->time_millis;
}

static bool
filesystem_alter_table(const CatalogTable *table, const SchemaUpdate *update)
{
	const char *id = string_format("%" PRId64, update->schema->id);

	catalog_require_atomic_commits(table);

	/* A schema that was stored after a drop or a rename would bring the table back, empty. */
	if (!table_schema_is_latest(table))
		return false;
	if (store_new(&table->dir, "schema", id, update->schema->json))
		return true;

	/* A request that was repeated runs into its own work. */
	return string_equal(json_format(table_dir_read(&table->dir, "schema", id)),
						json_format(update->schema->json));
}

static bool
filesystem_rename_table(const CatalogTable *table, const char *new_name)
{
	TableDir target =
		table_directory(table->catalog, (TableName){table->name.database, new_name, NULL});

	if (table_dir_list_ids(&target, "schema").count > 0)
		return false;
	if (!file_rename_directory(target.io, table->dir.root, target.root))
		fail_with(FAIL_EXISTS, NULL, "Remove it, or choose another name.",
				  "\"%s\" already exists, and is not an empty directory", target.root);
	return true;
}

/* The option that has Java run a callback, or NULL. */
static const char *
find_callback_option(const CatalogTable *table)
{
	static const char *const keys[] = {"tag.callbacks", "metastore.tag-to-partition",
									   "metadata.iceberg.storage"};

	/* Our callers keep these two kinds of Iceberg export in step. */
	StringList harmless = string_split("disabled table-location hadoop-catalog", ' ');

	for (int i = 0; i < COUNT_OF(keys); i++)
	{
		const char *value = properties_get(&table->schema->options, keys[i], "");

		if (value[0] != '\0' && string_list_find(harmless, string_lower(string_trim(value))) < 0)
			return keys[i];
	}
	return NULL;
}

void
filesystem_refuse_callbacks(const CatalogTable *table, const char *what)
{
	const char *option = find_callback_option(table);

	if (option)
		fail_with(FAIL_UNSUPPORTED,
				  string_format("What it keeps in step with the %s would go stale.", what), NULL,
				  "cannot change the %s of a table with option \"%s\"", what, option);
}

/* As Jackson writes a LocalDateTime. */
static Json *
wall_clock_json(TimeZone zone)
{
	CivilTime now = civil_time_from_nanos(
		wall_clock_of_instant(zone, (Int128) clock_millis() * NANOS_PER_MILLI));
	int64_t parts[] = {now.date.year, now.date.month, now.date.day, now.hour,
					   now.minute,	  now.second,	  now.nanos};
	Json *json = json_new_array();

	for (int i = 0; i < COUNT_OF(parts); i++)
		json_append(json, json_new_integer(parts[i]));
	return json;
}

bool
filesystem_create_tag(const CatalogTable *table, const char *tag, const TableSnapshot *snapshot,
					  TimeZone zone)
{
	int64_t retained_millis =
		properties_get_duration(&table->schema->options, "tag.default-time-retained", -1);
	Json *json = copy_members(json_new_object(), snapshot->json);

	filesystem_refuse_callbacks(table, "tags");
	if (retained_millis >= 0)
	{
		json_put(json, "tagCreateTime", wall_clock_json(zone));
		json_put(json, "tagTimeRetained",
				 json_new_integer(-floor_div(-retained_millis, MILLIS_PER_SECOND)));
	}
	return store_new(&table->dir, "tag", tag, json);
}

/* A branch made from a tag has a copy of it, but only the original keeps their files alive. */
static const char *
find_branch_from(const CatalogTable *table, const char *tag)
{
	FileList branches = table->dir.branch ? (FileList){0} : table_dir_list(&table->dir, "branch");

	for (int i = 0; i < branches.count; i++)
	{
		TableDir branch = {table->dir.io, table->dir.root, branches.items[i].name};
		FileStatus status;

		if (file_stat(branch.io, table_dir_path(&branch, "tag", tag), &status))
			return branch.branch;
	}
	return NULL;
}

bool
catalog_may_drop_tag(const CatalogTable *table, const char *tag)
{
	return !find_callback_option(table) && !find_branch_from(table, tag);
}

bool
filesystem_drop_tag(const CatalogTable *table, const char *tag)
{
	const char *path = table_dir_path(&table->dir, "tag", tag);
	FileStatus status;

	/* An object store does not say whether what it deleted was there. */
	if (!file_stat(table->dir.io, path, &status))
		return false;
	filesystem_refuse_callbacks(table, "tags");

	const char *branch = find_branch_from(table, tag);

	if (branch)
		fail_with(FAIL_BAD_ARGUMENT, NULL, "Drop the branch first, with paimon.drop_branch.",
				  "cannot drop tag \"%s\" because branch \"%s\" was made from it", tag, branch);
	return file_delete(table->dir.io, path);
}

const AdminOps filesystem_admin = {
	.create_database = filesystem_create_database,
	.drop_database = filesystem_drop_database,
	.create_table = filesystem_create_table,
	.drop_table = filesystem_drop_table,
	.alter_table = filesystem_alter_table,
	.rename_table = filesystem_rename_table,
	.create_tag = filesystem_create_tag,
	.drop_tag = filesystem_drop_tag,
	.branches = &filesystem_branches,
};
