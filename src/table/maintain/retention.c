/*
 * retention.c
 *	  Which of a branch's snapshots, long-lived changelogs, tags and consumers have expired.
 *
 * The rules are Java's, with subscriptions and running transactions as further consumers.
 */
#include "table/maintain/retention.h"

#include "base/error.h"
#include "catalog/admin.h"
#include "spec/tag.h"
#include "table/snapshot_holds.h"
#include "vector/timestamp.h"

#define DEFAULT_RETAIN_MIN 10
#define DEFAULT_RETAINED_MILLIS (3600 * MILLIS_PER_SECOND)
#define DEFAULT_MAX_DELETES 50

typedef struct Policy
{
	int64_t retain_max;
	int64_t retain_min;
	int64_t older_than_millis;
} Policy;

/* The first snapshot that must stay, and who says so. */
typedef struct Floor
{
	int64_t id;
	const char *holder;
} Floor;

static int64_t
count_option(const Properties *options, const char *key, int64_t fallback)
{
	int64_t count = properties_get_integer(options, key, fallback);

	if (count < 1)
		fail(FAIL_BAD_OPTION, "table option \"%s\" must be at least 1", key);
	return count;
}

static int64_t
cutoff_option(const Properties *options, const char *key, int64_t now, int64_t fallback)
{
	return properties_get(options, key, NULL) ? now - properties_get_duration(options, key, 0)
											  : fallback;
}

/* From the options "snapshot.*" or "changelog.*". */
static Policy
policy_of(const Properties *options, const char *kind, int64_t now, Policy fallback)
{
	return (Policy){
		count_option(options, string_format("%s.num-retained.max", kind), fallback.retain_max),
		count_option(options, string_format("%s.num-retained.min", kind), fallback.retain_min),
		cutoff_option(options, string_format("%s.time-retained", kind), now,
					  fallback.older_than_millis),
	};
}

static int64_t
given_or(int64_t given, int64_t fallback)
{
	return given == NOT_RECORDED ? fallback : given;
}

static Policy
snapshot_policy(const Properties *options, ExpiryLimits limits, int64_t now)
{
	Policy defaults = {INT32_MAX, DEFAULT_RETAIN_MIN, now - DEFAULT_RETAINED_MILLIS};
	Policy table = policy_of(options, "snapshot", now, defaults);
	Policy policy = {given_or(limits.retain_max, table.retain_max),
					 given_or(limits.retain_min, table.retain_min),
					 given_or(limits.older_than_millis, table.older_than_millis)};
	bool is_given = limits.retain_max != NOT_RECORDED || limits.retain_min != NOT_RECORDED;

	if (policy.retain_max < policy.retain_min)
		fail_with(
			is_given ? FAIL_BAD_ARGUMENT : FAIL_BAD_OPTION,
			"They default to the table options \"snapshot.num-retained.max\" and \"snapshot.num-retained.min\", and the latter to 10.",
			is_given ? "Pass both." : "Change one with paimon.set_table_options.",
			"retain_max (%" PRId64 ") must not be less than retain_min (%" PRId64 ")",
			policy.retain_max, policy.retain_min);
	return policy;
}

static void
lower_floor(Floor *floor, int64_t id, const char *holder)
{
	if (id < floor->id)
		*floor = (Floor){id, holder};
}

static Floor
apply_to_consumers(const TableVersion *latest, int64_t now, Expired *expired)
{
	const TableDir *dir = &latest->table->dir;
	int64_t cutoff =
		cutoff_option(&latest->schema->options, "consumer.expiration-time", now, INT64_MIN);
	FileList consumers = table_dir_list(dir, "consumer");
	Floor floor = {INT64_MAX, NULL};

	for (int i = 0; i < consumers.count; i++)
	{
		const FileStatus *file = &consumers.items[i];
		int64_t next;

		check_interrupts();
		if (file->modified_millis != 0 && file->modified_millis < cutoff)
			*array_push(expired->consumers.items, expired->consumers.count) = *file;
		else if (table_dir_consumer(dir, file->name, &next))
			lower_floor(&floor, next, string_format("consumer \"%s\"", file->name));
	}
	return floor;
}

static bool
tag_has_expired(const TableSnapshot *tag, TimeZone zone, int64_t now)
{
	int64_t created = tag_creation_millis(tag);
	int64_t retained = tag_retention_millis(tag);

	if (created == NOT_RECORDED || retained < 0)
		return false;
	return instant_of_wall_clock(zone, (Int128) created * NANOS_PER_MILLI) <
		   ((Int128) now - retained) * NANOS_PER_MILLI;
}

static void
apply_to_tags(const TableVersion *latest, int64_t now, Expired *expired)
{
	RootList tags = roots_list(&latest->table->dir, ROOT_TAG);

	expired->tags.items = mem_new_array(Root, tags.count);
	for (int first = 0; first < tags.count; first += ROOT_WINDOW)
	{
		Arena *caller = arena_switch(arena_create("paimon roots"));
		const TableSnapshot *snapshots[ROOT_WINDOW];
		int count = LESSER(tags.count - first, ROOT_WINDOW);

		roots_read(tags.items + first, count, snapshots);
		for (int i = 0; i < count; i++)
		{
			const Root *tag = &tags.items[first + i];

			if (snapshots[i] && tag_has_expired(snapshots[i], latest->context.writer_zone, now) &&
				catalog_may_drop_tag(latest->table, tag->file.name))
				expired->tags.items[expired->tags.count++] = *tag;
		}
		arena_delete(arena_switch(caller));
	}
}

