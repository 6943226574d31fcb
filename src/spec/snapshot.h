/*
 * snapshot.h
 *	  One committed state of a table.
 */
#ifndef PAIMON_SNAPSHOT_H
#define PAIMON_SNAPSHOT_H

#include "base/json.h"

/* A number that the writer left out.  It is also Paimon's own "no watermark". */
#define NOT_RECORDED INT64_MIN

/* A file in the table's manifest directory. */
typedef struct ManifestRef
{
	const char *name; /* NULL if the snapshot has none */
	int64_t size;	  /* or UNKNOWN_SIZE */
} ManifestRef;

typedef struct TableSnapshot
{
	int64_t id;
	int64_t schema_id;
	ManifestRef base_list;
	ManifestRef delta_list;
	ManifestRef changelog_list;
	ManifestRef index_manifest;
	const char *commit_user;
	int64_t commit_identifier;
	const char *commit_kind; /* APPEND, COMPACT, OVERWRITE or ANALYZE */
	int64_t time_millis;
	int64_t total_record_count; /* these five may be NOT_RECORDED */
	int64_t delta_record_count;
	int64_t changelog_record_count;
	int64_t watermark;
	int64_t next_row_id;
	const Json *json; /* as it was parsed, with the members not listed here */
} TableSnapshot;

/* Also reads a tag, which is a snapshot with a few more members. */
extern TableSnapshot *snapshot_from_json(const Json *json);

/*
 * The snapshot that follows the previous one, which may be NULL.  The draft gives
 * all but the id, the identifier, the time and the watermark.
 */
extern TableSnapshot *snapshot_after(const TableSnapshot *previous, const TableSnapshot *draft,
									 const char *uuid);

#endif /* PAIMON_SNAPSHOT_H */
