/*
 * conflicts.h
 *	  Whether a transaction's files may still be added to what a table has become.
 */
#ifndef PAIMON_CONFLICTS_H
#define PAIMON_CONFLICTS_H

#include "table/write/table_writer.h"

/* These two raise FAIL_CONFLICT. */
extern void require_same_table(const WriteLayout *layout, const TableVersion *latest);
extern void require_unchanged_buckets(const WriteLayout *layout, const TableVersion *latest,
									  PendingFileList files);

/* Raises if engines whose commits are not atomic write the table, unless that is allowed. */
extern void require_no_other_writer(const TableVersion *version, bool allows_shared_writes);

/* The commitUser for a snapshot that follows that version, with a transaction's unique id. */
extern const char *commit_user_after(const TableVersion *version, const char *id);

#endif /* PAIMON_CONFLICTS_H */
