/*
 * row_guards.h
 *	  The barrier views, row security and definers through which a query reaches a foreign table.
 *
 * They hide rows as those are now.  History could show a row as it was before
 * it was hidden, and an INSERT could replace it, which neither can with a heap.
 */
#ifndef PAIMON_ROW_GUARDS_H
#define PAIMON_ROW_GUARDS_H

#include "nodes/execnodes.h"

#include "bridge/source.h"

/* For a scan as that user.  Raises if paimon_fdw.as_of would get round a guard. */
extern void row_guards_check_history(const EState *estate, Relation relation, Oid userid,
									 const Source *source);

/* The part of that which concerns a SECURITY DEFINER function, for a read that has no plan. */
extern void row_guards_check_definer(Relation relation, const Source *source);

/* The view or parent that may hide a row which an INSERT as that user replaces, or InvalidOid. */
extern Oid row_guard_of_insert(const EState *estate, Relation relation, Oid userid);

#endif /* PAIMON_ROW_GUARDS_H */
