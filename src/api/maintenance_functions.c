/*
 * maintenance_functions.c
 *	  paimon.maintain.
 */
#include "postgres.h"

#include "api/api.h"
#include "base/error.h"

PG_FUNCTION_INFO_V1(paimon_maintain);

Datum
paimon_maintain(PG_FUNCTION_ARGS)
{
	fail(FAIL_UNSUPPORTED, "paimon.maintain is not implemented");
}
