/*
 * hash_map.h
 *	  A map from runs of bytes to pointers.
 */
#ifndef PAIMON_HASH_MAP_H
#define PAIMON_HASH_MAP_H

#include "base/base.h"

typedef struct HashMap HashMap;

/* The map, and its copies of the keys, live in the arena that is current now. */
extern HashMap *hash_map_create(void);

/* NULL if the key is absent. */
extern void *hash_map_get(const HashMap *map, Bytes key);

/* Where the key's value is kept, NULL for a new key.  Valid until the next call. */
extern void **hash_map_slot(HashMap *map, Bytes key);

/* Does nothing if the key is absent. Neither allocates nor fails. */
extern void hash_map_remove(HashMap *map, Bytes key);

#endif /* PAIMON_HASH_MAP_H */
