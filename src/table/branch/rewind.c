/*
 * rewind.c
 *	  Rolling a table back, and fast-forwarding it to a branch.
 *
 * A fast-forward is a rollback to the last snapshot that the table shares with
 * the branch, after which the branch's later ones are copied.  Either is planned
 * anew from the files as they are, so it also finishes one that was interrupted.
 */
#include "table/branch/rewind.h"

#include "base/error.h"
#include "base/progress.h"
#include "catalog/publish.h"
#include "table/branch/discards.h"
#include "table/commit/commit_checks.h"
#include "table/commit/lineage.h"
#include "table/follow/checkpoint.h"
#include "table/read_rules.h"

typedef struct LiveNames
{
	const TableVersion *version;
	HashMap *names;
} LiveNames;

static const char *
subject_of(const TableVersion *version)
{
	return string_format("Paimon table \"%s\"", version_label(version));
}

static void
collect_live_names(void *arg)
{
	LiveNames *live = arg;
	BucketList buckets = version_committed_files(live->version);

	for (int i = 0; i < buckets.count; i++)
	{
		for (int j = 0; j < buckets.items[i]->nfiles; j++)
			*hash_map_slot(live->names, bytes_of_string(buckets.items[i]->files[j]->name)) = live;
	}
}

static void
require_data_file(const TableVersion *goal, const DataFile *file)
{
	StringList locations = data_file_locations(goal, file, file->name);
	FileStatus status;

	for (int i = 0; i < locations.count; i++)
	{
		if (file_stat(goal->table->dir.io, locations.items[i], &status))
			return;
	}
	fail_with(FAIL_MISSING_FILE, "An expiry may have removed it. Nothing was changed.", NULL,
			  "data file \"%s\" of snapshot %" PRId64 " does not exist", locations.items[0],
			  goal->snapshot->id);
}

/*
 * Java's expiry removes a snapshot's data before the snapshot, and heeds no other
 * branch.  A readable table must not be given up for a version without its files.
 */
static void
require_data_files(const TableVersion *current, const TableVersion *goal)
{
	BucketList buckets = version_committed_files(goal);
	LiveNames live = {current, hash_map_create()};
	Failure ignored;

	/* The current version may be damaged, and that the reason to leave it. */
	failure_catch(collect_live_names, &live, &ignored);
	for (int i = 0; i < buckets.count; i++)
	{
		progress_report("checking files", i, buckets.count);
		for (int j = 0; j < buckets.items[i]->nfiles; j++)
		{
			const DataFile *file = buckets.items[i]->files[j];

			check_interrupts();
			if (!*hash_map_slot(live.names, bytes_of_string(file->name)))
				require_data_file(goal, file);
		}
	}
}

/* Keeps the base, and the snapshots before it from first_kept on. */
static Rewind
plan_snapshots(const TableDir *dir, const TableSnapshot *base, int64_t first_kept)
{
	IdList ids = table_dir_list_ids(dir, "snapshot");
	Rewind rewind = {
		.base = base,
		.has_base = snapshot_is_same(table_dir_snapshot(dir, base->id), base),
	};

	for (int i = 0; i < ids.count; i++)
	{
		int64_t id = ids.items[i];

		if (id < first_kept)
			*array_push(rewind.earlier.items, rewind.earlier.count) = id;
		else if (id > base->id || (id == base->id && !rewind.has_base))
			*array_push(rewind.later.items, rewind.later.count) = id;
	}
	return rewind;
}

static bool
is_beyond(const TableSnapshot *tag, const TableSnapshot *base)
{
	return tag->id >= base->id && !snapshot_is_same(tag, base);
}

static Rewind
plan_rollback(const TableVersion *version, const TableSnapshot *base)
{
	const TableDir *dir = &version->table->dir;
	Rewind rewind = plan_snapshots(dir, base, 0);
	FileList tags = table_dir_list(dir, "tag");

	rewind.latest_id = version->snapshot->id;
	for (int i = 0; i < tags.count; i++)
	{
		const TableSnapshot *tag = table_dir_tag(dir, tags.items[i].name);

		if (tag && is_beyond(tag, base))
			string_list_add(&rewind.tags, tags.items[i].name);
		else if (snapshot_is_same(tag, base))
			rewind.base_tag = tags.items[i].name;
	}
	return rewind;
}

