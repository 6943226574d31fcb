/*
 * compat_explain.h
 *	  The server's functions for EXPLAIN, whose header was divided in 18.
 */
#ifndef PAIMON_COMPAT_EXPLAIN_H
#define PAIMON_COMPAT_EXPLAIN_H

#include "commands/explain.h"
#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif

#endif /* PAIMON_COMPAT_EXPLAIN_H */
