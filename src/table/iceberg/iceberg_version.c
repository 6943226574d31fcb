/*
 * iceberg_version.c
 *	  Choosing the snapshot and schema with which an Iceberg or DataShard table is read.
 *
 * To the rest of a query it looks like a Paimon table with no keys and no partitions.
 */
#include "table/iceberg/iceberg_version.h"

#include "base/error.h"
#include "iceberg/iceberg_dir.h"
#include "table/iceberg/iceberg_files.h"
#include "table/iceberg/iceberg_scan.h"

#define SEE_SNAPSHOTS "paimon.iceberg_snapshots lists its snapshots."

/* Too high to be taken for one by which a manifest gives bounds. */
#define FIRST_INVENTED_ID (INT32_MAX / 8)

typedef struct Choice
{
	const char *location;
	const char *branch;
	VersionRequest request;
} Choice;

static const Json *
require_found(const Json *snapshot, const Choice *choice, const char *what, const char *hint)
{
	if (!snapshot)
		fail_with(FAIL_NOT_FOUND, NULL, hint, "table \"%s\" has no %s",
				  uri_redact(choice->location), what);
	return snapshot;
}

static const Json *
require_reference(const IcebergMetadata *metadata, const Choice *choice, const char *type,
				  const char *name)
{
	return require_found(
		iceberg_find_reference(metadata, type, name), choice,
		string_format("%s \"%s\"", type, name),
		"The member \"refs\" of paimon.iceberg_metadata lists its tags and branches.");
}

static const Json *
find_snapshot(const IcebergMetadata *metadata, const Choice *choice)
{
	int64_t number = choice->request.number;
	const Json *head =
		choice->branch
			? require_reference(metadata, choice, "branch", choice->branch)
			: iceberg_referenced_snapshot(metadata, iceberg_current_snapshot_id(metadata));

	switch (choice->request.kind)
	{
		case VERSION_SNAPSHOT:
			return require_found(iceberg_find_snapshot(metadata, number), choice,
								 string_format("snapshot %" PRId64, number), SEE_SNAPSHOTS);
		case VERSION_TAG:
			return require_reference(metadata, choice, "tag", choice->request.tag);
		case VERSION_TIME:
			return require_found(choice->branch ? iceberg_ancestor_as_of(metadata, head, number)
												: iceberg_snapshot_as_of(metadata, number),
								 choice, "snapshot as of that time", SEE_SNAPSHOTS);
		default:
			return head;
	}
}

/* A pin holds the table's directory, and its metadata as of the version. */
static const Json *
choose(FileIO *io, const Choice *choice)
{
	IcebergFile file = iceberg_load(io, choice->location);
	Json *pin = json_new_object();
	ErrorScope scope;

	error_scope_enter(&scope, "metadata file", file.uri);

	IcebergMetadata metadata = iceberg_metadata_parse(file.text);
	const Json *snapshot = find_snapshot(&metadata, choice);
	int64_t schema_id = iceberg_current_schema_id(&metadata);

	/* The head of a branch has the table's schema, and a past version its own. */
	if (choice->request.kind != VERSION_LATEST && metadata.dialect == DIALECT_ICEBERG)
		schema_id = json_get_integer(snapshot, "schema-id", schema_id);
	json_put(pin, "root", json_new_string(file.table_directory));
	json_put(pin, "metadata", iceberg_metadata_at(&metadata, snapshot, schema_id).json);
	error_scope_leave(&scope);
	return pin;
}

/* Each server has its own, since one name may mean different buckets at two endpoints. */
static const Json *
find_pin(const Catalog *catalog, const Choice *choice, PinSet *pins)
{
	FileIO *io = catalog_file_io(catalog);
	const char *key = string_format(
		"iceberg %u\n%s\n%s\n%d %" PRId64 " %s", catalog_config(catalog)->server_id,
		uri_normalize(choice->location), choice->branch ? choice->branch : "", choice->request.kind,
		choice->request.number, choice->request.tag ? choice->request.tag : "");
	const Json *pin = pins ? pins_find_json(pins, key) : NULL;

	/* The server's allowed locations may have changed since the pin was made. */
	file_io_require_allowed(io, choice->location);
	if (pin)
		return pin;
	pin = choose(io, choice);
	if (pins)
		pins_add_json(pins, key, pin);
	return pin;
}

static const IcebergVersion *
state_of(const Json *json)
{
	IcebergVersion *state = mem_new(IcebergVersion);
	const char *mapping =
		json_get_string(json_member(json, "properties"), NAME_MAPPING_PROPERTY, NULL);

	state->metadata = iceberg_metadata_of(json);
	state->name_mapping = mapping ? json_parse(bytes_of_string(mapping)) : NULL;

	const Json *specs = iceberg_specs(&state->metadata);

	for (int i = 0; i < json_length(specs); i++)
		*array_push(state->specs, state->nspecs) =
			iceberg_spec_parse(&state->metadata, json_item(specs, i));
	return state;
}

static TableSchema *
schema_of(const IcebergMetadata *metadata)
{
	TableSchema *schema = mem_new(TableSchema);

	schema->id = iceberg_current_schema_id(metadata);
	schema->row_type = iceberg_schema(metadata, schema->id);
	schema->partition_type = schema->key_type = type_row(NULL, 0);
	schema->comment = json_get_string(json_member(metadata->json, "properties"), "comment", NULL);
	return schema;
}

