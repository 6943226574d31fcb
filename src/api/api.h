/*
 * api.h
 *	  What the paimon.* functions share: arguments, servers and results.
 *
 * Strings are UTF-8 on this side.  Arguments are numbered from 0.
 */
#ifndef PAIMON_API_H
#define PAIMON_API_H

#include "fmgr.h"

#include "catalog/catalog.h"

/* Raises 22023 for a NULL, naming the argument as the function's declaration does. */
extern void arg_require(FunctionCallInfo fcinfo, int position);

extern const char *arg_string(FunctionCallInfo fcinfo, int position); /* required */
extern const char *arg_string_or_null(FunctionCallInfo fcinfo, int position);
extern bool arg_flag(FunctionCallInfo fcinfo, int position); /* NULL is false */

/* A bigint that must not be negative; the fallback for a NULL. */
extern int64 arg_count(FunctionCallInfo fcinfo, int position, int64 fallback);

/* The elements of a text[]; none for a NULL. */
extern StringList arg_strings(FunctionCallInfo fcinfo, int position);

/* The members of a jsonb object, whose scalars are taken as text; none for a NULL. */
extern Properties arg_properties(FunctionCallInfo fcinfo, int position);

/* A required regclass, which is not locked yet. */
extern Oid arg_relation(FunctionCallInfo fcinfo, int position);

/* The server that an argument names, and its catalog.  Both check USAGE. */
extern Oid arg_server(FunctionCallInfo fcinfo, int position);
extern Catalog *arg_catalog(FunctionCallInfo fcinfo, int position);

#define MAX_RESULT_COLUMNS 16

/* A result, filled from left to right.  It starts zeroed. */
typedef struct ResultRow
{
	Datum values[MAX_RESULT_COLUMNS];
	bool nulls[MAX_RESULT_COLUMNS];
	int count;
} ResultRow;

extern void row_add(ResultRow *row, Datum value);
extern void row_add_null(ResultRow *row);
extern void row_add_string(ResultRow *row, const char *string);	 /* NULL gives NULL */
extern void row_add_strings(ResultRow *row, StringList strings); /* text[] */
extern void row_add_size(ResultRow *row, int64 size);			 /* a negative gives NULL */
extern void row_add_time(ResultRow *row, int64 millis);			 /* 0 gives NULL */
extern void row_add_json(ResultRow *row, const char *json);		 /* jsonb; NULL gives NULL */

/* The row as a value of the function's composite result type. */
extern Datum row_result(FunctionCallInfo fcinfo, ResultRow *row);

/*
 * The body of a function that returns a set of composites, one row per call.
 * begin runs once, in an arena that lasts until the set ends or is abandoned,
 * and returns the state.  next runs in an arena that lasts for one row.
 */
extern Datum rows_result(FunctionCallInfo fcinfo, void *(*begin)(FunctionCallInfo fcinfo),
						 bool (*next)(void *state, ResultRow *row));

#endif /* PAIMON_API_H */
