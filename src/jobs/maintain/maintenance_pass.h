/*
 * maintenance_pass.h
 *	  Doing what is due on one table.
 */
#ifndef PAIMON_MAINTENANCE_PASS_H
#define PAIMON_MAINTENANCE_PASS_H

#include "jobs/maintain/table_state.h"

typedef enum PassKind
{
	PASS_IN_BACKGROUND, /* as the owner, if it is still due; makes way for others */
	PASS_AS_OWNER,		/* these two are for a procedure, and wait for others */
	PASS_AS_CALLER,
} PassKind;

/* Takes several transactions, as job_transact() does.  The report is also recorded. */
extern PassReport maintenance_pass(MaintainedTable table, PassKind kind);

#endif /* PAIMON_MAINTENANCE_PASS_H */
