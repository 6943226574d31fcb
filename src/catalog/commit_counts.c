/*
 * commit_counts.c
 *	  Counts of this cluster's commits to each table, by which a worker learns that there is work.
 *
 * They go by the table's name alone, which is known without asking its catalog.
 */
#include "catalog/commit_counts.h"

#include <xxhash.h>

#include "base/pg_shared_area.h"

#define COMMIT_COUNTERS 1024

static uint32_t *
counters(void)
{
	static uint32_t *area = NULL;

	if (!area)
		area = shared_area("paimon_fdw commit counts", COMMIT_COUNTERS * sizeof(uint32_t));
	return area;
}

int
commit_counter_of(TableName name)
{
	uint64_t hash = XXH64(name.database, strlen(name.database), 0);

	return (int) (XXH64(name.table, strlen(name.table), hash) % COMMIT_COUNTERS);
}

uint32_t
commit_count(int counter)
{
	return __atomic_load_n(&counters()[counter], __ATOMIC_ACQUIRE);
}

void
commit_count_advance(TableName name)
{
	__atomic_fetch_add(&counters()[commit_counter_of(name)], 1, __ATOMIC_RELEASE);
}
