/*
 * compile.h
 *	  An aggregation's keys and arguments, in terms of column vectors.
 */
#ifndef PAIMON_COMPILE_H
#define PAIMON_COMPILE_H

#include "fdw/translate/conditions.h"
#include "fdw/translate/partial_state.h"

typedef struct CompiledAggregation
{
	GroupKey *keys;
	int nkeys;
	Aggregate *aggregates;
	int naggregates;
} CompiledAggregation;

/*
 * Takes the expressions of fdw_scan_tlist, and the period of each key.  NULL if
 * some part has no exact form on vectors.  Without an expression context, the
 * result tells only that much, since parameters have no values yet.
 */
extern const CompiledAggregation *aggregation_compile(const ConditionContext *context,
													  List *outputs, List *periods);

/* The call's argument; NULL for count(*). */
static inline Expr *
aggregate_argument(const Aggref *call)
{
	return call->args ? linitial_node(TargetEntry, call->args)->expr : NULL;
}

#endif /* PAIMON_COMPILE_H */
