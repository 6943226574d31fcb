/*
 * aggregate_results.c
 *	  One call of an aggregate: which accumulator it needs, and its results from that.
 *
 * Counts, sums, exact averages and extremes become vectors directly. For the rest
 * we make the state that the server would have had, and its own final function
 * takes it from there, so that scales and rounding are the server's.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"

#include "base/error.h"
#include "bridge/convert/datum_vector.h"
#include "bridge/convert/numeric.h"
#include "compute/quotient.h"
#include "compute/row_loops.h"
#include "fdw/exec/aggregate_results.h"
#include "fdw/translate/key_form.h"
#include "fdw/translate/partial_state.h"
#include "fdw/translate/server_call.h"
#include "vector/decimal.h"

#define NULL_DATUM ((NullableDatum){(Datum) 0, true})

/* One call's accumulator, for the groups of a batch. */
typedef struct Groups
{
	const AggregateCall *call;
	const Aggregator *aggregator;
	int aggregate;
	const Accumulator *accumulator;
	int first;
	int nrows;
	Selection selection;
} Groups;

#define STATE_AT(Type, groups, row) \
	ACCUMULATOR_STATE(Type, (groups)->accumulator, (groups)->first + (row))

static int64
count_at(const Groups *groups, int row)
{
	return aggregator_count(groups->aggregator, groups->aggregate, groups->first + row);
}

/* Numerics that a DecimalSum cannot hold are summed by the server. */
static void
add_to_rest(void *arg, const Vector *input, Selection rows, CustomState **states, Arena *arena)
{
	Datum *values = scratch_array(Datum, rows.count);

	vector_to_datums(input, rows, values, scratch_array(bool, rows.count));
	for (int i = 0; i < rows.count; i++)
	{
		CustomState old = *states[i];
		Datum sum =
			old.is_started ? DirectFunctionCall2(numeric_add, old.value, values[i]) : values[i];
		Arena *caller = arena_switch(arena);

		*states[i] = (CustomState){PointerGetDatum(PG_DETOAST_DATUM_COPY(sum)), true, false};
		mem_free(old.is_started ? DatumGetPointer(old.value) : NULL);
		arena_switch(caller);
	}
}

static AccumulatorKind
choose_accumulator(const AggregateCall *call, const DataType *type, Oid collation)
{
	AggregateFunction function = call->function;

	if (function == FUNCTION_COUNT)
		return ACCUMULATE_COUNT;
	if (function == FUNCTION_MIN || function == FUNCTION_MAX)
		return !type_sorts_as_stored(type, call->input_type, collation) ? ACCUMULATE_CUSTOM
			   : function == FUNCTION_MIN								? ACCUMULATE_MIN
																		: ACCUMULATE_MAX;
	if (function == FUNCTION_BITWISE || !SERIALIZED_STATES_KNOWN)
		return ACCUMULATE_CUSTOM;
	if (type_is_floating(type))
		return function == FUNCTION_VARIANCE						  ? ACCUMULATE_REAL_MOMENTS
			   : function == FUNCTION_SUM && type->kind == TYPE_FLOAT ? ACCUMULATE_FLOAT_SUM
																	  : ACCUMULATE_REAL_SUM;
	if (type_is_integer(type) ||
		(type->kind == TYPE_DECIMAL && type->precision <= MAX_NARROW_PRECISION))
		return function == FUNCTION_VARIANCE ? ACCUMULATE_INTEGER_MOMENTS : ACCUMULATE_INTEGER_SUM;
	return type->kind == TYPE_DECIMAL && function != FUNCTION_VARIANCE ? ACCUMULATE_DECIMAL_SUM
																	   : ACCUMULATE_CUSTOM;
}

static bool
sums_exactly(const AggregateCall *call)
{
	return call->spec.kind == ACCUMULATE_INTEGER_SUM || call->spec.kind == ACCUMULATE_DECIMAL_SUM;
}

static bool
is_exact_average(const AggregateCall *call)
{
	return call->function == FUNCTION_AVERAGE && sums_exactly(call) && !call->is_partial;
}

static const DataType *
result_type_of(const AggregateCall *call, Oid sql_type)
{
	AccumulatorKind kind = call->spec.kind;

	if (kind == ACCUMULATE_MIN || kind == ACCUMULATE_MAX)
		return call->spec.type;
	if (call->function == FUNCTION_SUM && sql_type == NUMERICOID && kind != ACCUMULATE_CUSTOM)
		return kind == ACCUMULATE_INTEGER_SUM
				   ? decimal_type_in(STORAGE_INT128, call->spec.type->scale)
				   : varying_decimal(call->spec.type->scale);
	return is_exact_average(call) ? varying_decimal(QUOTIENT_SCALE) : vector_type_of(sql_type);
}

