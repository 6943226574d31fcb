/*
 * store.h
 *	  Queries on the extension's own tables.
 *
 * They run as the owner of those tables and see every committed change,
 * whatever the isolation level.  Values go in and come out as text, in the
 * database's encoding; NULL is NULL.
 */
#ifndef PAIMON_STORE_H
#define PAIMON_STORE_H

#include "base/base.h"

typedef struct StoreRows
{
	const char ***items;
	int count; /* of a change without RETURNING: the rows changed */
} StoreRows;

/* False if this database does not have the extension. */
extern bool store_exists(void);

/*
 * The same, but it then stays until the transaction ends.  Whoever calls this
 * before locking any table cannot deadlock with DROP EXTENSION.
 */
extern bool store_lock(void);

/* The query must be a literal: its plan is kept under its address. */
extern StoreRows store_run(const char *query, const char *const *arguments, int narguments);

#define STORE(query, ...) \
	store_run((query), (const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})))

extern const char *store_number(int64 number);
extern int64 stored_number(const char *value); /* 0 for NULL */
extern bool stored_flag(const char *value);	   /* false for NULL */

#endif /* PAIMON_STORE_H */
