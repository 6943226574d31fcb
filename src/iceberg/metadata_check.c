/*
 * metadata_check.c
 *	  Whether a document is one that its dialect's own readers would take.
 *
 * Our own reader is lenient, and needs only some of the members.  What we
 * publish must have all that the strictest of the others requires.
 */
#include "iceberg/metadata_check.h"

#include "base/error.h"
#include "base/hash_map.h"
#include "base/memory.h"

#define KEY(name) iceberg_key(metadata, name)

/* Java lets a log's times go back by this much, for clocks that differ. */
#define CLOCK_TOLERANCE_MILLIS 60000

static bool
has_type(const Json *value, char type)
{
	return type == '#'	 ? json_holds_integer(value)
		   : type == '$' ? json_holds_string(value)
		   : type == '[' ? json_holds_array(value)
						 : json_holds_object(value);
}

/*
 * Each word is a name after a sign for its type: # integer, $ string, [ array or
 * { object.  A ? before that makes it optional.
 */
static void
require_members(const IcebergMetadata *metadata, const Json *object, const char *what,
				const char *words)
{
	StringList members = string_split(words, ' ');

	require_intact(json_holds_object(object), "%s is not an object", what);
	for (int i = 0; i < members.count; i++)
	{
		bool is_optional = members.items[i][0] == '?';
		const char *word = members.items[i] + is_optional;
		const char *key = KEY(word + 1);
		const Json *value = json_member(object, key);

		require_intact(value || is_optional, "%s lacks \"%s\"", what, key);
		require_intact(!value || has_type(value, word[0]), "\"%s\" of %s has the wrong type", key,
					   what);
	}
}

static void
require_in_each(const IcebergMetadata *metadata, const Json *array, const char *what,
				const char *words)
{
	for (int i = 0; i < json_length(array); i++)
	{
		check_interrupts();
		require_members(metadata, json_item(array, i), what, words);
	}
}

static void
require_only_strings(const Json *object, const char *what)
{
	StringList keys = json_keys(object);

	for (int i = 0; i < keys.count; i++)
		require_intact(json_holds_string(json_member(object, keys.items[i])),
					   "%s \"%s\" is not a string", what, keys.items[i]);
}

static bool
has_id(const HashMap *ids, int64_t id)
{
	return hash_map_get(ids, bytes_of(&id, sizeof(id))) != NULL;
}

/* An array's items by their ids. */
static HashMap *
ids_of(const Json *array, const char *key, bool are_unique)
{
	HashMap *ids = hash_map_create();

	for (int i = 0; i < json_length(array); i++)
	{
		int64_t id = json_get_integer(json_item(array, i), key, 0);

		check_interrupts_at(i);
		require_intact(!are_unique || !has_id(ids, id), "\"%s\" %" PRId64 " is used twice", key,
					   id);
		*hash_map_slot(ids, bytes_of(&id, sizeof(id))) = json_item(array, i);
	}
	return ids;
}

/* The item that the document's member chooses, or NULL if it has no such member. */
static const Json *
chosen_item(const IcebergMetadata *metadata, const Json *array, const char *id_name,
			const char *chooser)
{
	HashMap *ids = ids_of(array, KEY(id_name), true);
	int64_t id = json_get_integer(metadata->json, KEY(chooser), 0);

	if (!json_member(metadata->json, KEY(chooser)))
		return NULL;
	require_intact(has_id(ids, id), "there is no item for \"%s\" %" PRId64, KEY(chooser), id);
	return hash_map_get(ids, bytes_of(&id, sizeof(id)));
}

static bool
holds_field(const DataType *type, int64_t id)
{
	for (int i = 0; i < type->nfields; i++)
	{
		if (type->fields[i].id == id || holds_field(type->fields[i].type, id))
			return true;
	}
	return type->element && holds_field(type->element, id);
}

