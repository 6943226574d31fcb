/*
 * shared_scan.c
 *	  The queue of splits that the processes of a parallel scan share.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "fdw/exec/shared_scan.h"

const Split *
shared_scan_split(const SharedScan *shared, uint32 index)
{
	if (index >= shared->nsplits)
		return NULL;
	return split_deserialize(bytes_of((const char *) shared + shared->offsets[index],
									  shared->offsets[index + 1] - shared->offsets[index]));
}

SplitList
shared_scan_all_splits(const SharedScan *shared)
{
	SplitList splits = {0};

	for (uint32 i = 0; i < shared->nsplits; i++)
	{
		CHECK_FOR_INTERRUPTS();
		*array_push(splits.items, splits.count) = *shared_scan_split(shared, i);
	}
	return splits;
}

uint32
shared_scan_claim(SharedScan *shared)
{
	return pg_atomic_fetch_add_u32(&shared->next_split, 1);
}
