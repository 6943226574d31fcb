/*
 * partial_state.c
 *	  The transition states of built-in aggregates, as a partial aggregate returns them.
 *
 * The serialized ones are read by int8_avg_deserialize(), numeric_poly_deserialize()
 * and, if extended, by numeric_avg_deserialize() and numeric_deserialize().
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "libpq/pqformat.h"
#include "utils/array.h"
#include "utils/builtins.h"

#include "base/text.h"
#include "bridge/convert/numeric.h"
#include "fdw/translate/partial_state.h"

#define NUMERIC_SIGN_NEGATIVE 0x4000

Datum
state_of_integer_average(int64 count, int64 sum)
{
	Datum elements[] = {Int64GetDatum(count), Int64GetDatum(sum)};

	return PointerGetDatum(
		construct_array(elements, 2, INT8OID, sizeof(int64), true, TYPALIGN_DOUBLE));
}

Datum
state_of_real_moments(RealMoments moments)
{
	Datum elements[] = {Float8GetDatum(moments.count), Float8GetDatum(moments.sum),
						Float8GetDatum(moments.squared_deviations)};

	return PointerGetDatum(
		construct_array(elements, 3, FLOAT8OID, sizeof(float8), true, TYPALIGN_DOUBLE));
}

static void
send_numeric(StringInfo state, const NumericParts *parts)
{
	pq_sendint32(state, parts->ndigits);
	pq_sendint32(state, parts->weight);
	pq_sendint32(state, parts->negative ? NUMERIC_SIGN_NEGATIVE : 0);
	pq_sendint32(state, parts->scale);
	for (int i = 0; i < parts->ndigits; i++)
		pq_sendint16(state, parts->digits[i]);
}

Datum
state_of_numeric_sums(int64 count, Datum sum, Datum squares, bool is_extended)
{
	NumericParts parts = {0};
	NumericParts square_parts = {0};
	bool is_finite = numeric_parts(sum, &parts);
	StringInfoData state;

	pq_begintypsend(&state);
	pq_sendint64(&state, is_finite ? count : 0);
	send_numeric(&state, &parts);
	if (squares != (Datum) 0 && numeric_parts(squares, &square_parts))
		send_numeric(&state, &square_parts);
	if (is_extended)
	{
		/* One special value decides the result, however many other inputs there were. */
		const char *special =
			is_finite ? "" : DatumGetCString(DirectFunctionCall1(numeric_out, sum));

		pq_sendint32(&state, parts.scale);
		pq_sendint64(&state, is_finite ? count : 0);
		pq_sendint64(&state, string_equal(special, "NaN"));
		pq_sendint64(&state, string_equal(special, "Infinity"));
		pq_sendint64(&state, string_equal(special, "-Infinity"));
	}
	return PointerGetDatum(pq_endtypsend(&state));
}
