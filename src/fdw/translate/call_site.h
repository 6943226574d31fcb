/*
 * call_site.h
 *	  Functions, operators and casts through text, all seen as calls.
 */
#ifndef PAIMON_CALL_SITE_H
#define PAIMON_CALL_SITE_H

#include "access/transam.h"
#include "nodes/primnodes.h"

typedef struct CallSite
{
	const char *name; /* NULL unless it is built in; "::" for a cast through text */
	List *args;
	Oid result_type;
	Oid collation;
	bool is_strict;
} CallSite;

/* False if the node is no such call. */
extern bool call_site_of(Node *node, CallSite *site);

/* Another's function or operator of the same name can mean anything. */
static inline bool
is_built_in(Oid oid)
{
	return oid < FirstGenbkiObjectId;
}

/* NULL unless the node is a constant that is not NULL. */
static inline const Const *
literal_of(const Node *node)
{
	return IsA(node, Const) && !((const Const *) node)->constisnull ? (const Const *) node : NULL;
}

#endif /* PAIMON_CALL_SITE_H */
