/*
 * statistics.h
 *	  Column statistics for tables that ANALYZE has not seen, which autovacuum never does.
 */
#ifndef PAIMON_STATISTICS_H
#define PAIMON_STATISTICS_H

#include "nodes/pathnodes.h"

#include "bridge/binding.h"

/* What has been found out about one relation's columns, during one planning. */
typedef struct RelationStatistics RelationStatistics;

extern RelationStatistics *statistics_create(const Binding *binding);

/* Lets the planner ask for the statistics of any relation that has some. */
extern void statistics_install_hook(RelationStatistics *(*statistics_of)(const RelOptInfo *rel));

/* Sets the widths of the strings that the relation returns, where those matter. */
extern void statistics_set_widths(RelationStatistics *statistics, PlannerInfo *root,
								  RelOptInfo *rel);

/* The share of the rows that a search by the attribute must decode; false if that is unknown. */
extern bool statistics_searched_share(RelationStatistics *statistics, PlannerInfo *root,
									  RelOptInfo *rel, AttrNumber attnum, double *share);

#endif /* PAIMON_STATISTICS_H */