/* As in Java, an id also finds a snapshot that only a tag has kept. */
static const TableSnapshot *
find_goal(const CatalogTable *table, VersionRequest request)
{
	if (request.kind == VERSION_SNAPSHOT && !table_dir_snapshot(&table->dir, request.number))
	{
		FileList tags = table_dir_list(&table->dir, "tag");

		for (int i = 0; i < tags.count; i++)
		{
			const TableSnapshot *tag = table_dir_tag(&table->dir, tags.items[i].name);

			if (tag && tag->id == request.number)
				return tag;
		}
	}
	return snapshot_find(table, request);
}

/* A snapshot that the table lacks must be one that has expired, and that a tag has kept. */
static void
require_ancestor(const TableVersion *version, const Rewind *rewind)
{
	const TableSnapshot *earliest = table_dir_earliest_snapshot(&version->table->dir);

	if (rewind->base->id > rewind->latest_id ||
		(!rewind->has_base && (!rewind->base_tag || !earliest || earliest->id <= rewind->base->id)))
		fail_with(FAIL_WRONG_STATE, NULL,
				  "Make a branch from its tag with paimon.create_branch, and fast-forward to that.",
				  "snapshot %" PRId64 " is not in the history of %s", rewind->base->id,
				  subject_of(version));
}

/*
 * A commit from another cluster may have built on a snapshot just before we removed
 * it, which leaves a gap.  Commits that follow the base without one came after us.
 */
static bool
is_settled(const Rewind *again)
{
	return again->later.count == 0 || again->later.items[0] == again->base->id + 1;
}

/* A write that needs a compaction is two snapshots, and going back to its first undoes nothing. */
static void
announce_hidden_rows(void *arg)
{
	const TableVersion *goal = arg;
	ReadRules rules = read_rules_of(goal->schema);
	BucketList buckets = version_committed_files(goal);

	for (int i = 0; i < buckets.count; i++)
	{
		for (int j = 0; j < buckets.items[i]->nfiles; j++)
		{
			if (!read_rules_hide(&rules, buckets.items[i]->bucket,
								 buckets.items[i]->files[j]->level))
				continue;
			notice_with("To discard them too, roll back to an earlier snapshot.",
						"snapshot %" PRId64 " has changes that will show after the next compaction",
						goal->snapshot->id);
			return;
		}
	}
}

int64_t
table_roll_back(const TableVersion *version, VersionRequest request)
{
	const CatalogTable *table = version->table;
	const TableSnapshot *goal = find_goal(table, request);

	if (!version->snapshot)
		fail(FAIL_NOT_FOUND, "%s has no snapshot", subject_of(version));

	Rewind rewind = plan_rollback(version, goal);

	require_ancestor(version, &rewind);
	if (goal->id == version->snapshot->id && rewind.tags.count == 0)
		return goal->id;

	const TableVersion *restored = version_at(version, goal);
	Failure ignored;

	require_data_files(version, restored);

	/* A table that we cannot read can still be rolled back. */
	failure_catch(announce_hidden_rows, (void *) restored, &ignored);
	discards_announce_consumers(&table->dir, goal->id);
	do
	{
		discards_announce(&rewind, subject_of(version));
		catalog_roll_back(table, &rewind);
		if (catalog_arbitrates(table))
			break;
		rewind = plan_rollback(version, goal);
	} while (!is_settled(&rewind));
	catalog_announce(table, goal->id);
	return goal->id;
}

/* The table's schemas from the first that the branch does not share. */
static IdList
diverged_schemas(const TableDir *dir, const CatalogTable *branch)
{
	IdList ids = table_dir_list_ids(dir, "schema");
	int shared = 0;

	for (; shared < ids.count && ids.items[shared] <= branch->schema->id; shared++)
	{
		if (!string_equal(json_format(table_dir_schema(dir, ids.items[shared])->json),
						  json_format(table_dir_schema(&branch->dir, ids.items[shared])->json)))
			break;
	}
	return (IdList){ids.items + shared, ids.count - shared};
}

static bool
shares_snapshot(const TableDir *dir, const TableDir *branch, int64_t id)
{
	Arena *caller = arena_switch(arena_create("paimon snapshot comparison"));

	check_interrupts();

	bool is_shared = snapshot_is_same(table_dir_snapshot(dir, id), table_dir_snapshot(branch, id));

	arena_delete(arena_switch(caller));
	return is_shared;
}

