/*
 * change_functions.c
 *	  paimon.changes.
 */
#include "postgres.h"

#include "access/table.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/rel.h"

#include "api/api.h"
#include "api/version_functions.h"
#include "bridge/binding.h"
#include "bridge/partition_bounds.h"
#include "scan/system_fields.h"
#include "table/follow/changes.h"
#include "table/snapshot_holds.h"

PG_FUNCTION_INFO_V1(paimon_changes);

enum ChangesArgument
{
	ARG_TABLE,
	ARG_AFTER_SNAPSHOT,
	ARG_TO_SNAPSHOT,
};

typedef struct ChangeCursor
{
	RowCursor *rows;		  /* has no reader before the first snapshot */
	const DataType *row_type; /* the bound columns, and then the row kind */
	const PartitionBounds *bounds;
	Arena *snapshot_arena;
	int64 snapshot_id;
	int64 last_snapshot_id;
} ChangeCursor;

static const Source *
open_table(FunctionCallInfo fcinfo, Oid relid)
{
	SourceName name = table_require_history(relid);

	if (name.system_table || name.nshards > 1)
		fail(FAIL_UNSUPPORTED, "cannot read the changes of a system table or a shard");
	source_require_time_travel(&name, "the changes");
	return source_open(name, GetUserId(), call_pins(fcinfo), NULL);
}

static void
choose_range(ChangeCursor *cursor, FunctionCallInfo fcinfo, const Source *source)
{
	const TableSnapshot *current = source->version->snapshot;
	const TableSnapshot *latest = source->named_version->snapshot;
	int64 latest_id = latest ? latest->id : 0;

	arg_require(fcinfo, ARG_AFTER_SNAPSHOT);
	cursor->snapshot_id = arg_count(fcinfo, ARG_AFTER_SNAPSHOT, 0);
	cursor->last_snapshot_id = arg_count(fcinfo, ARG_TO_SNAPSHOT, current ? current->id : 0);
	if (!PG_ARGISNULL(ARG_TO_SNAPSHOT) && cursor->last_snapshot_id < cursor->snapshot_id)
		fail(FAIL_BAD_ARGUMENT, "to_snapshot must not be less than after_snapshot");

	int64 highest = Max(cursor->snapshot_id, cursor->last_snapshot_id);

	if (highest > latest_id)
		fail_with(FAIL_NOT_FOUND,
				  latest ? string_format("The latest is %" PRId64 ".", latest_id)
						 : "Nothing has been committed to it.",
				  NULL, "table \"%s\" has no snapshot %" PRId64, source_label(&source->name),
				  highest);
}

static void *
begin_changes(FunctionCallInfo fcinfo)
{
	Oid relid = arg_row_table(fcinfo, ARG_TABLE);
	const Source *source = open_table(fcinfo, relid);
	Relation relation = table_open(relid, NoLock);
	Binding *binding = binding_create(source, relation, relation_attributes(relation));
	Field *fields = mem_new_array(Field, binding->ncolumns + 1);
	ChangeCursor *cursor = mem_new(ChangeCursor);

	memcpy(fields, binding->row_type->fields, binding->ncolumns * sizeof(Field));
	fields[binding->ncolumns] = system_field(FIELD_ID_ROW_KIND);
	cursor->row_type = type_row(fields, binding->ncolumns + 1);
	cursor->rows = row_cursor_create(binding, RelationGetDescr(relation), NULL);
	cursor->bounds = partition_bounds_of(relation);
	cursor->snapshot_arena = arena_create("paimon changes");
	table_close(relation, NoLock);
	choose_range(cursor, fcinfo, source);

	/* The statement's pin holds only the last of the snapshots that are to be read. */
	hold_for_reading(&source->version->table->dir, &(TableSnapshot){.id = cursor->snapshot_id});
	return cursor;
}

static void
open_next_snapshot(ChangeCursor *cursor)
{
	arena_reset(cursor->snapshot_arena);

	Arena *caller = arena_switch(cursor->snapshot_arena);
	Binding *binding = cursor->rows->binding;
	BatchReader *changes =
		changes_open(binding->source->version, ++cursor->snapshot_id, cursor->row_type);

	cursor->rows->reader = partition_bounds_apply(cursor->bounds, binding, changes);
	arena_switch(caller);
}

static bool
next_change(void *state, ResultRow *row)
{
	ChangeCursor *cursor = state;
	RowCursor *rows = cursor->rows;
	HeapTuple tuple;

	while (!rows->reader || !(tuple = row_cursor_next(rows)))
	{
		if (cursor->snapshot_id >= cursor->last_snapshot_id)
			return false;
		open_next_snapshot(cursor);
	}

	const Vector *kinds = batch_column(rows->reader, rows->binding->ncolumns);
	Value kind = vector_get(kinds, selection_row(rows->reader->selection, rows->index));

	row_add(row, Int64GetDatum(cursor->snapshot_id));
	row_add_string(row, string_of_bytes(kind.bytes));
	row_add(row, HeapTupleGetDatum(tuple));
	return true;
}

Datum
paimon_changes(PG_FUNCTION_ARGS)
{
	return rows_result(fcinfo, begin_changes, next_change);
}
