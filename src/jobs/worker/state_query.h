/*
 * state_query.h
 *	  Queries on the extension's own tables.
 *
 * They run as the owner of those tables and see every committed change,
 * whatever the isolation level.  Values go in and come out as text, in the
 * database's encoding; NULL is NULL.
 */
#ifndef PAIMON_STATE_QUERY_H
#define PAIMON_STATE_QUERY_H

#include "base/base.h"

typedef struct StateRows
{
	const char ***items;
	int count; /* of a change without RETURNING: the rows changed */
} StateRows;

/* False if this database does not have the extension. */
extern bool state_tables_exist(void);

/*
 * The same, and keeps the extension until the transaction ends.  Call this before
 * locking any table, or DROP EXTENSION could deadlock with the caller.
 */
extern bool state_tables_lock(void);

/* Newer tables, and newer columns of paimon.subscription, come with ALTER EXTENSION UPDATE. */
extern bool state_has_table(const char *name);
extern bool state_has_column(const char *name);

/* The query must be a literal: its plan is kept under its address. */
extern StateRows state_query(const char *query, const char *const *arguments, int narguments);

#define STATE_QUERY(query, ...) \
	state_query((query), (const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})))

extern const char *state_argument(int64 number);
extern int64 state_number(const char *value); /* 0 for NULL */
extern bool state_flag(const char *value);	  /* false for NULL */

#endif /* PAIMON_STATE_QUERY_H */
