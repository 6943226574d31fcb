/*
 * signatures.h
 *	  Which of the server's functions and operators have kernels.
 */
#ifndef PAIMON_SIGNATURES_H
#define PAIMON_SIGNATURES_H

#include "compute/kernels/kernels.h"
#include "fdw/translate/call_site.h"

typedef struct Signature Signature;

/* NULL if no kernel takes arguments of those types. */
extern const Signature *signature_find(const CallSite *site);

/*
 * Gives the kernel, and the type of its result, to a call that has all the site's
 * arguments. Does nothing if a constant or the collation rules the kernel out.
 */
extern void signature_apply(const Signature *signature, const CallSite *site, Expression *call);

/* The same for IN and NOT IN, where the call's only argument is the value to be found. */
extern void list_search_apply(const ScalarArrayOpExpr *search, Expression *call);

#endif /* PAIMON_SIGNATURES_H */
