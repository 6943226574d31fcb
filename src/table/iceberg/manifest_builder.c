/*
 * manifest_builder.c
 *	  Paimon's files as the manifests and the manifest list of one exported snapshot.
 */
#include "table/iceberg/manifest_builder.h"

#include "base/bounds.h"
#include "base/error.h"
#include "base/random.h"
#include "iceberg/iceberg_values.h"
#include "table/read/prune.h"

#define DEFAULT_MANIFEST_BYTES (8 * MIB)

ManifestBuilder *
manifest_builder_create(const ExportRules *rules, const TableVersion *version, const char *location)
{
	const Properties *options = &version->schema->options;
	BranchScan scan = {.request = {.version = version, .row_type = version->schema->row_type},
					   .rules = rules->reading};
	ManifestBuilder *builder = mem_new(ManifestBuilder);

	*builder = (ManifestBuilder){
		.rules = rules,
		.version = version,
		.location = location,
		.context = {version->table->dir.io, version->schema, rules->format_version,
					version->snapshot->id,
					properties_get_boolean(options, "metadata.iceberg.manifest-legacy-version",
										   false)},
		.scan = mem_copy(&scan, sizeof(scan)),
		.uuid = random_uuid(),
		.manifest_bytes =
			properties_get_size(options, "manifest.target-file-size", DEFAULT_MANIFEST_BYTES),
		.entry_arena = arena_create("paimon export entry"),
	};
	return builder;
}

const char *
manifest_builder_spell(const ManifestBuilder *builder, const char *path)
{
	Uri uri;

	if (string_after(path, builder->location) || uri_try_parse(path, &uri))
		return path;

	const char *rest = string_after(uri_format(uri), builder->version->table->dir.root);

	return rest && rest[0] == '/' ? uri_join(builder->location, rest + 1) : path;
}

static const char *
new_file(ManifestBuilder *builder, const char *name)
{
	const char *uri = uri_join(builder->rules->directory, name);

	string_list_add(&builder->written, uri);
	return uri;
}

void
file_totals_add(FileTotals *totals, const IcebergEntry *entry)
{
	totals->files++;
	totals->rows += entry->row_count;
	totals->bytes += entry->size;
}

void
manifest_builder_flush(ManifestBuilder *builder)
{
	if (!builder->writer)
		return;

	IcebergManifestRef ref = iceberg_manifest_finish(builder->writer);

	ref.path = manifest_builder_spell(builder, ref.path);
	*array_push(builder->list.items, builder->list.count) = ref;
	builder->writer = NULL;
}

static Bytes
bound_of(const DataType *type, Value value)
{
	if (value.is_null || type_is_nested(type) || (type_is_floating(type) && isnan(value.real)) ||
		(type_is_string(type) && utf8_valid_length(value.bytes) < value.bytes.length))
		return (Bytes){0};
	if (type->kind == TYPE_TIME)
		return iceberg_value_encode_wide(type, value_of_integer(value.integer * 1000));
	return iceberg_value_encode(type, value);
}

static void
add_metrics(const ManifestBuilder *builder, const DataFile *file, IcebergEntry *entry)
{
	const DataType *row_type = builder->scan->request.row_type;
	ColumnMetrics *metrics = mem_new_array(ColumnMetrics, row_type->nfields);

	for (int i = 0; i < row_type->nfields; i++)
	{
		const Field *field = &row_type->fields[i];
		ColumnStats stats = file_column_stats(builder->scan, file, i);

		metrics[i] = (ColumnMetrics){field->id, stats.null_count, bound_of(field->type, stats.min),
									 bound_of(field->type, stats.max)};
		if (!metrics[i].lower.data || !metrics[i].upper.data)
			metrics[i].lower = metrics[i].upper = (Bytes){0};
	}
	entry->metrics = metrics;
	entry->nmetrics = row_type->nfields;
}

void
manifest_builder_write(ManifestBuilder *builder, IcebergEntry entry, const DataFile *file)
{
	check_interrupts();
	if (!builder->writer)
		builder->writer =
			iceberg_manifest_open(&builder->context,
								  new_file(builder, string_format("%s-m%d.avro", builder->uuid,
																  builder->written.count + 1)),
								  entry.content != CONTENT_DATA);

	Arena *caller = arena_switch(builder->entry_arena);

	entry.partition = file->partition;
	if (entry.content == CONTENT_DATA)
		add_metrics(builder, file, &entry);
	iceberg_manifest_add(builder->writer, &entry);
	arena_switch(caller);
	arena_reset(builder->entry_arena);
	if (iceberg_manifest_size(builder->writer) >= builder->manifest_bytes)
		manifest_builder_flush(builder);
}

/* Of several spellings of its partition, only the store knows which one its writer chose. */
static const char *
find_data_file(const TableVersion *version, const DataFile *file)
{
	StringList locations = data_file_locations(version, file, file->name);
	FileStatus status;

	for (int i = 0; i < locations.count - 1; i++)
	{
		if (file_stat(version->table->dir.io, locations.items[i], &status))
			return locations.items[i];
	}
	return locations.items[locations.count - 1];
}

const char *
manifest_builder_add_file(ManifestBuilder *builder, const DataFile *file)
{
	IcebergEntry entry = {
		.path = manifest_builder_spell(builder, find_data_file(builder->version, file)),
		.format = format_for_name(file->name)->name,
		.row_count = file->row_count,
		.size = file->size,
		.sequence = builder->context.snapshot_id,
		.first_row_id = NO_ROW_ID,
	};

	manifest_builder_write(builder, entry, file);
	file_totals_add(&builder->added, &entry);
	file_totals_add(&builder->total, &entry);
	return entry.path;
}

void
manifest_builder_add_vector(ManifestBuilder *builder, const DataFile *file, const char *path,
							const DeletionRef *deletions)
{
	IndexFile index = {.partition = file->partition,
					   .bucket = file->bucket,
					   .name = deletions->index_name,
					   .external_path = deletions->external_path};
	IcebergEntry entry = {
		.content = CONTENT_POSITION_DELETES,
		.path = manifest_builder_spell(builder, index_file_uri(builder->version, &index)),
		.format = "puffin",
		.row_count = deletions->cardinality,
		.size = deletions->index_size,
		.sequence = builder->context.snapshot_id,
		.first_row_id = NO_ROW_ID,
		.referenced_path = path,
		.vector = deletions->range,
	};

	if (deletions->cardinality == NOT_RECORDED)
		fail(FAIL_UNSUPPORTED, "the deletion vector of file \"%s\" has no recorded cardinality",
			 file->name);
	manifest_builder_write(builder, entry, file);
	file_totals_add(&builder->vectors, &entry);
}

const char *
manifest_builder_finish(ManifestBuilder *builder)
{
	const char *uri = new_file(builder, string_format("snap-%" PRId64 "-%s.avro",
													  builder->context.snapshot_id, builder->uuid));

	iceberg_list_write(&builder->context, uri, builder->list);
	return manifest_builder_spell(builder, uri);
}
