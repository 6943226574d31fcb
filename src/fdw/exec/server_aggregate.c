/*
 * server_aggregate.c
 *	  Calling an aggregate's support functions, as the server's Agg node would.
 *
 * Only for the built-in functions of aggregate_function.h. All that they ask of
 * their caller is a memory context for their state.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_proc.h"
#include "miscadmin.h"
#include "nodes/execnodes.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "base/error.h"
#include "bridge/convert/datum_vector.h"
#include "compute/row_loops.h"
#include "fdw/exec/server_aggregate.h"

struct ServerAggregate
{
	/* Any but the first may be absent. */
	FmgrInfo transition;
	FmgrInfo serialize;
	FmgrInfo deserialize;
	FmgrInfo final;

	Oid collation;
	NullableDatum initial;
	int16 state_length;
	bool state_by_value;
	AggState *caller; /* just enough of one for AggCheckCallContext() */
};

static void
find_function(Oid function, FmgrInfo *info)
{
	if (OidIsValid(function))
		fmgr_info(function, info);
}

ServerAggregate *
server_aggregate_create(const Aggref *call)
{
	AclResult permission = function_aclcheck(call->aggfnoid, GetUserId(), ACL_EXECUTE);

	if (permission != ACLCHECK_OK)
		aclcheck_error(permission, OBJECT_AGGREGATE, get_func_name(call->aggfnoid));

	ServerAggregate *aggregate = mem_new(ServerAggregate);
	HeapTuple tuple = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(call->aggfnoid));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for aggregate %u", call->aggfnoid);

	Form_pg_aggregate form = (Form_pg_aggregate) GETSTRUCT(tuple);
	Datum initial =
		SysCacheGetAttr(AGGFNOID, tuple, Anum_pg_aggregate_agginitval, &aggregate->initial.isnull);

	find_function(form->aggtransfn, &aggregate->transition);
	find_function(form->aggserialfn, &aggregate->serialize);
	find_function(form->aggdeserialfn, &aggregate->deserialize);
	find_function(form->aggfinalfn, &aggregate->final);
	if (!aggregate->initial.isnull)
	{
		Oid input;
		Oid parameter;

		getTypeInputInfo(call->aggtranstype, &input, &parameter);
		aggregate->initial.value =
			OidInputFunctionCall(input, TextDatumGetCString(initial), parameter, -1);
	}
	ReleaseSysCache(tuple);

	get_typlenbyval(call->aggtranstype, &aggregate->state_length, &aggregate->state_by_value);
	aggregate->collation = call->inputcollid;
	aggregate->caller = makeNode(AggState);
	aggregate->caller->curaggcontext = makeNode(ExprContext);
	return aggregate;
}

/* A function of one argument ignores the second. What it keeps for the state goes in the arena. */
static NullableDatum
call(const ServerAggregate *aggregate, FmgrInfo *function, NullableDatum state, Datum input,
	 Arena *arena)
{
	LOCAL_FCINFO(fcinfo, 2);

	if (!OidIsValid(function->fn_oid) || (function->fn_strict && state.isnull))
		return state;
	aggregate->caller->curaggcontext->ecxt_per_tuple_memory = arena;
	InitFunctionCallInfoData(*fcinfo, function, function->fn_nargs, aggregate->collation,
							 (Node *) aggregate->caller, NULL);
	fcinfo->args[0] = state;
	fcinfo->args[1] = (NullableDatum){input, false};

	Datum result = FunctionCallInvoke(fcinfo);

	return (NullableDatum){result, fcinfo->isnull};
}

static void
set_state(const ServerAggregate *aggregate, CustomState *state, NullableDatum next, Arena *arena)
{
	bool had_value = state->is_started && !state->is_null;

	if (!aggregate->state_by_value && !next.isnull && !(had_value && next.value == state->value))
	{
		Arena *caller = arena_switch(arena);

		next.value = datumCopy(next.value, false, aggregate->state_length);
		mem_free(had_value ? DatumGetPointer(state->value) : NULL);
		arena_switch(caller);
	}
	*state = (CustomState){next.value, true, next.isnull};
}

void
server_aggregate_add(void *arg, const Vector *input, Selection rows, CustomState **states,
					 Arena *arena)
{
	ServerAggregate *aggregate = arg;
	Datum *values = scratch_array(Datum, rows.count);
	bool first_input_is_state = aggregate->initial.isnull && aggregate->transition.fn_strict;

	vector_to_datums(input, rows, values, scratch_array(bool, rows.count));
	for (int i = 0; i < rows.count; i++)
	{
		CustomState *state = states[i];

		check_interrupts();
		if (!state->is_started && first_input_is_state)
		{
			set_state(aggregate, state, (NullableDatum){values[i], false}, arena);
			continue;
		}
		if (!state->is_started)
			set_state(aggregate, state, aggregate->initial, arena);
		set_state(aggregate, state,
				  call(aggregate, &aggregate->transition,
					   (NullableDatum){state->value, state->is_null}, values[i], arena),
				  arena);
	}
}

NullableDatum
server_aggregate_export(ServerAggregate *aggregate, const CustomState *state)
{
	return call(aggregate, &aggregate->serialize,
				state->is_started ? (NullableDatum){state->value, state->is_null}
								  : aggregate->initial,
				(Datum) 0, arena_current());
}

NullableDatum
server_aggregate_finish(ServerAggregate *aggregate, NullableDatum exported)
{
	NullableDatum state =
		call(aggregate, &aggregate->deserialize, exported, (Datum) 0, arena_current());

	return call(aggregate, &aggregate->final, state, (Datum) 0, arena_current());
}
