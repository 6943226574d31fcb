/*
 * version_functions.c
 *	  paimon.scan, paimon.current_snapshot and paimon.table_status.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "api/api.h"
#include "api/version_functions.h"
#include "base/error.h"
#include "base/pg_encoding.h"
#include "bridge/binding.h"
#include "bridge/convert/declared_type.h"
#include "bridge/convert/temporal.h"
#include "bridge/partition_bounds.h"
#include "bridge/pending_writes.h"
#include "bridge/row_guards.h"
#include "bridge/pin_scope.h"
#include "bridge/server.h"
#include "table/live_files.h"

PG_FUNCTION_INFO_V1(paimon_scan);
PG_FUNCTION_INFO_V1(paimon_current_snapshot);
PG_FUNCTION_INFO_V1(paimon_table_status);

enum ScanArgument
{
	ARG_TABLE,
	ARG_SNAPSHOT_ID,
	ARG_TAG,
	ARG_AS_OF,
	ARG_BRANCH,
};

Oid
arg_row_table(FunctionCallInfo fcinfo, int position)
{
	Oid type = get_fn_expr_argtype(fcinfo->flinfo, position);
	Oid relid = get_typ_typrelid(type);

	if (!OidIsValid(relid))
		fail_with(FAIL_BAD_ARGUMENT, NULL, "Name the table as in NULL::sales.orders.",
				  "type %s is not the row type of a foreign table",
				  string_from_server(format_type_be(type)));
	return relid;
}

static SourceName
require_rows(Oid relid, AclMode privilege)
{
	AclResult result = pg_class_aclcheck(relid, GetUserId(), privilege);

	if (result != ACLCHECK_OK)
		aclcheck_error(result, OBJECT_FOREIGN_TABLE, get_rel_name(relid));
	LockRelationOid(relid, AccessShareLock);

	SourceName name = source_name_to_read(relid);

	if (name.listing)
		fail(FAIL_BAD_ARGUMENT, "\"%s\" is a listing, and has no versions", source_label(&name));
	return name;
}

static SourceName
require_history(Oid relid)
{
	SourceName name = require_rows(relid, ACL_SELECT);

	if (name.version.kind != VERSION_LATEST)
		fail_with(FAIL_FORBIDDEN, NULL,
				  "Use a foreign table without the options \"snapshot_id\", \"tag\" and \"as_of\".",
				  "foreign table \"%s\" is pinned to one version",
				  string_from_server(get_rel_name(relid)));
	return name;
}

SourceName
table_require(Oid relid, AclMode privilege)
{
	return source_require_paimon(require_rows(relid, privilege));
}

SourceName
table_require_history(Oid relid)
{
	return source_require_paimon(require_history(relid));
}

/*
 * Only a set-returning call, which is surely part of a query, starts a set of pins.
 * A scalar call may be a PL/pgSQL expression, whose memory lasts for the whole
 * transaction: pinned there, a loop that waits for a new commit would never see it.
 */
PinSet *
call_pins(FunctionCallInfo fcinfo)
{
	return statement_pins(fcinfo->flinfo->fn_mcxt, fcinfo->resultinfo != NULL);
}

static Travel
travel_from_arguments(FunctionCallInfo fcinfo, const SourceName *name)
{
	Travel travel = {.branch = branch_normalize(arg_string_or_null(fcinfo, ARG_BRANCH))};

	if (!PG_ARGISNULL(ARG_SNAPSHOT_ID) + !PG_ARGISNULL(ARG_TAG) + !PG_ARGISNULL(ARG_AS_OF) > 1)
		fail(FAIL_BAD_ARGUMENT, "only one of snapshot_id, tag and as_of may be given");
	if (!PG_ARGISNULL(ARG_SNAPSHOT_ID))
		travel.version = (VersionRequest){VERSION_SNAPSHOT, PG_GETARG_INT64(ARG_SNAPSHOT_ID), NULL};
	else if (!PG_ARGISNULL(ARG_TAG))
		travel.version = (VersionRequest){VERSION_TAG, 0, arg_string(fcinfo, ARG_TAG)};
	else if (!PG_ARGISNULL(ARG_AS_OF))
		travel.version = (VersionRequest){
			VERSION_TIME, millis_from_timestamp(PG_GETARG_TIMESTAMPTZ(ARG_AS_OF)), NULL};

	travel.changes_branch =
		!PG_ARGISNULL(ARG_BRANCH) && !string_equal(travel.branch, name->table.branch);
	if (travel.changes_branch)
		server_require_usage(name->serverid);
	return travel;
}

static RowCursor *
begin_scan(FunctionCallInfo fcinfo)
{
	Oid relid = arg_row_table(fcinfo, ARG_TABLE);
	SourceName name = require_history(relid);
	Travel travel = travel_from_arguments(fcinfo, &name);
	const Source *source = source_open(name, GetUserId(), call_pins(fcinfo), &travel);
	Relation relation = table_open(relid, NoLock);
	Binding *binding = binding_create(source, relation, relation_attributes(relation));

	row_guards_check_definer(relation, source);
	pending_add_visible_files(source);

	BatchReader *reader =
		partition_bounds_apply(partition_bounds_of(relation), binding, binding_open_all(binding));
	RowCursor *cursor = row_cursor_create(binding, RelationGetDescr(relation), reader);

	table_close(relation, NoLock);
	return cursor;
}

