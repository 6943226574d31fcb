/*
 * commit_checks.h
 *	  What every commit must check of the table that it goes to.
 */
#ifndef PAIMON_COMMIT_CHECKS_H
#define PAIMON_COMMIT_CHECKS_H

#include "table/write/write_layout.h"

/* These three raise FAIL_CONFLICT.  The second loads the table's latest version. */
extern NORETURN void report_conflict(const TableVersion *version, const char *detail);
extern const TableVersion *version_reload(const TableVersion *start);
extern void require_same_table(const WriteLayout *layout, const TableVersion *latest);

/* Whether no other engine has ever committed to the table. */
extern bool has_only_our_commits(const TableVersion *version);

/* Raises if engines whose commits are not atomic write the table, unless that is allowed. */
extern void require_no_other_writer(const TableVersion *version, bool allows_shared_writes);

/* Whether this extension committed it. */
extern bool snapshot_is_ours(const TableSnapshot *snapshot);

/* The commitUser for a snapshot that follows that version, with a transaction's unique id. */
extern const char *commit_user_after(const TableVersion *version, const char *id);

#endif /* PAIMON_COMMIT_CHECKS_H */
