/*
 * pg_timeout.c
 *	  statement_timeout, for work that is put off until the commit.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "utils/timeout.h"

#include "base/pg_timeout.h"

static bool
timer_was_stopped(void)
{
	return StatementTimeout > 0 && !get_timeout_active(STATEMENT_TIMEOUT) &&
		   get_timeout_start_time(STATEMENT_TIMEOUT) >= GetCurrentStatementStartTimestamp();
}

void
run_under_statement_timeout(void (*action)(void *), void *arg)
{
	if (!timer_was_stopped())
	{
		action(arg);
		return;
	}

	/* After an error, it is the server that stops all timers. */
	enable_timeout_at(STATEMENT_TIMEOUT, get_timeout_finish_time(STATEMENT_TIMEOUT));
	action(arg);
	disable_timeout(STATEMENT_TIMEOUT, true);
	CHECK_FOR_INTERRUPTS();
}
