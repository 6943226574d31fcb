/*
 * hive_catalog.c
 *	  The Paimon tables of a Hive metastore.
 *
 * Only methods that every version from 2.3 to 4 has are called.  The metastore is
 * never asked to delete files, so that nothing outside the allowed locations can be.
 */
#include "catalog/hive/hive_client.h"

#include "base/memory.h"
#include "catalog/filesystem/filesystem.h"
#include "catalog/hive/hive_table.h"

#define TABLES_AT_ONCE 100

/* Without this capability, Hive 3 refuses a listing that includes such a table. */
#define INSERT_ONLY_TABLES 2

/* The numbers of exceptions in the declarations of their methods, and of a Database's fields. */
enum
{
	ALREADY_EXISTS = 1,
	NO_SUCH_DATABASE = 1,
	NO_SUCH_TABLE = 2,

	DATABASE_NAME = 1,
	DATABASE_COMMENT = 2,
	DATABASE_LOCATION = 3,
	DATABASE_PARAMETERS = 4,
	DATABASE_OWNER = 6,
};

static Thrift *
fetch(Catalog *catalog, const char *method, Thrift *argument, int absence)
{
	HiveReply reply =
		hive_call(catalog, (HiveCall){method, THRIFT_STRUCT(argument), true, absence});

	require_intact(reply.value || reply.is_exception, "the Hive metastore's reply to %s is empty",
				   method);
	return reply.value;
}

/* False if the name is taken. */
static bool
create(Catalog *catalog, const char *method, Thrift *object)
{
	return !hive_call(catalog, (HiveCall){method, THRIFT_STRUCT(object), false, ALREADY_EXISTS})
				.is_exception;
}

/* Hive 3 would read "@catalog#name" as a database in another catalog. */
static Thrift *
database_name(const char *name)
{
	if (name[0] == '@')
		fail(FAIL_BAD_ARGUMENT, "invalid database name \"%s\"", name);
	return thrift_new_string(name);
}

static bool
has_location_in_properties(const Catalog *catalog)
{
	return properties_get_boolean(&catalog->config.options, "location_in_properties", false);
}

/* The metastore would take a bare path to be in its default filesystem. */
static const char *
with_scheme(const char *location)
{
	return location[0] == '/' ? string_format("file:%s", location) : location;
}

/* Not normalized: the metastore may know s3a:// and not s3://. */
static const char *
default_location(const Catalog *catalog, const char *database)
{
	return uri_join(with_scheme(properties_get(&catalog->config.options, "warehouse", NULL)),
					string_format("%s.db", string_lower(database)));
}

static StringList
hive_list_databases(Catalog *catalog)
{
	return thrift_as_strings(fetch(catalog, "get_all_databases", NULL, 0));
}

static CatalogDatabase *
hive_find_database(Catalog *catalog, const char *name)
{
	const Thrift *found = fetch(catalog, "get_database", database_name(name), NO_SUCH_DATABASE);
	CatalogDatabase *database = found ? mem_new(CatalogDatabase) : NULL;

	if (!database)
		return NULL;
	database->name = string_lower(name);
	database->options = thrift_get_properties(found, DATABASE_PARAMETERS);
	database->location = properties_get(
		&database->options, LOCATION_PARAMETER,
		thrift_get_string(found, DATABASE_LOCATION, default_location(catalog, name)));
	database->audit.owner = thrift_get_string(found, DATABASE_OWNER, NULL);
	properties_set(&database->options, "comment", thrift_get_string(found, DATABASE_COMMENT, NULL));
	return database;
}

/* Hive's rule.  It is checked here so that no directory is made for a name that will be refused. */
static void
check_new_name(const char *kind, const char *name)
{
	for (const char *c = name; *c; c++)
	{
		if (!ascii_is_letter(*c) && !ascii_is_digit(*c) && *c != '_')
			fail_with(FAIL_BAD_ARGUMENT, NULL, "Use ASCII letters, digits and \"_\".",
					  "invalid %s name \"%s\" for a Hive metastore", kind, name);
	}
}

