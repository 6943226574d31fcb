/*
 * grouping.h
 *	  Numbering the distinct keys of rows.
 *
 * Keys are told apart by their bits, which is never coarser than SQL's
 * equality; whoever merges the groups afterwards settles the rest.
 */
#ifndef PAIMON_GROUPING_H
#define PAIMON_GROUPING_H

#include "base/calendar.h"
#include "vector/batch.h"

typedef struct GroupKey
{
	int column;
	const DataType *type;

	/*
	 * If not 0, timestamps may share a group when they are in the same minute,
	 * hour or day, of this many seconds, on the zone's clock.  The group's key
	 * is then some time in that period.
	 */
	int64_t period;
	TimeZone zone;
} GroupKey;

typedef struct Grouping Grouping;

/* It grows in the current arena. */
extern Grouping *grouping_create(const GroupKey *keys, int nkeys);

/* The group of each selected row of the batch.  New groups take the next numbers. */
extern void grouping_assign(Grouping *grouping, BatchReader *reader, uint32_t *groups);

/* The group of one row's keys, which it may alter. */
extern uint32_t grouping_find(Grouping *grouping, Value *keys);

extern int grouping_count(const Grouping *grouping);
extern Value grouping_key(const Grouping *grouping, int group, int key);

#endif /* PAIMON_GROUPING_H */
