/*
 * discards.h
 *	  Telling the user what a change of history is about to discard.
 */
#ifndef PAIMON_DISCARDS_H
#define PAIMON_DISCARDS_H

#include "catalog/branches.h"

/* The subject is such as: Paimon table "sales.orders".  Says nothing if nothing is discarded. */
extern void discards_announce(const Rewind *rewind, const char *subject);

/* Names the consumers that would skip the commits which follow that snapshot. */
extern void discards_announce_consumers(const TableDir *dir, int64_t last_kept);

#endif /* PAIMON_DISCARDS_H */
