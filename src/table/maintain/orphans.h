/*
 * orphans.h
 *	  Files in a table's directories that no version of any branch mentions.
 */
#ifndef PAIMON_ORPHANS_H
#define PAIMON_ORPHANS_H

#include "table/version.h"

/* The caller holds LAKE_HISTORY.  Those that were written before that time.  It returns what it
 * removed, or would have. */
extern FileList orphans_remove(const TableVersion *version, int64_t older_than_millis,
							   bool is_dry_run);

#endif /* PAIMON_ORPHANS_H */