/* DataShard stores no schema before release 0.6, or if the table was created without one. */
static const DataType *
columns_of_first_file(const TableVersion *version)
{
	LiveEntryList files = iceberg_live_entries(&(ScanRequest){.version = version}, false);

	if (files.count == 0)
		return version->schema->row_type;

	const DataFile *file = iceberg_data_file(version, &files.items[0]);
	const DataType *described =
		format_for_name(file->name)
			->describe(file_open(version->table->dir.io, file->external_path, file->size));
	Field *fields = mem_copy(described->fields, described->nfields * sizeof(Field));

	for (int i = 0; i < described->nfields; i++)
	{
		fields[i].id = FIRST_INVENTED_ID + i;
		if (fields[i].type->kind == TYPE_TIME)
			fields[i].type = type_scalar(TYPE_MICRO_TIME);
	}
	return type_row(fields, described->nfields);
}

/*
 * The current snapshot in Paimon's form.  Its manifest lists are never opened, but serve
 * as keys of caches; the slash keeps them apart from the names of Paimon's files.
 */
static const TableSnapshot *
snapshot_of(const IcebergMetadata *metadata)
{
	int64_t id = iceberg_current_snapshot_id(metadata);
	const Json *json = iceberg_referenced_snapshot(metadata, id);

	if (!json)
		return NULL;
	if (json_member(json, "key-id"))
		fail(FAIL_UNSUPPORTED, "encrypted Iceberg files are not supported");

	TableSnapshot *snapshot = mem_new(TableSnapshot);
	ManifestRef list = {
		string_format("%" PRId64 "/%s", id,
					  json_get_string(json, iceberg_key(metadata, "manifest-list"), "")),
		UNKNOWN_SIZE};

	*snapshot = (TableSnapshot){
		.id = id,
		.schema_id = iceberg_current_schema_id(metadata),
		.base_list = list,
		.delta_list = list,
		.time_millis = iceberg_time_of(metadata, json),
		.total_record_count =
			json_get_integer(json_member(json, "summary"), "total-records", NOT_RECORDED),
		.watermark = NOT_RECORDED,
		.json = json,
	};
	return snapshot;
}

TableVersion *
iceberg_version_resolve(Catalog *catalog, const char *location, const char *branch,
						VersionRequest request, const ReadContext *context)
{
	FileIO *io = catalog_file_io(catalog);
	const Json *pin = find_pin(catalog, &(Choice){location, branch, request}, context->pins);
	CatalogTable *table = mem_new(CatalogTable);
	TableVersion *version = mem_new(TableVersion);
	ErrorScope scope;

	error_scope_enter(&scope, "metadata of table", uri_redact(location));

	const IcebergVersion *state = state_of(json_require(pin, "metadata"));
	TableSchema *schema = schema_of(&state->metadata);

	*table = (CatalogTable){
		.catalog = catalog,
		.name = {"", uri_redact(location), branch},
		.dir = {io, json_require_string(pin, "root"), NULL},
		.schema = schema,
	};

	/* It is never "the latest", of which a transaction may lock or add rows. */
	*version = (TableVersion){
		.table = table,
		.context = *context,
		.snapshot = snapshot_of(&state->metadata),
		.schema = table->schema,
		.format = &iceberg_table_format,
		.format_state = state,
		.arena = arena_current(),
		.schemas = hash_map_create(),
	};
	version->context.writer_zone = (TimeZone){0};
	if (schema->row_type->nfields == 0 && state->metadata.dialect == DIALECT_DATASHARD)
		schema->row_type = columns_of_first_file(version);
	error_scope_leave(&scope);
	return version;
}

const IcebergSpec *
iceberg_version_spec(const TableVersion *version, int32_t id)
{
	static const IcebergSpec no_partitions = {0};
	const IcebergVersion *state = iceberg_version_of(version);

	if (state->metadata.dialect == DIALECT_DATASHARD)
		return &no_partitions;
	for (int i = 0; i < state->nspecs; i++)
	{
		if (state->specs[i].id == id)
			return &state->specs[i];
	}
	fail(FAIL_DAMAGED, "a manifest refers to a partition spec %d that the table lacks", id);
}

const Field *
iceberg_version_field(const TableVersion *version, int32_t id, const char *name)
{
	const IcebergMetadata *metadata = &iceberg_version_of(version)->metadata;
	const Json *schemas = iceberg_schemas(metadata);
	const DataType *row_type = version->schema->row_type;

	for (int next = json_length(schemas) - 1;; next--)
	{
		int position = name ? type_find_field(row_type, name) : type_find_field_id(row_type, id);

		if (position >= 0)
			return &row_type->fields[position];
		if (next < 0)
			return NULL;
		row_type = iceberg_schema_parse(json_item(schemas, next), metadata->dialect);
	}
}

const char *
iceberg_version_uri(const TableVersion *version, const char *path)
{
	if (iceberg_version_of(version)->metadata.dialect == DIALECT_DATASHARD)
		return uri_join(version->table->dir.root, path + strspn(path, "/"));
	require_intact(uri_is_absolute(path), "path \"%s\" in the table's metadata is not absolute",
				   path);
	return path;
}