AggregateCall *
aggregate_call_create(const Aggref *aggref, int column, const DataType *type)
{
	AggregateCall *call = mem_new(AggregateCall);

	call->function = aggregate_function_of(aggref);
	call->input_type = aggref->aggargtypes ? linitial_oid(aggref->aggargtypes) : InvalidOid;
	call->is_partial = DO_AGGSPLIT_SKIPFINAL(aggref->aggsplit);
	call->server = server_aggregate_create(aggref);

	AccumulatorKind kind = choose_accumulator(call, type, aggref->inputcollid);

	call->spec = (AccumulatorSpec){kind, column, type,
								   kind == ACCUMULATE_CUSTOM ? server_aggregate_add : add_to_rest,
								   call->server};
	call->result_type = result_type_of(call, aggref->aggtype);
	return call;
}

static Datum
numeric_of(Int128 unscaled, int scale)
{
	void *numeric = palloc(MAX_BUILT_NUMERIC_SIZE);

	numeric_build(unscaled, scale, numeric);
	return PointerGetDatum(numeric);
}

/* The sum of the squares has 192 bits. */
static Datum
numeric_of_squares(const IntegerMoments *moments, int scale)
{
	if (moments->squares_carry == 0 && (Int128) moments->squares >= 0)
		return numeric_of((Int128) moments->squares, 2 * scale);

	uint64_t words[] = {moments->squares_carry, (uint64_t) (moments->squares >> 64),
						(uint64_t) moments->squares};
	Datum result = numeric_of(0, 2 * scale);

	for (int i = 0; i < COUNT_OF(words); i++)
		result = DirectFunctionCall2(
			numeric_add, DirectFunctionCall2(numeric_mul, result, numeric_of((Int128) 1 << 64, 0)),
			numeric_of(words[i], 2 * scale));
	return result;
}

static Datum
exact_sum_at(const Groups *groups, int row)
{
	int scale = groups->call->spec.type->scale;

	if (groups->call->spec.kind == ACCUMULATE_INTEGER_SUM)
		return numeric_of(*STATE_AT(Int128, groups, row), scale);

	const DecimalSum *state = STATE_AT(DecimalSum, groups, row);
	Datum sum = numeric_of(state->sum / power_of_ten(scale - state->scale), state->scale);

	return state->rest.is_started ? DirectFunctionCall2(numeric_add, sum, state->rest.value) : sum;
}

static NullableDatum
state_at(const Groups *groups, int row)
{
	const AggregateCall *call = groups->call;
	bool is_narrow = call->input_type == INT2OID || call->input_type == INT4OID;
	int64 count = count_at(groups, row);
	Datum state;

	if (call->spec.kind == ACCUMULATE_CUSTOM || count == 0)
		return server_aggregate_export(
			call->server, count == 0 ? &(CustomState){0} : STATE_AT(CustomState, groups, row));
	if (call->spec.kind == ACCUMULATE_REAL_MOMENTS)
		state = state_of_real_moments(*STATE_AT(RealMoments, groups, row));
	else if (call->spec.kind == ACCUMULATE_REAL_SUM)
	{
		/* avg never looks at the deviations, but they must be NaN beside an infinite sum. */
		double sum = *STATE_AT(double, groups, row) + 0.0;

		state = state_of_real_moments((RealMoments){(double) count, sum, isfinite(sum) ? 0 : NAN});
	}
	else if (call->spec.kind == ACCUMULATE_INTEGER_MOMENTS)
	{
		const IntegerMoments *moments = STATE_AT(IntegerMoments, groups, row);
		int scale = call->spec.type->scale;

		state = state_of_numeric_sums(count, numeric_of(moments->sum, scale),
									  numeric_of_squares(moments, scale), !is_narrow);
	}
	else if (is_narrow)
		state = state_of_integer_average(count, (int64) *STATE_AT(Int128, groups, row));
	else
		state = state_of_numeric_sums(count, exact_sum_at(groups, row), (Datum) 0,
									  call->input_type == NUMERICOID);
	return (NullableDatum){state, false};
}

static NullableDatum
result_at(const Groups *groups, int row)
{
	const AggregateCall *call = groups->call;

	if (call->is_partial)
		return state_at(groups, row);
	if (!sums_exactly(call))
		return server_aggregate_finish(call->server, state_at(groups, row));
	if (count_at(groups, row) == 0)
		return NULL_DATUM;

	Datum sum = exact_sum_at(groups, row);

	return (NullableDatum){
		call->function == FUNCTION_SUM
			? sum
			: DirectFunctionCall2(numeric_div, sum, numeric_of(count_at(groups, row), 0)),
		false};
}

static const Vector *
results_as_datums(const Groups *groups)
{
	const DataType *type = groups->call->result_type;
	Datum *values = scratch_array(Datum, groups->selection.count);
	bool *nulls = scratch_array(bool, groups->selection.count);

	for (int i = 0; i < groups->selection.count; i++)
	{
		NullableDatum result = result_at(groups, selection_row(groups->selection, i));

		values[i] = result.value;
		nulls[i] = result.isnull;
	}
	return vector_from_datums(type_is_varying(type) ? datum_type_of(NUMERICOID) : type, values,
							  nulls, groups->selection, groups->nrows);
}