/* The next column would get the id, and so the values, of another. */
static void
check_id(const IcebergMetadata *metadata, const Json *owner, const char *key)
{
	int64_t id = json_require_integer(owner, key);

	require_intact(id <= json_require_integer(metadata->json, "last-column-id"),
				   "field id %" PRId64 " is above \"last-column-id\"", id);
}

/* Our own parser has no use for the ids of elements, keys and values. */
static void
check_type(const IcebergMetadata *metadata, const Json *type)
{
	const char *kind = json_holds_object(type) ? json_require_string(type, "type") : "";
	const Json *fields = string_equal(kind, "struct") ? json_member(type, "fields") : NULL;

	require_in_each(metadata, fields, "a field", "#id $name");
	for (int i = 0; i < json_length(fields); i++)
	{
		check_id(metadata, json_item(fields, i), "id");
		json_require(json_item(fields, i), "required");
		check_type(metadata, json_member(json_item(fields, i), "type"));
	}
	if (string_equal(kind, "list"))
	{
		require_members(metadata, type, "a list type", "#element-id");
		check_id(metadata, type, "element-id");
		json_require(type, "element-required");
		check_type(metadata, json_member(type, "element"));
	}
	else if (string_equal(kind, "map"))
	{
		require_members(metadata, type, "a map type", "#key-id #value-id");
		check_id(metadata, type, "key-id");
		check_id(metadata, type, "value-id");
		json_require(type, "value-required");
		check_type(metadata, json_member(type, "key"));
		check_type(metadata, json_member(type, "value"));
	}
}

static void
check_datashard_fields(const IcebergMetadata *metadata, const Json *fields)
{
	StringList known = string_split(
		"boolean int long float double date time timestamp string uuid fixed binary", ' ');

	require_in_each(metadata, fields, "a field", "#id $name");
	for (int i = 0; i < json_length(fields); i++)
	{
		const Json *type = json_member(json_item(fields, i), "type");

		require_intact(!json_holds_string(type) ||
						   string_list_find(known, json_as_string(type)) >= 0,
					   "DataShard has no type \"%s\"", json_as_string(type));
	}
}

static void
check_schemas(const IcebergMetadata *metadata)
{
	const Json *schemas = iceberg_schemas(metadata);
	bool is_iceberg = metadata->dialect == DIALECT_ICEBERG;

	require_in_each(metadata, schemas, "a schema",
					!is_iceberg					   ? "#schema-id [fields"
					: metadata->format_version > 1 ? "#schema-id $type [fields"
												   : "$type [fields");
	chosen_item(metadata, schemas, "schema-id", "current-schema-id");
	for (int i = 0; i < json_length(schemas); i++)
	{
		const Json *schema = json_item(schemas, i);

		iceberg_schema_parse(schema, metadata->dialect);
		if (!is_iceberg)
		{
			check_datashard_fields(metadata, json_member(schema, "fields"));
			continue;
		}
		require_intact(string_equal(json_require_string(schema, "type"), "struct"),
					   "a schema is not a struct");
		check_type(metadata, schema);
	}
}

/* Partition specs and sort orders are both lists of transformed columns, with one in use. */
static void
check_transforms(const IcebergMetadata *metadata, const Json *lists, const char *id_name,
				 const char *chooser, const char *field_members)
{
	const DataType *row_type = iceberg_schema(metadata, iceberg_current_schema_id(metadata));

	for (int i = 0; i < json_length(lists); i++)
	{
		require_members(
			metadata, json_item(lists, i), "a partition spec or sort order",
			string_format("[fields %s#%s", metadata->format_version > 1 ? "" : "?", id_name));
		require_in_each(metadata, json_member(json_item(lists, i), "fields"),
						"a field of a partition spec or sort order", field_members);
	}

	const Json *fields = json_member(chosen_item(metadata, lists, id_name, chooser), "fields");

	for (int i = 0; i < json_length(fields); i++)
	{
		const Json *field = json_item(fields, i);
		int64_t id = json_require_integer(field, KEY("source-id"));

		check_interrupts();
		require_intact(holds_field(row_type, id) ||
						   string_equal(json_require_string(field, "transform"), "void"),
					   "\"%s\" %" PRId64 " is not in the current schema", KEY("source-id"), id);
	}
}

