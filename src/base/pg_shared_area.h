/*
 * pg_shared_area.h
 *	  A few kilobytes of shared memory, whether or not the library is preloaded.
 */
#ifndef PAIMON_PG_SHARED_AREA_H
#define PAIMON_PG_SHARED_AREA_H

#include "base/base.h"

/*
 * The server's area of that name, which starts zeroed.  If the server has no room
 * left, the area is private to this process: use it only for hints.
 */
extern void *shared_area(const char *name, size_t size);

#endif /* PAIMON_PG_SHARED_AREA_H */
