/*
 * metastore.c
 *	  Catalogs that record only which tables there are, and where.
 *
 * The metastore is changed before the files, so that nothing has happened if it
 * refuses.  An entry whose table was never written can be dropped like any other.
 */
#include "catalog/metastore/metastore.h"

#include "base/memory.h"
#include "base/random.h"
#include "catalog/filesystem/filesystem.h"
#include "catalog/resource/resource_store.h"
#include "catalog/table_lock.h"

/* The arguments and result of a change that is made under the table's lock. */
typedef struct Change
{
	Catalog *catalog;
	TableName name;
	const CatalogTable *table;
	const TableSchema *schema;
	const char *new_name;
	TableEntry entry;
	bool is_made;
} Change;

static const MetastoreOps *
store_of(const Catalog *catalog)
{
	return catalog->ops->metastore;
}

static TableDir
directory_of(Catalog *catalog, const TableEntry *entry)
{
	return (TableDir){catalog->io, uri_normalize(entry->location), NULL};
}

static StringList
metastore_list_databases(Catalog *catalog, const char *prefix)
{
	return store_of(catalog)->list_databases(catalog);
}

static CatalogDatabase *
metastore_load_database(Catalog *catalog, const char *name)
{
	CatalogDatabase *database = store_of(catalog)->find_database(catalog, name);

	if (!database)
		fail_no_database(name, NULL);
	return database;
}

static StringList
metastore_list_tables(Catalog *catalog, const char *database, const char *prefix)
{
	StringList names = store_of(catalog)->list_tables(catalog, database, prefix);

	if (names.count == 0)
		metastore_load_database(catalog, database);
	return names;
}

static void
metastore_load_table(CatalogTable *table)
{
	Catalog *catalog = table->catalog;
	TableName name = table->name;
	TableEntry entry;

	if (!store_of(catalog)->find_table(catalog, name, &entry))
	{
		metastore_load_database(catalog, name.database);
		fail_no_table(name, string_format("The %s has no Paimon table of that name.",
										  store_of(catalog)->noun));
	}

	TableDir main = directory_of(catalog, &entry);

	table->audit = entry.audit;
	table->dir = (TableDir){main.io, main.root, name.branch};
	table->schema = table_dir_latest_schema(&table->dir);
	if (table->schema)
		return;
	if (name.branch && table_dir_list_ids(&main, "schema").count > 0)
		fail_no_branch(name, NULL);
	fail_no_table(name, string_format("The %s lists it, but there is no schema under \"%s\".",
									  store_of(catalog)->noun, main.root));
}

Properties
metastore_table_properties(const TableSchema *schema)
{
	Properties properties = json_get_properties(schema->json, "options");
	StringList bucket_keys = {0};

	for (int i = 0; i < schema->key_type->nfields; i++)
		string_list_add(&bucket_keys, schema->key_type->fields[i].name);
	if (schema_has_primary_key(schema))
		properties_set(&properties, "primary-key", string_list_join(schema->primary_keys, ","));
	if (schema->partition_keys.count > 0)
		properties_set(&properties, "partition", string_list_join(schema->partition_keys, ","));
	if (bucket_keys.count > 0 && !properties_get(&properties, "bucket-key", NULL))
		properties_set(&properties, "bucket-key", string_list_join(bucket_keys, ","));
	return properties;
}

static bool
make_change(Change *change, void (*action)(void *))
{
	if (store_of(change->catalog)->prepare_change)
		store_of(change->catalog)->prepare_change(change->catalog);
	catalog_run_locked(
		(LockRequest){change->catalog, change->name, change->new_name, .changes_entries = true},
		action, change);
	return change->is_made;
}

static bool
metastore_create_database(Catalog *catalog, const char *name)
{
	path_segment("database", name);
	return store_of(catalog)->add_database(catalog, name);
}

/* The entry is read back, since a metastore may choose another location than it was given. */
static void
write_first_schema(void *arg)
{
	Change *change = arg;

	if (!store_of(change->catalog)->find_table(change->catalog, change->name, &change->entry))
		fail_no_table(change->name, "It was dropped while it was being created.");

	TableDir dir = directory_of(change->catalog, &change->entry);

	if (!table_files_create(&dir, change->schema))
		fail(FAIL_EXISTS, "directory \"%s\" already holds a table", dir.root);
}

static void
remove_entry(void *arg)
{
	Change *change = arg;

	store_of(change->catalog)->remove_table(change->catalog, change->name);
}

static void
create_locked(void *arg)
{
	Change *change = arg;
	Catalog *catalog = change->catalog;
	const MetastoreOps *store = store_of(catalog);
	Failure failure, second_failure;

	if (store->find_table(catalog, change->name, &change->entry))
		return;
	change->entry =
		store->plan_table(catalog, metastore_load_database(catalog, change->name.database),
						  path_segment("table", change->name.table), change->schema);

	TableDir dir = directory_of(catalog, &change->entry);
	bool has_files = table_dir_list_ids(&dir, "schema").count > 0;

	/* With a path, the caller has compared the definition with those files. */
	if (has_files && !properties_get(&change->schema->options, "path", NULL))
		fail_with(FAIL_EXISTS, string_format("The %s does not list it.", store->noun),
				  "Remove the directory, or choose another name.",
				  "directory \"%s\" already holds a table", dir.root);
	if (!store->add_table(catalog, change->name, &change->entry, change->schema))
		fail_with(FAIL_EXISTS, "It is a view, or another kind of table.", NULL,
				  "\"%s.%s\" already exists in the %s", change->name.database, change->name.table,
				  store->noun);
	if (!has_files && !failure_catch(write_first_schema, change, &failure))
	{
		failure_catch(remove_entry, change, &second_failure);
		failure_raise(&failure);
	}
	change->is_made = true;
}

