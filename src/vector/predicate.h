/*
 * predicate.h
 *	  Conditions on columns, and what statistics say about them.
 *
 * A predicate has no NOT: negation is folded into the leaves, so a NULL can be
 * treated as false throughout.  Comparisons are PostgreSQL's: strings in byte
 * order, the two zeros equal, NaN equal to itself and above all else.
 */
#ifndef PAIMON_PREDICATE_H
#define PAIMON_PREDICATE_H

#include <math.h>

#include "base/cursor.h"
#include "vector/value.h"

typedef enum PredicateKind
{
	PREDICATE_AND, /* true if it has no children */
	PREDICATE_OR,  /* false if it has no children */
	PREDICATE_IS_NULL,
	PREDICATE_IS_NOT_NULL,
	PREDICATE_LESS, /* these four take one literal */
	PREDICATE_LESS_EQUAL,
	PREDICATE_GREATER,
	PREDICATE_GREATER_EQUAL,
	PREDICATE_IN, /* these two take distinct literals, in order; one for = and <> */
	PREDICATE_NOT_IN,
} PredicateKind;

typedef struct Predicate
{
	PredicateKind kind;

	const struct Predicate **children;
	int nchildren;

	int column; /* a leaf's position in the row type being read */
	const DataType *type;
	const Value *literals; /* of that type, never NULL */
	int nliterals;
} Predicate;

#define UNKNOWN_COUNT (-1)

/* What is known of one column over some rows.  Bounds need not be values that occur. */
typedef struct ColumnStats
{
	Value min; /* NULL if unknown */
	Value max;
	int64_t null_count; /* or UNKNOWN_COUNT */
	int64_t row_count;	/* or UNKNOWN_COUNT */
} ColumnStats;

#define UNKNOWN_STATS ((ColumnStats){NULL_VALUE, NULL_VALUE, UNKNOWN_COUNT, UNKNOWN_COUNT})

/* Gives a column's statistics, in the type that the predicate has for it. */
typedef ColumnStats (*StatsSource)(void *arg, int column);

static inline bool
predicate_is_leaf(const Predicate *predicate)
{
	return predicate->kind > PREDICATE_OR;
}

/* The predicate's ANDs and ORs of what the test says of its leaves; true for NULL. */
typedef bool (*LeafTest)(const Predicate *leaf, const void *arg);
extern bool predicate_holds(const Predicate *predicate, LeafTest test, const void *arg);

/*
 * False only if no row can match.  A NULL predicate matches everything.  NaN,
 * which bounds may or may not cover, and the sign of zero are allowed for here.
 */
extern bool predicate_may_match(const Predicate *predicate, StatsSource stats, void *arg);
extern bool predicate_leaf_may_match(const Predicate *leaf, ColumnStats stats);

/* True only if every row matches. */
extern bool predicate_must_match(const Predicate *predicate, StatsSource stats, void *arg);

/* The statistics of rows that all hold one value. */
extern ColumnStats column_stats_of_constant(Value value, int64_t row_count);

/* Tests one value, which may be NULL. */
extern bool predicate_leaf_accepts(const Predicate *leaf, Value value);

/* Sorts the literals, which it keeps, and drops repeats. */
extern Predicate *predicate_leaf(PredicateKind kind, int column, const DataType *type,
								 Value *literals, int nliterals);

/* An AND or an OR.  Either side may be NULL, and so may the result. */
extern const Predicate *predicate_combine(PredicateKind kind, const Predicate *a,
										  const Predicate *b);
extern const Predicate *predicate_combine_all(PredicateKind kind, const Predicate *const *parts,
											  int count);
extern const Predicate *predicate_false(void);

static inline bool
predicate_is_false(const Predicate *predicate)
{
	return predicate && predicate->kind == PREDICATE_OR && predicate->nchildren == 0;
}

/*
 * Moves each column c to positions[c].  Conditions on a column whose position
 * is -1 are given up, so the result accepts at least the same rows.
 */
extern const Predicate *predicate_relocate(const Predicate *predicate, const int *positions);

/* The IN or = that the predicate imposes on every value of the column, or NULL. */
extern const Predicate *predicate_find_list(const Predicate *predicate, int column);

/* Compares two values that are not NULL, in the order described above. */
extern int predicate_compare(const DataType *type, Value a, Value b);

/* An integer that sorts as PostgreSQL sorts the number. */
static inline int64_t
real_key(double real)
{
	double canonical = real + 0.0; /* turns -0 into 0 */
	int64_t bits = (int64_t) load_le64(&canonical);

	return isnan(real) ? INT64_MAX : bits < 0 ? bits ^ INT64_MAX : bits;
}

#endif /* PAIMON_PREDICATE_H */
