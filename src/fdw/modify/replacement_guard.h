/*
 * replacement_guard.h
 *	  Keeps an INSERT into a keyed table from replacing a row that it cannot see.
 */
#ifndef PAIMON_REPLACEMENT_GUARD_H
#define PAIMON_REPLACEMENT_GUARD_H

#include "fdw/modify/modify_methods.h"
#include "table/write/statements.h"

/* Adds a check to the request, if the INSERT needs one. */
extern void replacement_guard_install(StatementRequest *request, const ModifyTarget *target,
									  const Source *source);

#endif /* PAIMON_REPLACEMENT_GUARD_H */
