/*
 * snapshot.c
 *	  One committed state of a table.
 */
#include "spec/snapshot.h"

#include "base/calendar.h"
#include "base/error.h"
#include "base/memory.h"
#include "io/file_io.h"

#define NEWEST_SNAPSHOT_VERSION 3

static ManifestRef
manifest_ref(const Json *json, const char *key)
{
	int64_t size = json_get_integer(json, string_format("%sSize", key), UNKNOWN_SIZE);

	return (ManifestRef){json_get_string(json, key, NULL), size > 0 ? size : UNKNOWN_SIZE};
}

TableSnapshot *
snapshot_from_json(const Json *json)
{
	int64_t version = json_get_integer(json, "version", 1);

	if (version > NEWEST_SNAPSHOT_VERSION)
		fail(FAIL_UNSUPPORTED, "snapshot version %" PRId64 " is not supported", version);
	json_require(json, "baseManifestList");
	json_require(json, "deltaManifestList");

	TableSnapshot *snapshot = mem_new(TableSnapshot);

	*snapshot = (TableSnapshot){
		.id = json_require_integer(json, "id"),
		.schema_id = json_require_integer(json, "schemaId"),
		.base_list = manifest_ref(json, "baseManifestList"),
		.delta_list = manifest_ref(json, "deltaManifestList"),
		.changelog_list = manifest_ref(json, "changelogManifestList"),
		.index_manifest = manifest_ref(json, "indexManifest"),
		.commit_user = json_require_string(json, "commitUser"),
		.commit_identifier = json_get_integer(json, "commitIdentifier", 0),
		.commit_kind = json_require_string(json, "commitKind"),
		.time_millis = json_require_integer(json, "timeMillis"),
		.total_record_count = json_get_integer(json, "totalRecordCount", NOT_RECORDED),
		.delta_record_count = json_get_integer(json, "deltaRecordCount", NOT_RECORDED),
		.changelog_record_count = json_get_integer(json, "changelogRecordCount", NOT_RECORDED),
		.watermark = json_get_integer(json, "watermark", NOT_RECORDED),
		.next_row_id = json_get_integer(json, "nextRowId", NOT_RECORDED),
		.json = json,
	};
	require_intact(snapshot->id > 0 && snapshot->id < INT64_MAX, "invalid snapshot id %" PRId64,
				   snapshot->id);
	return snapshot;
}

static void
put_manifest_ref(Json *json, const char *key, ManifestRef ref)
{
	if (!ref.name)
		return;
	json_put(json, key, json_new_string(ref.name));
	json_put(json, string_format("%sSize", key), json_new_integer(ref.size));
}

static void
carry_forward(Json *json, const TableSnapshot *previous, const char *key)
{
	const Json *member = previous ? json_member(previous->json, key) : NULL;

	if (member)
		json_put(json, key, member);
}

TableSnapshot *
snapshot_after(const TableSnapshot *previous, const TableSnapshot *draft, const char *uuid)
{
	Json *json = json_new_object();
	int64_t now = clock_millis();

	json_put(json, "version", json_new_integer(NEWEST_SNAPSHOT_VERSION));
	json_put(json, "uuid", json_new_string(uuid));
	json_put(json, "id", json_new_integer(previous ? previous->id + 1 : 1));
	json_put(json, "schemaId", json_new_integer(draft->schema_id));
	put_manifest_ref(json, "baseManifestList", draft->base_list);
	put_manifest_ref(json, "deltaManifestList", draft->delta_list);
	put_manifest_ref(json, "changelogManifestList", draft->changelog_list);
	json_put(json, "commitUser", json_new_string(draft->commit_user));
	json_put(json, "commitIdentifier", json_new_integer(INT64_MAX)); /* as for any batch job */
	json_put(json, "commitKind", json_new_string(draft->commit_kind));

	/* Time travel searches by time, so it must not go backwards. */
	json_put(json, "timeMillis",
			 json_new_integer(previous ? GREATER(now, previous->time_millis) : now));
	json_put(json, "totalRecordCount", json_new_integer(draft->total_record_count));
	json_put(json, "deltaRecordCount", json_new_integer(draft->delta_record_count));
	if (draft->changelog_list.name)
		json_put(json, "changelogRecordCount", json_new_integer(draft->changelog_record_count));
	if (draft->index_manifest.name)
		json_put(json, "indexManifest", json_new_string(draft->index_manifest.name));
	carry_forward(json, previous, "watermark");
	carry_forward(json, previous, "nextRowId");
	if (draft->next_row_id > 0)
		json_put(json, "nextRowId", json_new_integer(draft->next_row_id));
	if (previous && previous->schema_id == draft->schema_id)
		carry_forward(json, previous, "statistics");
	return snapshot_from_json(json);
}
