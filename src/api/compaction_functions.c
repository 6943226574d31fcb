/*
 * compaction_functions.c
 *	  paimon.compact, rescale.
 */
#include "postgres.h"

#include "api/api.h"
#include "base/error.h"

PG_FUNCTION_INFO_V1(paimon_compact);
PG_FUNCTION_INFO_V1(paimon_rescale);

Datum
paimon_compact(PG_FUNCTION_ARGS)
{
	fail(FAIL_UNSUPPORTED, "paimon.compact is not implemented");
}

Datum
paimon_rescale(PG_FUNCTION_ARGS)
{
	fail(FAIL_UNSUPPORTED, "paimon.rescale is not implemented");
}
