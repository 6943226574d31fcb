/*
 * write_layout.c
 *	  What a table's schema and options mean for a writer.
 *
 * A table that expects something of its writers that we do not do is refused.
 */
#include "table/write/write_layout.h"

#include "base/bounds.h"
#include "base/error.h"
#include "scan/system_fields.h"
#include "table/iceberg/export_rules.h"
#include "table/option_refusal.h"
#include "table/snapshot_holds.h"

/* A key column's copy has this much added to its id, which a schema keeps below that. */
#define KEY_FIELD_ID_OFFSET (INT32_MAX / 2)

#define NEEDS_STAMPS "Its sequence numbers come from snapshots."
#define NEEDS_CALLBACK "Its commits must be reported to another system."

static const Refusal refusals[] = {
	{"manifest.format", NULL, "avro", "Only Avro manifests are written."},
	{"data-file.external-paths", NULL, "", "Files are written only under the table's directory."},
	{"vector.file.format", NULL, "", "Separate vector files are not written."},
	{"data-evolution.enabled", NULL, "false",
	 "Files that hold only some of its columns are not written."},
	{"metastore.partitioned-table", NULL, "false", NEEDS_CALLBACK},
	{"commit.callbacks", NULL, "", NEEDS_CALLBACK},
};

static const Refusal append_refusals[] = {
	{"rowkind.field", NULL, "", "Only a table with a primary key can hold retractions."},
};

static const Refusal keyed_refusals[] = {
	{"row-tracking.enabled", NULL, "false", "Only an append table can have row ids."},
	{"sequence.snapshot-ordering", NULL, "false", NEEDS_STAMPS},
	{"write.sequence-number-init-mode", NULL, "scan", NEEDS_STAMPS},
	{"pk-", ".index.columns", "", "Its writers must maintain an index."},
};

const char *
version_label(const TableVersion *version)
{
	return string_format("%s.%s", version->table->name.database, version->table->name.table);
}

static NORETURN void
refuse(const TableVersion *version, const char *feature, const char *reason)
{
	fail_with(FAIL_UNSUPPORTED, reason, "Write to it with Flink, Spark or Paimon's Java library.",
			  "cannot write to Paimon table \"%s\", which has %s", version_label(version), feature);
}

static NORETURN void
refuse_option(const TableVersion *version, const char *key, const char *value, const char *reason)
{
	refuse(version, string_format("option \"%s\" = \"%s\"", key, value), reason);
}

static void
check_options(const TableVersion *version, const Refusal *rules, int nrules)
{
	const Properties *options = &version->schema->options;

	for (int i = 0; i < options->count; i++)
	{
		const Property *option = &options->items[i];

		for (const Refusal *rule = rules; rule < rules + nrules; rule++)
		{
			if (refusal_applies(rule, option))
				refuse_option(version, option->key, option->value, rule->explanation);
		}
	}
}

/* Paimon tells a file's format by its name, so our Parquet files mix with these. */
static void
check_format(const TableVersion *version)
{
	const char *format = properties_get(&version->schema->options, "file.format", "parquet");

	if (string_list_find(string_split("parquet orc avro", ' '), string_lower(string_trim(format))) <
		0)
		refuse_option(version, "file.format", format, "Only Parquet files are written.");
}

static void
check_type(const TableVersion *version, const char *column, const DataType *type)
{
	if (type->kind == TYPE_BLOB || type->kind == TYPE_GEOSPATIAL)
		refuse(version, string_format("a %s in column \"%s\"", type_name(type), column),
			   "Values of that type are not written.");
	if (type->element)
		check_type(version, column, type->element);
	for (int i = 0; i < type->nfields; i++)
		check_type(version, column, type->fields[i].type);
}

static void
check_columns(const TableVersion *version)
{
	const TableSchema *schema = version->schema;

	for (int i = 0; i < schema->row_type->nfields; i++)
	{
		const Field *field = &schema->row_type->fields[i];

		check_type(version, field->name, field->type);
		if (field->default_value && type_is_nested(field->type))
			refuse(version, string_format("a default value for column \"%s\"", field->name),
				   "Only those of scalar types are applied.");
	}
}

/* A partition column outside the primary key, or NULL. */
static const char *
find_moving_column(const TableSchema *schema)
{
	for (int i = 0; schema_has_primary_key(schema) && i < schema->partition_keys.count; i++)
	{
		if (string_list_find(schema->primary_keys, schema->partition_keys.items[i]) < 0)
			return schema->partition_keys.items[i];
	}
	return NULL;
}

static void
choose_bucket_function(WriteLayout *layout)
{
	const TableVersion *version = layout->version;
	const Properties *options = &version->schema->options;

	layout->bucket_function = bucket_function_of(version->schema);
	if (!layout->bucket_function && !layout->is_keyed &&
		!properties_get(options, "bucket-key", NULL))
		refuse_option(version, "bucket", string_format("%d", layout->total_buckets),
					  "It has neither a primary key nor a \"bucket-key\" to choose a bucket by.");
	if (!layout->bucket_function)
		refuse_option(version, "bucket-function.type",
					  properties_get(options, "bucket-function.type", "default"),
					  "That function is not implemented for its \"bucket-key\".");

	const DataType *bucket_key = bucket_key_type(layout->bucket_function);

	for (int i = 0; layout->is_keyed && i < bucket_key->nfields; i++)
	{
		if (string_list_find(version->schema->primary_keys, bucket_key->fields[i].name) < 0)
			refuse_option(version, "bucket-key", properties_get(options, "bucket-key", ""),
						  "It is not part of the primary key, so a key could be in two buckets.");
	}
}

