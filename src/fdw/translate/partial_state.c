/*
 * partial_state.c
 *	  The aggregate functions that we compute, and their transition states.
 *
 * The serialized states are those that int8_avg_serialize() and
 * numeric_avg_serialize() write.  They are private to the server, so we offer
 * them only to the majors that are known to read them.
 */
#include "postgres.h"

#include <math.h>

#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "libpq/pqformat.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"

#include "base/compat.h"
#include "base/text.h"
#include "bridge/convert/numeric.h"
#include "bridge/convert/to_datum.h"
#include "fdw/translate/partial_state.h"

#define SERIALIZED_STATES_KNOWN (PG_VERSION_NUM < 190000)
#define NUMERIC_SIGN_NEGATIVE 0x4000

#define NULL_STATE ((NullableDatum){(Datum) 0, true})

static bool
find_sum_form(Oid input_type, bool is_average, StateForm *form)
{
	switch (input_type)
	{
		case INT2OID:
		case INT4OID:
			*form = is_average ? STATE_INT8_AVERAGE : STATE_INT8_SUM;
			return true;
		case FLOAT4OID:
		case FLOAT8OID:
			*form = is_average ? STATE_REAL_AVERAGE : STATE_VALUE;
			return true;
		case INT8OID:
		case NUMERICOID:
			*form = input_type == INT8OID ? STATE_WIDE_SUM : STATE_NUMERIC_SUM;
			return SERIALIZED_STATES_KNOWN;
		default:
			return false;
	}
}

/* Whether the stored values of the type sort as SQL's do. */
static bool
is_ordered_as_stored(Oid type, Oid collation)
{
	if (type == TEXTOID)
		return text_sorts_as_utf8(collation);
	return type == INT2OID || type == INT4OID || type == INT8OID || type == FLOAT4OID ||
		   type == FLOAT8OID || type == NUMERICOID || type == DATEOID || type == TIMEOID ||
		   type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

bool
aggregate_function_of(const Aggref *call, AggregateFunction *function)
{
	if (call->aggfnoid >= FirstGenbkiObjectId || call->aggkind != AGGKIND_NORMAL ||
		call->aggorder != NIL || call->aggdistinct != NIL || call->aggfilter ||
		list_length(call->aggargtypes) > 1)
		return false;

	const char *name = get_func_name(call->aggfnoid);

	function->input_type = call->aggargtypes ? linitial_oid(call->aggargtypes) : InvalidOid;
	if (string_equal(name, "sum") || string_equal(name, "avg"))
	{
		function->kind = AGGREGATE_SUM;
		return find_sum_form(function->input_type, string_equal(name, "avg"), &function->form);
	}
	if (string_equal(name, "min") || string_equal(name, "max"))
	{
		function->kind = string_equal(name, "min") ? AGGREGATE_MIN : AGGREGATE_MAX;
		function->form = STATE_VALUE;
		return is_ordered_as_stored(function->input_type, call->inputcollid);
	}
	function->kind = AGGREGATE_COUNT;
	function->form = STATE_COUNT;
	return string_equal(name, "count");
}

static NullableDatum
present(Datum datum)
{
	return (NullableDatum){datum, false};
}

static NullableDatum
int8_average(int64 count, int64 sum)
{
	Datum elements[] = {Int64GetDatum(count), Int64GetDatum(sum)};

	return present(PointerGetDatum(
		construct_array(elements, 2, INT8OID, sizeof(int64), true, TYPALIGN_DOUBLE)));
}

static NullableDatum
real_average(int64 count, double sum)
{
	/* avg never looks at the deviations, but they must be NaN beside an infinite sum. */
	Datum elements[] = {Float8GetDatum((double) count), Float8GetDatum(sum + 0.0),
						Float8GetDatum(isfinite(sum) ? 0 : NAN)};

	return present(PointerGetDatum(
		construct_array(elements, 3, FLOAT8OID, sizeof(float8), true, TYPALIGN_DOUBLE)));
}

/* The sum is finite, unless it is of one row. */
static NullableDatum
serialized_sum(StateForm form, int64 count, Datum sum)
{
	NumericParts parts = {0};
	bool is_finite = numeric_parts(sum, &parts);
	StringInfoData state;

	pq_begintypsend(&state);
	pq_sendint64(&state, is_finite ? count : 0);
	pq_sendint32(&state, parts.ndigits);
	pq_sendint32(&state, parts.weight);
	pq_sendint32(&state, parts.negative ? NUMERIC_SIGN_NEGATIVE : 0);
	pq_sendint32(&state, parts.scale);
	for (int i = 0; i < parts.ndigits; i++)
		pq_sendint16(&state, parts.digits[i]);

	if (form == STATE_NUMERIC_SUM)
	{
		const char *special =
			is_finite ? "" : DatumGetCString(DirectFunctionCall1(numeric_out, sum));

		pq_sendint32(&state, parts.scale);
		pq_sendint64(&state, is_finite ? count : 0);
		pq_sendint64(&state, string_equal(special, "NaN"));
		pq_sendint64(&state, string_equal(special, "Infinity"));
		pq_sendint64(&state, string_equal(special, "-Infinity"));
	}
	return present(PointerGetDatum(pq_endtypsend(&state)));
}

static NullableDatum
state_of_nothing(StateForm form)
{
	if (form == STATE_COUNT)
		return present(Int64GetDatum(0));
	if (form == STATE_INT8_AVERAGE)
		return int8_average(0, 0);
	return form == STATE_REAL_AVERAGE ? real_average(0, 0) : NULL_STATE;
}

NullableDatum
state_of_result(const AggregateFunction *function, const DataType *type, AggregateResult result)
{
	void *sum;

	if (result.count == 0)
		return state_of_nothing(function->form);
	switch (function->form)
	{
		case STATE_COUNT:
			return present(Int64GetDatum(result.count));
		case STATE_VALUE:
			return present(value_to_datum(type, result.value, INVALID_TEXT_ERROR));
		case STATE_INT8_SUM:
			return present(Int64GetDatum((int64) result.value.integer));
		case STATE_INT8_AVERAGE:
			return int8_average(result.count, (int64) result.value.integer);
		case STATE_REAL_AVERAGE:
			return real_average(result.count, result.value.real);
		default:
			sum = palloc(MAX_BUILT_NUMERIC_SIZE);
			numeric_build(result.value.integer, type->scale, sum);
			return serialized_sum(function->form, result.count, PointerGetDatum(sum));
	}
}

NullableDatum
state_of_input(const AggregateFunction *function, NullableDatum input)
{
	Oid type = function->input_type;

	if (input.isnull)
		return state_of_nothing(function->form);
	switch (function->form)
	{
		case STATE_COUNT:
			return present(Int64GetDatum(1));
		case STATE_VALUE:
			return input;
		case STATE_INT8_SUM:
		case STATE_INT8_AVERAGE:
		{
			int64 integer =
				type == INT2OID ? DatumGetInt16(input.value) : DatumGetInt32(input.value);

			return function->form == STATE_INT8_SUM ? present(Int64GetDatum(integer))
													: int8_average(1, integer);
		}
		case STATE_REAL_AVERAGE:
			return real_average(1, type == FLOAT4OID ? DatumGetFloat4(input.value)
													 : DatumGetFloat8(input.value));
		case STATE_WIDE_SUM:
			return serialized_sum(function->form, 1,
								  NumericGetDatum(int64_to_numeric(DatumGetInt64(input.value))));
		default:
			return serialized_sum(function->form, 1, input.value);
	}
}