/* Directories are made here: the metastore's would belong to its own user. */
static bool
hive_add_database(Catalog *catalog, const char *name)
{
	const char *location = default_location(catalog, name);
	Thrift *database = THRIFT_STRUCT(database_name(name));
	Properties parameters = {0};

	if (hive_find_database(catalog, name))
		return false;
	check_new_name("database", name);
	if (has_location_in_properties(catalog))
		properties_set(&parameters, LOCATION_PARAMETER, location);
	else
		thrift_put(database, DATABASE_LOCATION, thrift_new_string(location));
	thrift_put(database, DATABASE_PARAMETERS, thrift_new_properties(&parameters));
	thrift_put(database, DATABASE_OWNER, thrift_new_string(hive_user(&catalog->config)));
	file_create_directory(catalog->io, location);
	return create(catalog, "create_database", database);
}

/* Neither deleting files nor cascading. */
static void
hive_remove_database(Catalog *catalog, const char *name)
{
	Thrift *no = thrift_new_boolean(false);

	hive_call(catalog, (HiveCall){"drop_database", THRIFT_STRUCT(database_name(name), no, no), true,
								  NO_SUCH_DATABASE});
}

static Thrift *
table_request(const char *database, Thrift *names)
{
	return THRIFT_STRUCT(database_name(database), names,
						 THRIFT_STRUCT(THRIFT_LIST(thrift_new_int32(INSERT_ONLY_TABLES))));
}

/* Adds to the result those of the names that are, or are not, Paimon's tables. */
static void
sift_batch(Catalog *catalog, const char *database, StringList names, bool are_paimon,
		   StringList *result)
{
	Arena *batch = arena_create("paimon_fdw Hive tables");
	Arena *caller = arena_switch(batch);
	Thrift *request = table_request(database, thrift_new_strings(names));
	const Thrift *tables =
		thrift_member(fetch(catalog, "get_table_objects_by_name_req", request, 0), 1);

	arena_switch(caller);
	for (int i = 0; i < LESSER(thrift_length(tables), names.count); i++)
	{
		if (hive_table_is_paimon(thrift_item(tables, i)) == are_paimon)
			string_list_add(result, hive_table_name(thrift_item(tables, i)));
	}
	arena_delete(batch);
}

static StringList
sift_tables(Catalog *catalog, const char *database, const char *prefix, bool are_paimon)
{
	StringList result = {0};
	StringList names = {0};

	/* For a database that is missing, some versions raise an exception like any other. */
	StringList all =
		hive_find_database(catalog, database)
			? thrift_as_strings(fetch(catalog, "get_all_tables", database_name(database), 0))
			: names;

	for (int i = 0; i < all.count; i++)
	{
		if (string_after(all.items[i], prefix))
			string_list_add(&names, all.items[i]);
	}
	for (int done = 0; done < names.count; done += TABLES_AT_ONCE)
		sift_batch(catalog, database,
				   (StringList){names.items + done, LESSER(names.count - done, TABLES_AT_ONCE)},
				   are_paimon, &result);
	return result;
}

static StringList
hive_list_tables(Catalog *catalog, const char *database, const char *prefix)
{
	return sift_tables(catalog, database, prefix, true);
}

static void
hive_check_droppable(Catalog *catalog, const char *database, bool cascade)
{
	if (string_equal_any_case(database, "default"))
		fail(FAIL_BAD_ARGUMENT, "cannot drop the default database of a Hive metastore");

	StringList others = sift_tables(catalog, database, "", false);

	if (others.count > 0)
		fail_with(FAIL_HAS_DEPENDENTS,
				  string_format("It has \"%s\", which is not a Paimon table.", others.items[0]),
				  "Drop that with the engine that made it.", "cannot drop database \"%s\"",
				  database);
}

/* Of any kind; or NULL. */
static Thrift *
fetch_table(Catalog *catalog, const char *database, const char *name)
{
	Thrift *request = table_request(database, thrift_new_string(name));

	return thrift_member(fetch(catalog, "get_table_req", request, NO_SUCH_TABLE), 1);
}

