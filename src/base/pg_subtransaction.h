/*
 * pg_subtransaction.h
 *	  Trying something that may raise one of the server's errors.
 */
#ifndef PAIMON_PG_SUBTRANSACTION_H
#define PAIMON_PG_SUBTRANSACTION_H

/* NULL, or the error that rolled the action back, in the current memory context. */
extern ErrorData *subtransaction_try(void (*action)(void *), void *arg);

#endif /* PAIMON_PG_SUBTRANSACTION_H */
