/*
 * read_set.c
 *	  The buckets of a table on which a transaction depends, and since when.
 */
#include "table/commit/read_set.h"

#include "table/live_files.h"

ReadPoint
read_point_of(const TableVersion *version)
{
	const TableSnapshot *snapshot = version->snapshot;

	return snapshot ? (ReadPoint){snapshot->id, snapshot->time_millis} : (ReadPoint){0, 0};
}

ReadSet *
read_set_create(void)
{
	ReadSet *set = mem_new(ReadSet);

	set->arena = arena_current();
	set->by_identity = hash_map_create();
	return set;
}

static void
add_bucket(ReadSet *set, Bytes identity, ReadPoint point)
{
	void **slot = hash_map_slot(set->by_identity, identity);
	BucketRead *read = *slot;

	if (read)
	{
		read->earliest = read_point_earlier(read->earliest, point);
		return;
	}

	Arena *caller = arena_switch(set->arena);

	read = mem_copy(&(BucketRead){bytes_copy(identity), point}, sizeof(BucketRead));
	*slot = *array_push(set->items, set->count) = read;
	arena_switch(caller);
}

void
read_set_add(ReadSet *set, const DataFile *file, ReadPoint point)
{
	if (point.snapshot != NOTHING_READ.snapshot)
		add_bucket(set, bucket_identity(file->partition, file->bucket), point);
}

void
read_set_add_all(ReadSet *set, const ReadSet *other)
{
	for (int i = 0; i < other->count; i++)
		add_bucket(set, other->items[i]->identity, other->items[i]->earliest);
}

const BucketRead *
read_set_find(const ReadSet *set, const DataFile *file)
{
	return hash_map_get(set->by_identity, bucket_identity(file->partition, file->bucket));
}
