/*
 * cache_functions.c
 *	  Watching and clearing the disk cache.
 */
#include "postgres.h"

#include "api/api.h"
#include "io/cache/file_cache.h"

PG_FUNCTION_INFO_V1(paimon_file_cache_report);
PG_FUNCTION_INFO_V1(paimon_clear_file_cache);

Datum
paimon_file_cache_report(PG_FUNCTION_ARGS)
{
	CacheStatus status = file_cache_status();
	ResultRow row = {0};

	row_add_size(&row, status.size_limit);
	row_add_size(&row, status.size);
	row_add_size(&row, status.entries);
	for (int i = 0; i < CACHE_COUNTERS; i++)
		row_add_size(&row, status.counters[i]);
	return row_result(fcinfo, &row);
}

Datum
paimon_clear_file_cache(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(file_cache_clear());
}
