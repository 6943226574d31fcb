/*
 * coordinator.h
 *	  The background processes that run jobs: subscriptions and maintenance.
 */
#ifndef PAIMON_COORDINATOR_H
#define PAIMON_COORDINATOR_H

/* A job that may run, now or after a wait. */
typedef struct JobDemand
{
	int job;	 /* its number within its kind */
	int workers; /* how many it could use now */
} JobDemand;

typedef struct JobDemands
{
	JobDemand *items;
	int count;
} JobDemands;

typedef struct JobKind
{
	/* Called in a transaction, at each tick.  When no kind has a job, the coordinator exits. */
	JobDemands (*find)(void);

	/*
	 * Called outside a transaction, and returns when there is nothing to do.  With
	 * is_brief it returns after one piece of work, since the coordinator is the caller.
	 */
	void (*work)(int job, bool is_brief);
} JobKind;

/* When the library is loaded. */
extern void coordinator_add_kind(const JobKind *kind);

/* If the library is being preloaded, registers the process that resumes jobs. */
extern void coordinator_preload(void);
extern bool coordinator_is_preloaded(void);

/* Makes sure that this database has a coordinator when the transaction commits, or warns. */
extern void coordinator_require(void);

#endif /* PAIMON_COORDINATOR_H */
