/*
 * deferred_error.h
 *	  Keeping an error of any kind, a cancellation too, in order to raise it a little later.
 *
 * This is for getting out of a library first, or for a clean-up that catches errors
 * of its own.  No subtransaction is started, so the error must always be raised again.
 */
#ifndef PAIMON_DEFERRED_ERROR_H
#define PAIMON_DEFERRED_ERROR_H

#include "base/base.h"

typedef struct DeferredError DeferredError;

/* Runs action(arg).  Returns NULL, or what it raised, in the current arena. */
extern DeferredError *error_defer(void (*action)(void *), void *arg);

extern NORETURN void deferred_error_raise(DeferredError *error);

#endif /* PAIMON_DEFERRED_ERROR_H */
