/*
 * definition.h
 *	  The SQL that defines a foreign table for a source.
 */
#ifndef PAIMON_DEFINITION_H
#define PAIMON_DEFINITION_H

#include "fdw/source.h"

/*
 * A name of at most 63 bytes in the database's encoding, which is then added to
 * those taken.  It is the UTF-8 name itself where that can be.
 */
extern const char *local_name(const char *name, StringList *taken);

/* Creates the foreign table, with those options, and its comments. */
extern void foreign_table_create(const Source *source, const char *schema, const char *name,
								 const Properties *options);

#endif /* PAIMON_DEFINITION_H */
