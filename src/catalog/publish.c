/*
 * publish.c
 *	  Publishing a snapshot: by creating its file, or through a REST catalog.
 */
#include "catalog/publish.h"

#include "base/calendar.h"
#include "base/memory.h"
#include "base/random.h"
#include "catalog/commit_counts.h"
#include "catalog/filesystem/filesystem.h"
#include "catalog/rest/reply_cache.h"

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
	return table->catalog->config.kind == CATALOG_REST && !table->is_external;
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

	if (catalog_arbitrates(table) || file_creation_is_atomic(table->dir.root) ||
		reply_cache_get(scope, key))
		return;
	catalog_probe_store(table);
	reply_cache_put(scope, key, json_new_object(), clock_millis() + PROBE_LIFE_MILLIS);
}

bool
catalog_publish(const CatalogTable *table, const Publication *publication)
{
	return (table->is_external ? filesystem_publish : table->catalog->ops->publish)(table,
																					publication);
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
