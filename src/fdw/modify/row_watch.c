/*
 * row_watch.c
 *	  What a scan must do besides when its rows are to be changed or locked.
 *
 * Only the scan knows which bucket a row comes from.
 */
#include "postgres.h"

#include "executor/executor.h"

#include "bridge/locked_rows.h"
#include "bridge/pending_writes.h"
#include "fdw/modify/row_address.h"
#include "fdw/modify/row_watch.h"
#include "table/write/placement.h"
#include "table/write/stored_rows.h"

struct RowWatch
{
	const Source *source;
	Oid userid;
	bool changes_rows;
	bool locks_rows;

	/* Of the last batch, if its rows are changed by their addresses; else there are none. */
	uint64_t first_address;
	Selection rows;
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
					  .locks_rows = is_locked(estate, rtindex)};

	if (source->name.listing || !source->version->is_latest ||
		!(watch.changes_rows || watch.locks_rows))
		return NULL;

	/* A row that is committed but not yet compacted must not be changed as it was before. */
	unconstify(TableVersion *, source->version)->shows_level_0 = true;
	return mem_copy(&watch, sizeof(watch));
}

/* False if the table has no primary key, or the reader lacks some of it. */
static bool
lock_keys(ReadSet *locks, const TableVersion *version, BatchReader *reader)
{
	KeyShape key = key_shape_of(version->schema, reader->row_type);
	Value *values = mem_new_array(Value, key.type->nfields);

	for (int i = 0; i < key.type->nfields; i++)
	{
		if (key.positions[i] < 0)
			return false;
	}
	for (int i = 0; key.type->nfields > 0 && i < reader->selection.count; i++)
		read_set_add_key(locks, version, batch_key(reader, key, i, values), LOCK_LEVEL);
	return key.type->nfields > 0;
}

void
row_watch_batch(RowWatch *watch, BatchReader *reader)
{
	const Split *split = table_scan_current_split(reader);
	const DataFile *file = split->files[0].file;
	const TableVersion *version = watch->source->version;

	if (version->other_branch && split->branch != (int) version->other_branch_first)
		version = version->other_branch;
	if (watch->changes_rows && !schema_has_primary_key(version->schema))
	{
		watch->first_address = positional_changes_address(pending_positional_changes(watch->source),
														  version, file, reader);
		watch->rows = reader->selection;
	}
	else if (watch->changes_rows)
		require_rows_in_place(version, file, reader);
	if (watch->locks_rows)
	{
		Arena *caller = arena_switch(reader->batch_arena);
		ReadSet *locks = locked_rows_open(watch->source, version, watch->userid);

		/* The reader has the field ids of the first branch, which another need not share. */
		if (version != watch->source->version || !lock_keys(locks, version, reader))
			read_set_add(locks, file, read_point_of(version));
		arena_switch(caller);
	}
}

void
row_watch_locate(const RowWatch *watch, int index, ItemPointer ctid)
{
	if (watch->rows.count > 0)
		ctid_set_address(ctid, watch->first_address + selection_row(watch->rows, index));
}
