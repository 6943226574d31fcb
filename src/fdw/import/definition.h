/*
 * definition.h
 *	  The SQL that defines a foreign table for a source.
 */
#ifndef PAIMON_DEFINITION_H
#define PAIMON_DEFINITION_H

#include "bridge/source.h"

/* Raises unless an option can hold the UTF-8 name, which is that of a "table", "column" or so. */
extern void require_local_name(const char *kind, const char *name);

/* Raises unless a foreign table can have all of the source's columns. */
extern void require_definable(const Source *source);

/*
 * A name of at most 63 bytes in the database's encoding, which is then added to
 * those taken.  It is the UTF-8 name itself where that can be.
 */
extern const char *local_name(const char *name, StringList *taken);

/* The names that no column can have. */
extern StringList system_column_names(void);

/* Pieces of SQL: a UTF-8 string, a field's natural type, and a column with that local name. */
extern const char *sql_literal(const char *utf8);
extern const char *sql_type(const DataType *type);
extern const char *sql_column(const Field *field, const char *name);

/* Runs utility statements. */
extern void sql_execute(const char *sql);

/* The comment of the table itself, or NULL. */
extern const char *source_comment(const Source *source);

/* Creates the foreign table, with those options, and its comments. */
extern void foreign_table_create(const Source *source, const char *schema, const char *name,
								 const Properties *options);

#endif /* PAIMON_DEFINITION_H */
