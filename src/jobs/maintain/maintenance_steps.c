/*
 * maintenance_steps.c
 *	  The things that a table's options call for, in the order in which they are done.
 */
#include "postgres.h"

#include "jobs/maintain/maintenance_steps.h"
#include "jobs/subscribe/needed_snapshots.h"
#include "table/commit/manifests.h"
#include "table/maintain/expiry.h"
#include "table/maintain/manifest_compaction.h"
#include "table/maintain/partition_expiry.h"

/* With many retained snapshots, reading them again and again takes a tenth of the time at most. */
#define MANY_SNAPSHOTS 200
#define EXPIRY_REST_FACTOR 10

#define DEFAULT_PARTITION_CHECK_MILLIS (3600 * MILLIS_PER_SECOND)

/* Shorter than the pause between two passes. */
#define QUIET_MILLIS 400

static const TableVersion *
latest_of(const OwnedTable *table)
{
	return table->source->version;
}

static const char *
counted(int64 count, const char *noun)
{
	return string_format(INT64_FORMAT " %s%s", count, noun, count == 1 ? "" : "s");
}

bool
maintenance_is_forbidden(const TableVersion *version)
{
	return properties_get_boolean(&version->schema->options, "write-only", false);
}

/* Java would tag a snapshot before it expired it. */
static bool
wants_automatic_tags(const TableVersion *version)
{
	const char *mode = properties_get(&version->schema->options, "tag.automatic-creation", "none");

	return !string_equal_any_case(string_trim(mode), "none");
}

Survey
maintenance_survey(const OwnedTable *table, bool in_background)
{
	const TableVersion *latest = latest_of(table);

	return (Survey){
		.in_background = in_background,
		.fragmentation = table_fragmentation(latest),
		.is_write_only = maintenance_is_forbidden(latest),
		.remark = wants_automatic_tags(latest)
					  ? "snapshots are not expired, because option \"tag.automatic-creation\" is "
						"not supported"
					  : NULL,
	};
}

static bool
partitions_are_due(const OwnedTable *table, const Survey *survey)
{
	return latest_of(table)->snapshot && partitions_expire_by_options(latest_of(table)->schema);
}

static StepResult
run_partition_expiry(const OwnedTable *table)
{
	ExpiredPartitions expired =
		expire_partitions(&(PartitionExpiry){.version = latest_of(table),
											 .age_millis = AGE_FROM_OPTIONS,
											 .allows_shared_writes = table->allows_shared_writes});

	if (expired.names.count == 0)
		return (StepResult){0};
	return (StepResult){.action =
							string_format("expired %s", counted(expired.names.count, "partition"))};
}

static bool
rests_after_partitions(const OwnedTable *table, StepRun last)
{
	return clock_millis() - last.ended_millis <
		   properties_get_duration(&latest_of(table)->schema->options,
								   "partition.expiration-check-interval",
								   DEFAULT_PARTITION_CHECK_MILLIS);
}

static bool
compaction_is_due(const OwnedTable *table, const Survey *survey)
{
	return survey->fragmentation.is_due;
}

static StepResult
run_compaction(const OwnedTable *table)
{
	CompactionResult result =
		table_compact(&(CompactionRequest){.version = latest_of(table),
										   .strategy = COMPACT_MINOR,
										   .allows_shared_writes = table->allows_shared_writes});

	if (result.snapshot_id == 0)
		return (StepResult){0};
	return (StepResult){.action = string_format("compacted %s into " INT64_FORMAT,
												counted(result.files_before, "file"),
												(int64) result.files_after)};
}

/* Any commit tidies the manifests of those before it, so a worker waits to see if one comes. */
static bool
manifests_are_due(const OwnedTable *table, const Survey *survey)
{
	const TableSnapshot *snapshot = latest_of(table)->snapshot;

	return snapshot && !string_equal(snapshot->commit_kind, "APPEND") &&
		   (!survey->in_background || clock_millis() - snapshot->time_millis >= QUIET_MILLIS) &&
		   manifests_need_compaction(latest_of(table));
}

static StepResult
run_manifest_compaction(const OwnedTable *table)
{
	bool has_merged = manifests_compact(latest_of(table), table->allows_shared_writes);

	return (StepResult){.action = has_merged ? "merged manifests" : NULL};
}

/* snapshot.expire.limit spares Java's commits a long wait.  Here nobody waits. */
static ExpiryLimits
expiry_limits(void)
{
	ExpiryLimits limits = EXPIRY_BY_OPTIONS;

	limits.max_deletes = INT64_MAX;
	limits.first_needed = subscriptions_first_needed;
	return limits;
}

static bool
snapshots_are_due(const OwnedTable *table, const Survey *survey)
{
	return !wants_automatic_tags(latest_of(table)) &&
		   expiry_is_due(latest_of(table), expiry_limits());
}

/* Up to that version.  What was committed during the expiry is not what made it slow. */
static int64
count_kept_snapshots(const TableVersion *version)
{
	const TableSnapshot *earliest = table_dir_earliest_snapshot(&version->table->dir);

	return earliest && version->snapshot ? version->snapshot->id - earliest->id + 1 : 0;
}

static StepResult
run_expiry(const OwnedTable *table)
{
	int64 start = clock_millis();
	ExpiryResult result = expiry_run(latest_of(table), expiry_limits(), false);
	int64 took = clock_millis() - start;
	int64 kept = count_kept_snapshots(latest_of(table));
	StepResult step = {NULL, kept < MANY_SNAPSHOTS ? 0 : took * kept / (kept + result.snapshots)};

	if (result.snapshots > 0 || result.files > 0)
		step.action = string_format("expired %s and %s", counted(result.snapshots, "snapshot"),
									counted(result.files, "file"));
	return step;
}

/*
 * A run reads every retained snapshot, however few it removes.  That stops being a reason
 * to wait once most can go, as when a lagging subscription has caught up.
 */
static bool
rests_after_expiry(const OwnedTable *table, StepRun last)
{
	return clock_millis() - last.ended_millis < last.overhead_millis * EXPIRY_REST_FACTOR &&
		   !expiry_would_halve_history(latest_of(table), expiry_limits());
}

const MaintenanceStep maintenance_steps[MAINTENANCE_STEPS] = {
	{"expiring partitions", partitions_are_due, run_partition_expiry,
	 .is_resting = rests_after_partitions},
	{"compacting", compaction_is_due, .run = run_compaction},
	{"merging manifests", manifests_are_due, .run = run_manifest_compaction},
	{"expiring snapshots", snapshots_are_due, run_expiry, .removes_history = true,
	 .is_resting = rests_after_expiry},
};
