/*
 * after_commit.h
 *	  The compaction that follows a transaction's snapshot.
 */
#ifndef PAIMON_AFTER_COMMIT_H
#define PAIMON_AFTER_COMMIT_H

#include "table/version.h"

/*
 * For a published commit that added those files, and made that version.  It commits the
 * compaction that the table's options make part of a write, and says so if a
 * bucket needs any other, unless automatic maintenance will see to that.  An error
 * or a cancel is only a warning.
 */
extern void compact_after_commit(const TableVersion *version, DataFileList added,
								 bool allows_shared_writes, bool is_maintained);

#endif /* PAIMON_AFTER_COMMIT_H */
