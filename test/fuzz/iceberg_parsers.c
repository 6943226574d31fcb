/*
 * iceberg_parsers.c
 *	  Fuzz targets for the metadata and manifests of Iceberg and DataShard.
 */
#include "base/memory.h"
#include "fuzz.h"
#include "iceberg/iceberg_manifest.h"
#include "iceberg/iceberg_values.h"
#include "iceberg/metadata_check.h"
#include "iceberg/projection.h"
#include "spec/binary_row.h"

static const char *const transforms[] = {"identity", "bucket[7]", "truncate[3]", "year",
										 "month",	 "day",		  "hour",		 "void"};

static const DataType *
choose_row_type(void)
{
	static const char *const names[] = {"boolean", "int",			"long",			  "float",
										"double",  "decimal(9, 2)", "decimal(38, 0)", "date",
										"time",	   "timestamp",		"timestamptz_ns", "string",
										"uuid",	   "binary"};
	const char *text =
		string_format("{\"fields\": [{\"id\": 1, \"name\": \"v\", \"type\": \"%s\"}]}",
					  names[choose(COUNT_OF(names))]);

	return iceberg_schema_parse(json_parse(bytes_of_string(text)), DIALECT_ICEBERG);
}

/* Takes the range as one of any type and transform, and tests it against its own lower bound. */
static void
touch_range(PartitionRange range)
{
	const DataType *row_type = choose_row_type();
	const DataType *type = row_type->fields[0].type;
	PartitionField field = partition_field_parse(1, transforms[choose(COUNT_OF(transforms))]);
	Value lower = iceberg_value_decode(type, range.lower);

	touch_value(type, iceberg_value_decode(type, range.upper));
	if (lower.is_null)
		return;
	promise(value_compare(type, lower,
						  iceberg_value_decode(type, iceberg_value_encode_wide(type, lower))) == 0);
	partition_ranges_may_match(&(IcebergSpec){0, &field, 1}, &range, row_type,
							   choose_condition(row_type, 0, lower));
}

static void
touch_entry(const IcebergEntry *entry)
{
	touch_bytes(bytes_of_string(entry->path));
	touch_bytes(bytes_of(entry->equality_ids, entry->nequality_ids * sizeof(int32_t)));
	for (int i = 0; i < binary_row_arity(entry->partition); i++)
	{
		Bytes value = iceberg_partition_value(entry->partition, i);

		touch_range((PartitionRange){.lower = value, .upper = value});
	}
	for (const ColumnMetrics *metrics = entry->metrics; metrics < entry->metrics + entry->nmetrics;
		 metrics++)
	{
		promise(metrics->field_id == NO_FIELD_ID ||
				iceberg_entry_metrics(entry, metrics->field_id) == metrics);
		touch_range((PartitionRange){.lower = metrics->lower, .upper = metrics->upper});
	}
}

/* The first byte chooses the dialect, and between a list and a manifest. */
void
fuzz_iceberg_manifest(Bytes input)
{
	ByteCursor cursor = cursor_over(input);
	uint8_t kind = cursor_byte(&cursor);
	Dialect dialect = kind & 1 ? DIALECT_DATASHARD : DIALECT_ICEBERG;
	InputFile *file = file_of_bytes("manifest", cursor_take_rest(&cursor));

	if (kind & 2)
	{
		const IcebergManifest *manifest = iceberg_manifest_read(file, dialect);

		for (int i = 0; i < manifest->count; i++)
			touch_entry(&manifest->entries[i]);
		return;
	}

	const IcebergManifestList *list = iceberg_list_read(file, dialect);

	for (int i = 0; i < list->count; i++)
	{
		touch_bytes(bytes_of_string(list->items[i].path));
		for (int j = 0; j < list->items[i].nranges; j++)
			touch_range(list->items[i].ranges[j]);
	}
}

/* The first schema stands for a file's, in which the current one's columns are looked for. */
static void
project_columns(const IcebergMetadata *metadata, const DataType *row_type)
{
	const char *mapping = json_get_string(json_member(metadata->json, "properties"),
										  "schema.name-mapping.default", NULL);
	Projection projection = {
		iceberg_schema_parse(json_item(iceberg_schemas(metadata), 0), metadata->dialect), choose(2),
		mapping ? json_parse(bytes_of_string(mapping)) : NULL};
	Field stored;

	for (const Field *field = row_type->fields; field < row_type->fields + row_type->nfields;
		 field++)
	{
		if (projection_find(&projection, field, &stored))
			touch_bytes(bytes_of_string(type_name(stored.type)));
		else
			touch_value(field->type, iceberg_initial_value(field));
	}
}

void
fuzz_iceberg_metadata(Bytes input)
{
	IcebergMetadata metadata = iceberg_metadata_parse(input);

	if (choose(2))
		metadata_check(&metadata, choose(2) ? &metadata : NULL);

	int64_t schema_id = iceberg_current_schema_id(&metadata);
	const Json *current =
		iceberg_referenced_snapshot(&metadata, iceberg_current_snapshot_id(&metadata));
	IcebergMetadata pinned = iceberg_metadata_at(&metadata, current, schema_id);
	const Json *specs = iceberg_specs(&pinned);

	promise(iceberg_current_snapshot_id(&pinned) == iceberg_current_snapshot_id(&metadata));
	for (int i = 0; i < json_length(specs); i++)
		iceberg_spec_parse(&pinned, json_item(specs, i));
	iceberg_find_reference(&metadata, "branch", "main");
	iceberg_snapshot_as_of(&metadata, choose(2) ? 0 : INT64_MAX);
	iceberg_ancestor_as_of(&metadata, current, 0);
	project_columns(&pinned, iceberg_schema(&pinned, schema_id));
}
