/*
 * target_sql.h
 *	  The text of the statements that change a subscription's target.
 *
 * They read the row sets that are named here, and qualify every other name.
 */
#ifndef PAIMON_TARGET_SQL_H
#define PAIMON_TARGET_SQL_H

#include "jobs/subscribe/rows.h"

#define CHANGES_SET "changes"
#define PARTITIONS_SET "partitions"
#define KEPT_SET "kept"

/* Which rows of CHANGES_SET a statement takes, by whether the target has exactly their key. */
typedef enum RowFilter
{
	ALL_ROWS,
	KNOWN_KEYS,
	NEW_KEYS,
} RowFilter;

/* Gives a row unless the target is empty. */
extern const char *sql_select_any(const Mapping *mapping);

/* Gives the changed rows' keys as JSON; of rows that have none, all their columns. */
extern const char *sql_select_keys(const Mapping *mapping);

/* If keys may repeat in the set, only one of the rows that share a key is taken. */
extern const char *sql_insert(const Mapping *mapping, RowFilter filter, bool keys_may_repeat);
extern const char *sql_upsert(const Mapping *mapping, RowFilter filter, bool keys_may_repeat);

extern const char *sql_delete(const Mapping *mapping);

/* Deletes all the rows with known keys, then inserts them with the new values and their own. */
extern const char *sql_reinsert(const Mapping *mapping);

/*
 * Deletes the rows of the partitions that the plan rebuilds, which unless that is
 * all of them are in PARTITIONS_SET.  Keys that are in KEPT_SET stay.
 */
extern const char *sql_clear(const Mapping *mapping, const CatchUp *plan);

#endif /* PAIMON_TARGET_SQL_H */