static bool
hive_find_table(Catalog *catalog, TableName name, TableEntry *entry)
{
	const Thrift *table = fetch_table(catalog, name.database, name.table);

	if (!hive_table_is_paimon(table))
		return false;
	*entry = hive_table_entry(table);
	return true;
}

static TableEntry
hive_plan_table(Catalog *catalog, const CatalogDatabase *database, const char *name,
				const TableSchema *schema)
{
	const Properties *options = &schema->options;
	const char *path = properties_get(options, "path", NULL);
	const char *type = properties_get(&catalog->config.options, "table_type", NULL);

	check_new_name("table", name);
	return (TableEntry){
		.location = path ? with_scheme(path) : uri_join(database->location, string_lower(name)),
		.keeps_files = path || string_equal(type, "external") ||
					   properties_get_boolean(options, "external", false) ||
					   properties_get_boolean(options, "EXTERNAL", false),
		.audit = {hive_user(&catalog->config), .created_millis = clock_millis()},
	};
}

static bool
hive_add_table(Catalog *catalog, TableName name, const TableEntry *entry, const TableSchema *schema)
{
	Properties properties = metastore_table_properties(schema);
	Thrift *table =
		hive_table_create(name, entry, &properties, schema, has_location_in_properties(catalog));

	if (fetch_table(catalog, name.database, name.table))
		return false;
	file_create_directory(catalog->io, entry->location);
	return create(catalog, "create_table", table);
}

static Thrift *
fetch_again(const CatalogTable *table)
{
	Thrift *found = fetch_table(table->catalog, table->name.database, table->name.table);

	if (!hive_table_is_paimon(found) ||
		!string_equal(uri_normalize(hive_table_entry(found).location), table->dir.root))
		fail_with(FAIL_CONFLICT, NULL, "Try again.",
				  "Paimon table \"%s.%s\" was dropped or replaced", table->name.database,
				  table->name.table);
	return found;
}

/* Left to itself, the metastore would list all the table's files to update its statistics. */
static void
alter(const CatalogTable *table, Thrift *changed)
{
	Properties context = {0};

	properties_set(&context, "DO_NOT_UPDATE_STATS", "true");

	Thrift *arguments =
		THRIFT_STRUCT(database_name(table->name.database), thrift_new_string(table->name.table),
					  changed, THRIFT_STRUCT(thrift_new_properties(&context)));

	hive_call(table->catalog,
			  (HiveCall){"alter_table_with_environment_context", .arguments = arguments});
}

static void
hive_update_table(const CatalogTable *table, const TableSchema *old, const TableSchema *new)
{
	Thrift *found = fetch_again(table);
	Properties before = metastore_table_properties(old);
	Properties after = metastore_table_properties(new);

	hive_table_update(found, &before, &after, new);
	alter(table, found);
}

/* The metastore moves the directory of a managed table, and records where it is. */
static bool
hive_rename_table(const CatalogTable *table, const char *new_name)
{
	Thrift *found = fetch_again(table);

	check_new_name("table", new_name);
	if (fetch_table(table->catalog, table->name.database, new_name))
		return false;
	hive_table_set_name(found, new_name);
	alter(table, found);
	return true;
}

static void
hive_remove_table(Catalog *catalog, TableName name)
{
	Thrift *arguments = THRIFT_STRUCT(database_name(name.database), thrift_new_string(name.table),
									  thrift_new_boolean(false));

	hive_call(catalog, (HiveCall){"drop_table", .arguments = arguments});
}

Catalog *
hive_catalog_open(const CatalogConfig *config)
{
	static const MetastoreOps metastore = {
		.noun = "Hive metastore",
		.list_databases = hive_list_databases,
		.find_database = hive_find_database,
		.add_database = hive_add_database,
		.remove_database = hive_remove_database,
		.check_droppable = hive_check_droppable,
		.list_tables = hive_list_tables,
		.find_table = hive_find_table,
		.plan_table = hive_plan_table,
		.add_table = hive_add_table,
		.update_table = hive_update_table,
		.rename_table = hive_rename_table,
		.remove_table = hive_remove_table,
	};
	static CatalogOps ops;

	ops = metastore_catalog_ops(&metastore, &hive_lock);
	return files_catalog_open(config, &ops);
}
