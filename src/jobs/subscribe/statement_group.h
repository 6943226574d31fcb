/*
 * statement_group.h
 *	  Running statements on a subscription's target, as the role that owns it.
 *
 * Casts, defaults, constraints and triggers are all that role's code, so none
 * of them runs outside a group.  The statements of a group count as one: their
 * AFTER triggers, and so the checks of foreign keys, fire when it ends.
 */
#ifndef PAIMON_STATEMENT_GROUP_H
#define PAIMON_STATEMENT_GROUP_H

#include "bridge/role.h"
#include "jobs/subscribe/rows.h"

typedef struct StatementGroup
{
	const Mapping *mapping;
	List *tables; /* the target and its partitions */
	SavedRole previous;
	bool reinserts_rows; /* set it if each row that the group deletes is inserted again */
} StatementGroup;

/* Groups nest.  One that is not ended must be rolled back. */
extern StatementGroup group_begin(const Mapping *mapping);
extern void group_end(StatementGroup *group);

/* Either set may be NULL.  Returns the first value of the result as text, if there is one. */
extern const char *group_run(const char *statement, RowSet *first, RowSet *second);

#endif /* PAIMON_STATEMENT_GROUP_H */
