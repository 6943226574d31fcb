/*
 * branching.h
 *	  Creating and dropping a table's branches.  The version is the latest.
 */
#ifndef PAIMON_BRANCHING_H
#define PAIMON_BRANCHING_H

#include "table/version.h"

/* Without a tag, the branch has the table's columns and no rows. */
extern void table_create_branch(const TableVersion *version, const char *branch, const char *tag);

/* Says in a notice what is discarded. */
extern void table_drop_branch(const TableVersion *version, const char *branch, bool if_exists);

#endif /* PAIMON_BRANCHING_H */
