/*
 * removal_check.h
 *	  What a transaction's removals mean for a version of the table.
 *
 * Both functions raise FAIL_CONFLICT if others have changed the rows since.
 */
#ifndef PAIMON_REMOVAL_CHECK_H
#define PAIMON_REMOVAL_CHECK_H

#include "table/write/removal/removals.h"

typedef struct FileRemovalList
{
	FileRemoval *items;
	int count;
} FileRemovalList;

/* What goes from the version's committed files, which it gives by their live records. */
extern FileRemovalList removals_applied_to(Removals *removals, const TableVersion *version);

/* For TableVersion.removed: the work of the commands before that one. */
extern const HashMap *removals_seen_in(Removals *removals, const TableVersion *version,
									   uint32_t command);

#endif /* PAIMON_REMOVAL_CHECK_H */
