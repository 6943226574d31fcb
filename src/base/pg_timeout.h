/*
 * pg_timeout.h
 *	  statement_timeout, for work that is put off until the commit.
 */
#ifndef PAIMON_PG_TIMEOUT_H
#define PAIMON_PG_TIMEOUT_H

/*
 * The server stops the statement's timer before it commits.  This runs it again,
 * to the same deadline, for as long as the action takes.  Clients retry after a
 * timeout, so the action must do nothing that an abort would not undo.
 */
extern void run_under_statement_timeout(void (*action)(void *), void *arg);

#endif /* PAIMON_PG_TIMEOUT_H */
