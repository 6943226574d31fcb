/*
 * lake_rels.h
 *	  Which parts of a query read Paimon tables. We leave the plans of all others alone.
 */
#ifndef PAIMON_LAKE_RELS_H
#define PAIMON_LAKE_RELS_H

#include "nodes/pathnodes.h"

extern bool rel_is_our_table(const RelOptInfo *rel);

/* Whether one of the base relations is our table, or is a parent, subquery or CTE over one. */
extern bool relids_read_lake(PlannerInfo *root, Relids relids);

#endif /* PAIMON_LAKE_RELS_H */
