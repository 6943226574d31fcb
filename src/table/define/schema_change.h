/*
 * schema_change.h
 *	  From a table's schema and a change to the next schema.
 */
#ifndef PAIMON_SCHEMA_CHANGE_H
#define PAIMON_SCHEMA_CHANGE_H

#include "catalog/admin.h"

typedef enum SchemaChangeKind
{
	CHANGE_ADD_COLUMN,
	CHANGE_ALTER_COLUMN,
	CHANGE_RENAME_COLUMN,
	CHANGE_DROP_COLUMN,
	CHANGE_OPTIONS,
} SchemaChangeKind;

/* What does not apply to the kind, or is to stay as it is, is zero. */
typedef struct SchemaChange
{
	SchemaChangeKind kind;
	const char *column;
	const char *new_name;
	const DataType *type; /* as in a TableDefinition; its nullability is ignored */
	const char *comment;
	bool sets_nullability;
	bool is_nullable;
	Properties options; /* from table_options_normalize() */
	StringList removed_options;
} SchemaChange;

/*
 * Stores nothing.  Raises for a change that Java would refuse, or that would keep
 * us from reading the table.  There are no actions if all is as the change asks.
 */
extern SchemaUpdate schema_change_apply(const CatalogTable *table, const SchemaChange *change);

#endif /* PAIMON_SCHEMA_CHANGE_H */
