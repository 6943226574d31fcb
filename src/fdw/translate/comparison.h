/*
 * comparison.h
 *	  A comparison of a column with SQL values, as a predicate on stored values.
 */
#ifndef PAIMON_COMPARISON_H
#define PAIMON_COMPARISON_H

#include "nodes/nodes.h"

#include "vector/predicate.h"

typedef struct Translation
{
	const Predicate *predicate; /* accepts every row that the clause does; may be NULL */
	bool exact;					/* and no other */
} Translation;

#define NOT_TRANSLATED ((Translation){NULL, false})

typedef struct Comparison
{
	int column;
	const DataType *type;
	Oid column_oid; /* the operator's two input types */
	Oid operand_oid;
	Oid collation;
	const Node *function; /* of the column, as in monotonic.h; NULL to compare the column itself */
} Comparison;

/* The operands are not NULL.  Only IN and NOT IN take other than one. */
extern Translation comparison_translate(const Comparison *comparison, PredicateKind kind,
										const Datum *operands, int count);

/* LIKE, or if the operand is not a pattern, starts-with. */
extern Translation prefix_translate(const Comparison *comparison, Datum operand, bool is_pattern,
									bool negated);

#endif /* PAIMON_COMPARISON_H */
