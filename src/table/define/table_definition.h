/*
 * table_definition.h
 *	  From what is asked of a new table to its first schema.
 */
#ifndef PAIMON_TABLE_DEFINITION_H
#define PAIMON_TABLE_DEFINITION_H

#include "spec/schema.h"

typedef struct TableDefinition
{
	const DataType *row_type; /* of scalars, ARRAYs, ROWs and VARIANTs; field ids are ignored */
	StringList primary_keys;
	StringList partition_keys;
	Properties options;
	const char *comment; /* may be NULL */
} TableDefinition;

/* Spells the options as Java does, and takes the keys out of them.  This comes first. */
extern void table_definition_normalize(TableDefinition *table);

/* Sets those of the options that the definition leaves unset. */
extern void table_definition_add_defaults(TableDefinition *table, const Properties *defaults);

/*
 * FAIL_BAD_ARGUMENT for a table that Java would refuse.  The schema's JSON has
 * the members that a REST catalog takes.
 */
extern const TableSchema *table_definition_schema(const TableDefinition *table);

/* As a schema spells the type.  The fields inside it are numbered from *next_id. */
extern Json *definition_type_json(const DataType *type, bool not_null, int *next_id);

#endif /* PAIMON_TABLE_DEFINITION_H */
