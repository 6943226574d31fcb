/*
 * rewind.h
 *	  Rolling a table back, and fast-forwarding it to a branch.
 *
 * Both say in notices what they discard, before they do.  The version is the latest.
 */
#ifndef PAIMON_REWIND_H
#define PAIMON_REWIND_H

#include "table/version.h"

/* Returns the id of the snapshot that is then the latest. */
extern int64_t table_roll_back(const TableVersion *version, VersionRequest request);

extern void table_fast_forward(const TableVersion *version, const char *name);

#endif /* PAIMON_REWIND_H */
