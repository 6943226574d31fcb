/*
 * pg_deferred_error.c
 *	  A deferred error is the server's ErrorData.
 */
#include "postgres.h"

#include "base/deferred_error.h"

DeferredError *
error_defer(void (*action)(void *), void *arg)
{
	MemoryContext context = CurrentMemoryContext;
	ErrorData *volatile error = NULL;

	PG_TRY();
	{
		action(arg);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
	}
	PG_END_TRY();
	return (DeferredError *) error;
}

void
deferred_error_raise(DeferredError *error)
{
	ReThrowError((ErrorData *) error);
}
