/*
 * shared_scan.c
 *	  The queue of splits that the processes of a parallel scan share.
 */
#include "postgres.h"

#include "fdw/exec/shared_scan.h"

const Split *
shared_scan_split(const SharedScan *shared, uint32 index)
{
	if (index >= shared->nsplits)
		return NULL;
	return split_deserialize(bytes_of((const char *) shared + shared->offsets[index],
									  shared->offsets[index + 1] - shared->offsets[index]));
}

const Split *
shared_scan_next(SharedScan *shared)
{
	return shared_scan_split(shared, pg_atomic_fetch_add_u32(&shared->next_split, 1));
}
