/*
 * iceberg_files.c
 *	  The files of an Iceberg snapshot, in the form that a scan takes.
 */
#include "table/iceberg/iceberg_files.h"

#include "iceberg/iceberg_values.h"
#include "spec/binary_row.h"
#include "table/iceberg/iceberg_version.h"
#include "table/metadata_cache.h"

static void *
decode_iceberg_list(InputFile *file)
{
	return iceberg_list_read(file, DIALECT_ICEBERG);
}

static void *
decode_datashard_list(InputFile *file)
{
	return iceberg_list_read(file, DIALECT_DATASHARD);
}

static void *
decode_iceberg_manifest(InputFile *file)
{
	return iceberg_manifest_read(file, DIALECT_ICEBERG);
}

static void *
decode_datashard_manifest(InputFile *file)
{
	return iceberg_manifest_read(file, DIALECT_DATASHARD);
}

static bool
is_datashard(const TableVersion *version)
{
	return iceberg_version_of(version)->metadata.dialect == DIALECT_DATASHARD;
}

static const void **
load_all(const TableVersion *version, const CachedFile *files, int count, Decoder decode)
{
	return metadata_cache_load(version->table->dir.io, version->context.cache_scope, files, count,
							   decode);
}

/* Format 1 may name the manifests in the snapshot itself, and then not their specs. */
static IcebergManifestList
inline_manifests(const TableVersion *version)
{
	const IcebergVersion *state = iceberg_version_of(version);
	StringList paths = json_get_strings(version->snapshot->json, "manifests");
	IcebergManifestList list = {mem_new_array(IcebergManifestRef, paths.count), paths.count};

	json_require(version->snapshot->json, "manifests");
	if (state->nspecs != 1)
		fail(
			FAIL_UNSUPPORTED,
			"a snapshot without a manifest list is not supported in a table with several partition specs");
	for (int i = 0; i < paths.count; i++)
		list.items[i] = (IcebergManifestRef){
			.path = paths.items[i], .size = UNKNOWN_SIZE, .spec_id = state->specs[0].id};
	return list;
}

static IcebergManifestList
manifests_of(const TableVersion *version)
{
	if (!version->snapshot)
		return (IcebergManifestList){0};

	const char *path =
		json_get_string(version->snapshot->json,
						iceberg_key(&iceberg_version_of(version)->metadata, "manifest-list"), NULL);

	if (!path)
		return inline_manifests(version);

	CachedFile file = {iceberg_version_uri(version, path), UNKNOWN_SIZE};

	return *(const IcebergManifestList *) load_all(
		version, &file, 1, is_datashard(version) ? decode_datashard_list : decode_iceberg_list)[0];
}

static bool
manifest_may_match(const ScanRequest *request, const IcebergManifestRef *ref)
{
	const IcebergSpec *spec = iceberg_version_spec(request->version, ref->spec_id);

	return ref->nranges != spec->nfields ||
		   partition_ranges_may_match(spec, ref->ranges, request->row_type, request->predicate);
}

/* The ranges are scratch space, one for each field of the spec. */
static bool
entry_may_match(const ScanRequest *request, const LiveEntry *live, PartitionRange *ranges)
{
	require_intact(binary_row_arity(live->entry->partition) == live->spec->nfields,
				   "the partition of file \"%s\" does not fit its spec", live->entry->path);
	for (int i = 0; request->predicate && i < live->spec->nfields; i++)
	{
		Bytes value = iceberg_partition_value(live->entry->partition, i);

		ranges[i] = (PartitionRange){value, value, !value.data, !value.data, true};
	}
	return partition_ranges_may_match(live->spec, ranges, request->row_type, request->predicate);
}

