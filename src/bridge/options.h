/*
 * options.h
 *	  The options of servers, user mappings, foreign tables and columns.
 */
#ifndef PAIMON_OPTIONS_H
#define PAIMON_OPTIONS_H

#include "access/attnum.h"
#include "nodes/pg_list.h"

#include "base/properties.h"

/*
 * Each checks the options and returns them in UTF-8, under their canonical
 * names: lower case with underscores, and no alias.  "table.path" comes back as
 * "database" and "table", and "scan.timestamp-millis" as an "as_of" that
 * timestamptz's input function reads.  Locations are normalized, and choices
 * are in lower case.
 */
extern Properties options_of_server(Oid serverid);
extern Properties options_of_table(Oid relid);
extern Properties options_of_column(Oid relid, AttrNumber attnum);
extern Properties options_of_import(List *definitions);

/* A boolean option of the foreign table, or else of its server; false by default. */
extern bool table_option_is_on(Oid relid, const char *name);

/* How the column spells that option, in the database's encoding; NULL if it is not set. */
extern const char *table_option_spelling(Oid relid, const char *name);
extern const char *column_option_spelling(Oid relid, AttrNumber attnum, const char *name);

/* Of the role's own mapping, else PUBLIC's, else none.  *mappingid says which. */
extern Properties options_of_mapping(Oid serverid, Oid userid, Oid *mappingid);

/* Raises unless the role may own a server with these options. */
extern void options_require_privileges(const Properties *server_options, Oid ownerid);

#endif /* PAIMON_OPTIONS_H */
