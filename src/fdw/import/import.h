/*
 * import.h
 *	  IMPORT FOREIGN SCHEMA.
 */
#ifndef PAIMON_IMPORT_H
#define PAIMON_IMPORT_H

#include "foreign/fdwapi.h"

#include "base/error.h"
#include "bridge/source.h"

extern List *fdw_import_schema(ImportForeignSchemaStmt *statement, Oid serverid);

/* What a foreign table with these options would stand for; NULL if that one table is at fault. */
extern const Source *import_try_open(Oid serverid, const Properties *options, Failure *failure);

#endif /* PAIMON_IMPORT_H */
