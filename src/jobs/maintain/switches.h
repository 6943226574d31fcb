/*
 * switches.h
 *	  Which foreign tables are maintained automatically.
 *
 * Option auto_maintenance is not enough, since a dump or a copy of the database
 * carries it along, to a second place from which the same lake would be expired.
 * Setting it also records a switch, which is not dumped and names its database.
 */
#ifndef PAIMON_SWITCHES_H
#define PAIMON_SWITCHES_H

#include "base/base.h"

typedef enum MaintenanceMode
{
	MAINTENANCE_OFF,	  /* it lacks the option, or nothing can be changed through it */
	MAINTENANCE_DISABLED, /* the option was set in another database */
	MAINTENANCE_ON,
} MaintenanceMode;

typedef struct MaintainedTable
{
	Oid relid;
	MaintenanceMode mode;
	int commit_counter;
	int64 definition; /* see table_definition_stamp() */
} MaintainedTable;

typedef struct MaintainedTables
{
	MaintainedTable *items;
	int count;
	bool has_switch; /* even if it is that of a server without tables */
} MaintainedTables;

/* False until ALTER EXTENSION UPDATE. */
extern bool maintenance_is_installed(void);

/* All our foreign tables, by OID.  The second form is cheap, and has only those that are on. */
extern MaintainedTables maintained_tables_all(void);
extern MaintainedTables maintained_tables_on(void);

/* Raises if it is not a Paimon table of ours. */
extern MaintainedTable maintained_table_of(Oid relid);

/* Changes whenever the foreign table's options or its server are altered; 0 once it is dropped. */
extern int64 table_definition_stamp(Oid relid);

/* The catalog is pg_class or pg_foreign_server. */
extern void maintenance_switch(Oid catalog, Oid object, bool is_on);

#endif /* PAIMON_SWITCHES_H */
