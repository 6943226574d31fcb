/*
 * export_snapshot.c
 *	  One Paimon snapshot as an Iceberg snapshot, with its manifests.
 *
 * A commit that only adds files to our own last export gets one more manifest.
 * For any other, the parent's manifests are compared with the table's live files,
 * which also mends whatever they have missed.  Files are matched by name, since
 * writers spell their directories differently.
 */
#include "table/iceberg/export_snapshot.h"

#include "base/error.h"
#include "table/iceberg/manifest_builder.h"
#include "table/metadata_cache.h"
#include "vector/decimal.h"

#define IDENTITY_KEY "paimon-commit-identity"
#define ENGINE_KEY "engine-name"
#define ENGINE_NAME "paimon_fdw"

#define DEFAULT_MOST_SMALL_MANIFESTS 50

typedef struct LiveFile
{
	const DataFile *file;
	const char *exported_path; /* NULL until the snapshot has it */
} LiveFile;

static const char *
identity_of(const TableSnapshot *snapshot)
{
	return json_get_string(snapshot->json, "uuid",
						   string_format("%s:%" PRId64 ":%" PRId64, snapshot->commit_user,
										 snapshot->commit_identifier, snapshot->time_millis));
}

/* Paimon 1 records no identity, but it exports a snapshot only after committing it. */
bool
snapshot_is_exported_as(const TableSnapshot *snapshot, const Json *exported)
{
	const char *identity = json_get_string(json_member(exported, "summary"), IDENTITY_KEY, NULL);

	return identity ? string_equal(identity, identity_of(snapshot))
					: json_require_integer(exported, "timestamp-ms") >= snapshot->time_millis;
}

bool
exported_by_us(const Json *exported)
{
	return string_equal(json_get_string(json_member(exported, "summary"), ENGINE_KEY, NULL),
						ENGINE_NAME);
}

IcebergManifestList
exported_manifests(const ExportRules *rules, FileIO *io, const Json *exported)
{
	const char *uri = export_file_uri(rules, json_require_string(exported, "manifest-list"));

	return *iceberg_list_read(file_open(io, uri, UNKNOWN_SIZE), DIALECT_ICEBERG);
}

static bool
is_small(const ManifestBuilder *builder, const IcebergManifestRef *ref)
{
	return !ref->holds_deletes && ref->size < builder->manifest_bytes / 3 * 2;
}

static bool
has_many_small(const ManifestBuilder *builder, IcebergManifestList manifests)
{
	int64_t count = 0;

	for (int i = 0; i < manifests.count; i++)
		count += is_small(builder, &manifests.items[i]);
	return count >= properties_get_integer(&builder->context.schema->options,
										   "metadata.iceberg.compaction.max.file-num",
										   DEFAULT_MOST_SMALL_MANIFESTS);
}

static FileTotals
totals_in(const Json *summary, const char *files, const char *rows, const char *bytes)
{
	return (FileTotals){json_get_integer(summary, files, 0), json_get_integer(summary, rows, 0),
						json_get_integer(summary, bytes, 0)};
}

/* False, with nothing done, unless the snapshot only adds files to a parent that we exported. */
static bool
try_append(ManifestBuilder *builder, const Json *parent, IcebergManifestList inherited)
{
	const TableVersion *version = builder->version;
	const TableSnapshot *snapshot = version->snapshot;
	const Json *summary = json_member(parent, "summary");

	if (!exported_by_us(parent) || builder->rules->has_vectors ||
		version_deleted_files(version, snapshot->delta_list).count > 0)
		return false;

	BucketList buckets = version_added_files(version, &snapshot->delta_list, 1);

	builder->total = totals_in(summary, "total-data-files", "total-records", "total-files-size");
	for (int i = 0; i < inherited.count; i++)
		*array_push(builder->list.items, builder->list.count) = inherited.items[i];
	for (int i = 0; i < buckets.count; i++)
	{
		for (int j = 0; j < buckets.items[i]->nfiles; j++)
		{
			if (export_rules_show(builder->rules, buckets.items[i]->files[j]))
				manifest_builder_add_file(builder, buckets.items[i]->files[j]);
		}
	}
	manifest_builder_flush(builder);
	return true;
}

static void *
decode_manifest(InputFile *file)
{
	return iceberg_manifest_read(file, DIALECT_ICEBERG);
}

