/*
 * import.h
 *	  IMPORT FOREIGN SCHEMA.
 */
#ifndef PAIMON_IMPORT_H
#define PAIMON_IMPORT_H

#include "foreign/fdwapi.h"

extern List *fdw_import_schema(ImportForeignSchemaStmt *statement, Oid serverid);

#endif /* PAIMON_IMPORT_H */
