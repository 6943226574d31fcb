/*
 * export_document.c
 *	  The metadata file of a Paimon table's Iceberg export.
 *
 * As in Java's, there are no logs, and no reference "main", which Java would turn into a tag.
 */
#include "table/iceberg/export_document.h"

#include "base/error.h"
#include "base/random.h"
#include "iceberg/exported_schema.h"
#include "iceberg/iceberg_types.h"

#define DEFAULT_RETAINED_MIN 10
#define DEFAULT_RETAINED_MILLIS (3600 * MILLIS_PER_SECOND)

/* How far a store's clock may be behind that of a snapshot's writer. */
#define CLOCK_SKEW_MILLIS (900 * MILLIS_PER_SECOND)

static int64_t
id_of(const Json *snapshot)
{
	return json_require_integer(snapshot, "snapshot-id");
}

int
export_count_expired(const ExportDocument *document, const TableVersion *latest)
{
	const Properties *options = &latest->schema->options;
	const TableSnapshot *earliest = table_dir_earliest_snapshot(&latest->table->dir);
	int64_t fewest =
		properties_get_integer(options, "snapshot.num-retained.min", DEFAULT_RETAINED_MIN);
	int64_t most = properties_get_integer(options, "snapshot.num-retained.max", INT32_MAX);
	int64_t since = clock_millis() - properties_get_duration(options, "snapshot.time-retained",
															 DEFAULT_RETAINED_MILLIS);
	int count = 0;

	for (; count < document->nsnapshots - 1; count++)
	{
		const Json *snapshot = document->snapshots[count];
		Int128 newer =
			(Int128) id_of(document->snapshots[document->nsnapshots - 1]) - id_of(snapshot);
		bool is_old = json_require_integer(snapshot, "timestamp-ms") < since;

		if ((!earliest || id_of(snapshot) >= earliest->id) &&
			(newer < fewest || (newer < most && !is_old)))
			break;
	}
	return count;
}

static void
include_schema(Json *schemas, const TableVersion *latest, int64_t id)
{
	for (int i = json_length(schemas) - 1; i >= 0; i--)
	{
		if (json_require_integer(json_item(schemas, i), "schema-id") == id)
			return;
	}
	json_append(schemas, exported_schema(version_schema(latest, id)->row_type, id));
}

/* The base's schemas can be trusted up to this id.  A rollback may have reused later ones. */
static int64_t
settled_schema_id(const ExportDocument *document)
{
	int count = document->nsnapshots;

	return count > 1 ? json_require_integer(document->snapshots[count - 2], "schema-id") : -1;
}

static Json *
schemas_of(const ExportDocument *document, const TableVersion *latest)
{
	const Json *known = json_member(document->base, "schemas");
	int64_t settled = settled_schema_id(document);
	Json *schemas = json_new_array();

	for (int i = 0; i < json_length(known); i++)
	{
		if (json_require_integer(json_item(known, i), "schema-id") <= settled)
			json_append(schemas, json_item(known, i));
	}
	for (int i = 0; i < document->nsnapshots; i++)
		include_schema(schemas, latest, json_require_integer(document->snapshots[i], "schema-id"));
	include_schema(schemas, latest, latest->schema->id);
	return schemas;
}

/* pypaimon's files have no field ids, so Iceberg's readers need a name mapping. */
static const Json *
properties_of(const ExportDocument *document, const TableVersion *latest)
{
	const Json *before = json_member(document->base, "properties");
	Json *properties = json_new_object();
	Json *mapping = json_new_array();

	if (json_member(before, NAME_MAPPING_PROPERTY) &&
		settled_schema_id(document) == latest->schema->id)
		return before;

	IdList ids = table_dir_list_ids(&latest->table->dir, "schema");

	for (int i = 0; i < ids.count; i++)
	{
		if (!name_mapping_extend(mapping, version_schema(latest, ids.items[i])->row_type))
			return properties;
	}
	if (ids.count > 0)
		json_put(properties, NAME_MAPPING_PROPERTY, json_new_string(json_format(mapping)));
	return properties;
}

static bool
has_snapshot(const ExportDocument *document, int64_t id)
{
	for (int i = 0; i < document->nsnapshots; i++)
	{
		if (id_of(document->snapshots[i]) == id)
			return true;
	}
	return false;
}

/* A tag is no older than its snapshot, so most need not be read. */
static Json *
tags_of(const ExportDocument *document, const TableDir *dir)
{
	int64_t oldest = json_require_integer(document->snapshots[0], "timestamp-ms");
	FileList files = table_dir_list(dir, "tag");
	Json *references = json_new_object();

	for (const FileStatus *file = files.items; file < files.items + files.count; file++)
	{
		if (string_equal(file->name, "main") ||
			(file->modified_millis > 0 && file->modified_millis + CLOCK_SKEW_MILLIS < oldest))
			continue;

		const TableSnapshot *tag = table_dir_tag(dir, file->name);
		Json *reference = json_new_object();

		if (!tag || !has_snapshot(document, tag->id))
			continue;
		json_put(reference, "snapshot-id", json_new_integer(tag->id));
		json_put(reference, "type", json_new_string("tag"));
		json_put(references, file->name, reference);
	}
	return references;
}

/* An array of one spec or sort order, with the id 0. */
static Json *
only_item(const char *id_key, const Json *fields)
{
	Json *item = json_new_object();
	Json *array = json_new_array();

	json_put(item, id_key, json_new_integer(0));
	json_put(item, "fields", fields);
	json_append(array, item);
	return array;
}

Json *
export_document_json(const ExportDocument *document, const ExportRules *rules,
					 const TableVersion *latest)
{
	const TableSchema *schema = latest->schema;
	const Json *current = json_new_integer(id_of(document->snapshots[document->nsnapshots - 1]));
	int64_t last_column = json_get_integer(document->base, "last-column-id", 0);
	Json *snapshots = json_new_array();
	Json *json = json_new_object();

	for (int i = 0; i < document->nsnapshots; i++)
		json_append(snapshots, document->snapshots[i]);
	json_put(json, "format-version", json_new_integer(rules->format_version));
	json_put(json, "table-uuid",
			 json_new_string(json_get_string(document->base, "table-uuid", random_uuid())));
	json_put(json, "location", json_new_string(document->location));
	json_put(json, "last-sequence-number", current);
	json_put(json, "last-updated-ms", json_new_integer(clock_millis()));
	json_put(json, "last-column-id",
			 json_new_integer(GREATER(last_column, schema_highest_field_id(schema))));
	json_put(json, "schemas", schemas_of(document, latest));
	json_put(json, "current-schema-id", json_new_integer(schema->id));
	json_put(json, "partition-specs",
			 only_item("spec-id", exported_spec_fields(schema->partition_type)));
	json_put(json, "default-spec-id", json_new_integer(0));
	json_put(json, "last-partition-id",
			 json_new_integer(FIRST_PARTITION_FIELD_ID + schema->partition_type->nfields - 1));
	json_put(json, "sort-orders", only_item("order-id", json_new_array()));
	json_put(json, "default-sort-order-id", json_new_integer(0));
	json_put(json, "snapshots", snapshots);
	json_put(json, "current-snapshot-id", current);
	if (rules->format_version >= 3)
		json_put(json, "next-row-id", json_new_integer(document->next_row_id));
	json_put(json, "properties", properties_of(document, latest));
	json_put(json, "refs", tags_of(document, &latest->table->dir));
	return json;
}