static RootList
roots_before(RootList roots, int64_t id)
{
	int count = 0;

	while (count < roots.count && roots.items[count].id < id)
		count++;
	return (RootList){roots.items, count};
}

static RootList
roots_from(RootList roots, int64_t id)
{
	int skipped = roots_before(roots, id).count;

	return (RootList){roots.items + skipped, roots.count - skipped};
}

/* The id of the first that was committed at that time or later, or INT64_MAX. */
static int64_t
first_since(RootList roots, int64_t millis)
{
	int64_t found = INT64_MAX;

	/* Mostly the very first is recent, so the window opens slowly. */
	for (int first = 0, count = 1; found == INT64_MAX && first < roots.count;
		 first += count, count = LESSER(count * 2, ROOT_WINDOW))
	{
		Arena *caller = arena_switch(arena_create("paimon roots"));
		const TableSnapshot *snapshots[ROOT_WINDOW];

		count = LESSER(count, roots.count - first);
		roots_read(roots.items + first, count, snapshots);
		for (int i = count - 1; i >= 0; i--)
		{
			if (snapshots[i] && snapshots[i]->time_millis >= millis)
				found = snapshots[i]->id;
		}
		arena_delete(arena_switch(caller));
	}
	return found;
}

/*
 * The first id to keep, which is at most the ceiling.  A snapshot was current until
 * the next was committed, so that one's age counts: its successor is 1, a changelog's 0.
 */
static int64_t
first_to_keep(RootList roots, Policy policy, int64_t latest, int64_t ceiling, int successor)
{
	int64_t end = LESSER(latest - policy.retain_min + 1, ceiling);
	int64_t start = GREATER(latest - policy.retain_max + 1, roots.items[0].id);

	if (start >= end)
		return end;

	RootList judged = roots_before(roots_from(roots, start + successor), end + successor);

	return LESSER(end, first_since(judged, policy.older_than_millis) - successor);
}

/* The first id that one call must keep, if it expires at most so many. */
static int64_t
limit_of_run(RootList roots, int64_t max_deletes)
{
	return roots.items[LESSER(max_deletes, roots.count - 1)].id;
}

static void
apply_to_changelogs(const TableVersion *latest, Policy policy, int64_t max_deletes,
					int64_t first_needed, Expired *expired)
{
	RootList stored = roots_list(&latest->table->dir, ROOT_CHANGELOG);
	RootList snapshots = expired->snapshots;

	/* After an interruption, some are both a snapshot and a changelog. */
	RootList older =
		roots_before(stored, snapshots.count > 0 ? snapshots.items[0].id : expired->first_kept->id);
	RootList all = {mem_new_array(Root, older.count + snapshots.count), 0};

	for (int i = 0; i < older.count + snapshots.count; i++)
		all.items[all.count++] =
			i < older.count ? older.items[i] : snapshots.items[i - older.count];
	if (all.count == 0)
		return;

	int64_t end = first_to_keep(all, policy, latest->snapshot->id,
								LESSER(limit_of_run(all, max_deletes), first_needed), 0);

	expired->changelogs = roots_before(stored, end);
	expired->new_changelogs = roots_from(snapshots, end);
	expired->first_changelog = roots_from(all, end).items[0].id;
	expired->last_changelog = all.items[all.count - 1].id;
}

static void
apply_to_snapshots(const TableVersion *latest, Policy policy, int64_t max_deletes, Floor floor,
				   Expired *expired)
{
	RootList all = roots_list(&latest->table->dir, ROOT_SNAPSHOT);

	/* A file beyond the latest may be a commit that the catalog has not accepted. */
	all = roots_before(all, latest->snapshot->id + 1);
	if (all.count == 0)
		return;

	int64_t end =
		first_to_keep(all, policy, latest->snapshot->id, limit_of_run(all, max_deletes), 1);

	expired->snapshots = roots_before(all, LESSER(end, floor.id));
	expired->first_kept = &all.items[expired->snapshots.count];
	if (expired->first_kept->id < end)
		expired->held_by = floor.holder;
}

Expired
retention_apply(const TableVersion *latest, ExpiryLimits limits, int64_t now_millis)
{
	const Properties *options = &latest->schema->options;
	Policy snapshots = snapshot_policy(options, limits, now_millis);
	Policy changelogs = policy_of(options, "changelog", now_millis, snapshots);
	int64_t max_deletes = given_or(
		limits.max_deletes, count_option(options, "snapshot.expire.limit", DEFAULT_MAX_DELETES));
	bool is_decoupled = changelogs.retain_max > snapshots.retain_max ||
						changelogs.retain_min > snapshots.retain_min ||
						changelogs.older_than_millis < snapshots.older_than_millis;
	Expired expired = {0};
	Floor consumed = apply_to_consumers(latest, now_millis, &expired);
	Floor floor = consumed;

	apply_to_tags(latest, now_millis, &expired);
	if (!latest->snapshot)
		return expired;
	if (is_decoupled && properties_get_boolean(options, "consumer.changelog-only", false))
		floor = (Floor){INT64_MAX, NULL};

	/* In this order, since a subscription holds its first snapshot until it has stored it. */
	int64_t first_held = first_held_snapshot(&latest->table->dir);

	lower_floor(&floor, first_held, "a running transaction");
	lower_floor(&floor, limits.first_needed(latest), "a subscription");
	apply_to_snapshots(latest, snapshots, max_deletes, floor, &expired);
	if (is_decoupled && expired.first_kept)
		apply_to_changelogs(latest, changelogs, max_deletes, LESSER(consumed.id, first_held),
							&expired);
	return expired;
}
