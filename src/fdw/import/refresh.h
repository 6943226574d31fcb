/*
 * refresh.h
 *	  Altering a foreign table to match what it stands for.
 */
#ifndef PAIMON_REFRESH_H
#define PAIMON_REFRESH_H

#include "bridge/source.h"

/* What was done to a column or a relation, in the database's encoding. */
typedef struct Change
{
	const char *object; /* NULL for a foreign table's own comment */
	const char *action;
} Change;

typedef struct ChangeList
{
	Change *items;
	int count;
} ChangeList;

extern void change_list_add(ChangeList *changes, const char *object, const char *action);

/*
 * Runs the statement, and adds the action to the list.  If what depends on the
 * relation rules it out, adds "not <action>: <reason>" and returns false.
 */
extern bool change_try(ChangeList *changes, const char *object, const char *action,
					   const char *sql);

/* The caller holds ShareUpdateExclusiveLock.  Only a change takes a lock that stops readers. */
extern ChangeList foreign_table_refresh(Oid relid, const Source *source);

/* Has the foreign table stand for another table of its database.  The names are in UTF-8. */
extern void foreign_table_set_name(Oid relid, const char *database, const char *table);

#endif /* PAIMON_REFRESH_H */
