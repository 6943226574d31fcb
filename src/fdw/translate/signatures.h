/*
 * signatures.h
 *	  Which of the server's functions and operators have kernels.
 */
#ifndef PAIMON_SIGNATURES_H
#define PAIMON_SIGNATURES_H

#include "nodes/primnodes.h"

#include "compute/kernels/kernels.h"

/* A call of a function, an operator or a cast through text. */
typedef struct CallSite
{
	const char *name; /* NULL unless it is built in; "::" for a cast through text */
	List *args;
	Oid result_type;
	Oid collation;
	bool is_strict;
} CallSite;

typedef struct Signature Signature;

/* False if the node is no such call. */
extern bool call_site_of(Node *node, CallSite *site);

/* NULL if no kernel takes arguments of those types. */
extern const Signature *signature_find(const CallSite *site);

/*
 * Gives the kernel, and the type of its result, to a call that has all the site's
 * arguments. Does nothing if a constant or the collation rules the kernel out.
 */
extern void signature_apply(const Signature *signature, const CallSite *site, Expression *call);

/* The same for IN and NOT IN, where the call's only argument is the value to be found. */
extern void list_search_apply(const ScalarArrayOpExpr *search, Expression *call);

/* The field that the first argument of extract() or date_trunc() names; false if we have none. */
extern bool time_field_of(const Node *arg, TimeField *field);

#endif /* PAIMON_SIGNATURES_H */
