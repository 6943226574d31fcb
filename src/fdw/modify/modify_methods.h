/*
 * modify_methods.h
 *	  What each kind of foreign table that can be changed implements.
 */
#ifndef PAIMON_MODIFY_METHODS_H
#define PAIMON_MODIFY_METHODS_H

#include "nodes/execnodes.h"

#include "bridge/source.h"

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
	bool tests_ctid;				   /* its conditions use the table's ctid */
} ModifyTarget;

/* Rows are in the foreign table's shape.  They run in an arena that lasts for the row. */
typedef struct ModifyMethods
{
	/* Whether these methods serve the Paimon object that a foreign table names. */
	bool (*serves)(const SourceName *name);

	void *(*begin)(const ModifyTarget *target);

	/* May be NULL.  Fills in a row that is to be inserted, and says whether it did. */
	bool (*complete)(void *state, TupleTableSlot *new_row);

	/* False if no row was changed.  They may replace the new row with what was stored. */
	bool (*insert)(void *state, TupleTableSlot *new_row);
	bool (*update)(void *state, TupleTableSlot *old_row, TupleTableSlot *new_row);
	bool (*remove)(void *state, TupleTableSlot *old_row);

	/* Not called after an error. */
	void (*end)(void *state);
} ModifyMethods;

#endif /* PAIMON_MODIFY_METHODS_H */
