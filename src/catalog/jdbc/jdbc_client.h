/*
 * jdbc_client.h
 *	  Statements on the PostgreSQL database of a JDBC catalog.
 */
#ifndef PAIMON_JDBC_CLIENT_H
#define PAIMON_JDBC_CLIENT_H

#include "catalog/catalog_impl.h"

#define PARAMETERS(...) \
	((StringList){(const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__}))})
#define NO_PARAMETERS ((StringList){0})

typedef struct Statement
{
	const char *sql; /* several commands, if there are no parameters */
	StringList parameters;
	bool is_repeatable;
	const char *expected_errors; /* SQLSTATEs, with blanks between, that are not raised */
} Statement;

typedef struct StatementResult
{
	bool has_failed;
	int64_t count;	   /* of the rows that it returned or changed */
	StringList values; /* row by row; a NULL is "" */
} StatementResult;

extern StatementResult jdbc_execute(Catalog *catalog, Statement statement);

/* Creates those of Paimon's tables that are missing: the one for locks, or all the others. */
extern void jdbc_create_tables(Catalog *catalog, bool for_locks);

/* The option catalog_key, by which several catalogs share the tables. */
extern const char *jdbc_catalog_key(const Catalog *catalog);

extern const LockOps jdbc_lock;

#endif /* PAIMON_JDBC_CLIENT_H */