/* The last snapshot that both have; or else the branch's first. */
static const TableSnapshot *
find_base(const TableVersion *version, const TableVersion *branch, const TableSnapshot *first)
{
	const TableDir *dir = &version->table->dir;
	IdList ids = table_dir_list_ids(dir, "snapshot");

	for (int i = ids.count - 1; i >= 0 && ids.items[i] > first->id; i--)
	{
		if (ids.items[i] <= branch->snapshot->id &&
			shares_snapshot(dir, &branch->table->dir, ids.items[i]))
			return snapshot_require(branch->table, ids.items[i]);
	}
	return first;
}

/*
 * Whether the table's older snapshots lead up to the branch's first.  They need not,
 * once the branch has expired the one that it began with.  Java keeps them anyway,
 * and then expires files that they deleted and the branch still uses.
 */
static bool
leads_up_to(const TableVersion *version, const TableVersion *branch, const TableSnapshot *first)
{
	int64_t before = first->id - 1;

	return checkpoint_find_snapshot(version, before) &&
		   checkpoint_create(version, before).files_digest ==
			   checkpoint_create(branch, before).files_digest;
}

static StringList
diverged_tags(const CatalogTable *table, const TableDir *branch, const Rewind *rewind,
			  int64_t first_id)
{
	FileList tags = table_dir_list(&table->dir, "tag");
	StringList diverged = {0};

	for (int i = 0; i < tags.count; i++)
	{
		const TableSnapshot *tag = table_dir_tag(&table->dir, tags.items[i].name);
		const TableSnapshot *namesake = table_dir_tag(branch, tags.items[i].name);

		if (!tag || snapshot_is_same(tag, namesake))
			continue;

		/* A catalog does as Java does, and also drops the tags of snapshots that both have. */
		if (namesake || is_beyond(tag, rewind->base) ||
			(catalog_arbitrates(table) && tag->id >= first_id) ||
			(rewind->schemas.count > 0 && tag->schema_id >= rewind->schemas.items[0]))
			string_list_add(&diverged, tags.items[i].name);
	}
	return diverged;
}

static NORETURN void
refuse_fast_forward(const TableVersion *version, const TableVersion *branch, const char *detail)
{
	fail_with(FAIL_WRONG_STATE, detail, "Copy the branch's rows with INSERT instead.",
			  "cannot fast-forward %s to branch \"%s\"", subject_of(version),
			  branch->table->name.branch);
}

static Rewind
plan_fast_forward(const TableVersion *version, const TableVersion *branch)
{
	const CatalogTable *table = version->table;
	const TableSnapshot *first = table_dir_earliest_snapshot(&branch->table->dir);

	if (!branch->snapshot || !first)
		refuse_fast_forward(version, branch, "Nothing has been committed to the branch.");

	Rewind rewind = plan_snapshots(&table->dir, find_base(version, branch, first),
								   leads_up_to(version, branch, first) ? 0 : first->id);

	rewind.schemas = diverged_schemas(&table->dir, branch->table);
	rewind.tags = diverged_tags(table, &branch->table->dir, &rewind, first->id);
	if (rewind.schemas.count > 0 && rewind.schemas.items[0] <= rewind.base->schema_id)
		refuse_fast_forward(version, branch,
							"Both were altered, and the branch has no snapshot from before that.");
	if (rewind.earlier.count > 0 && catalog_arbitrates(table))
		refuse_fast_forward(version, branch,
							"The branch has expired the snapshot that it began with, and the "
							"catalog would join two histories that do not fit.");
	return rewind;
}

void
table_fast_forward(const TableVersion *version, const char *name)
{
	const CatalogTable *table = version->table;
	TableName branch_name = {table->name.database, table->name.table, name};

	catalog_check_branch_name(name);
	if (string_equal(name, table->name.branch))
		fail(FAIL_BAD_ARGUMENT, "cannot fast-forward branch \"%s\" to itself", name);

	const TableVersion *branch = version_resolve(catalog_load_table(table->catalog, branch_name),
												 (VersionRequest){0}, &version->context);
	Rewind rewind = plan_fast_forward(version, branch);

	require_data_files(version, branch);
	if (rewind.later.count > 0)
		discards_announce_consumers(&table->dir, rewind.later.items[0] - 1);
	for (;;)
	{
		discards_announce(&rewind, subject_of(version));
		if (catalog_fast_forward(table, &rewind, name))
			break;

		/* Another cluster has committed.  What was copied so far is shared now, and stays. */
		version = version_reload(version);
		branch = version_reload(branch);
		rewind = plan_fast_forward(version, branch);
	}
	catalog_announce(table, branch->snapshot->id);
}
