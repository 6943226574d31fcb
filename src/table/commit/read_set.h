/*
 * read_set.h
 *	  The keys and buckets of a table on which a transaction depends, and since when.
 *
 * A bucket stands in for its rows where their keys are not known.
 */
#ifndef PAIMON_READ_SET_H
#define PAIMON_READ_SET_H

#include "table/version.h"

typedef struct ReadPoint
{
	int64_t snapshot; /* 0 if the table had none */
	int64_t millis;	  /* its commit time, since a rollback frees its id for another */
} ReadPoint;

/* Later than any snapshot. */
#define NOTHING_READ ((ReadPoint){INT64_MAX, 0})

typedef struct ReadPointList
{
	ReadPoint *items;
	int count;
} ReadPointList;

typedef struct KeyReads KeyReads;

typedef struct BucketRead
{
	ReadPoint earliest;
} BucketRead;

typedef struct ReadSet
{
	Arena *arena;
	BucketRead **items;
	int count;
	HashMap *by_identity;
	KeyReads *keys; /* NULL if there are none */
} ReadSet;

static inline ReadPoint
read_point_earlier(ReadPoint a, ReadPoint b)
{
	return b.snapshot < a.snapshot ? b : a;
}

static inline bool
read_points_equal(ReadPoint a, ReadPoint b)
{
	return a.snapshot == b.snapshot && a.millis == b.millis;
}

extern ReadPoint read_point_of(const TableVersion *version);

/* Does nothing if it equals the last. */
extern void read_point_list_add(ReadPointList *list, ReadPoint point);

/* It lives in the arena that is current now. */
extern ReadSet *read_set_create(void);

/* Adds the file's bucket. */
extern void read_set_add(ReadSet *set, const DataFile *file, ReadPoint point);

/* The level of a key that stays in the set when a subtransaction is rolled back. */
#define LOCK_LEVEL 0

/* Adds a primary key, as row_key() gives it, that was read from that version. */
extern void read_set_add_key(ReadSet *set, const TableVersion *version, Bytes key, int level);

/* A subtransaction has ended.  This does not fail. */
extern void read_set_end_level(ReadSet *set, int level, bool committed);

/* When its buckets and keys were read. */
extern ReadPointList read_set_points(const ReadSet *set);

/* NULL if the file's bucket was not read. */
extern const BucketRead *read_set_find(const ReadSet *set, const DataFile *file);

extern const DataType *key_reads_type(const KeyReads *reads);

/* Whether the key was read from a snapshot before that one. */
extern bool key_reads_precede(const KeyReads *reads, Bytes key, int64_t snapshot);

/* A predicate over the columns of the primary key that all the keys match.  It may be NULL. */
extern const Predicate *key_reads_bounds(const KeyReads *reads);

/* For the caller to keep the last snapshot that is known to have none of the keys changed. */
extern ReadPoint *key_reads_verified(KeyReads *reads);

#endif /* PAIMON_READ_SET_H */
