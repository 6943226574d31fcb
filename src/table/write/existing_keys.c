/*
 * existing_keys.c
 *	  Whether a version of a table has a row with some key, asked for one key at a time.
 *
 * The executor wants each answer before it shows the next row.  A partition's
 * keys are looked up singly until that has cost as much as reading them all,
 * which is then done.  So a statement takes at most about twice the better way.
 */
#include "table/write/existing_keys.h"

#include "spec/binary_row.h"
#include "table/read/scan.h"
#include "table/write/key_marks.h"
#include "table/write/stored_rows.h"

/* So many keys can be read and noted in the time of one lookup. */
#define KEYS_PER_LOOKUP 5000

#define EXISTS 1

typedef struct PartitionKeys
{
	int64_t lookups;
	int64_t records; /* not counted before the second lookup */
	bool is_loaded;
} PartitionKeys;

struct ExistingKeys
{
	const TableVersion *version;
	Arena *arena;
	KeyShape key;
	KeyShape partition; /* the partition columns that are in the key */
	HashMap *partitions;
	KeyMarks *loaded;
};

ExistingKeys *
existing_keys_create(const TableVersion *version)
{
	const TableSchema *schema = version->schema;
	ExistingKeys *keys = mem_new(ExistingKeys);
	StringList names = {0};

	for (int i = 0; i < schema->partition_keys.count; i++)
	{
		if (string_list_find(schema->primary_keys, schema->partition_keys.items[i]) >= 0)
			string_list_add(&names, schema->partition_keys.items[i]);
	}

	const DataType *partition_type = schema_project(schema, names);

	*keys = (ExistingKeys){
		.version = version,
		.arena = arena_current(),
		.key = key_shape_of(schema, schema->row_type),
		.partition = {partition_type, type_positions(partition_type, schema->row_type)},
		.partitions = hash_map_create(),
		.loaded = key_marks_create(),
	};
	return keys;
}

static PartitionKeys *
partition_of_row(ExistingKeys *keys, const Value *row)
{
	void **slot = hash_map_slot(keys->partitions, row_key(keys->partition, row));

	if (!*slot)
	{
		Arena *caller = arena_switch(keys->arena);

		*slot = mem_new(PartitionKeys);
		arena_switch(caller);
	}
	return *slot;
}

static int64_t
count_records(const ExistingKeys *keys, const Predicate *partition)
{
	BucketList buckets = version_live_files(keys->version, keys->key.type, partition);
	double count = 0;

	for (int i = 0; i < buckets.count; i++)
	{
		for (int j = 0; j < buckets.items[i]->nfiles; j++)
			count += (double) buckets.items[i]->files[j]->row_count;
	}
	return (int64_t) LESSER(GREATER(count, 0), 1e18);
}

static void
load_keys(ExistingKeys *keys, const Predicate *partition)
{
	KeyShape in_scan = key_shape_of(keys->version->schema, keys->key.type);
	BatchReader *reader = stored_rows_open(keys->version, keys->key.type, partition);
	Value *values = mem_new_array(Value, in_scan.type->nfields);

	while (batch_next(reader))
	{
		Arena *caller = arena_switch(reader->batch_arena);

		for (int i = 0; i < reader->selection.count; i++)
			key_marks_add(keys->loaded, batch_key(reader, in_scan, i, values), EXISTS);
		arena_switch(caller);
	}
}

static void
load_if_worthwhile(ExistingKeys *keys, PartitionKeys *partition, HeldRows row)
{
	const Predicate *predicate = predicate_of_rows(row, keys->partition, keys->key.type);

	if (partition->lookups == 1)
		partition->records = count_records(keys, predicate);
	if (partition->lookups * KEYS_PER_LOOKUP < partition->records)
		return;
	load_keys(keys, predicate);
	partition->is_loaded = true;
}

static void
note_found(void *found, uint32_t mark)
{
	*(bool *) found = true;
}

bool
existing_keys_contain(ExistingKeys *keys, const Value *row, Bytes key)
{
	PartitionKeys *partition = partition_of_row(keys, row);
	bool found = false;

	if (!partition->is_loaded)
	{
		Arena *caller = arena_switch(arena_create("paimon key lookup"));
		HeldRow *held = &(HeldRow){.values = (Value *) row};
		HeldRows rows = {&held, 1, hash_map_create()};

		*hash_map_slot(rows.by_key, key) = held;
		if (partition->lookups > 0)
			load_if_worthwhile(keys, partition, rows);
		if (!partition->is_loaded)
			found = stored_rows_visit(keys->version, keys->key.type, rows, NULL, NULL) > 0;
		partition->lookups++;
		arena_delete(arena_switch(caller));
	}
	if (partition->is_loaded)
		key_marks_visit(keys->loaded, key, note_found, &found);
	return found;
}
