/*
 * key_set.h
 *	  Some primary keys, and the search for the buckets that hold them.
 *
 * Where keys move between partitions nothing records their place, so it takes a
 * scan of the key's columns.
 */
#ifndef PAIMON_KEY_SET_H
#define PAIMON_KEY_SET_H

#include "table/version.h"
#include "vector/batch.h"

/* With what is kept for each, so many take about 60 MB. */
#define MAX_SET_KEYS (512 * 1024)

typedef struct KeySet KeySet;

/* It lives in the arena that is current now. */
extern KeySet *key_set_create(const TableVersion *version);

/* The whole primary key, with any partition columns in it. */
extern const DataType *key_set_type(const KeySet *set);

/* Takes columns of that type with at most BATCH_ROWS rows, and numbers each row's key from 0. */
extern void key_set_add(KeySet *set, const Vector *const *columns, int count, uint32_t *numbers);
extern int key_set_count(const KeySet *set);

/* Some rows of one bucket that have keys of the set. */
typedef struct KeyMatches
{
	const DataFile *bucket;	 /* has only partition and bucket, and outlasts the search */
	BatchReader *reader;	 /* they are its selected rows */
	const uint32_t *numbers; /* of their keys */
} KeyMatches;

typedef void (*KeyVisitor)(void *arg, const KeyMatches *matches);

/* Reads those columns, which include the key.  Rows that wait for a compaction count too. */
extern void key_set_search(const KeySet *set, const TableVersion *version, const DataType *columns,
						   KeyVisitor visitor, void *arg);

#endif /* PAIMON_KEY_SET_H */
