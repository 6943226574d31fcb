/*
 * version_functions.h
 *	  For functions that read a foreign table outside a scan.
 */
#ifndef PAIMON_VERSION_FUNCTIONS_H
#define PAIMON_VERSION_FUNCTIONS_H

#include "fmgr.h"
#include "nodes/parsenodes.h"

#include "bridge/source.h"

/* The foreign table whose row type the argument has. */
extern Oid arg_row_table(FunctionCallInfo fcinfo, int position);

/* Locks a foreign table.  Raises unless the user has that privilege, and it is not a listing. */
extern SourceName table_require(Oid relid, AclMode privilege);

/* The same for SELECT, of a table that is not pinned to a version and may show its history. */
extern SourceName table_require_history(Oid relid);

/* The pins of the statement that makes this call, or NULL. */
extern PinSet *call_pins(FunctionCallInfo fcinfo);

#endif /* PAIMON_VERSION_FUNCTIONS_H */
