/*
 * api.c
 *	  What the paimon.* functions share: arguments, servers and results.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "foreign/foreign.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "api/api.h"
#include "base/calendar.h"
#include "base/compat.h"
#include "base/error.h"
#include "base/pg_encoding.h"
#include "bridge/convert/jsonb_properties.h"
#include "bridge/convert/temporal.h"
#include "bridge/server.h"

/* For messages: argument "name". */
static const char *
describe_argument(FunctionCallInfo fcinfo, int position)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(fcinfo->flinfo->fn_oid));
	Oid *types;
	char **names;
	char *modes;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for function %u", fcinfo->flinfo->fn_oid);
	get_func_arg_info(tuple, &types, &names, &modes);
	ReleaseSysCache(tuple);
	if (!names || names[position][0] == '\0')
		return psprintf("argument %d", position + 1);
	return psprintf("argument \"%s\"", names[position]);
}

static void
check_argument(bool condition, FunctionCallInfo fcinfo, int position, const char *complaint)
{
	if (!condition)
		fail(FAIL_BAD_ARGUMENT, "%s %s", describe_argument(fcinfo, position), complaint);
}

void
arg_require(FunctionCallInfo fcinfo, int position)
{
	check_argument(!PG_ARGISNULL(position), fcinfo, position, "must not be null");
}

const char *
arg_string(FunctionCallInfo fcinfo, int position)
{
	arg_require(fcinfo, position);
	return arg_string_or_null(fcinfo, position);
}

const char *
arg_string_or_null(FunctionCallInfo fcinfo, int position)
{
	if (PG_ARGISNULL(position))
		return NULL;
	return string_from_server(TextDatumGetCString(PG_GETARG_DATUM(position)));
}

bool
arg_flag(FunctionCallInfo fcinfo, int position)
{
	return !PG_ARGISNULL(position) && PG_GETARG_BOOL(position);
}

int64
arg_count(FunctionCallInfo fcinfo, int position, int64 fallback)
{
	if (PG_ARGISNULL(position))
		return fallback;
	check_argument(PG_GETARG_INT64(position) >= 0, fcinfo, position, "must not be negative");
	return PG_GETARG_INT64(position);
}

StringList
arg_strings(FunctionCallInfo fcinfo, int position)
{
	StringList strings = {0};
	Datum *elements;
	bool *nulls;
	int count = 0;

	if (!PG_ARGISNULL(position))
		deconstruct_array(PG_GETARG_ARRAYTYPE_P(position), TEXTOID, -1, false, TYPALIGN_INT,
						  &elements, &nulls, &count);
	for (int i = 0; i < count; i++)
	{
		check_argument(!nulls[i], fcinfo, position, "must not contain nulls");
		string_list_add(&strings, string_from_server(TextDatumGetCString(elements[i])));
	}
	return strings;
}

Properties
arg_properties(FunctionCallInfo fcinfo, int position)
{
	if (PG_ARGISNULL(position))
		return (Properties){0};
	return properties_from_jsonb(PG_GETARG_DATUM(position), describe_argument(fcinfo, position));
}

Oid
arg_relation(FunctionCallInfo fcinfo, int position)
{
	arg_require(fcinfo, position);

	/* Any number can be cast to regclass. */
	Oid relid = PG_GETARG_OID(position);

	if (!SearchSysCacheExists1(RELOID, ObjectIdGetDatum(relid)))
		fail(FAIL_UNDEFINED_TABLE, "relation with OID %u does not exist", relid);
	return relid;
}

Oid
arg_server(FunctionCallInfo fcinfo, int position)
{
	arg_require(fcinfo, position);

	Oid serverid = get_foreign_server_oid(TextDatumGetCString(PG_GETARG_DATUM(position)), false);

	server_require_usage(serverid);
	return serverid;
}

Catalog *
arg_catalog(FunctionCallInfo fcinfo, int position)
{
	return server_catalog(arg_server(fcinfo, position), GetUserId());
}

void
row_add(ResultRow *row, Datum value)
{
	Assert(row->count < MAX_RESULT_COLUMNS);
	row->values[row->count++] = value;
}

void
row_add_null(ResultRow *row)
{
	row_add(row, (Datum) 0);
	row->nulls[row->count - 1] = true;
}

void
row_add_string(ResultRow *row, const char *string)
{
	if (string)
		row_add(row, CStringGetTextDatum(string_to_server(string)));
	else
		row_add_null(row);
}

void
row_add_strings(ResultRow *row, StringList strings)
{
	Datum *elements = palloc(strings.count * sizeof(Datum));

	for (int i = 0; i < strings.count; i++)
		elements[i] = CStringGetTextDatum(string_to_server(strings.items[i]));
	row_add(row, PointerGetDatum(
					 construct_array(elements, strings.count, TEXTOID, -1, false, TYPALIGN_INT)));
}

void
row_add_size(ResultRow *row, int64 size)
{
	if (size >= 0)
		row_add(row, Int64GetDatum(size));
	else
		row_add_null(row);
}

void
row_add_time(ResultRow *row, int64 millis)
{
	Int128 time = (Int128) millis * 1000 - EPOCH_MICROS;

	if (millis != 0 && IS_VALID_TIMESTAMP(time))
		row_add(row, TimestampTzGetDatum((TimestampTz) time));
	else
		row_add_null(row);
}

void
row_add_json(ResultRow *row, const char *json)
{
	if (json)
		row_add(row, DirectFunctionCall1(jsonb_in, CStringGetDatum(string_to_server(json))));
	else
		row_add_null(row);
}

static TupleDesc
result_descriptor(FunctionCallInfo fcinfo)
{
	TupleDesc descriptor;

	if (get_call_result_type(fcinfo, NULL, &descriptor) != TYPEFUNC_COMPOSITE)
		elog(ERROR, "return type must be a row type");
	return BlessTupleDesc(descriptor);
}

static Datum
form_row(TupleDesc descriptor, ResultRow *row)
{
	if (descriptor->natts != row->count)
		elog(ERROR, "function is declared with %d result columns but has %d", descriptor->natts,
			 row->count);
	return HeapTupleGetDatum(heap_form_tuple(descriptor, row->values, row->nulls));
}

Datum
row_result(FunctionCallInfo fcinfo, ResultRow *row)
{
	return form_row(result_descriptor(fcinfo), row);
}

Datum
rows_result(FunctionCallInfo fcinfo, void *(*begin)(FunctionCallInfo fcinfo),
			bool (*next)(void *state, ResultRow *row))
{
	FuncCallContext *call;
	ResultRow row = {0};

	if (SRF_IS_FIRSTCALL())
	{
		call = SRF_FIRSTCALL_INIT();

		MemoryContext caller = MemoryContextSwitchTo(call->multi_call_memory_ctx);

		call->tuple_desc = result_descriptor(fcinfo);
		call->user_fctx = begin(fcinfo);
		MemoryContextSwitchTo(caller);
	}
	call = SRF_PERCALL_SETUP();
	if (next(call->user_fctx, &row))
		SRF_RETURN_NEXT(call, form_row(call->tuple_desc, &row));
	SRF_RETURN_DONE(call);
}
