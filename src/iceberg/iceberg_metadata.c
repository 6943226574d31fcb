/*
 * iceberg_metadata.c
 *	  A metadata file: its schemas, partition specs, snapshots and references.
 */
#include "iceberg/iceberg_metadata.h"

#include "base/error.h"
#include "base/hash_map.h"
#include "base/memory.h"

#define KEY(name) iceberg_key(metadata, name)

IcebergMetadata
iceberg_metadata_of(const Json *json)
{
	Dialect dialect = json_member(json, "format_version") ? DIALECT_DATASHARD : DIALECT_ICEBERG;
	IcebergMetadata metadata = {json, dialect, 0};
	int64_t version = json_require_integer(json, iceberg_key(&metadata, "format-version"));

	if (version < 1 || version > NEWEST_ICEBERG_FORMAT)
		fail(FAIL_UNSUPPORTED, "Iceberg format version %" PRId64 " is not supported", version);
	metadata.format_version = (int) version;
	return metadata;
}

IcebergMetadata
iceberg_metadata_parse(Bytes text)
{
	const char *problem = NULL;
	const Json *json = json_try_parse(text, &problem);

	if (!json && string_after(problem, "too big integer"))
		fail_with(FAIL_UNSUPPORTED, "DataShard before 0.4 drew such snapshot ids.", NULL,
				  "metadata with integers beyond bigint is not supported");
	require_intact(json, "invalid JSON: %s", problem);
	return iceberg_metadata_of(json);
}

const char *
iceberg_key(const IcebergMetadata *metadata, const char *name)
{
	if (metadata->dialect == DIALECT_ICEBERG)
		return name;

	char *respelled = string_copy(name);

	for (char *c = respelled; (c = strchr(c, '-')) != NULL;)
		*c = '_';
	return respelled;
}

static Json *
array_of(const Json *item)
{
	Json *array = json_new_array();

	json_append(array, item);
	return array;
}

const Json *
iceberg_schemas(const IcebergMetadata *metadata)
{
	const Json *schemas = json_member(metadata->json, "schemas");

	return schemas ? schemas : array_of(json_require(metadata->json, "schema"));
}

const Json *
iceberg_specs(const IcebergMetadata *metadata)
{
	const Json *specs = json_member(metadata->json, KEY("partition-specs"));

	if (specs)
		return specs;

	Json *only = json_new_object();

	json_put(only, "fields", json_require(metadata->json, KEY("partition-spec")));
	return array_of(only);
}

int64_t
iceberg_current_schema_id(const IcebergMetadata *metadata)
{
	return json_get_integer(
		metadata->json, KEY("current-schema-id"),
		json_get_integer(json_member(metadata->json, "schema"), KEY("schema-id"), 0));
}

/* The last with that id: Paimon's export lists a schema anew when a rollback reuses its id. */
static const Json *
find_by_id(const Json *array, const char *key, int64_t id)
{
	for (int i = json_length(array) - 1; i >= 0; i--)
	{
		check_interrupts_at(i);
		if (json_get_integer(json_item(array, i), key, 0) == id)
			return json_item(array, i);
	}
	return NULL;
}

const DataType *
iceberg_schema(const IcebergMetadata *metadata, int64_t id)
{
	const Json *schema = find_by_id(iceberg_schemas(metadata), KEY("schema-id"), id);

	require_intact(schema, "the metadata refers to a schema %" PRId64 " that it lacks", id);
	return iceberg_schema_parse(schema, metadata->dialect);
}

static int32_t
small_id(int64_t id)
{
	require_intact(id >= 0 && id <= INT32_MAX, "a partition spec has an invalid id %" PRId64, id);
	return (int32_t) id;
}

IcebergSpec
iceberg_spec_parse(const IcebergMetadata *metadata, const Json *json)
{
	const Json *fields = json_require(json, "fields");
	IcebergSpec spec = {small_id(json_get_integer(json, KEY("spec-id"), 0)),
						mem_new_array(PartitionField, json_length(fields)), json_length(fields)};

	for (int i = 0; i < spec.nfields; i++)
	{
		const Json *field = json_item(fields, i);

		/* Only transforms that we do not know take several columns. */
		check_interrupts();
		if (json_member(field, "source-ids") && !json_member(field, KEY("source-id")))
			spec.fields[i].transform = TRANSFORM_UNKNOWN;
		else
			spec.fields[i] =
				partition_field_parse(small_id(json_require_integer(field, KEY("source-id"))),
									  json_require_string(field, "transform"));
	}
	return spec;
}

