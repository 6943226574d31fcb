/*
 * predicate.c
 *	  Conditions on columns, and what statistics say about them.
 */
#include "vector/predicate.h"

#include <math.h>

#include "base/error.h"

typedef struct StatsTest
{
	bool (*test)(const Predicate *leaf, ColumnStats stats);
	StatsSource source;
	void *arg;
} StatsTest;

int
predicate_compare(const DataType *type, Value a, Value b)
{
	if (type_is_floating(type) && a.real == b.real)
		return 0;
	return value_compare(type, a, b);
}

/* Index of the first literal that is not below the value. */
static int
first_literal_from(const Predicate *leaf, Value value)
{
	int low = 0;
	int high = leaf->nliterals;

	while (low < high)
	{
		int middle = low + (high - low) / 2;

		if (predicate_compare(leaf->type, leaf->literals[middle], value) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool
range_may_match(const Predicate *leaf, Value min, Value max)
{
	const DataType *type = leaf->type;

	switch (leaf->kind)
	{
		case PREDICATE_LESS:
			return min.is_null || predicate_compare(type, min, leaf->literals[0]) < 0;
		case PREDICATE_LESS_EQUAL:
			return min.is_null || predicate_compare(type, min, leaf->literals[0]) <= 0;
		case PREDICATE_GREATER:
			return max.is_null || predicate_compare(type, max, leaf->literals[0]) > 0;
		case PREDICATE_GREATER_EQUAL:
			return max.is_null || predicate_compare(type, max, leaf->literals[0]) >= 0;
		default:
			break;
	}

	int first = min.is_null ? 0 : first_literal_from(leaf, min);
	bool listed = first < leaf->nliterals &&
				  (max.is_null || predicate_compare(type, leaf->literals[first], max) <= 0);

	if (leaf->kind == PREDICATE_IN)
		return listed;
	return !listed || min.is_null || max.is_null || predicate_compare(type, min, max) != 0;
}

bool
predicate_leaf_may_match(const Predicate *leaf, ColumnStats stats)
{
	bool all_null = stats.null_count != UNKNOWN_COUNT && stats.null_count == stats.row_count;

	if (leaf->kind == PREDICATE_IS_NULL)
		return stats.null_count != 0;
	if (all_null || leaf->kind == PREDICATE_IS_NOT_NULL)
		return !all_null;

	if (type_is_floating(leaf->type))
	{
		/* Bounds usually leave NaN out, and one that is NaN spoils the other. */
		Value nan = value_of_real(NAN);

		if ((!stats.min.is_null && isnan(stats.min.real)) ||
			(!stats.max.is_null && isnan(stats.max.real)) || range_may_match(leaf, nan, nan))
			return true;
	}
	return range_may_match(leaf, stats.min, stats.max);
}

bool
predicate_holds(const Predicate *predicate, LeafTest test, const void *arg)
{
	if (!predicate)
		return true;
	if (predicate_is_leaf(predicate))
		return test(predicate, arg);

	bool decisive = predicate->kind == PREDICATE_OR;

	check_recursion();
	for (int i = 0; i < predicate->nchildren; i++)
	{
		if (predicate_holds(predicate->children[i], test, arg) == decisive)
			return decisive;
	}
	return !decisive;
}

static bool
test_stats(const Predicate *leaf, const void *arg)
{
	const StatsTest *stats = arg;

	return stats->test(leaf, stats->source(stats->arg, leaf->column));
}

bool
predicate_may_match(const Predicate *predicate, StatsSource stats, void *arg)
{
	return predicate_holds(predicate, test_stats,
						   &(StatsTest){predicate_leaf_may_match, stats, arg});
}

bool
predicate_leaf_accepts(const Predicate *leaf, Value value)
{
	if (leaf->kind == PREDICATE_IS_NULL || leaf->kind == PREDICATE_IS_NOT_NULL)
		return value.is_null == (leaf->kind == PREDICATE_IS_NULL);
	return !value.is_null && range_may_match(leaf, value, value);
}

static bool
leaf_must_match(const Predicate *leaf, ColumnStats stats)
{
	if (leaf->kind == PREDICATE_IS_NULL)
		return stats.null_count != UNKNOWN_COUNT && stats.null_count == stats.row_count;
	if (stats.null_count != 0 || leaf->kind == PREDICATE_IS_NOT_NULL)
		return stats.null_count == 0;
	if (type_is_floating(leaf->type) || stats.min.is_null || stats.max.is_null)
		return false;
	if (leaf->kind >= PREDICATE_IN && predicate_compare(leaf->type, stats.min, stats.max) != 0)
		return false;
	return predicate_leaf_accepts(leaf, stats.min) && predicate_leaf_accepts(leaf, stats.max);
}

bool
predicate_must_match(const Predicate *predicate, StatsSource stats, void *arg)
{
	return predicate_holds(predicate, test_stats, &(StatsTest){leaf_must_match, stats, arg});
}

ColumnStats
column_stats_of_constant(Value value, int64_t row_count)
{
	return (ColumnStats){value, value, value.is_null ? row_count : 0, row_count};
}
