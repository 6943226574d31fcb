/*
 * accumulator.c
 *	  The running state of one aggregate, for each group.
 */
#include "compute/accumulator.h"

#include <math.h>

#include "base/error.h"
#include "compute/row_loops.h"

static const size_t state_sizes[] = {
	[ACCUMULATE_COUNT] = 0,
	[ACCUMULATE_INTEGER_SUM] = sizeof(Int128),
	[ACCUMULATE_DECIMAL_SUM] = sizeof(DecimalSum),
	[ACCUMULATE_REAL_SUM] = sizeof(double),
	[ACCUMULATE_FLOAT_SUM] = sizeof(double),
	[ACCUMULATE_INTEGER_MOMENTS] = sizeof(IntegerMoments),
	[ACCUMULATE_REAL_MOMENTS] = sizeof(RealMoments),
	[ACCUMULATE_MIN] = sizeof(Value),
	[ACCUMULATE_MAX] = sizeof(Value),
	[ACCUMULATE_CUSTOM] = sizeof(CustomState),
};

void
accumulator_init(Accumulator *accumulator, AccumulatorSpec spec)
{
	*accumulator = (Accumulator){spec, arena_current(), 0, mem_alloc(0)};
}

void
accumulator_grow(Accumulator *accumulator, int ngroups)
{
	AccumulatorKind kind = accumulator->spec.kind;
	size_t size = state_sizes[kind];
	int first = accumulator->capacity;

	accumulator->states = mem_resize(accumulator->states, ngroups * size);
	accumulator->capacity = ngroups;
	memset((char *) accumulator->states + first * size, 0, (ngroups - first) * size);

	/* Only -0 leaves every number, itself included, as it is. */
	for (int i = first;
		 (kind == ACCUMULATE_REAL_SUM || kind == ACCUMULATE_FLOAT_SUM) && i < ngroups; i++)
		*ACCUMULATOR_STATE(double, accumulator, i) = -0.0;
	for (int i = first; (kind == ACCUMULATE_MIN || kind == ACCUMULATE_MAX) && i < ngroups; i++)
		*ACCUMULATOR_STATE(Value, accumulator, i) = NULL_VALUE;
}

/* Runs the statement for each row of a vector of integers of up to 64 bits, which it calls x. */
#define FOR_EACH_INTEGER(input, rows, statement) \
	do \
	{ \
		const int32_t *narrow_ = (input)->values; \
		const int64_t *wide_ = (input)->values; \
		if ((input)->type->storage == STORAGE_INT32) \
			FOR_EACH_SELECTED_SLOT(input, rows, int64_t x = narrow_[slot]; statement); \
		else \
			FOR_EACH_SELECTED_SLOT(input, rows, int64_t x = wide_[slot]; statement); \
	} while (0)

#define FOR_EACH_REAL(input, rows, statement) \
	do \
	{ \
		const float *narrow_ = (input)->values; \
		const double *wide_ = (input)->values; \
		if ((input)->type->storage == STORAGE_FLOAT) \
			FOR_EACH_SELECTED_SLOT(input, rows, double x = narrow_[slot]; statement); \
		else \
			FOR_EACH_SELECTED_SLOT(input, rows, double x = wide_[slot]; statement); \
	} while (0)

static const uint32_t first_group[BATCH_ROWS] = {0};

/* There are too few rows in the world for these sums to overflow. */
static void
sum_integers(Int128 *restrict sums, const Vector *input, Selection rows, const uint32_t *groups)
{
	Int128 sum = 0;

	if (groups != first_group)
		FOR_EACH_INTEGER(input, rows, sums[groups[i]] += x);
	else
	{
		FOR_EACH_INTEGER(input, rows, sum += x);
		sums[0] += sum;
	}
}

/* Leaves room for any number of 64-bit inputs, which are then added without a check. */
static inline bool
try_add_wide(Int128 *sum, Int128 x)
{
	const Int128 limit = (Int128) 1 << 125;

	if (x <= -limit || x >= limit || *sum <= -limit || *sum >= limit)
		return false;
	*sum += x;
	return true;
}

static void
sum_decimals(Accumulator *accumulator, const Vector *input, Selection rows, const uint32_t *groups)
{
	DecimalSum *restrict sums = accumulator->states;
	int scale = accumulator->spec.type->scale;

	if (input->type->storage == STORAGE_INT64 && !input->scales)
	{
		const int64_t *values = input->values;

		FOR_EACH_SELECTED_SLOT(input, rows, sums[groups[i]].sum += values[slot];
							   sums[groups[i]].scale = scale);
		return;
	}

	uint16_t *rest = scratch_array(uint16_t, rows.count);
	CustomState **states = scratch_array(CustomState *, rows.count);
	int count = 0;

	for (int i = 0; i < rows.count; i++)
	{
		int row = selection_row(rows, i);
		DecimalSum *state = &sums[groups[i]];

		if (input->type->kind == TYPE_DECIMAL &&
			try_add_wide(&state->sum, input->type->storage == STORAGE_INT64
										  ? VECTOR_AT(int64_t, input, row)
										  : VECTOR_AT(Int128, input, row)))
			state->scale = GREATER(state->scale, input->scales ? input->scales[row] : scale);
		else
		{
			rest[count] = (uint16_t) row;
			states[count++] = &state->rest;
		}
	}
	if (count > 0)
		accumulator->spec.add_custom(accumulator->spec.arg, input, (Selection){rest, count}, states,
									 accumulator->arena);
}