/* A vector that is NULL for the groups that had no input. */
static Vector *
allocate_sums(const Groups *groups, const DataType *type)
{
	Vector *vector = vector_allocate(type, groups->nrows);
	uint8_t *nulls = mem_alloc(groups->nrows);

	for (int row = 0; row < groups->nrows; row++)
	{
		nulls[row] = count_at(groups, row) == 0;
		if (nulls[row])
			vector->nulls = nulls;
	}
	return vector;
}

#define RETURN_SUMS(type, Type, State) \
	do \
	{ \
		Vector *vector = allocate_sums(groups, type); \
		for (int row = 0; row < groups->nrows; row++) \
			((Type *) vector->values)[row] = (Type) *STATE_AT(State, groups, row); \
		return vector; \
	} while (0)

static const Vector *
decimal_sums(const Groups *groups)
{
	int scale = groups->call->spec.type->scale;
	Vector *vector = allocate_sums(groups, decimal_type_in(STORAGE_INT128, scale));
	uint8_t *scales = mem_alloc(groups->nrows);

	for (int row = 0; row < groups->nrows; row++)
	{
		const DecimalSum *state = STATE_AT(DecimalSum, groups, row);

		if (state->rest.is_started || !decimal_fits(state->sum, MAX_DECIMAL_PRECISION))
			return results_as_datums(groups);
		((Int128 *) vector->values)[row] = state->sum;
		scales[row] = (uint8_t) state->scale;
		if (state->scale != scale)
			vector->scales = scales;
	}
	return vector;
}

/* False if the server holds a part of it. */
static bool
get_sum(const Groups *groups, int row, Numeral *sum)
{
	int scale = groups->call->spec.type->scale;

	if (groups->call->spec.kind == ACCUMULATE_INTEGER_SUM)
	{
		*sum = (Numeral){*STATE_AT(Int128, groups, row), scale, scale};
		return true;
	}

	const DecimalSum *state = STATE_AT(DecimalSum, groups, row);

	*sum = (Numeral){state->sum, scale, state->scale};
	return !state->rest.is_started;
}

static const Vector *
exact_averages(const Groups *groups)
{
	Vector *vector = allocate_sums(groups, decimal_type_in(STORAGE_INT128, QUOTIENT_SCALE));
	Int128 *values = memset(vector->values, 0, groups->nrows * sizeof(Int128));
	uint8_t *scales = mem_alloc_zero(groups->nrows);

	for (int i = 0; i < groups->selection.count; i++)
	{
		int row = selection_row(groups->selection, i);
		Numeral count = {count_at(groups, row), 0, 0};
		Numeral sum;

		if (count.unscaled > 0 &&
			!(get_sum(groups, row, &sum) && quotient_of(sum, count, &values[row], &scales[row])))
			return results_as_datums(groups);
	}
	vector->scales = scales;
	return vector;
}

static const Vector *
sums(const Groups *groups)
{
	const DataType *type = groups->call->result_type;

	switch (groups->call->spec.kind == ACCUMULATE_CUSTOM ? TYPE_DATUM : type->kind)
	{
		case TYPE_BIGINT:
			RETURN_SUMS(type, int64_t, Int128);
		case TYPE_FLOAT:
			RETURN_SUMS(type, float, double);
		case TYPE_DOUBLE:
			RETURN_SUMS(type, double, double);
		case TYPE_DECIMAL:
			if (type_is_varying(type))
				return decimal_sums(groups);
			RETURN_SUMS(type, Int128, Int128);
		default:
			return results_as_datums(groups);
	}
}

const Vector *
aggregate_results(const AggregateCall *call, const Aggregator *aggregator, int aggregate,
				  const BatchReader *reader)
{
	Groups groups = {call,
					 aggregator,
					 aggregate,
					 aggregator_accumulator(aggregator, aggregate),
					 (int) reader->position,
					 reader->nrows,
					 reader->selection};

	if (call->function == FUNCTION_SUM)
		return sums(&groups);
	if (is_exact_average(call))
		return exact_averages(&groups);
	if (call->spec.kind == ACCUMULATE_COUNT)
	{
		Vector *counts = vector_allocate(call->result_type, groups.nrows);

		for (int row = 0; row < groups.nrows; row++)
			((int64_t *) counts->values)[row] = count_at(&groups, row);
		return counts;
	}
	if (call->spec.kind != ACCUMULATE_MIN && call->spec.kind != ACCUMULATE_MAX)
		return results_as_datums(&groups);

	Vector *extremes = vector_create(call->result_type, groups.nrows);

	for (int row = 0; row < groups.nrows; row++)
		vector_append(extremes, *STATE_AT(Value, &groups, row));
	return extremes;
}
