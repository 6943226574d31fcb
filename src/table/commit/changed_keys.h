/*
 * changed_keys.h
 *	  Whether a snapshot of a keyed table has changed keys that a transaction read.
 */
#ifndef PAIMON_CHANGED_KEYS_H
#define PAIMON_CHANGED_KEYS_H

#include "table/commit/read_set.h"

typedef struct KeyCheck KeyCheck;

/* FAIL_CONFLICT if the table has another primary key by now. */
extern KeyCheck *key_check_create(const TableVersion *latest, const KeyReads *reads);

/* Only keys that were read before it count.  FAIL_MISSING_FILE if it expires meanwhile. */
extern bool snapshot_changes_keys(KeyCheck *check, const TableSnapshot *snapshot);

#endif /* PAIMON_CHANGED_KEYS_H */