static NORETURN void
fail_overflow(void)
{
	fail(FAIL_OUT_OF_RANGE, "value out of range: overflow");
}

static inline void
add_real(double *sum, double x, bool rounds)
{
	double next = rounds ? (float) (*sum + x) : *sum + x;

	if (UNLIKELY(isinf(next)) && !isinf(*sum) && !isinf(x))
		fail_overflow();
	*sum = next;
}

static inline void
add_integer_moments(IntegerMoments *moments, int64_t x)
{
	moments->sum += x;
	moments->squares_carry +=
		__builtin_add_overflow(moments->squares, (UInt128) ((Int128) x * x), &moments->squares);
}

static inline void
add_real_moments(RealMoments *moments, double x)
{
	RealMoments next = {moments->count + 1, moments->sum + x, moments->squared_deviations};

	if (moments->count > 0)
	{
		double deviation = x * next.count - next.sum;

		next.squared_deviations += deviation * deviation / (next.count * moments->count);
		if (UNLIKELY(isinf(next.sum) || isinf(next.squared_deviations)))
		{
			if (!isinf(moments->sum) && !isinf(x))
				fail_overflow();
			next.squared_deviations = NAN;
		}
	}
	else if (!isfinite(x))
		next.squared_deviations = NAN;
	*moments = next;
}

static inline void
offer_integer(Value *best, int64_t x, bool wants_least)
{
	if (best->is_null || (wants_least ? x < (int64_t) best->integer : x > (int64_t) best->integer))
		*best = value_of_integer(x);
}

static void
offer_value(Accumulator *accumulator, Value *best, Value value)
{
	const DataType *type = accumulator->spec.type;

	/* On a tie the newer value wins, as in the server; only the two zeros could tell. */
	if (!best->is_null)
	{
		int order = predicate_compare(type, value, *best);

		if (order == 0 ? !type_is_floating(type)
					   : (order < 0) != (accumulator->spec.kind == ACCUMULATE_MIN))
			return;
	}
	if (type->storage == STORAGE_BYTES)
	{
		Arena *caller = arena_switch(accumulator->arena);

		value = value_copy(type, value);
		mem_free(best->is_null ? NULL : (void *) best->bytes.data);
		arena_switch(caller);
	}
	*best = value;
}

static void
find_extremes(Accumulator *accumulator, const Vector *input, Selection rows, const uint32_t *groups)
{
	Value *best = accumulator->states;
	bool wants_least = accumulator->spec.kind == ACCUMULATE_MIN;

	if (input->type->storage == STORAGE_INT32 || input->type->storage == STORAGE_INT64)
		FOR_EACH_INTEGER(input, rows, offer_integer(&best[groups[i]], x, wants_least));
	else if (input->type->storage == STORAGE_BOOLEAN)
		FOR_EACH_SELECTED_SLOT(
			input, rows,
			offer_integer(&best[groups[i]], ((const uint8_t *) input->values)[slot], wants_least));
	else
	{
		for (int i = 0; i < rows.count; i++)
			offer_value(accumulator, &best[groups[i]], vector_get(input, selection_row(rows, i)));
	}
}

static void
add_custom(Accumulator *accumulator, const Vector *input, Selection rows, const uint32_t *groups)
{
	CustomState **states = scratch_array(CustomState *, rows.count);

	for (int i = 0; i < rows.count; i++)
		states[i] = ACCUMULATOR_STATE(CustomState, accumulator, groups[i]);
	accumulator->spec.add_custom(accumulator->spec.arg, input, rows, states, accumulator->arena);
}

void
accumulator_add(Accumulator *accumulator, const Vector *input, Selection rows,
				const uint32_t *groups)
{
	void *states = accumulator->states;

	groups = groups ? groups : first_group;
	switch (accumulator->spec.kind)
	{
		case ACCUMULATE_COUNT:
			break;
		case ACCUMULATE_INTEGER_SUM:
			sum_integers(states, input, rows, groups);
			break;
		case ACCUMULATE_DECIMAL_SUM:
			sum_decimals(accumulator, input, rows, groups);
			break;
		case ACCUMULATE_REAL_SUM:
			FOR_EACH_REAL(input, rows, add_real((double *) states + groups[i], x, false));
			break;
		case ACCUMULATE_FLOAT_SUM:
			FOR_EACH_REAL(input, rows, add_real((double *) states + groups[i], x, true));
			break;
		case ACCUMULATE_INTEGER_MOMENTS:
			FOR_EACH_INTEGER(input, rows,
							 add_integer_moments((IntegerMoments *) states + groups[i], x));
			break;
		case ACCUMULATE_REAL_MOMENTS:
			FOR_EACH_REAL(input, rows, add_real_moments((RealMoments *) states + groups[i], x));
			break;
		case ACCUMULATE_MIN:
		case ACCUMULATE_MAX:
			find_extremes(accumulator, input, rows, groups);
			break;
		case ACCUMULATE_CUSTOM:
			add_custom(accumulator, input, rows, groups);
			break;
	}
}
