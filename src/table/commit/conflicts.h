/*
 * conflicts.h
 *	  Whether a transaction's files may still be added to what a table has become.
 */
#ifndef PAIMON_CONFLICTS_H
#define PAIMON_CONFLICTS_H

#include "table/commit/commit_checks.h"
#include "table/commit/read_set.h"

/* Raises FAIL_CONFLICT. */
extern void require_unchanged_reads(const TableVersion *latest, const ReadSet *reads);

#endif /* PAIMON_CONFLICTS_H */
