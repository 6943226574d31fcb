/*
 * record_order.h
 *	  Which of the records of a key counts, and in what order they came.
 */
#ifndef PAIMON_RECORD_ORDER_H
#define PAIMON_RECORD_ORDER_H

#include "table/merge/key_window.h"

/* Under deduplicate or first-row: marks all but at most one record of each key as replaced. */
extern void window_pick_records(KeyWindow *window, const ReadRules *rules);

/* Under the same engines: the one that stands for a key's records, oldest first; or NULL. */
extern const Record *record_pick(const ReadRules *rules, const Record *records, int count);

/*
 * Links the records of each key that has several, and marks them as replaced.
 * Leaves a match for each such key at the start of the window's, and returns
 * how many those are.
 */
extern int window_link_records(KeyWindow *window);

/* The records of some keys.  Those of a key are adjacent, oldest first. */
typedef struct KeyGroups
{
	const Record *records;
	const int *starts; /* of each key's records, and one more for the end */
	int count;
	bool may_retract;
} KeyGroups;

/* The records that count, for so many such keys from the first-th on. */
extern KeyGroups window_group_records(const KeyWindow *window, int first, int count,
									  const ReadRules *rules);

#endif /* PAIMON_RECORD_ORDER_H */