static void
choose_buckets(WriteLayout *layout)
{
	const TableVersion *version = layout->version;
	const char *moving_column = find_moving_column(version->schema);
	int64_t count = properties_get_integer(&version->schema->options, "bucket", BUCKET_UNASSIGNED);

	layout->total_buckets = (int) count;
	if (count == BUCKET_UNASSIGNED && !layout->is_keyed)
		layout->bucket_mode = BUCKETS_UNAWARE;
	else if (count == BUCKET_UNASSIGNED)
		layout->bucket_mode = moving_column ? BUCKETS_CROSS_PARTITION : BUCKETS_DYNAMIC;
	else if (moving_column)
		refuse(version,
			   string_format("partition column \"%s\" outside its primary key", moving_column),
			   "Without dynamic buckets, one key could be in two partitions.");
	else if ((count <= 0 || count > INT32_MAX) && !(count == BUCKET_POSTPONED && layout->is_keyed))
		refuse_option(version, "bucket", string_format("%" PRId64, count),
					  "That is no number of buckets for such a table.");
	else
	{
		layout->bucket_mode = count > 0 ? BUCKETS_FIXED : BUCKETS_POSTPONED;
		choose_bucket_function(layout);
	}
}

static ChangelogProducer
changelog_producer_of(const TableVersion *version)
{
	const char *name = properties_get(&version->schema->options, "changelog-producer", "none");
	int producer = string_list_find(string_split("none input lookup full-compaction", ' '),
									string_lower(string_trim(name)));

	if (producer < 0)
		refuse_option(version, "changelog-producer", name, "That producer is not implemented.");
	return (ChangelogProducer) producer;
}

static Field
required_system_field(int32_t id)
{
	Field field = system_field(id);
	DataType *type = mem_copy(field.type, sizeof(DataType));

	type->not_null = true;
	field.type = type;
	return field;
}

static void
choose_file_type(WriteLayout *layout)
{
	const TableSchema *schema = layout->version->schema;
	Field *fields = NULL;
	int count = 0;

	if (layout->is_keyed)
	{
		for (int i = 0; i < schema->key_type->nfields; i++)
		{
			const Field *key = &schema->key_type->fields[i];

			*array_push(fields, count) = (Field){.id = KEY_FIELD_ID_OFFSET + key->id,
												 .name = string_format("_KEY_%s", key->name),
												 .type = key->type};
		}
		layout->sequence_column = count;
		*array_push(fields, count) = required_system_field(FIELD_ID_SEQUENCE_NUMBER);
		layout->kind_column = count;
		*array_push(fields, count) = required_system_field(FIELD_ID_VALUE_KIND);
	}
	layout->first_value_column = count;
	for (int i = 0; i < schema->row_type->nfields; i++)
		*array_push(fields, count) = schema->row_type->fields[i];
	layout->row_id_column = layout->rules.tracks_rows ? count : -1;
	if (layout->rules.tracks_rows)
		*array_push(fields, count) = system_field(FIELD_ID_ROW_ID);
	layout->file_type = type_row(fields, count);
}

WriteLayout *
write_layout_of(const TableVersion *version)
{
	const Properties *options = &version->schema->options;
	WriteLayout *layout = mem_new(WriteLayout);
	int64_t level = properties_get_integer(options, "file.compression.zstd-level", 0);

	layout->rules = read_rules_of(version->schema); /* what we cannot read, we cannot write */
	layout->version = version;
	hold_for_writing(&version->table->dir, version->snapshot);
	layout->is_keyed = schema_has_primary_key(version->schema);
	check_format(version);
	check_options(version, refusals, COUNT_OF(refusals));
	layout->has_deletion_vectors =
		properties_get_boolean(options, "deletion-vectors.enabled", false);
	layout->is_write_only = properties_get_boolean(
		options, "write-only", properties_get_boolean(options, "write.compaction-skip", false));
	if (layout->is_keyed)
	{
		check_options(version, keyed_refusals, COUNT_OF(keyed_refusals));
		layout->changelog_producer = changelog_producer_of(version);
		layout->needs_lookup = layout->has_deletion_vectors ||
							   layout->changelog_producer == PRODUCER_LOOKUP ||
							   layout->rules.engine == ENGINE_FIRST_ROW ||
							   properties_get_boolean(options, "force-lookup", false);
	}
	else
		check_options(version, append_refusals, COUNT_OF(append_refusals));
	choose_buckets(layout);
	check_columns(version);
	export_rules_of(version); /* raises for an export that we could not keep up */
	choose_file_type(layout);
	layout->target_file_size =
		properties_get_size(options, "target-file-size", (layout->is_keyed ? 128 : 256) * MIB);
	layout->options = (WriteOptions){
		.zstd_level = (int) GREATER(LESSER(level, 22), 0),
		.row_group_bytes = properties_get_size(options, "file.block-size", 0),
	};
	return layout;
}