int64_t
iceberg_current_snapshot_id(const IcebergMetadata *metadata)
{
	return json_get_integer(metadata->json, KEY("current-snapshot-id"), NO_SNAPSHOT);
}

int64_t
iceberg_snapshot_id(const IcebergMetadata *metadata, const Json *snapshot)
{
	return json_require_integer(snapshot, KEY("snapshot-id"));
}

int64_t
iceberg_time_of(const IcebergMetadata *metadata, const Json *snapshot_or_log_entry)
{
	return json_require_integer(snapshot_or_log_entry, KEY("timestamp-ms"));
}

const Json *
iceberg_find_snapshot(const IcebergMetadata *metadata, int64_t id)
{
	return find_by_id(json_member(metadata->json, "snapshots"), KEY("snapshot-id"), id);
}

const Json *
iceberg_referenced_snapshot(const IcebergMetadata *metadata, int64_t id)
{
	const Json *snapshot = iceberg_find_snapshot(metadata, id);

	require_intact(snapshot || id == NO_SNAPSHOT,
				   "the metadata refers to a snapshot %" PRId64 " that it lacks", id);
	return snapshot;
}

const Json *
iceberg_find_reference(const IcebergMetadata *metadata, const char *type, const char *name)
{
	const Json *reference = json_member(json_member(metadata->json, "refs"), name);

	if (!reference || !string_equal_any_case(json_require_string(reference, "type"), type))
		return NULL;
	return iceberg_referenced_snapshot(metadata, iceberg_snapshot_id(metadata, reference));
}

/* Paimon's export keeps no log, but there each snapshot became current when it was made. */
const Json *
iceberg_snapshot_as_of(const IcebergMetadata *metadata, int64_t millis)
{
	const Json *log = json_member(metadata->json, KEY("snapshot-log"));

	if (json_length(log) == 0)
		return iceberg_ancestor_as_of(
			metadata, iceberg_referenced_snapshot(metadata, iceberg_current_snapshot_id(metadata)),
			millis);
	for (int i = json_length(log) - 1; i >= 0; i--)
	{
		const Json *entry = json_item(log, i);

		check_interrupts_at(i);
		if (iceberg_time_of(metadata, entry) <= millis)
			return iceberg_find_snapshot(metadata, iceberg_snapshot_id(metadata, entry));
	}
	return NULL;
}

const Json *
iceberg_ancestor_as_of(const IcebergMetadata *metadata, const Json *snapshot, int64_t millis)
{
	const Json *snapshots = json_member(metadata->json, "snapshots");
	HashMap *unvisited = hash_map_create();

	for (int i = 0; i < json_length(snapshots); i++)
	{
		int64_t id = iceberg_snapshot_id(metadata, json_item(snapshots, i));

		check_interrupts_at(i);
		*hash_map_slot(unvisited, bytes_of(&id, sizeof(id))) = json_item(snapshots, i);
	}
	while (snapshot && iceberg_time_of(metadata, snapshot) > millis)
	{
		int64_t parent = json_get_integer(snapshot, KEY("parent-snapshot-id"), NO_SNAPSHOT);

		/* Damaged parents may form a circle. */
		snapshot = hash_map_get(unvisited, bytes_of(&parent, sizeof(parent)));
		hash_map_remove(unvisited, bytes_of(&parent, sizeof(parent)));
	}
	return snapshot;
}

IcebergMetadata
iceberg_metadata_at(const IcebergMetadata *metadata, const Json *snapshot, int64_t schema_id)
{
	Json *json = json_new_object();

	json_put(json, KEY("format-version"), json_new_integer(metadata->format_version));
	json_put(json, "properties", json_member(metadata->json, "properties"));
	json_put(json, "schemas", iceberg_schemas(metadata));
	json_put(json, KEY("current-schema-id"), json_new_integer(schema_id));
	json_put(json, KEY("partition-specs"), iceberg_specs(metadata));
	if (snapshot)
	{
		json_put(json, "snapshots", array_of(snapshot));
		json_put(json, KEY("current-snapshot-id"),
				 json_new_integer(iceberg_snapshot_id(metadata, snapshot)));
	}
	return iceberg_metadata_of(json);
}
