/*
 * branch_functions.c
 *	  paimon.rollback_to, create_branch, drop_branch, fast_forward, reset_consumer.
 */
#include "postgres.h"

#include "api/api.h"
#include "base/error.h"

PG_FUNCTION_INFO_V1(paimon_rollback_to);
PG_FUNCTION_INFO_V1(paimon_create_branch);
PG_FUNCTION_INFO_V1(paimon_drop_branch);
PG_FUNCTION_INFO_V1(paimon_fast_forward);
PG_FUNCTION_INFO_V1(paimon_reset_consumer);

Datum
paimon_rollback_to(PG_FUNCTION_ARGS)
{
	fail(FAIL_UNSUPPORTED, "paimon.rollback_to is not implemented");
}

Datum
paimon_create_branch(PG_FUNCTION_ARGS)
{
	fail(FAIL_UNSUPPORTED, "paimon.create_branch is not implemented");
}

Datum
paimon_drop_branch(PG_FUNCTION_ARGS)
{
	fail(FAIL_UNSUPPORTED, "paimon.drop_branch is not implemented");
}

Datum
paimon_fast_forward(PG_FUNCTION_ARGS)
{
	fail(FAIL_UNSUPPORTED, "paimon.fast_forward is not implemented");
}

Datum
paimon_reset_consumer(PG_FUNCTION_ARGS)
{
	fail(FAIL_UNSUPPORTED, "paimon.reset_consumer is not implemented");
}
