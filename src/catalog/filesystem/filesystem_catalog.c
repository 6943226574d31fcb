/*
 * filesystem_catalog.c
 *	  The catalog that is only a directory: WAREHOUSE/DATABASE.db/TABLE.
 *
 * A directory is a table if it holds a schema.  Which part of a name is missing
 * is worked out only after a look-up has failed.
 */
#include "catalog/filesystem/filesystem.h"

#include "base/memory.h"
#include "catalog/resource/resource_store.h"
#include "io/uri.h"

#define DATABASE_SUFFIX ".db"

const char *
path_segment(const char *kind, const char *name)
{
	if (strchr(name, '/'))
		fail(FAIL_BAD_ARGUMENT, "%s name \"%s\" must not contain a slash", kind, name);
	return name;
}

const char *
database_path(const Catalog *catalog, const char *database)
{
	return uri_join(catalog->config.policy.warehouse,
					string_format("%s" DATABASE_SUFFIX, path_segment("database", database)));
}

static bool
is_directory(Catalog *catalog, const char *path)
{
	FileStatus status;

	return file_stat(catalog->io, path, &status) && status.is_directory;
}

/* An empty bucket is an empty warehouse, but a missing local directory is a mistake. */
static void
require_warehouse(Catalog *catalog)
{
	const AccessPolicy *policy = &catalog->config.policy;

	if (uri_parse(policy->warehouse).scheme == SCHEME_FILE &&
		!is_directory(catalog, policy->warehouse))
		fail_with(FAIL_MISSING_FILE, NULL,
				  string_format("Check option \"warehouse\" of server \"%s\".", policy->server),
				  "warehouse directory \"%s\" does not exist", policy->warehouse);
}

static void
require_database(Catalog *catalog, const char *database)
{
	const char *path = database_path(catalog, database);

	if (is_directory(catalog, path))
		return;
	require_warehouse(catalog);
	fail_no_database(database, string_format("There is no directory \"%s\".", path));
}

static bool
is_table(Catalog *catalog, const char *root)
{
	TableDir dir = {catalog->io, root, NULL};

	return table_dir_list_ids(&dir, "schema").count > 0;
}

static StringList
filesystem_list_databases(Catalog *catalog, const char *prefix)
{
	FileList entries = file_list(catalog->io, catalog->config.policy.warehouse);
	StringList names = {0};

	if (entries.count == 0)
		require_warehouse(catalog);
	for (int i = 0; i < entries.count; i++)
	{
		const FileStatus *entry = &entries.items[i];

		if (!entry->is_directory || !string_ends_with(entry->name, DATABASE_SUFFIX))
			continue;

		const char *name =
			string_of_bytes(bytes_of(entry->name, strlen(entry->name) - strlen(DATABASE_SUFFIX)));

		if (name[0] != '\0' && string_after(name, prefix))
			string_list_add(&names, name);
	}
	return names;
}

static StringList
filesystem_list_tables(Catalog *catalog, const char *database, const char *prefix)
{
	FileList entries = file_list(catalog->io, database_path(catalog, database));
	StringList names = {0};

	if (entries.count == 0)
		require_database(catalog, database);
	for (int i = 0; i < entries.count; i++)
	{
		const FileStatus *entry = &entries.items[i];

		check_interrupts();
		if (entry->is_directory && string_after(entry->name, prefix) &&
			is_table(catalog, entry->uri))
			string_list_add(&names, entry->name);
	}
	return names;
}

static CatalogDatabase *
filesystem_load_database(Catalog *catalog, const char *name)
{
	CatalogDatabase *database = mem_new(CatalogDatabase);

	require_database(catalog, name);
	database->name = name;
	database->location = database_path(catalog, name);
	return database;
}

static void
filesystem_load_table(CatalogTable *table)
{
	Catalog *catalog = table->catalog;
	TableName name = table->name;
	const char *root =
		uri_join(database_path(catalog, name.database), path_segment("table", name.table));

	table->dir = (TableDir){catalog->io, root, name.branch};
	table->schema = table_dir_latest_schema(&table->dir);
	if (table->schema)
		return;
	if (name.branch && is_table(catalog, root))
		fail_no_branch(name, NULL);
	require_database(catalog, name.database);
	fail_no_table(name, string_format("There is no schema under \"%s\".", root));
}

TableSnapshot *
filesystem_latest_snapshot(const CatalogTable *table)
{
	return table_dir_latest_snapshot(&table->dir);
}

bool
filesystem_publish(const CatalogTable *table, const Publication *publication)
{
	const TableSnapshot *snapshot = publication->snapshot;

	return file_store(
		table->dir.io,
		table_dir_path(&table->dir, "snapshot", string_format("%" PRId64, snapshot->id)),
		bytes_of_string(json_format_pretty(snapshot->json)), WRITE_NEW);
}

void
filesystem_authorize_read(const CatalogTable *table, const StringList *columns)
{
	fail_with(FAIL_UNSUPPORTED, "Only a REST catalog can say which rows and columns may be read.",
			  "Read the table through its REST catalog.",
			  "Paimon table \"%s.%s\" sets query-auth.enabled", table->name.database,
			  table->name.table);
}

Catalog *
files_catalog_open(const CatalogConfig *config, const CatalogOps *ops)
{
	Catalog *catalog = mem_new(Catalog);

	*catalog = (Catalog){
		.ops = ops, .config = *config, .io = file_io_create(&config->options, &config->policy)};
	return catalog;
}

Catalog *
filesystem_catalog_open(const CatalogConfig *config)
{
	static const CatalogOps ops = {
		.resources = &filesystem_resources,
		.admin = &filesystem_admin,
		.list_databases = filesystem_list_databases,
		.list_tables = filesystem_list_tables,
		.load_database = filesystem_load_database,
		.load_table = filesystem_load_table,
		.latest_snapshot = filesystem_latest_snapshot,
		.publish = filesystem_publish,
		.authorize_read = filesystem_authorize_read,
	};

	return files_catalog_open(config, &ops);
}
