/*
 * expiry_functions.c
 *	  paimon.expire_snapshots, remove_orphan_files.
 */
#include "postgres.h"

#include "api/api.h"
#include "base/error.h"

PG_FUNCTION_INFO_V1(paimon_expire_snapshots);
PG_FUNCTION_INFO_V1(paimon_remove_orphan_files);

Datum
paimon_expire_snapshots(PG_FUNCTION_ARGS)
{
	fail(FAIL_UNSUPPORTED, "paimon.expire_snapshots is not implemented");
}

Datum
paimon_remove_orphan_files(PG_FUNCTION_ARGS)
{
	fail(FAIL_UNSUPPORTED, "paimon.remove_orphan_files is not implemented");
}
