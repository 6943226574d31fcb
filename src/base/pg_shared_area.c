/*
 * pg_shared_area.c
 *	  A few kilobytes of shared memory, whether or not the library is preloaded.
 *
 * Like pg_prewarm, we draw on the spare room that the server sets aside.  An
 * overflowing lock table may have used that up, which must not fail a commit.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/shmem.h"
#include "utils/memutils.h"

#include "base/pg_shared_area.h"

void *
shared_area(const char *name, size_t size)
{
	MemoryContext context = CurrentMemoryContext;
	uint32 holdoff = InterruptHoldoffCount;
	void *volatile area = NULL;
	bool found;

	PG_TRY();
	{
		area = ShmemInitStruct(name, size, &found);
	}
	PG_CATCH();
	{
		/* ShmemInitStruct() releases its lock before it raises. */
		MemoryContextSwitchTo(context);
		FlushErrorState();
		InterruptHoldoffCount = holdoff;
	}
	PG_END_TRY();
	return area ? area : MemoryContextAllocZero(TopMemoryContext, size);
}
