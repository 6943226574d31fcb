/*
 * jdbc_catalog.c
 *	  Paimon's JDBC catalog: the names of databases and tables, as rows in PostgreSQL.
 *
 * A table's files are at WAREHOUSE/DATABASE.db/TABLE, whatever location is recorded
 * for its database.  A database exists if any row names it.
 */
#include "catalog/jdbc/jdbc_client.h"

#include "base/memory.h"
#include "catalog/filesystem/filesystem.h"
#include "catalog/metastore/metastore.h"

#define IN_DATABASE " WHERE catalog_key = $1 AND database_name = $2"
#define OF_TABLE IN_DATABASE " AND table_name = $3"
#define NO_SUCH_VIEW " NOT EXISTS (SELECT FROM paimon_views" IN_DATABASE " AND view_name = "

static const char *const tables_with_databases[] = {"paimon_database_properties", "paimon_tables",
													"paimon_views"};

/* A catalog that nobody has written to lacks its tables, and an old one lacks some. */
static StringList
query(Catalog *catalog, const char *sql, StringList parameters)
{
	return jdbc_execute(catalog, (Statement){sql, parameters, true, "42P01"}).values;
}

static int64_t
change(Catalog *catalog, const char *sql, StringList parameters)
{
	return jdbc_execute(catalog, (Statement){sql, .parameters = parameters}).count;
}

static StringList
jdbc_list_databases(Catalog *catalog)
{
	StringList names = {0};

	for (int i = 0; i < COUNT_OF(tables_with_databases); i++)
	{
		StringList found =
			query(catalog,
				  string_format("SELECT DISTINCT database_name FROM %s WHERE catalog_key = $1",
								tables_with_databases[i]),
				  PARAMETERS(jdbc_catalog_key(catalog)));

		for (int j = 0; j < found.count; j++)
			string_list_add(&names, found.items[j]);
	}
	return names;
}

static CatalogDatabase *
jdbc_find_database(Catalog *catalog, const char *name)
{
	StringList pairs = query(
		catalog, "SELECT property_key, property_value FROM paimon_database_properties" IN_DATABASE,
		PARAMETERS(jdbc_catalog_key(catalog), name));
	CatalogDatabase *database = mem_new(CatalogDatabase);

	if (pairs.count == 0 && string_list_find(jdbc_list_databases(catalog), name) < 0)
		return NULL;
	database->name = name;
	database->location = database_path(catalog, name);
	for (int i = 0; i + 1 < pairs.count; i += 2)
	{
		check_interrupts();
		if (!string_equal(pairs.items[i], "exists") && !string_equal(pairs.items[i], "location"))
			properties_set(&database->options, pairs.items[i], pairs.items[i + 1]);
	}
	return database;
}

static bool
jdbc_add_database(Catalog *catalog, const char *name)
{
	if (jdbc_find_database(catalog, name))
		return false;
	jdbc_create_tables(catalog, false);
	return change(
			   catalog,
			   "INSERT INTO paimon_database_properties "
			   "(catalog_key, database_name, property_key, property_value) "
			   "VALUES ($1, $2, 'exists', 'true'), ($1, $2, 'location', $3) ON CONFLICT DO NOTHING",
			   PARAMETERS(jdbc_catalog_key(catalog), name, database_path(catalog, name))) > 0;
}

static void
jdbc_check_droppable(Catalog *catalog, const char *database, bool cascade)
{
	StringList views = query(catalog, "SELECT view_name FROM paimon_views" IN_DATABASE " LIMIT 1",
							 PARAMETERS(jdbc_catalog_key(catalog), database));

	if (views.count > 0 && !cascade)
		fail_database_not_empty(database, "view", views.items[0]);
}

static void
jdbc_remove_database(Catalog *catalog, const char *name)
{
	jdbc_create_tables(catalog, false);
	change(catalog,
		   "WITH views AS (DELETE FROM paimon_views" IN_DATABASE ") "
		   "DELETE FROM paimon_database_properties" IN_DATABASE,
		   PARAMETERS(jdbc_catalog_key(catalog), name));
}

static StringList
jdbc_list_tables(Catalog *catalog, const char *database, const char *prefix)
{
	return query(catalog, "SELECT table_name FROM paimon_tables" IN_DATABASE,
				 PARAMETERS(jdbc_catalog_key(catalog), database));
}

static TableEntry
entry_of(Catalog *catalog, const char *database, const char *table)
{
	return (TableEntry){
		.location = uri_join(database_path(catalog, database), path_segment("table", table))};
}

