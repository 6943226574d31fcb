/*
 * sort.h
 *	  Sorting that can be cancelled.
 */
#ifndef PAIMON_SORT_H
#define PAIMON_SORT_H

#include "base/base.h"

/* A stable sort whose comparison takes an argument, and which can be cancelled. */
extern void sort_stably(void *items, size_t count, size_t size,
						int (*compare)(const void *, const void *, void *), void *arg);

#endif /* PAIMON_SORT_H */
