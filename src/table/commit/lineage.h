/*
 * lineage.h
 *	  Whether a snapshot file that was just created belongs to the table's history.
 */
#ifndef PAIMON_LINEAGE_H
#define PAIMON_LINEAGE_H

#include "table/version.h"

/*
 * For a snapshot that was built on that version and stored without a catalog's
 * help.  If it is not part of the history, removes it and returns false.  If
 * this raises, the outcome is unknown.
 */
extern bool lineage_confirm(const TableVersion *base, const TableSnapshot *snapshot);

/* Whether two files record the same commit.  An id alone can be used again. */
extern bool snapshot_is_same(const TableSnapshot *a, const TableSnapshot *b);

#endif /* PAIMON_LINEAGE_H */
