/*
 * shared_scan.c
 *	  The queue of splits that the processes of a parallel scan share.
 */
#include "postgres.h"

#include "fdw/exec/shared_scan.h"

const Split *
shared_scan_next(SharedScan *shared)
{
	uint32 index = pg_atomic_fetch_add_u32(&shared->next_split, 1);

	if (index >= shared->nsplits)
		return NULL;
	return split_deserialize(bytes_of((char *) shared + shared->offsets[index],
									  shared->offsets[index + 1] - shared->offsets[index]));
}
