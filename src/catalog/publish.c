/*
 * publish.c
 *	  Publishing a snapshot: by creating its file, or through a REST catalog.
 */
#include "catalog/publish.h"

#include "base/calendar.h"
#include "base/memory.h"
#include "base/random.h"
#include "catalog/commit_counts.h"
#include "catalog/rest/reply_cache.h"
#include "catalog/rest/rest_client.h"

/* How long a store is trusted after it has passed the probe. */
#define PROBE_LIFE_MILLIS (15 * 60 * MILLIS_PER_SECOND)

typedef struct Hint
{
	const TableDir *dir;
	int64_t snapshot_id;
} Hint;

bool
catalog_arbitrates(const CatalogTable *table)
{
	return !table->catalog->config.policy.warehouse && !table->is_external;
}

bool
catalog_shares_credentials(const CatalogTable *a, const CatalogTable *b)
{
	return string_equal(a->catalog->config.cache_scope, b->catalog->config.cache_scope);
}

static const char *
beside_snapshots(const TableDir *dir, const char *name)
{
	const char *sibling = table_dir_path(dir, "snapshot", "1");

	return string_format("%.*s/%s", (int) (strrchr(sibling, '/') - sibling), sibling, name);
}

void
catalog_probe_store(const CatalogTable *table)
{
	FileIO *io = table->dir.io;
	const char *uri = beside_snapshots(&table->dir, string_format(".probe.%s.tmp", random_uuid()));
	Bytes contents = bytes_of_string("paimon_fdw");

	file_store(io, uri, contents, WRITE_NEW);

	bool overwrote = file_store(io, uri, contents, WRITE_NEW);

	file_delete(io, uri);
	if (overwrote)
		fail_with(
			FAIL_UNSUPPORTED,
			"It overwrote an object in spite of If-None-Match, so one commit could erase another.",
			"Commit through a REST catalog, or use a store with conditional writes.",
			"the store of \"%s\" ignores conditional writes", table->dir.root);
}

void
catalog_require_atomic_commits(const CatalogTable *table)
{
	const char *scope = table->catalog->config.cache_scope;
	const char *key = string_format("probe %s", table->dir.root);

	if (catalog_arbitrates(table) || uri_parse(table->dir.root).scheme == SCHEME_FILE ||
		reply_cache_get(scope, key))
		return;
	catalog_probe_store(table);
	reply_cache_put(scope, key, json_new_object(), clock_millis() + PROBE_LIFE_MILLIS);
}

static const Json *
commit_request(const CatalogTable *table, const Publication *publication)
{
	const Json *previous = publication->previous ? publication->previous->json : NULL;
	Json *statistics = json_new_array();
	Json *body = json_new_object();

	for (int i = 0; i < publication->npartitions; i++)
	{
		const PartitionGrowth *growth = &publication->partitions[i];
		Json *item = json_new_object();

		json_put(item, "spec", json_new_properties(&growth->spec));
		json_put(item, "recordCount", json_new_integer(growth->records));
		json_put(item, "fileSizeInBytes", json_new_integer(growth->bytes));
		json_put(item, "fileCount", json_new_integer(growth->files));
		json_put(item, "lastFileCreationTime",
				 json_new_integer(publication->snapshot->time_millis));
		json_put(item, "totalBuckets", json_new_integer(growth->total_buckets));
		json_append(statistics, item);
	}
	json_put(body, "tableId", json_new_string(table->id));
	json_put(body, "baseSnapshotUuid", json_new_string(json_get_string(previous, "uuid", NULL)));
	json_put(body, "snapshot", publication->snapshot->json);
	json_put(body, "statistics", statistics);
	return body;
}

static bool
publish_through_rest(const CatalogTable *table, const Publication *publication)
{
	RestCall call = {
		.method = "POST",
		.path = REST_PATH(TABLE_SEGMENTS(table->name), "commit"),
		.body = commit_request(table, publication),
		.action = rest_action_on("commit to", table->name),
		.at_most_once = true,
	};
	RestReply reply = rest_try(table->catalog, &call);

	/* What is refused may be the repeat of a request that went through. */
	if (reply.code != 200 && reply.was_repeated)
		fail_with(FAIL_IO, reply.detail, NULL, "could not %s", call.action);
	if (rest_reply_names_missing(reply))
		fail_with(FAIL_CONFLICT, reply.detail, NULL, "could not %s: it was dropped or replaced",
				  call.action);

	const Json *json = rest_expect(table->catalog, &call, reply);

	/* After any other reply the caller looks for its snapshot, and so learns the truth. */
	return json_holds_object(json) && json_get_boolean(json, "success", false);
}

bool
catalog_publish(const CatalogTable *table, const Publication *publication)
{
	const TableSnapshot *snapshot = publication->snapshot;

	if (catalog_arbitrates(table))
		return publish_through_rest(table, publication);
	return file_store(
		table->dir.io,
		table_dir_path(&table->dir, "snapshot", string_format("%" PRId64, snapshot->id)),
		bytes_of_string(json_format_pretty(snapshot->json)), WRITE_NEW);
}

static void
store_hint(void *arg)
{
	const Hint *hint = arg;

	file_store(hint->dir->io, beside_snapshots(hint->dir, "LATEST"),
			   bytes_of_string(string_format("%" PRId64, hint->snapshot_id)), WRITE_REPLACE);
}

void
catalog_announce(const CatalogTable *table, int64_t snapshot_id)
{
	Hint hint = {&table->dir, snapshot_id};
	Failure failure;

	commit_count_advance(table->name);
	if (!catalog_arbitrates(table) && !failure_catch(store_hint, &hint, &failure))
		warn_with("The commit has succeeded, and readers will find it.", "%s", failure.message);
}
