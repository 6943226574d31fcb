/*
 * key_order.h
 *	  Putting a window's records in key order.
 */
#ifndef PAIMON_KEY_ORDER_H
#define PAIMON_KEY_ORDER_H

#include "table/merge/key_window.h"

typedef struct RecordIds
{
	RecordId *items;
	int count;
} RecordIds;

/* The records that are not marked as replaced, of which no two may share a key. */
extern RecordIds window_ordered_survivors(const KeyWindow *window);

#endif /* PAIMON_KEY_ORDER_H */