static bool
metastore_create_table(Catalog *catalog, TableName name, const TableSchema *schema)
{
	return make_change(&(Change){catalog, name, .schema = schema}, create_locked);
}

static void
drop_locked(void *arg)
{
	Change *change = arg;
	Catalog *catalog = change->catalog;

	if (!store_of(catalog)->find_table(catalog, change->name, &change->entry))
		return;

	/* Deleting a file that is not there shows whether the others may be. */
	if (!change->entry.keeps_files)
		file_delete(catalog->io, uri_join(change->entry.location, random_uuid()));
	remove_entry(change);
	change->is_made = true;
}

/* The files go after the lock is released.  Until they have, the name cannot be used again. */
static bool
metastore_drop_table(Catalog *catalog, TableName name)
{
	Change change = {catalog, .name = name};

	if (!make_change(&change, drop_locked))
		return false;
	if (!change.entry.keeps_files)
	{
		TableDir dir = directory_of(catalog, &change.entry);

		table_files_remove(&dir);
	}
	return true;
}

/* Files that the metastore does not list are left, and so then is the directory. */
static bool
metastore_drop_database(Catalog *catalog, const char *name, bool cascade)
{
	const MetastoreOps *store = store_of(catalog);
	const char *directory = database_path(catalog, metastore_load_database(catalog, name)->name);

	store->check_droppable(catalog, name, cascade);
	database_drop_resources(catalog, name, cascade);

	StringList tables = store->list_tables(catalog, name, "");

	if (tables.count > 0 && !cascade)
		fail_database_not_empty(name, "table", tables.items[0]);
	for (int i = 0; i < tables.count; i++)
		metastore_drop_table(catalog, (TableName){name, tables.items[i], NULL});
	store->remove_database(catalog, name);
	if (file_list(catalog->io, directory).count == 0)
		file_delete_tree(catalog->io, directory, (StringList){0});
	return true;
}

static void
write_next_schema(void *arg)
{
	Change *change = arg;

	change->is_made =
		filesystem_admin.alter_table(change->table, &(SchemaUpdate){change->schema, NULL});
}

static void
restore_entry(void *arg)
{
	const Change *change = arg;
	const TableSchema *latest = table_dir_latest_schema(&change->table->dir);

	if (latest)
		store_of(change->catalog)->update_table(change->table, change->schema, latest);
}

static void
alter_locked(void *arg)
{
	Change *change = arg;
	const CatalogTable *table = change->table;
	Failure failure, second_failure;

	if (table->name.branch)
	{
		write_next_schema(change);
		return;
	}
	if (!table_schema_is_latest(table))
		return;
	store_of(change->catalog)->update_table(table, table->schema, change->schema);

	bool has_failed = !failure_catch(write_next_schema, change, &failure);

	if (!change->is_made)
		failure_catch(restore_entry, change, &second_failure);
	if (has_failed)
		failure_raise(&failure);
}

static bool
metastore_alter_table(const CatalogTable *table, const SchemaUpdate *update)
{
	return make_change(&(Change){table->catalog, table->name, table, .schema = update->schema},
					   alter_locked);
}

static void
rename_locked(void *arg)
{
	Change *change = arg;

	change->is_made = store_of(change->catalog)->rename_table(change->table, change->new_name);
}

static bool
metastore_rename_table(const CatalogTable *table, const char *new_name)
{
	path_segment("table", new_name);
	return make_change(&(Change){table->catalog, table->name, table, .new_name = new_name},
					   rename_locked);
}

CatalogOps
metastore_catalog_ops(const MetastoreOps *metastore, const LockOps *lock)
{
	static const AdminOps admin = {
		.create_database = metastore_create_database,
		.drop_database = metastore_drop_database,
		.create_table = metastore_create_table,
		.drop_table = metastore_drop_table,
		.alter_table = metastore_alter_table,
		.rename_table = metastore_rename_table,
		.create_tag = filesystem_create_tag,
		.drop_tag = filesystem_drop_tag,
		.branches = &filesystem_branches,
	};

	return (CatalogOps){
		.resources = &filesystem_resources,
		.admin = &admin,
		.metastore = metastore,
		.lock = lock,
		.list_databases = metastore_list_databases,
		.list_tables = metastore_list_tables,
		.load_database = metastore_load_database,
		.load_table = metastore_load_table,
		.latest_snapshot = filesystem_latest_snapshot,
		.publish = filesystem_publish,
		.authorize_read = filesystem_authorize_read,
	};
}
