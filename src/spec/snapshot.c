/*
 * snapshot.c
 *	  One committed state of a table.
 */
#include "spec/snapshot.h"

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
		.commit_identifier = json_require_integer(json, "commitIdentifier"),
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
