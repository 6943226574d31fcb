/*
 * hooks.h
 *	  Where the operators on batches meet the planner and the executor.
 */
#ifndef PAIMON_HOOKS_H
#define PAIMON_HOOKS_H

extern void hooks_install(void);

#endif /* PAIMON_HOOKS_H */