Datum
paimon_scan(PG_FUNCTION_ARGS)
{
	if (SRF_IS_FIRSTCALL())
	{
		FuncCallContext *first = SRF_FIRSTCALL_INIT();
		MemoryContext caller = MemoryContextSwitchTo(first->multi_call_memory_ctx);

		first->user_fctx = begin_scan(fcinfo);
		MemoryContextSwitchTo(caller);
	}

	FuncCallContext *call = SRF_PERCALL_SETUP();
	HeapTuple row = row_cursor_next(call->user_fctx);

	if (!row)
		SRF_RETURN_DONE(call);
	SRF_RETURN_NEXT(call, HeapTupleGetDatum(row));
}

static const Source *
open_argument(FunctionCallInfo fcinfo, SourceName (*require)(Oid, AclMode))
{
	return source_open(require(PG_GETARG_OID(0), ACL_SELECT), GetUserId(), call_pins(fcinfo), NULL);
}

Datum
paimon_current_snapshot(PG_FUNCTION_ARGS)
{
	const TableSnapshot *snapshot = open_argument(fcinfo, require_rows)->version->snapshot;

	if (!snapshot)
		PG_RETURN_NULL();
	PG_RETURN_INT64(snapshot->id);
}

static int64
rows_awaiting_compaction(const TableVersion *version)
{
	ReadRules rules = read_rules_of(version->schema);
	BucketList buckets = version_live_files(version, NULL, NULL);
	uint64 rows = 0;

	catalog_authorize_read(version->table, &(StringList){0});
	for (int i = 0; i < buckets.count; i++)
	{
		for (int j = 0; j < buckets.items[i]->nfiles; j++)
		{
			const DataFile *file = buckets.items[i]->files[j];

			rows += read_rules_hide(&rules, file->bucket, file->level) ? file->row_count : 0;
		}
	}
	return (int64) rows;
}

/* How the foreign table's columns differ from those of the version that it stands for. */
static StringList
schema_changes(const Source *source, Relation relation)
{
	const DataType *row_type = source->named_type;
	const Bitmapset *attnums = relation_attributes(relation);
	bool *is_shown = mem_new_array(bool, row_type->nfields);
	StringList changes = {0};

	for (int attnum = -1; (attnum = bms_next_member(attnums, attnum)) >= 0;)
	{
		Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(relation), attnum - 1);
		const char *name = source_column_name(RelationGetRelid(relation), attribute->attnum);
		int position = source_find_column(source, name);

		if (position < 0)
		{
			string_list_add(&changes,
							string_format("column \"%s\" is no longer in the Paimon table", name));
			continue;
		}

		const DataType *type = row_type->fields[position].type;

		is_shown[position] = true;
		if (!type_is_shown_by(type, (SqlType){attribute->atttypid, attribute->atttypmod}))
			string_list_add(&changes,
							string_format("column \"%s\" is %s in Paimon, but is declared as %s",
										  name, type_name(type),
										  string_from_server(format_type_with_typemod(
											  attribute->atttypid, attribute->atttypmod))));
	}
	for (int i = 0; i < row_type->nfields; i++)
	{
		if (!is_shown[i])
			string_list_add(&changes, string_format("column \"%s\" %s is not in the foreign table",
													row_type->fields[i].name,
													type_name(row_type->fields[i].type)));
	}
	return changes;
}

static Datum
text_array(StringList strings)
{
	Datum *elements = mem_new_array(Datum, strings.count);

	for (int i = 0; i < strings.count; i++)
		elements[i] = CStringGetTextDatum(string_to_server_mended(strings.items[i]));
	return PointerGetDatum(
		construct_array(elements, strings.count, TEXTOID, -1, false, TYPALIGN_INT));
}

Datum
paimon_table_status(PG_FUNCTION_ARGS)
{
	const Source *source = open_argument(fcinfo, table_require);
	const TableSnapshot *snapshot = source->version->snapshot;
	const TableSnapshot *latest = catalog_latest_snapshot(source->version->table);
	Relation relation = table_open(PG_GETARG_OID(0), NoLock);
	ResultRow row = {0};

	row_add_size(&row, snapshot ? snapshot->id : -1);
	row_add_string(&row, source->chosen_by);
	row_add_time(&row, snapshot ? snapshot->time_millis : 0);
	row_add_size(&row, latest ? latest->id : -1);
	if (snapshot && snapshot->watermark != NOT_RECORDED)
		row_add(&row, Int64GetDatum(snapshot->watermark));
	else
		row_add_null(&row);
	row_add_size(&row, rows_awaiting_compaction(source->version));
	row_add(&row, text_array(schema_changes(source, relation)));
	table_close(relation, NoLock);
	return row_result(fcinfo, &row);
}