/* NULL if the table no longer has the entry's file, or the snapshot has it already. */
static LiveFile *
find_unexported(const HashMap *by_name, const IcebergEntry *entry)
{
	const char *slash = strrchr(entry->path, '/');
	LiveFile *live = hash_map_get(by_name, bytes_of_string(slash ? slash + 1 : entry->path));

	return live && !live->exported_path ? live : NULL;
}

/* Keeps the manifest as it is, or writes those of its entries again that are still live. */
static void
inherit_manifest(ManifestBuilder *builder, const HashMap *by_name, const IcebergManifestRef *ref,
				 const IcebergManifest *manifest, bool must_rewrite)
{
	int64_t next_row_id = ref->first_row_id;

	for (int i = 0; i < manifest->count && !must_rewrite; i++)
	{
		const IcebergEntry *entry = &manifest->entries[i];

		must_rewrite = !find_unexported(by_name, entry) ||
					   !string_equal(entry->path, manifest_builder_spell(builder, entry->path));
	}
	if (!must_rewrite && manifest->count > 0)
		*array_push(builder->list.items, builder->list.count) = *ref;
	for (int i = 0; i < manifest->count; i++)
	{
		IcebergEntry entry = manifest->entries[i];
		LiveFile *live = find_unexported(by_name, &entry);

		entry.path = manifest_builder_spell(builder, entry.path);
		if (entry.sequence == SEQUENCE_INHERITED)
			entry.sequence = ref->sequence;
		if (entry.first_row_id == NO_ROW_ID && next_row_id != NO_ROW_ID)
		{
			entry.first_row_id = next_row_id;
			require_intact(!__builtin_add_overflow(next_row_id, entry.row_count, &next_row_id),
						   "the export's row ids overflow");
		}
		file_totals_add(live ? &builder->total : &builder->removed, &entry);
		if (live)
			live->exported_path = entry.path;
		if (live && must_rewrite)
			manifest_builder_write(builder, entry, live->file);
	}
}

static void
inherit_manifests(ManifestBuilder *builder, const HashMap *by_name, IcebergManifestList inherited,
				  bool merges_small)
{
	const TableVersion *version = builder->version;
	CachedFile *files = mem_new_array(CachedFile, inherited.count);
	int count = 0;

	for (int i = 0; i < inherited.count; i++)
	{
		if (inherited.items[i].holds_deletes)
			continue;
		inherited.items[count] = inherited.items[i];
		files[count++] = (CachedFile){export_file_uri(builder->rules, inherited.items[i].path),
									  inherited.items[i].size};
	}

	const void **manifests = metadata_cache_load(
		version->table->dir.io, version->context.cache_scope, files, count, decode_manifest);

	for (int i = 0; i < count; i++)
		inherit_manifest(builder, by_name, &inherited.items[i], manifests[i],
						 merges_small && is_small(builder, &inherited.items[i]));
}

/* Like Java, a new export also starts with a bucket's only file, which needs no merge. */
static bool
stands_alone(const ManifestBuilder *builder, const BucketFiles *bucket, const IndexManifest *index)
{
	const DataFile *file = bucket->files[0];

	return bucket->nfiles == 1 && file->retraction_count == 0 &&
		   !read_rules_hide(&builder->rules->reading, file->bucket, file->level) &&
		   !(index && index_manifest_find(index, file));
}

static void
reconcile(ManifestBuilder *builder, IcebergManifestList inherited, bool is_first, bool merges_small)
{
	const ExportRules *rules = builder->rules;
	BucketList buckets = version_committed_files(builder->version);
	const IndexManifest *index = version_index_manifest(builder->version);
	HashMap *by_name = hash_map_create();
	LiveFile **all = NULL;
	int count = 0;

	for (int i = 0; i < buckets.count; i++)
	{
		for (int j = 0; j < buckets.items[i]->nfiles; j++)
		{
			LiveFile *live = *array_push(all, count) = mem_new(LiveFile);

			check_interrupts_at(count);
			live->file = buckets.items[i]->files[j];
			*hash_map_slot(by_name, bytes_of_string(live->file->name)) = live;
		}
	}
	inherit_manifests(builder, by_name, inherited, merges_small);
	for (int i = 0, next = 0; i < buckets.count; i++)
	{
		for (int j = 0; j < buckets.items[i]->nfiles; j++)
		{
			LiveFile *live = all[next++];

			if (!live->exported_path &&
				(export_rules_show(rules, live->file) ||
				 (is_first && stands_alone(builder, buckets.items[i], index))))
				live->exported_path = manifest_builder_add_file(builder, live->file);
		}
	}
	manifest_builder_flush(builder);
	for (int i = 0; rules->has_vectors && index && i < count; i++)
	{
		const DeletionRef *deletions = index_manifest_find(index, all[i]->file);

		if (deletions && all[i]->exported_path)
			manifest_builder_add_vector(builder, all[i]->file, all[i]->exported_path, deletions);
	}
	manifest_builder_flush(builder);
}

