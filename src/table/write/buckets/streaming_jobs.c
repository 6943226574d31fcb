/*
 * streaming_jobs.c
 *	  Noticing a streaming job that assigns dynamic buckets while we do.
 *
 * Its snapshots carry the number of a checkpoint.  A batch's have the greatest
 * number, as does the last one of a job whose input has ended.
 */
#include "table/write/buckets/streaming_jobs.h"

#include "base/error.h"
#include "table/commit/commit_checks.h"
#include "table/commit/read_set.h"

#define QUIET_MINUTES 10

/* While a job runs, little else is committed between two of its checkpoints. */
#define SNAPSHOTS_SEARCHED 8

#define DANGER \
	"A job that is still running does not see new keys, and would store them a second time."

static const TableSnapshot *
find_recent_checkpoint(const TableVersion *latest)
{
	int64_t quiet_since = clock_millis() - INT64_C(60) * QUIET_MINUTES * MILLIS_PER_SECOND;
	const TableSnapshot *snapshot = latest->snapshot;
	StringList finished = {0};

	for (int searched = 1; snapshot && snapshot->time_millis > quiet_since; searched++)
	{
		if (snapshot->commit_identifier == INT64_MAX)
			string_list_add(&finished, snapshot->commit_user);
		else if (string_equal(snapshot->commit_kind, "APPEND") &&
				 string_list_find(finished, snapshot->commit_user) < 0)
			return snapshot;
		if (searched == SNAPSHOTS_SEARCHED || snapshot->id <= 1)
			break;
		snapshot = table_dir_snapshot(&latest->table->dir, snapshot->id - 1);
	}
	return NULL;
}

void
require_no_streaming_job(const TableVersion *start, const TableVersion *latest,
						 bool allows_shared_writes, bool may_warn)
{
	const TableSnapshot *checkpoint =
		has_only_our_commits(latest) ? NULL : find_recent_checkpoint(latest);

	if (!checkpoint)
		return;

	const char *detail =
		string_format("Snapshot %" PRId64 " is a checkpoint of commit user \"%s\". " DANGER,
					  checkpoint->id, checkpoint->commit_user);

	if (checkpoint->id > read_point_of(start).snapshot)
		fail_with(
			FAIL_WRONG_STATE, detail, "Stop the job, or use a table with fixed buckets.",
			"cannot add keys to Paimon table \"%s\" while a streaming job assigns its buckets",
			version_label(latest));
	if (!allows_shared_writes)
		fail_with(
			FAIL_WRONG_STATE, detail,
			string_format("Stop the job. Then wait %d minutes, or set the option "
						  "\"shared_writes\" to 'true' on the foreign table.",
						  QUIET_MINUTES),
			"cannot add keys to Paimon table \"%s\" while a streaming job may assign its buckets",
			version_label(latest));
	if (may_warn)
		warn_with(detail, "a streaming job may be assigning the buckets of Paimon table \"%s\"",
				  version_label(latest));
}
