/*
 * bulk_insert.h
 *	  Inserting many rows into a plain table at once, as COPY does.
 */
#ifndef PAIMON_BULK_INSERT_H
#define PAIMON_BULK_INSERT_H

#include "jobs/subscribe/rows.h"

/*
 * Returns false, having done nothing, for a target with partitions, triggers or
 * rules.  The caller has locked it, and checked privileges and row security.
 */
extern bool bulk_insert(RowSlice rows);

#endif /* PAIMON_BULK_INSERT_H */
