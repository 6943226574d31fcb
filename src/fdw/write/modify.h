/*
 * modify.h
 *	  INSERT, UPDATE, DELETE and COPY: from the server's callbacks to the kind of
 *	  foreign table that is being changed.
 */
#ifndef PAIMON_MODIFY_H
#define PAIMON_MODIFY_H

#include "foreign/fdwapi.h"

#include "fdw/source.h"

typedef struct ModifyTarget
{
	Relation relation;
	Oid serverid;
	Oid userid; /* whose mapping is used */
	CmdType command;
	bool ignores_conflicts; /* ON CONFLICT DO NOTHING */
	EState *estate;
	const Bitmapset *assigned_columns; /* by an UPDATE, offset as in the range table */
	bool may_repeat_rows;			   /* a join may deliver an old row twice */
} ModifyTarget;

/* Rows are in the foreign table's shape.  They run in an arena that lasts for the row. */
typedef struct ModifyMethods
{
	/* Whether these methods serve the Paimon object that a foreign table names. */
	bool (*serves)(const SourceName *name);

	void *(*begin)(const ModifyTarget *target);

	/* False if no row was changed.  They may replace the new row with what was stored. */
	bool (*insert)(void *state, TupleTableSlot *new_row);
	bool (*update)(void *state, TupleTableSlot *old_row, TupleTableSlot *new_row);
	bool (*remove)(void *state, TupleTableSlot *old_row);

	/* Not called after an error. */
	void (*end)(void *state);
} ModifyMethods;

/* Fills in the routine's callbacks for changing rows. */
extern void modify_install(FdwRoutine *routine);

#endif /* PAIMON_MODIFY_H */