static void
require_snapshot(const HashMap *ids, int64_t id, const char *what)
{
	require_intact(has_id(ids, id), "%s names snapshot %" PRId64 ", which the document lacks", what,
				   id);
}

static void
check_references(const IcebergMetadata *metadata, const HashMap *ids)
{
	const Json *references = json_member(metadata->json, "refs");
	StringList names = json_keys(references);

	for (int i = 0; i < names.count; i++)
	{
		const char *what = string_format("reference \"%s\"", names.items[i]);
		const Json *reference = json_member(references, names.items[i]);

		check_interrupts();
		require_members(metadata, reference, what, "#snapshot-id $type");

		const char *type = json_require_string(reference, "type");
		int64_t id = iceberg_snapshot_id(metadata, reference);

		require_snapshot(ids, id, what);
		require_intact(string_equal(type, "branch") || string_equal(type, "tag"),
					   "%s is neither a branch nor a tag", what);
		require_intact(
			!string_equal(names.items[i], "main") ||
				(string_equal(type, "branch") && id == iceberg_current_snapshot_id(metadata)),
			"%s is not a branch at \"current-snapshot-id\"", what);
	}
}

/* An entry that was without its snapshot before is not this commit's fault. */
static void
check_snapshot_log(const IcebergMetadata *metadata, const HashMap *ids,
				   const IcebergMetadata *current)
{
	const Json *log = json_member(metadata->json, KEY("snapshot-log"));
	const Json *before = current ? current->json : NULL;
	HashMap *logged = ids_of(json_member(before, KEY("snapshot-log")), KEY("snapshot-id"), false);
	HashMap *present = ids_of(json_member(before, "snapshots"), KEY("snapshot-id"), false);

	require_in_each(metadata, log, "an entry of the snapshot log", "#snapshot-id #timestamp-ms");
	for (int i = 0; i < json_length(log); i++)
	{
		int64_t id = iceberg_snapshot_id(metadata, json_item(log, i));

		if (!has_id(logged, id) || has_id(present, id))
			require_snapshot(ids, id, "the snapshot log");
		require_intact(i == 0 || metadata->dialect == DIALECT_DATASHARD ||
						   (Int128) iceberg_time_of(metadata, json_item(log, i)) +
								   CLOCK_TOLERANCE_MILLIS >=
							   iceberg_time_of(metadata, json_item(log, i - 1)),
					   "the snapshot log is not in the order of time");
	}
}

static void
check_snapshots(const IcebergMetadata *metadata, const IcebergMetadata *current)
{
	const Json *snapshots = json_member(metadata->json, "snapshots");
	int64_t last_sequence = json_get_integer(metadata->json, KEY("last-sequence-number"), 0);
	HashMap *schema_ids = ids_of(iceberg_schemas(metadata), KEY("schema-id"), false);

	require_in_each(
		metadata, snapshots, "a snapshot",
		"#snapshot-id #timestamp-ms ?#parent-snapshot-id ?#sequence-number ?#schema-id ?{summary");
	for (int i = 0; i < json_length(snapshots); i++)
	{
		const Json *snapshot = json_item(snapshots, i);
		const Json *schema_id = json_member(snapshot, KEY("schema-id"));

		if (metadata->dialect == DIALECT_DATASHARD ||
			!json_holds_array(json_member(snapshot, "manifests")))
			require_members(metadata, snapshot, "a snapshot", "$manifest-list");
		if (metadata->dialect == DIALECT_DATASHARD)
			continue;
		require_only_strings(json_member(snapshot, "summary"), "a snapshot's summary of");
		require_intact(json_get_integer(snapshot, "sequence-number", 0) <= last_sequence,
					   "a snapshot's \"sequence-number\" is above \"last-sequence-number\"");
		require_intact(!schema_id || has_id(schema_ids, json_as_integer(schema_id)),
					   "a snapshot names a schema that the document lacks");
	}

	HashMap *ids = ids_of(snapshots, KEY("snapshot-id"), true);

	if (iceberg_current_snapshot_id(metadata) != NO_SNAPSHOT)
		require_snapshot(ids, iceberg_current_snapshot_id(metadata),
						 string_format("\"%s\"", KEY("current-snapshot-id")));
	check_references(metadata, ids);
	check_snapshot_log(metadata, ids, current);
}

