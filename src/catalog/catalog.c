/*
 * catalog.c
 *	  What is the same for every kind of catalog.
 */
#include "catalog/catalog_impl.h"

#include "base/memory.h"
#include "catalog/known_options.h"

static const struct
{
	const char *metastore;
	Catalog *(*open)(const CatalogConfig *config);
} kinds[] = {
	[CATALOG_FILESYSTEM] = {"filesystem", filesystem_catalog_open},
	[CATALOG_REST] = {"rest", rest_catalog_open},
	[CATALOG_JDBC] = {"jdbc", jdbc_catalog_open},
	[CATALOG_HIVE] = {"hive", hive_catalog_open},
};

CatalogKind
catalog_kind_of(const Properties *options)
{
	for (int kind = 0; kind < COUNT_OF(kinds); kind++)
	{
		if (string_equal(kinds[kind].metastore, properties_get(options, "metastore", NULL)))
			return kind;
	}
	fail(FAIL_UNSUPPORTED, "that kind of metastore is not supported");
}

Catalog *
catalog_open(const CatalogConfig *config)
{
	return kinds[config->kind].open(config);
}

Uri
catalog_address(const CatalogConfig *config)
{
	const char *uri = properties_get(&config->options, "uri", NULL);

	return uri_parse(url_with_scheme(uri));
}

FileIO *
catalog_file_io(const Catalog *catalog)
{
	return catalog->io;
}

const CatalogConfig *
catalog_config(const Catalog *catalog)
{
	return &catalog->config;
}

bool
name_filter_accepts(NameFilter filter, const char *name)
{
	const char *rest = string_after(name, filter.prefix);

	return rest && (!filter.is_exact || rest[0] == '\0');
}

bool
catalog_name_is_usable(const char *name)
{
	return name[0] != '\0' && !string_equal(name, ".") && !string_equal(name, "..");
}

void
catalog_check_name(const char *kind, const char *name)
{
	if (!catalog_name_is_usable(name))
		fail(FAIL_BAD_ARGUMENT, "invalid %s name \"%s\"", kind, name);
}

void
catalog_check_plain_name(const char *kind, const char *name)
{
	bool has_letter = false;
	bool is_plain = true;

	for (const char *c = name; *c; c++)
	{
		has_letter |= ascii_is_letter(*c);
		is_plain &= ascii_is_letter(*c) || ascii_is_digit(*c) || strchr("._-", *c);
	}
	if (!has_letter || !is_plain)
		fail_with(FAIL_BAD_ARGUMENT, NULL,
				  "Use ASCII letters, digits, \".\", \"_\" and \"-\", with at least one letter.",
				  "invalid %s name \"%s\"", kind, name);
}

/* A REST catalog would take what follows a dollar sign for a branch or a system table. */
void
catalog_check_object_name(const char *kind, const char *name)
{
	catalog_check_name(kind, name);
	if (strchr(name, '$'))
		fail(FAIL_BAD_ARGUMENT, "%s name \"%s\" must not contain a dollar sign", kind, name);
}

/* Sorts, and drops the repeats that paging through a changing list can give. */
static StringList
sorted_without_repeats(StringList names)
{
	int kept = 0;

	string_list_sort(names);
	for (int i = 0; i < names.count; i++)
	{
		if (kept == 0 || !string_equal(names.items[kept - 1], names.items[i]))
			names.items[kept++] = names.items[i];
	}
	names.count = kept;
	return names;
}

StringList
catalog_list_databases(Catalog *catalog, const char *prefix)
{
	return sorted_without_repeats(catalog->ops->list_databases(catalog, prefix ? prefix : ""));
}

StringList
catalog_list_tables(Catalog *catalog, const char *database, const char *prefix)
{
	catalog_check_name("database", database);
	return sorted_without_repeats(
		catalog->ops->list_tables(catalog, database, prefix ? prefix : ""));
}

CatalogDatabase *
catalog_load_database(Catalog *catalog, const char *name)
{
	catalog_check_name("database", name);
	return catalog->ops->load_database(catalog, string_copy(name));
}

CatalogTable *
catalog_load_table(Catalog *catalog, TableName name)
{
	CatalogTable *table = mem_new(CatalogTable);

	table->catalog = catalog;
	table->name = (TableName){string_copy(name.database), string_copy(name.table),
							  string_copy(branch_normalize(name.branch))};
	catalog_check_name("database", name.database);
	catalog_check_object_name("table", name.table);
	if (table->name.branch)
		catalog_check_object_name("branch", name.branch);
	catalog->ops->load_table(table);
	return table;
}

TableSnapshot *
catalog_latest_snapshot(const CatalogTable *table)
{
	return table->catalog->ops->latest_snapshot(table);
}

void
catalog_authorize_read(const CatalogTable *table, const StringList *columns)
{
	if (properties_get_boolean(&table->schema->options, "query-auth.enabled", false))
		table->catalog->ops->authorize_read(table, columns);
}

void
catalog_set_consumer(const CatalogTable *table, const char *consumer, int64_t next_snapshot)
{
	const CatalogOps *ops = table->catalog->ops;
	const char *path = table_dir_path(&table->dir, "consumer", consumer);

	file_io_require_writable(table->catalog->io);
	if (ops->set_consumer && ops->set_consumer(table, consumer, next_snapshot))
		return;
	if (next_snapshot == NO_NEXT_SNAPSHOT)
	{
		file_delete(table->dir.io, path);
		return;
	}

	Json *json = json_new_object();

	json_put(json, "nextSnapshot", json_new_integer(next_snapshot));
	file_store(table->dir.io, path, bytes_of_string(json_format_pretty(json)), WRITE_REPLACE);
}

void
fail_no_database(const char *database, const char *detail)
{
	fail_with(FAIL_NOT_FOUND, detail, "Check the name, or create it with paimon.create_database.",
			  "Paimon database \"%s\" does not exist", database);
}

void
fail_no_table(TableName name, const char *detail)
{
	fail_with(FAIL_NOT_FOUND, detail, "Check the name, or create it with paimon.create_table_for.",
			  "Paimon table \"%s.%s\" does not exist", name.database, name.table);
}

void
fail_no_branch(TableName name, const char *detail)
{
	fail_with(FAIL_NOT_FOUND, detail, NULL,
			  "branch \"%s\" of Paimon table \"%s.%s\" does not exist", name.branch, name.database,
			  name.table);
}

Audit
audit_from_json(const Json *json)
{
	return (Audit){
		.owner = json_get_string(json, "owner", NULL),
		.created_millis = json_get_integer(json, "createdAt", 0),
		.created_by = json_get_string(json, "createdBy", NULL),
		.updated_millis = json_get_integer(json, "updatedAt", 0),
		.updated_by = json_get_string(json, "updatedBy", NULL),
	};
}
