/*
 * existing_keys.h
 *	  Whether a version of a table has a row with some key, asked for one key at a time.
 */
#ifndef PAIMON_EXISTING_KEYS_H
#define PAIMON_EXISTING_KEYS_H

#include "table/version.h"

typedef struct ExistingKeys ExistingKeys;

/* It lives in the arena that is current now, as the version must. */
extern ExistingKeys *existing_keys_create(const TableVersion *version);

/* Takes a value for each of the table's columns, and their row_key(). */
extern bool existing_keys_contain(ExistingKeys *keys, const Value *row, Bytes key);

#endif /* PAIMON_EXISTING_KEYS_H */
