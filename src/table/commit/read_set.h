/*
 * read_set.h
 *	  The buckets of a table on which a transaction depends, and since when.
 */
#ifndef PAIMON_READ_SET_H
#define PAIMON_READ_SET_H

#include "table/version.h"

typedef struct ReadPoint
{
	int64_t snapshot; /* 0 if the table had none */
	int64_t millis;	  /* its commit time, since a rollback frees its id for another */
} ReadPoint;

/* For a change that depends on no snapshot.  It is later than any. */
#define NOTHING_READ ((ReadPoint){INT64_MAX, 0})

typedef struct BucketRead
{
	Bytes identity;
	ReadPoint earliest;
} BucketRead;

typedef struct ReadSet
{
	Arena *arena;
	BucketRead **items;
	int count;
	HashMap *by_identity;
} ReadSet;

static inline ReadPoint
read_point_earlier(ReadPoint a, ReadPoint b)
{
	return b.snapshot < a.snapshot ? b : a;
}

extern ReadPoint read_point_of(const TableVersion *version);

/* It lives in the arena that is current now. */
extern ReadSet *read_set_create(void);

/* Adds the file's bucket, unless nothing was read. */
extern void read_set_add(ReadSet *set, const DataFile *file, ReadPoint point);
extern void read_set_add_all(ReadSet *set, const ReadSet *other);

/* NULL if the file's bucket was not read. */
extern const BucketRead *read_set_find(const ReadSet *set, const DataFile *file);

#endif /* PAIMON_READ_SET_H */
