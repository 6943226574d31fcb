/*
 * manifest_compaction.c
 *	  A snapshot that changes no file, but drops the records of those that were removed.
 */
#include "table/maintain/manifest_compaction.h"

#include "table/commit/manifests.h"
#include "table/commit/snapshot_commit.h"

static ChangeSet
plan_rewrite(void *arg, const TableVersion *latest)
{
	bool *is_needed = arg;

	*is_needed = manifests_need_compaction(latest);
	return (ChangeSet){.kind = SNAPSHOT_COMPACT, .rewrites_manifests = *is_needed};
}

bool
manifests_compact(const TableVersion *latest, bool allows_shared_writes)
{
	Arena *caller = arena_switch(arena_create("paimon manifest compaction"));
	bool is_needed = manifests_need_compaction(latest);

	if (is_needed)
		commit_changes(write_layout_of(latest), plan_rewrite, &is_needed, allows_shared_writes,
					   &(StringList){0});
	arena_delete(arena_switch(caller));
	return is_needed;
}