static bool
jdbc_find_table(Catalog *catalog, TableName name, TableEntry *entry)
{
	catalog_check_name("table", name.table);
	*entry = entry_of(catalog, name.database, name.table);
	return query(catalog, "SELECT table_name FROM paimon_tables" OF_TABLE,
				 PARAMETERS(jdbc_catalog_key(catalog), name.database, name.table))
			   .count > 0;
}

static TableEntry
jdbc_plan_table(Catalog *catalog, const CatalogDatabase *database, const char *name,
				const TableSchema *schema)
{
	return entry_of(catalog, database->name, name);
}

/* The copy is only for other tools, so what does not fit its columns is left out. */
static void
store_properties(Catalog *catalog, TableName name, const TableSchema *schema)
{
	const char *key = jdbc_catalog_key(catalog);

	change(catalog, "DELETE FROM paimon_table_properties" OF_TABLE,
		   PARAMETERS(key, name.database, name.table));
	if (!schema)
		return;

	Properties properties = metastore_table_properties(schema);
	const char *json = json_format(json_new_properties(&properties));

	change(catalog,
		   "INSERT INTO paimon_table_properties "
		   "(catalog_key, database_name, table_name, property_key, property_value) "
		   "SELECT $1, $2, $3, key, value FROM json_each_text($4) "
		   "WHERE length(key) <= 255 AND length(value) <= 1000",
		   PARAMETERS(key, name.database, name.table, json));
}

/* Tables and views share their names. */
static bool
insert_name(Catalog *catalog, const char *database, const char *table)
{
	return change(catalog,
				  "INSERT INTO paimon_tables (catalog_key, database_name, table_name) "
				  "SELECT $1::text, $2::text, $3::text WHERE" NO_SUCH_VIEW
				  "$3) ON CONFLICT DO NOTHING",
				  PARAMETERS(jdbc_catalog_key(catalog), database, table)) > 0;
}

static bool
jdbc_add_table(Catalog *catalog, TableName name, const TableEntry *entry, const TableSchema *schema)
{
	if (!insert_name(catalog, name.database, name.table))
		return false;
	store_properties(catalog, name, schema);
	return true;
}

static void
jdbc_update_table(const CatalogTable *table, const TableSchema *old, const TableSchema *new)
{
	store_properties(table->catalog, table->name, new);
}

static void
jdbc_remove_table(Catalog *catalog, TableName name)
{
	change(catalog, "DELETE FROM paimon_tables" OF_TABLE,
		   PARAMETERS(jdbc_catalog_key(catalog), name.database, name.table));
	store_properties(catalog, name, NULL);
}

/* The rows are committed with the lock's release, and so only if the directory has moved. */
static bool
jdbc_rename_table(const CatalogTable *table, const char *new_name)
{
	Catalog *catalog = table->catalog;
	const char *database = table->name.database;

	if (!table_schema_is_latest(table))
		fail_with(FAIL_CONFLICT, NULL, "Try again.", "Paimon table \"%s.%s\" was changed meanwhile",
				  database, table->name.table);
	if (!insert_name(catalog, database, new_name))
		return false;
	store_properties(catalog, (TableName){database, new_name, NULL}, table->schema);
	jdbc_remove_table(catalog, table->name);
	if (!filesystem_admin.rename_table(table, new_name))
		fail_with(FAIL_EXISTS, "The JDBC catalog does not list it.",
				  "Remove the directory, or choose another name.",
				  "directory \"%s\" already holds a table",
				  entry_of(catalog, database, new_name).location);
	return true;
}

static void
jdbc_prepare_change(Catalog *catalog)
{
	jdbc_create_tables(catalog, false);
}

Catalog *
jdbc_catalog_open(const CatalogConfig *config)
{
	static const MetastoreOps metastore = {
		.noun = "JDBC catalog",
		.prepare_change = jdbc_prepare_change,
		.list_databases = jdbc_list_databases,
		.find_database = jdbc_find_database,
		.add_database = jdbc_add_database,
		.remove_database = jdbc_remove_database,
		.check_droppable = jdbc_check_droppable,
		.list_tables = jdbc_list_tables,
		.find_table = jdbc_find_table,
		.plan_table = jdbc_plan_table,
		.add_table = jdbc_add_table,
		.update_table = jdbc_update_table,
		.rename_table = jdbc_rename_table,
		.remove_table = jdbc_remove_table,
	};
	static CatalogOps ops;

	ops = metastore_catalog_ops(&metastore, &jdbc_lock);
	return files_catalog_open(config, &ops);
}
