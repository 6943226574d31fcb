/*
 * snapshot_holds.h
 *	  What the transactions of this cluster are doing to a table, for maintenance to respect.
 *
 * A hold lasts as long as the current arena, and no longer than the transaction.
 * Taking one never waits.
 */
#ifndef PAIMON_SNAPSHOT_HOLDS_H
#define PAIMON_SNAPSHOT_HOLDS_H

#include "spec/table_dir.h"

/*
 * Keeps that snapshot, which may be NULL, and all later ones from expiring.  Under
 * REPEATABLE READ and above this lasts until the transaction ends, as a pin does.
 */
extern void hold_for_reading(const TableDir *dir, const TableSnapshot *snapshot);

/* Also keeps the files that are made from now on from being taken for orphans. */
extern void hold_for_writing(const TableDir *dir, const TableSnapshot *snapshot);

/* These return INT64_MAX if nothing is held.  The second covers all branches. */
extern int64_t first_held_snapshot(const TableDir *dir);
extern int64_t first_writer_millis(const TableDir *dir);

#endif /* PAIMON_SNAPSHOT_HOLDS_H */
