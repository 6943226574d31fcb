/*
 * partition_functions.c
 *	  paimon.expire_partitions.
 */
#include "postgres.h"

#include "api/api.h"
#include "base/error.h"

PG_FUNCTION_INFO_V1(paimon_expire_partitions);

Datum
paimon_expire_partitions(PG_FUNCTION_ARGS)
{
	fail(FAIL_UNSUPPORTED, "paimon.expire_partitions is not implemented");
}
