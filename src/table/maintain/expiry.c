/*
 * expiry.c
 *	  Expiring a branch's snapshots, long-lived changelogs, tags and consumers.
 */
#include "table/maintain/expiry.h"

#include "base/error.h"
#include "base/progress.h"
#include "catalog/admin.h"
#include "table/iceberg/export.h"
#include "table/maintain/sweep.h"

/* Plans to make before giving up on readers that keep going back to older snapshots. */
#define MAX_PLANS 5

typedef struct Expiry
{
	const TableVersion *latest;
	ExpiryLimits limits;
	int64_t now_millis;
	Expired expired;
	const TableSnapshot *first_kept;
	Sweep *sweep;
	FileTotals swept;
} Expiry;

typedef struct TagDrop
{
	const TableVersion *latest;
	const char *tag;
	Sweep *sweep;
} TagDrop;

/* Whoever had LAKE_HISTORY before may have rolled the table back. */
static const TableVersion *
reload(const TableVersion *version)
{
	return version_at(version, catalog_latest_snapshot(version->table));
}

static bool
has_expired_any(const Expired *expired)
{
	return expired->consumers.count > 0 || expired->tags.count > 0 ||
		   expired->snapshots.count > 0 || expired->changelogs.count > 0;
}

bool
expiry_is_due(const TableVersion *latest, ExpiryLimits limits)
{
	Arena *caller = arena_switch(arena_create("paimon expiry"));
	Expired expired = retention_apply(latest, limits, clock_millis());
	bool is_due = has_expired_any(&expired) || sweep_is_unfinished(&latest->table->dir);

	arena_delete(arena_switch(caller));
	return is_due;
}

bool
expiry_would_halve_history(const TableVersion *latest, ExpiryLimits limits)
{
	Arena *caller = arena_switch(arena_create("paimon expiry"));
	Expired expired = retention_apply(latest, limits, clock_millis());
	bool would_halve = expired.first_kept &&
					   expired.snapshots.count > latest->snapshot->id - expired.first_kept->id;

	arena_delete(arena_switch(caller));
	return would_halve;
}

static void
plan(Expiry *expiry)
{
	const Expired *expired = &expiry->expired;

	expiry->expired = retention_apply(expiry->latest, expiry->limits, expiry->now_millis);
	expiry->first_kept = expired->snapshots.count > 0 ? root_read(expired->first_kept) : NULL;
	expiry->sweep = sweep_create(expiry->latest);
	sweep_discard(expiry->sweep, expired->tags);
	sweep_discard(expiry->sweep, expired->changelogs);
	sweep_discard(expiry->sweep, expired->snapshots);
	sweep_keep_changelogs(expiry->sweep, expired->new_changelogs);
	expiry->swept = sweep_plan(expiry->sweep);
}

/* Planning takes time, in which a reader may arrive, or another host replace the table. */
static bool
plan_still_holds(const Expiry *expiry)
{
	const Expired *planned = &expiry->expired;

	if (!has_expired_any(planned))
		return true;

	Expired now = retention_apply(expiry->latest, expiry->limits, expiry->now_millis);

	if (now.consumers.count != planned->consumers.count || now.tags.count != planned->tags.count ||
		now.first_changelog < planned->first_changelog)
		return false;
	if (planned->snapshots.count == 0)
		return true;

	const TableSnapshot *first_kept = root_read(planned->first_kept);

	return now.first_kept && now.first_kept->id >= planned->first_kept->id && first_kept &&
		   expiry->first_kept &&
		   string_equal(first_kept->delta_list.name, expiry->first_kept->delta_list.name);
}

static void
copy_to_changelog(const Root *snapshot)
{
	FileIO *io = snapshot->dir->io;
	Bytes contents;

	if (file_try_load(io, snapshot->file.uri, &contents))
		file_store(io, table_dir_path(snapshot->dir, "changelog", snapshot->file.name), contents,
				   WRITE_REPLACE);
}

/* One by one and oldest first, since readers count on there being no gap. */
static void
remove_in_order(RootList roots, int nchangelogs)
{
	Arena *scratch = arena_create("paimon root removal");
	Arena *caller = arena_switch(scratch);

	for (int i = 0; i < roots.count; i++)
	{
		check_interrupts();
		progress_report("expiring snapshots", i, roots.count);
		if (i >= roots.count - nchangelogs)
			copy_to_changelog(&roots.items[i]);
		file_delete(roots.items[i].dir->io, roots.items[i].file.uri);
		arena_reset(scratch);
	}
	arena_switch(caller);
	arena_delete(scratch);
}

