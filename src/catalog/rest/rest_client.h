/*
 * rest_client.h
 *	  Calls to a REST catalog: addresses, errors and paging.  For files in
 *	  catalog/ only.
 */
#ifndef PAIMON_REST_CLIENT_H
#define PAIMON_REST_CLIENT_H

#include "catalog/catalog_impl.h"
#include "catalog/rest/rest_auth.h"
#include "io/http/http.h"

typedef struct RestCatalog
{
	Catalog base;
	RestAuth auth;
} RestCatalog;

typedef struct RestCall
{
	const char *method; /* NULL for GET */
	StringList path;	/* what follows /v1/PREFIX; see REST_PATH */
	Properties query;
	const Json *body;
	const char *action; /* completes "could not ..." */
	bool at_most_once;	/* see HttpRequest */
} RestCall;

/* Segments, not escaped, for a call made within the enclosing block. */
#define REST_PATH(...) \
	((StringList){(const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__}))})

/* The segments that lead to a table, or to its branch. */
#define TABLE_SEGMENTS(name) "databases", (name).database, "tables", rest_object_name(name)

typedef struct RestReply
{
	int code;				/* 200 for any success; an error's own code outranks HTTP's */
	const Json *json;		/* of a success; NULL if a change was answered with nothing */
	const char *subject;	/* of an error, in lower case: "database", "table", ...; or NULL */
	const char *detail;		/* of an error: the catalog's words and the request id */
	bool is_protocol_error; /* it is in the catalog's format, so no proxy made it up */
	bool was_repeated;		/* an earlier attempt may have been carried out */
} RestReply;

/* Returns refusals too, and raises only if no intelligible reply came. */
extern RestReply rest_try(Catalog *catalog, const RestCall *call);

/* Raises unless the reply is a success, and returns its JSON. */
extern const Json *rest_expect(Catalog *catalog, const RestCall *call, RestReply reply);

/* Whether the catalog answered "not found".  It need not say what kind of object is missing. */
static inline bool
rest_reply_is_missing(RestReply reply)
{
	return reply.code == 404 && reply.is_protocol_error;
}

/* Whether it also named the kind: for a route that the catalog may not have at all. */
static inline bool
rest_reply_names_missing(RestReply reply)
{
	return reply.code == 404 && reply.subject;
}

/* Whether the request is known to have had no effect. */
static inline bool
rest_reply_is_refusal(RestReply reply)
{
	return http_is_refusal(reply.code) && !reply.was_repeated;
}

/* Narrows a listing to a superset of the names that start with the prefix. */
extern void rest_call_add_pattern(RestCall *call, const char *parameter, const char *prefix);

/* A table's name in a path, with its branch; and the action of a call about it. */
extern const char *rest_object_name(TableName name);
extern const char *rest_action_on(const char *verb, TableName name);

typedef struct RestPager RestPager;

/*
 * Copies the call, and makes no request yet.  The list is the member of that
 * name.  check sees the first reply: it may raise a better error than
 * rest_expect() would, or return false if there is nothing to list.
 */
typedef bool (*PageCheck)(RestReply reply, const void *arg);
extern RestPager *rest_pager_open(Catalog *catalog, const RestCall *call, const char *member,
								  PageCheck check, const void *arg);

/* The item, which is NULL for a JSON null, is valid until the next call. */
extern bool rest_pager_next(RestPager *pager, const Json **item);

/* All the items, which must be strings, in the arena where the pager was opened. */
extern StringList rest_pager_names(RestPager *pager);

/* In rest_definitions.c; see CatalogOps. */
extern const Json *rest_list_definitions(Catalog *catalog, DefinitionKind kind,
										 const char *database, const char *prefix);

#endif /* PAIMON_REST_CLIENT_H */
