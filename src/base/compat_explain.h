/*
 * compat_explain.h
 *	  The server's functions for EXPLAIN, whose header was divided in 18.
 */
#ifndef PAIMON_COMPAT_EXPLAIN_H
#define PAIMON_COMPAT_EXPLAIN_H

#include "commands/explain.h"
#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif

/* Whether columns are shown with their tables. Since 18, a grouping has a range table entry too. */
static inline bool
explain_qualifies_columns(const ExplainState *explain)
{
#if PG_VERSION_NUM >= 180000
	return explain->verbose || explain->rtable_size > 1;
#else
	return explain->verbose || list_length(explain->rtable) > 1;
#endif
}

#endif /* PAIMON_COMPAT_EXPLAIN_H */