static void
check_uuid(const char *uuid)
{
	const char *shape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
	bool is_valid = strlen(uuid) == strlen(shape);

	for (size_t i = 0; is_valid && shape[i]; i++)
		is_valid = strchr(shape[i] == 'x' ? "0123456789abcdefABCDEF" : "-", uuid[i]) != NULL;
	require_intact(is_valid, "\"table-uuid\" is not a UUID");
}

static void
check_succession(const IcebergMetadata *metadata, const IcebergMetadata *current)
{
	static const char *const constants[] = {"table-uuid", "location"};
	static const char *const counters[] = {"format-version", "last-sequence-number",
										   "last-column-id", "last-partition-id", "next-row-id"};

	for (int i = 0; i < COUNT_OF(constants); i++)
	{
		const char *key = KEY(constants[i]);
		const char *before = json_get_string(current->json, key, NULL);

		require_intact(!before || string_equal(before, json_get_string(metadata->json, key, NULL)),
					   "\"%s\" cannot be changed", key);
	}
	for (int i = 0; i < COUNT_OF(counters); i++)
	{
		const char *key = KEY(counters[i]);

		require_intact(json_get_integer(metadata->json, key, 0) >=
						   json_get_integer(current->json, key, 0),
					   "\"%s\" cannot be lowered", key);
	}
}

void
metadata_check(const IcebergMetadata *metadata, const IcebergMetadata *current)
{
	const Json *json = metadata->json;
	const char *what = "the document";
	bool is_iceberg = metadata->dialect == DIALECT_ICEBERG;

	require_members(
		metadata, json, what,
		"#format-version $location #last-column-id ?$table-uuid ?#current-snapshot-id ?{properties "
		"?[snapshots ?[snapshot-log ?[metadata-log ?{refs");
	if (!is_iceberg || metadata->format_version > 1)
		require_members(
			metadata, json, what,
			"$table-uuid #last-sequence-number [schemas #current-schema-id [partition-specs "
			"#default-spec-id [sort-orders #default-sort-order-id");
	if (!is_iceberg)
		require_members(metadata, json, what, "{properties [snapshots [snapshot-log [metadata-log");
	else if (metadata->format_version > 1)
		require_members(metadata, json, what,
						metadata->format_version > 2 ? "#last-partition-id #next-row-id"
													 : "#last-partition-id");
	if (is_iceberg && json_member(json, "table-uuid"))
		check_uuid(json_require_string(json, "table-uuid"));
	if (is_iceberg)
	{
		require_only_strings(json_member(json, "properties"), "property");
		require_in_each(metadata, json_member(json, "metadata-log"), "an entry of the metadata log",
						"#timestamp-ms $metadata-file");
	}
	check_schemas(metadata);
	check_transforms(metadata, iceberg_specs(metadata), "spec-id", "default-spec-id",
					 is_iceberg ? "#source-id $name $transform ?#field-id"
								: "#source-id $name $transform #field-id");
	check_transforms(metadata, json_member(json, KEY("sort-orders")), "order-id",
					 "default-sort-order-id",
					 is_iceberg ? "#source-id $transform $direction $null-order"
								: "#source-id $transform $direction #field-id");
	check_snapshots(metadata, current);
	if (current)
		check_succession(metadata, current);
}