static void
remove_roots(const CatalogTable *table, const Expired *expired)
{
	for (int i = 0; i < expired->consumers.count; i++)
		catalog_set_consumer(table, expired->consumers.items[i].name, NO_NEXT_SNAPSHOT);
	for (int i = 0; i < expired->tags.count; i++)
		catalog_drop_tag(table, expired->tags.items[i].file.name, true);
	remove_in_order(expired->changelogs, 0);
	remove_in_order(expired->snapshots, expired->new_changelogs.count);
	if (expired->first_kept)
		table_dir_write_hint(&table->dir, "snapshot", "EARLIEST", expired->first_kept->id);
	if (expired->first_changelog > 0)
	{
		table_dir_write_hint(&table->dir, "changelog", "EARLIEST", expired->first_changelog);
		table_dir_write_hint(&table->dir, "changelog", "LATEST", expired->last_changelog);
	}
}

static void
count_file(ExpiryResult *result, const FileStatus *file)
{
	result->files++;
	result->bytes += file->size;
}

static ExpiryResult
result_of(const Expiry *expiry)
{
	const Expired *expired = &expiry->expired;
	const RootList roots[] = {expired->tags, expired->changelogs, expired->snapshots};
	ExpiryResult result = {expired->snapshots.count, expiry->swept.files, expiry->swept.bytes,
						   NULL};

	for (int i = 0; i < expired->consumers.count; i++)
		count_file(&result, &expired->consumers.items[i]);
	for (int i = 0; i < COUNT_OF(roots); i++)
	{
		for (int j = 0; j < roots[i].count; j++)
			count_file(&result, &roots[i].items[j].file);
	}
	if (expired->held_by)
		result.obstacle = string_format("snapshots from %" PRId64 " on are kept for %s",
										expired->first_kept->id, expired->held_by);
	return result;
}

ExpiryResult
expiry_run(const TableVersion *latest, ExpiryLimits limits, bool is_dry_run)
{
	for (int attempt = 0; attempt < MAX_PLANS; attempt++)
	{
		Arena *arena = arena_create("paimon expiry");
		Arena *caller = arena_switch(arena);
		Expiry expiry = {.latest = reload(latest), .limits = limits};

		expiry.now_millis = clock_millis();
		plan(&expiry);

		bool is_done = is_dry_run || plan_still_holds(&expiry);

		if (is_done && !is_dry_run && (has_expired_any(&expiry.expired) || expiry.swept.files > 0))
		{
			sweep_record(expiry.sweep);
			remove_roots(latest->table, &expiry.expired);
			expiry.swept = sweep_finish(expiry.sweep);
		}
		arena_switch(caller);

		ExpiryResult result = result_of(&expiry);

		arena_delete(arena);
		if (is_done && !is_dry_run)
			iceberg_export_update(latest);
		if (is_done)
			return result;
	}
	fail_with(FAIL_CONFLICT, "Nothing was removed.", "Try again.",
			  "what Paimon table \"%s.%s\" must keep changed while its expiry was planned",
			  latest->table->name.database, latest->table->name.table);
}

/* A tag whose snapshot remains needs nothing more than that does. */
static bool
outlives_snapshot(const Root *tag)
{
	const TableSnapshot *tagged = root_read(tag);
	const TableSnapshot *snapshot = tagged ? table_dir_snapshot(tag->dir, tagged->id) : NULL;

	return tagged &&
		   !(snapshot && string_equal(snapshot->delta_list.name, tagged->delta_list.name));
}

static void
plan_tag_drop(void *arg)
{
	TagDrop *drop = arg;
	const TableDir *dir = &drop->latest->table->dir;
	Root tag = {ROOT_TAG, dir,
				.file = {.uri = table_dir_path(dir, "tag", drop->tag), .name = drop->tag}};
	Sweep *sweep = sweep_create(drop->latest);

	if (outlives_snapshot(&tag) && catalog_may_drop_tag(drop->latest->table, drop->tag))
		sweep_discard(sweep, (RootList){&tag, 1});
	sweep_plan(sweep);
	sweep_record(sweep);
	drop->sweep = sweep;
}

static void
finish_tag_drop(void *arg)
{
	sweep_finish(((TagDrop *) arg)->sweep);
}

/* The caller can try again after these.  Failing for any other would keep the tag for ever. */
static bool
is_transient(FailureKind kind)
{
	return kind == FAIL_UNREACHABLE || kind == FAIL_IO;
}

bool
expiry_drop_tag(const TableVersion *latest, const char *tag, bool if_exists)
{
	Arena *caller = arena_switch(arena_create("paimon tag removal"));
	TagDrop drop = {reload(latest), tag, NULL};
	Failure failure;
	bool is_planned = failure_catch(plan_tag_drop, &drop, &failure);

	if (!is_planned && is_transient(failure.kind))
		failure_raise(&failure);

	bool is_dropped = catalog_drop_tag(latest->table, tag, if_exists);

	if (is_planned ? !failure_catch(finish_tag_drop, &drop, &failure) : is_dropped)
		warn_with(string_format("The cause was: %s.", failure.message),
				  "the files that only tag \"%s\" needed were not removed", tag);
	iceberg_export_update(latest);
	arena_delete(arena_switch(caller));
	return is_dropped;
}
