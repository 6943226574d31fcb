/*
 * coordinator.h
 *	  The background processes of subscriptions.
 */
#ifndef PAIMON_COORDINATOR_H
#define PAIMON_COORDINATOR_H

/* If the library is being preloaded, registers the process that resumes subscriptions. */
extern void coordinator_preload(void);
extern bool coordinator_is_preloaded(void);

/* Makes sure that this database has a coordinator when the transaction commits, or warns. */
extern void coordinator_require(void);

#endif /* PAIMON_COORDINATOR_H */
