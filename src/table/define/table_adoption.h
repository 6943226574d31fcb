/*
 * table_adoption.h
 *	  Registering a table whose files exist already.
 */
#ifndef PAIMON_TABLE_ADOPTION_H
#define PAIMON_TABLE_ADOPTION_H

#include "table/define/table_definition.h"

/*
 * The stored schema with option "path", in the form that a REST catalog takes.
 * The definition may leave out keys and options; if it contradicts the stored
 * ones, or has other columns, that is FAIL_BAD_ARGUMENT.
 */
extern const TableSchema *table_adoption_schema(const TableDefinition *definition,
												const TableSchema *stored);

#endif /* PAIMON_TABLE_ADOPTION_H */
