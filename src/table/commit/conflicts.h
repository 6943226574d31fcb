/*
 * conflicts.h
 *	  Whether a transaction's files may still be added to what a table has become.
 */
#ifndef PAIMON_CONFLICTS_H
#define PAIMON_CONFLICTS_H

#include "table/commit/read_set.h"
#include "table/write/write_layout.h"

/* These three raise FAIL_CONFLICT.  The first loads the table's latest version. */
extern const TableVersion *version_reload(const TableVersion *start);
extern void require_same_table(const WriteLayout *layout, const TableVersion *latest);
extern void require_unchanged_buckets(const TableVersion *latest, const ReadSet *reads);

/* Raises if engines whose commits are not atomic write the table, unless that is allowed. */
extern void require_no_other_writer(const TableVersion *version, bool allows_shared_writes);

/* The commitUser for a snapshot that follows that version, with a transaction's unique id. */
extern const char *commit_user_after(const TableVersion *version, const char *id);

#endif /* PAIMON_CONFLICTS_H */
