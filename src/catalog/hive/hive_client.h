/*
 * hive_client.h
 *	  Calls to a Hive metastore.
 */
#ifndef PAIMON_HIVE_CLIENT_H
#define PAIMON_HIVE_CLIENT_H

#include "catalog/catalog_impl.h"
#include "catalog/hive/thrift_binary.h"

typedef struct HiveCall
{
	const char *method;
	Thrift *arguments;
	bool is_repeatable;

	/* The number of an exception, in the method's declaration, that is not raised; or 0. */
	int expected_exception;
} HiveCall;

typedef struct HiveReply
{
	Thrift *value; /* NULL from a method that returns nothing */
	bool is_exception;
} HiveReply;

/* The metastore's other exceptions are FAIL_REFUSED or FAIL_FORBIDDEN. */
extern HiveReply hive_call(Catalog *catalog, HiveCall call);

/* Who we tell the metastore that we are. */
extern const char *hive_user(const CatalogConfig *config);

extern const LockOps hive_lock;

#endif /* PAIMON_HIVE_CLIENT_H */
