/*
 * hash_store.h
 *	  Runs of key hashes, kept in memory at first and then in a temporary file.
 *
 * The hashes are big-endian, as in an index file.
 */
#ifndef PAIMON_HASH_STORE_H
#define PAIMON_HASH_STORE_H

#include "base/base.h"

#define HASH_SIZE 4
#define MAX_RUN_HASHES (256 * 1024)

typedef struct HashStore HashStore;

typedef struct HashRun
{
	int count;
	uint8_t *bytes; /* NULL if they are in the file */
	int64_t offset;
	const int32_t *group_starts; /* NULL until they are grouped by their first byte */
} HashRun;

/* It lives in the arena that is current now. */
extern HashStore *hash_store_create(void);

/* Copies 1 to MAX_RUN_HASHES hashes. */
extern HashRun hash_store_add(HashStore *store, Bytes hashes);

/* Valid until the next call. */
extern Bytes hash_store_read(HashStore *store, HashRun run);

/* Those that start with that byte, and perhaps others.  The first call reorders the whole run. */
extern Bytes hash_store_read_group(HashStore *store, HashRun *run, uint8_t first_byte);

#endif /* PAIMON_HASH_STORE_H */