static void
add_entries(const ScanRequest *request, const IcebergManifestRef *ref,
			const IcebergManifest *manifest, LiveEntryList *entries)
{
	const IcebergSpec *spec = iceberg_version_spec(request->version, ref->spec_id);
	PartitionRange *ranges = mem_new_array(PartitionRange, spec->nfields);

	for (int i = 0; i < manifest->count; i++)
	{
		const IcebergEntry *entry = &manifest->entries[i];
		LiveEntry live = {entry, spec,
						  entry->sequence == SEQUENCE_INHERITED ? ref->sequence : entry->sequence};

		check_interrupts_at(i);
		require_intact((entry->content != CONTENT_DATA) == ref->holds_deletes,
					   "manifest \"%s\" mixes data files and delete files", ref->path);
		if (entry_may_match(request, &live, ranges))
			*array_push(entries->items, entries->count) = live;
		else if (!ref->holds_deletes)
			request->counters->records_skipped += (double) entry->row_count;
	}
	mem_free(ranges);
}

/* DataShard reads a file once, however often it was added. */
static void
drop_repeats(LiveEntryList *entries)
{
	HashMap *seen = hash_map_create();
	int count = 0;

	for (int i = 0; i < entries->count; i++)
	{
		const char *path = entries->items[i].entry->path;
		void **slot = hash_map_slot(seen, bytes_of_string(path + strspn(path, "/")));

		check_interrupts_at(i);
		if (!*slot)
			entries->items[count++] = entries->items[i];
		*slot = seen;
	}
	entries->count = count;
}

LiveEntryList
iceberg_live_entries(const ScanRequest *request, bool of_deletes)
{
	const TableVersion *version = request->version;
	IcebergManifestList list = manifests_of(version);
	const IcebergManifestRef **refs = mem_new_array(const IcebergManifestRef *, list.count);
	CachedFile *files = mem_new_array(CachedFile, list.count);
	LiveEntryList entries = {0};
	int count = 0;

	for (int i = 0; i < list.count; i++)
	{
		const IcebergManifestRef *ref = &list.items[i];

		check_interrupts();
		if (ref->holds_deletes != of_deletes)
			continue;
		if (manifest_may_match(request, ref))
		{
			refs[count] = ref;
			files[count++] = (CachedFile){iceberg_version_uri(version, ref->path), ref->size};
		}
		else if (!of_deletes)
			request->counters->records_skipped +=
				(double) ref->rows[ENTRY_EXISTING] + (double) ref->rows[ENTRY_ADDED];
	}

	const void **manifests =
		load_all(version, files, count,
				 is_datashard(version) ? decode_datashard_manifest : decode_iceberg_manifest);

	for (int i = 0; i < count; i++)
		add_entries(request, refs[i], manifests[i], &entries);
	if (is_datashard(version))
		drop_repeats(&entries);
	return entries;
}

DataFile *
iceberg_data_file(const TableVersion *version, const LiveEntry *live)
{
	const IcebergEntry *entry = live->entry;
	const char *uri = iceberg_version_uri(version, entry->path);
	const char *slash = strrchr(uri, '/');
	const char *name = slash ? slash + 1 : uri;
	const char *dot = strrchr(name, '.');
	DataFile *file = mem_new(DataFile);

	/* A scan chooses the decoder by the name's extension, which Iceberg leaves to the writer. */
	if (!dot || !string_equal(dot + 1, entry->format))
		name = string_format("%s.%s", name, entry->format);
	*file = (DataFile){
		.partition = entry->partition,
		.bucket = live->spec->id,
		.name = name,
		.size = entry->size,
		.row_count = entry->row_count,
		.min_sequence = live->sequence,
		.max_sequence = live->sequence,
		.schema_id = version->schema->id,
		.external_path = uri,
		.first_row_id = NOT_RECORDED,
	};
	return file;
}

bool
iceberg_identity_value(const IcebergSpec *spec, Bytes partition, const Field *field, Value *value)
{
	for (int i = 0; i < spec->nfields; i++)
	{
		if (spec->fields[i].source_id == field->id &&
			spec->fields[i].transform == TRANSFORM_IDENTITY)
		{
			Bytes stored = iceberg_partition_value(partition, i);

			*value = iceberg_value_decode(field->type, stored);
			return !stored.data || !value->is_null;
		}
	}
	return false;
}
