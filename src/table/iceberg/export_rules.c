/*
 * export_rules.c
 *	  What a Paimon table's options say about its Iceberg export.
 */
#include "table/iceberg/export_rules.h"

#include "base/error.h"
#include "iceberg/exported_schema.h"
#include "iceberg/iceberg_dir.h"
#include "table/live_files.h"
#include "table/option_refusal.h"

#define STORAGE_OPTION "metadata.iceberg.storage"
#define LOCATION_OPTION "metadata.iceberg.storage-location"
#define FORMAT_OPTION "metadata.iceberg.format-version"

static NORETURN void
refuse(const TableVersion *version, const char *key, const char *detail)
{
	const TableName *name = &version->table->name;

	fail_with(FAIL_UNSUPPORTED, detail, NULL,
			  "cannot write to Paimon table \"%s.%s\" with option \"%s\" = \"%s\"", name->database,
			  name->table, key, properties_get(&version->schema->options, key, ""));
}

/* From WAREHOUSE/DATABASE.db/TABLE to WAREHOUSE/iceberg/DATABASE/TABLE. */
static const char *
directory_in_catalog(const TableVersion *version)
{
	char *warehouse = string_copy(version->table->dir.root);
	char *table = strrchr(warehouse, '/');

	*table++ = '\0';

	char *database = strrchr(warehouse, '/');

	if (!database || !string_ends_with(database, ".db"))
		refuse(version, STORAGE_OPTION,
			   "The table is not in a warehouse's directory for a database.");
	*database++ = '\0';
	return string_format("%s/iceberg/%.*s/%s", warehouse, (int) (strlen(database) - strlen(".db")),
						 database, table);
}

static const char *
find_directory(const TableVersion *version)
{
	const Properties *options = &version->schema->options;
	const char *storage = string_trim(properties_get(options, STORAGE_OPTION, ""));

	if (storage[0] == '\0' || option_is_one_of(storage, "disabled"))
		return NULL;
	if (!option_is_one_of(storage, "table-location hadoop-catalog"))
		refuse(version, STORAGE_OPTION, "That catalog's Iceberg metadata would go stale.");

	const char *location = properties_get(options, LOCATION_OPTION, storage);

	if (!option_is_one_of(location, "table-location hadoop-catalog catalog-location"))
		refuse(version, LOCATION_OPTION, NULL);
	return uri_join(option_is_one_of(location, "table-location") ? version->table->dir.root
																 : directory_in_catalog(version),
					METADATA_DIRECTORY);
}

ExportRules
export_rules_of(const TableVersion *version)
{
	const TableSchema *schema = version->schema;
	const Properties *options = &schema->options;
	ExportRules rules = {.directory = version->table->dir.branch ? NULL : find_directory(version)};

	if (!rules.directory)
		return rules;

	int64_t format_version = properties_get_integer(options, FORMAT_OPTION, 2);
	bool deletes_by_vector = properties_get_boolean(options, "deletion-vectors.enabled", false);

	if (format_version != 2 && format_version != 3)
		refuse(version, FORMAT_OPTION, "Only formats 2 and 3 are exported.");
	rules.format_version = (int) format_version;
	rules.reading = read_rules_of(schema);
	rules.has_vectors = deletes_by_vector && format_version == 3 &&
						properties_get_boolean(options, "deletion-vectors.bitmap64", false);
	if (deletes_by_vector && !rules.has_vectors && !schema_has_primary_key(schema))
		refuse(version, STORAGE_OPTION,
			   "Iceberg's readers would see deleted rows. Deletion vectors are exported only with "
			   "\"" FORMAT_OPTION "\" = 3 and \"deletion-vectors.bitmap64\".");

	/* These raise, before a commit, what would otherwise fail after it. */
	exported_schema(schema->row_type, schema->id);
	exported_spec_fields(schema->partition_type);
	file_io_require_allowed(version->table->dir.io, rules.directory);
	return rules;
}

bool
export_rules_show(const ExportRules *rules, const DataFile *file)
{
	if (rules->reading.engine == ENGINE_NONE)
		return true;
	return file->bucket >= 0 &&
		   (rules->has_vectors ? file->level > 0 : file->level == rules->reading.top_level);
}

const char *
export_file_uri(const ExportRules *rules, const char *path)
{
	const char *slash = strrchr(path, '/');
	const char *name = slash ? slash + 1 : path;

	require_file_name(name);
	return uri_join(rules->directory, name);
}
