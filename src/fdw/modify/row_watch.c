/*
 * row_watch.c
 *	  What a scan must do besides when its rows are to be changed or locked.
 *
 * Only the scan knows which bucket a row comes from.
 */
#include "postgres.h"

#include "executor/executor.h"

#include "bridge/locked_rows.h"
#include "fdw/modify/row_watch.h"
#include "table/write/placement.h"

struct RowWatch
{
	const Source *source;
	Oid userid;
	bool changes_rows;
	bool locks_rows;
};

/* A query marks its other tables too, without a strength, to be able to read their rows again. */
static bool
is_locked(const EState *estate, Index rtindex)
{
	const ExecRowMark *mark =
		estate->es_rowmarks && rtindex > 0 ? estate->es_rowmarks[rtindex - 1] : NULL;

	return mark && mark->strength != LCS_NONE;
}

RowWatch *
row_watch_create(EState *estate, Index rtindex, const Source *source, Oid userid)
{
	RowWatch watch = {source, userid, ExecRelationIsTargetRelation(estate, rtindex),
					  is_locked(estate, rtindex)};

	if (source->name.listing || !source->version->is_latest ||
		!(watch.changes_rows || watch.locks_rows))
		return NULL;
	return mem_copy(&watch, sizeof(watch));
}

void
row_watch_batch(RowWatch *watch, BatchReader *reader)
{
	const Split *split = table_scan_current_split(reader);
	const DataFile *file = split->files[0].file;
	const TableVersion *version = watch->source->version;

	if (version->other_branch && split->branch != (int) version->other_branch_first)
		version = version->other_branch;
	if (watch->changes_rows)
		require_rows_in_place(version, file, reader);
	if (watch->locks_rows)
	{
		Arena *caller = arena_switch(reader->batch_arena);

		read_set_add(locked_rows_open(watch->source, version, watch->userid), file,
					 read_point_of(version));
		arena_switch(caller);
	}
}
