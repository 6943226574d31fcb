/*
 * read_set.c
 *	  The keys and buckets of a table on which a transaction depends, and since when.
 */
#include "table/commit/read_set.h"

#include "spec/binary_row.h"
#include "table/live_files.h"
#include "table/write/key_log.h"

/* Of one column of the keys.  Strings are in allocations of their own. */
typedef struct KeyBounds
{
	Value least; /* NULL until there is a key */
	Value greatest;
	bool has_null;
} KeyBounds;

struct KeyReads
{
	const DataType *key_type;
	KeyLog *locked;
	KeyLog *changed;
	KeyBounds *bounds;
	ReadPoint verified;
};

ReadPoint
read_point_of(const TableVersion *version)
{
	const TableSnapshot *snapshot = version->snapshot;

	return snapshot ? (ReadPoint){snapshot->id, snapshot->time_millis} : (ReadPoint){0, 0};
}

void
read_point_list_add(ReadPointList *list, ReadPoint point)
{
	if (list->count == 0 || !read_points_equal(list->items[list->count - 1], point))
		*array_push(list->items, list->count) = point;
}

ReadSet *
read_set_create(void)
{
	ReadSet *set = mem_new(ReadSet);

	set->arena = arena_current();
	set->by_identity = hash_map_create();
	return set;
}

void
read_set_add(ReadSet *set, const DataFile *file, ReadPoint point)
{
	void **slot = hash_map_slot(set->by_identity, bucket_identity(file->partition, file->bucket));
	BucketRead *read = *slot;

	if (read)
	{
		read->earliest = read_point_earlier(read->earliest, point);
		return;
	}

	Arena *caller = arena_switch(set->arena);

	read = mem_copy(&(BucketRead){point}, sizeof(BucketRead));
	*slot = *array_push(set->items, set->count) = read;
	arena_switch(caller);
}

static KeyReads *
create_key_reads(const TableSchema *schema)
{
	const DataType *key_type = schema_project(schema, schema->primary_keys);
	Field *fields = mem_new_array(Field, key_type->nfields);
	KeyReads *reads = mem_new(KeyReads);

	reads->bounds = mem_new_array(KeyBounds, key_type->nfields);
	for (int i = 0; i < key_type->nfields; i++)
	{
		/* The schema may end with the statement.  Keys are scalars, so these copies are whole. */
		fields[i] =
			(Field){.id = key_type->fields[i].id, .name = string_copy(key_type->fields[i].name)};
		fields[i].type = mem_copy(key_type->fields[i].type, sizeof(DataType));
		reads->bounds[i] = (KeyBounds){NULL_VALUE, NULL_VALUE, false};
	}
	reads->key_type = type_row(fields, key_type->nfields);
	reads->locked = key_log_create();
	reads->changed = key_log_create();
	return reads;
}

static void
move_bound(Value *bound, const DataType *type, Value value)
{
	Value old = *bound;

	*bound = value_copy(type, value);
	if (!old.is_null && type->storage == STORAGE_BYTES)
		mem_free((void *) old.bytes.data);
}

static void
widen_bounds(KeyBounds *bounds, const DataType *type, Value value)
{
	bounds->has_null |= value.is_null;
	if (value.is_null)
		return;
	if (bounds->least.is_null || predicate_compare(type, value, bounds->least) < 0)
		move_bound(&bounds->least, type, value);
	if (bounds->greatest.is_null || predicate_compare(type, value, bounds->greatest) > 0)
		move_bound(&bounds->greatest, type, value);
}

void
read_set_add_key(ReadSet *set, const TableVersion *version, Bytes key, int level)
{
	Arena *caller = arena_switch(set->arena);

	if (!set->keys)
		set->keys = create_key_reads(version->schema);

	KeyReads *reads = set->keys;

	for (int i = 0; i < reads->key_type->nfields; i++)
	{
		const DataType *type = reads->key_type->fields[i].type;

		widen_bounds(&reads->bounds[i], type, binary_row_get(key, i, type));
	}
	reads->verified = (ReadPoint){0};
	key_log_add(level == LOCK_LEVEL ? reads->locked : reads->changed, key,
				(KeyEvent){.level = level, .read = read_point_of(version)});
	arena_switch(caller);
}

void
read_set_end_level(ReadSet *set, int level, bool committed)
{
	if (set->keys)
		key_log_end_level(set->keys->changed, level, committed);
}

ReadPointList
read_set_points(const ReadSet *set)
{
	ReadPointList points = {0};

	for (int i = 0; i < set->count; i++)
		read_point_list_add(&points, set->items[i]->earliest);
	if (set->keys)
	{
		key_log_list_reads(set->keys->locked, &points);
		key_log_list_reads(set->keys->changed, &points);
	}
	return points;
}

const BucketRead *
read_set_find(const ReadSet *set, const DataFile *file)
{
	return hash_map_get(set->by_identity, bucket_identity(file->partition, file->bucket));
}

const DataType *
key_reads_type(const KeyReads *reads)
{
	return reads->key_type;
}

bool
key_reads_precede(const KeyReads *reads, Bytes key, int64_t snapshot)
{
	return key_log_was_read_before(reads->changed, key, snapshot) ||
		   key_log_was_read_before(reads->locked, key, snapshot);
}

static const Predicate *
add_bound(const Predicate *predicate, PredicateKind kind, int column, const DataType *type,
		  Value bound)
{
	return predicate_combine(
		PREDICATE_AND, predicate,
		predicate_leaf(kind, column, type, mem_copy(&bound, sizeof(bound)), 1));
}

const Predicate *
key_reads_bounds(const KeyReads *reads)
{
	const Predicate *all = NULL;

	for (int i = 0; i < reads->key_type->nfields; i++)
	{
		const DataType *type = reads->key_type->fields[i].type;
		KeyBounds bounds = reads->bounds[i];

		if (bounds.has_null || bounds.greatest.is_null)
			continue;

		/* Only an equality tells which bucket to look in. */
		if (predicate_compare(type, bounds.least, bounds.greatest) == 0)
			all = add_bound(all, PREDICATE_IN, i, type, bounds.least);
		else
			all = add_bound(add_bound(all, PREDICATE_GREATER_EQUAL, i, type, bounds.least),
							PREDICATE_LESS_EQUAL, i, type, bounds.greatest);
	}
	return all;
}

ReadPoint *
key_reads_verified(KeyReads *reads)
{
	return &reads->verified;
}