static void
put_totals(Json *summary, FileTotals totals, const char *files, const char *rows, const char *bytes)
{
	json_put(summary, files, json_new_string(decimal_format(totals.files, 0)));
	json_put(summary, rows, json_new_string(decimal_format(totals.rows, 0)));
	if (bytes)
		json_put(summary, bytes, json_new_string(decimal_format(totals.bytes, 0)));
}

static Json *
summary_of(const ManifestBuilder *builder, const Json *parent)
{
	const TableSnapshot *snapshot = builder->version->snapshot;
	bool is_compaction = string_equal(snapshot->commit_kind, "COMPACT");
	const char *operation = "append";
	Json *summary = json_new_object();

	/* To Iceberg's readers, compacting a keyed table brings new rows. */
	if (builder->removed.files > 0 || (builder->vectors.files > 0 && parent))
		operation = is_compaction && builder->rules->reading.engine == ENGINE_NONE ? "replace"
																				   : "overwrite";
	json_put(summary, "operation", json_new_string(operation));
	put_totals(summary, builder->added, "added-data-files", "added-records", "added-files-size");
	put_totals(summary, builder->removed, "deleted-data-files", "deleted-records",
			   "removed-files-size");
	put_totals(summary, builder->total, "total-data-files", "total-records", "total-files-size");
	put_totals(summary, builder->vectors, "total-delete-files", "total-position-deletes", NULL);
	json_put(summary, "total-equality-deletes", json_new_string("0"));
	json_put(summary, ENGINE_KEY, json_new_string(ENGINE_NAME));
	json_put(summary, IDENTITY_KEY, json_new_string(identity_of(snapshot)));
	return summary;
}

static void
assign_row_ids(const ManifestBuilder *builder, int64_t *next, Json *entry)
{
	int64_t first = *next;

	for (int i = 0; i < builder->list.count; i++)
	{
		IcebergManifestRef *ref = &builder->list.items[i];

		if (ref->holds_deletes || ref->first_row_id != NO_ROW_ID)
			continue;
		ref->first_row_id = *next;
		require_intact(
			!__builtin_add_overflow(
				*next, (Int128) ref->rows[ENTRY_ADDED] + ref->rows[ENTRY_EXISTING], next),
			"the export's row ids overflow");
	}
	json_put(entry, "first-row-id", json_new_integer(first));
	json_put(entry, "added-rows", json_new_integer(*next - first));
}

Json *
export_snapshot(SnapshotExport *export)
{
	const TableVersion *version = export->version;
	const TableSnapshot *snapshot = version->snapshot;
	ManifestBuilder *builder = manifest_builder_create(export->rules, version, export->location);
	IcebergManifestList inherited = {0};
	Json *entry = json_new_object();
	bool follows_parent = false;

	if (export->parent)
	{
		inherited = exported_manifests(export->rules, builder->context.io, export->parent);
		follows_parent = json_require_integer(export->parent, "snapshot-id") == snapshot->id - 1;
		json_put(entry, "parent-snapshot-id", json_member(export->parent, "snapshot-id"));
	}

	/* Two writers that skip snapshots from one parent must agree on what they keep of it. */
	bool merges_small = follows_parent && has_many_small(builder, inherited);

	if (!follows_parent || merges_small || !try_append(builder, export->parent, inherited))
		reconcile(builder, inherited, !export->parent, merges_small);
	if (export->rules->format_version >= 3)
		assign_row_ids(builder, &export->next_row_id, entry);

	json_put(entry, "snapshot-id", json_new_integer(snapshot->id));
	json_put(entry, "sequence-number", json_new_integer(snapshot->id));
	json_put(entry, "timestamp-ms", json_new_integer(snapshot->time_millis));
	json_put(entry, "schema-id", json_new_integer(snapshot->schema_id));
	json_put(entry, "manifest-list", json_new_string(manifest_builder_finish(builder)));
	json_put(entry, "summary", summary_of(builder, export->parent));
	export->written = builder->written;
	return entry;
}
