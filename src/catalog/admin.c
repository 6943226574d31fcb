/*
 * admin.c
 *	  Creating, altering and dropping databases, tables and tags, on any catalog.
 */
#include "catalog/admin_ops.h"

#include "catalog/commit_counts.h"
#include "io/uri.h"

/* Java and we both keep this name for the catalog's own listings. */
#define RESERVED_DATABASE "sys"

static const AdminOps *
begin_change(Catalog *catalog, const char *database)
{
	file_io_require_writable(catalog->io);
	catalog_check_name("database", database);
	if (string_equal(database, RESERVED_DATABASE))
		fail(FAIL_BAD_ARGUMENT, "database name \"%s\" is reserved", database);
	return catalog->ops->admin;
}

void
catalog_check_new_name(const char *kind, const char *name)
{
	for (const char *c = name; *c; c++)
	{
		if ((unsigned char) *c < ' ')
			fail(FAIL_BAD_ARGUMENT, "%s name must not contain control characters", kind);
	}
	if (string_trim(name)[0] == '\0')
		fail(FAIL_BAD_ARGUMENT, "%s name must not be blank", kind);
}

void
fail_database_not_empty(const char *database, const char *kind, const char *name)
{
	fail_with(FAIL_BAD_ARGUMENT, string_format("It has %s \"%s\".", kind, name),
			  "Pass cascade => true to drop all that is in it.",
			  "Paimon database \"%s\" is not empty", database);
}

void
fail_earlier_snapshots(const TableDir *dir)
{
	fail_with(FAIL_EXISTS, NULL, "Remove the directory, or choose another name.",
			  "directory \"%s\" has the snapshots of an earlier table", dir->root);
}

bool
catalog_create_database(Catalog *catalog, const char *name, bool if_not_exists)
{
	const AdminOps *admin = begin_change(catalog, name);

	catalog_check_new_name("database", name);

	bool created = admin->create_database(catalog, name);

	if (!created && !if_not_exists)
		fail(FAIL_EXISTS, "Paimon database \"%s\" already exists", name);
	return created;
}

typedef struct DatabaseSearch
{
	Catalog *catalog;
	const char *name;
	StringList tables;
} DatabaseSearch;

static void
list_tables(void *arg)
{
	DatabaseSearch *search = arg;

	search->tables = catalog_list_tables(search->catalog, search->name, NULL);
}

bool
catalog_drop_database(Catalog *catalog, const char *name, bool if_exists, bool cascade)
{
	const AdminOps *admin = begin_change(catalog, name);
	DatabaseSearch search = {.catalog = catalog, .name = name};
	Failure failure;

	if (!failure_catch(list_tables, &search, &failure))
	{
		if (failure.kind != FAIL_NOT_FOUND || !if_exists)
			failure_raise(&failure);
		return false;
	}
	if (search.tables.count > 0 && !cascade)
		fail_database_not_empty(name, "table", search.tables.items[0]);

	bool dropped = admin->drop_database(catalog, name, cascade);

	if (!dropped && !if_exists)
		fail(FAIL_NOT_FOUND, "Paimon database \"%s\" does not exist", name);
	return dropped;
}

const TableSchema *
catalog_schema_at(Catalog *catalog, const char *path)
{
	if (!path)
		return NULL;
	if (catalog->config.kind == CATALOG_FILESYSTEM || catalog->config.kind == CATALOG_JDBC)
		fail(FAIL_BAD_ARGUMENT, "table option \"path\" needs a REST catalog or a Hive metastore");

	TableDir dir = {catalog->io, uri_normalize(path), NULL};
	const TableSchema *schema = table_dir_latest_schema(&dir);

	if (!schema && table_dir_list_ids(&dir, "snapshot").count > 0)
		fail_earlier_snapshots(&dir);
	return schema;
}

bool
catalog_create_table(Catalog *catalog, TableName name, const TableSchema *schema,
					 bool if_not_exists)
{
	const AdminOps *admin = begin_change(catalog, name.database);

	catalog_check_object_name("table", name.table);
	catalog_check_new_name("table", name.table);

	bool created = admin->create_table(catalog, name, schema);

	if (!created && !if_not_exists)
		fail(FAIL_EXISTS, "Paimon table \"%s.%s\" already exists", name.database, name.table);
	return created;
}

bool
catalog_drop_table(Catalog *catalog, TableName name, bool if_exists)
{
	const AdminOps *admin = begin_change(catalog, name.database);

	catalog_check_object_name("table", name.table);

	bool dropped = admin->drop_table(catalog, name);

	if (!dropped && !if_exists)
		fail(FAIL_NOT_FOUND, "Paimon table \"%s.%s\" does not exist", name.database, name.table);
	return dropped;
}

const Properties *
catalog_table_defaults(const Catalog *catalog)
{
	return &catalog->table_defaults;
}

bool
catalog_alter_table(const CatalogTable *table, const SchemaUpdate *update)
{
	bool is_altered =
		begin_change(table->catalog, table->name.database)->alter_table(table, update);

	/* New options may call for maintenance. */
	commit_count_advance(table->name);
	return is_altered;
}

void
catalog_rename_table(const CatalogTable *table, const char *new_name)
{
	const AdminOps *admin = begin_change(table->catalog, table->name.database);

	if (table->name.branch)
		fail(FAIL_BAD_ARGUMENT, "cannot rename a Paimon table through its branch \"%s\"",
			 table->name.branch);
	catalog_check_object_name("table", new_name);
	catalog_check_new_name("table", new_name);
	if (string_equal(new_name, table->name.table) || !admin->rename_table(table, new_name))
		fail(FAIL_EXISTS, "Paimon table \"%s.%s\" already exists", table->name.database, new_name);
}

/* Whatever the catalog, a tag ends up as a file. */
static const AdminOps *
begin_tag_change(const CatalogTable *table, const char *tag)
{
	const AdminOps *admin = begin_change(table->catalog, table->name.database);

	catalog_check_name("tag", path_segment("tag", tag));
	return table->is_external ? &filesystem_admin : admin;
}

void
catalog_create_tag(const CatalogTable *table, const char *tag, const TableSnapshot *snapshot,
				   TimeZone zone)
{
	const AdminOps *admin = begin_tag_change(table, tag);

	catalog_check_new_name("tag", tag);
	if (!admin->create_tag(table, tag, snapshot, zone))
		fail(FAIL_EXISTS, "tag \"%s\" of Paimon table \"%s.%s\" already exists", tag,
			 table->name.database, table->name.table);

	/* An expiry removes snapshots, then looks at the tags again, and only then removes data. */
	if (!table_dir_snapshot(&table->dir, snapshot->id))
	{
		admin->drop_tag(table, tag);
		fail(FAIL_NOT_FOUND, "snapshot %" PRId64 " expired while it was being tagged",
			 snapshot->id);
	}
}

bool
catalog_drop_tag(const CatalogTable *table, const char *tag, bool if_exists)
{
	bool dropped = begin_tag_change(table, tag)->drop_tag(table, tag);

	if (!dropped && !if_exists)
		fail(FAIL_NOT_FOUND, "tag \"%s\" of Paimon table \"%s.%s\" does not exist", tag,
			 table->name.database, table->name.table);
	return dropped;
}
