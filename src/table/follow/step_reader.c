/*
 * step_reader.c
 *	  The rows of a step of catching up.
 *
 * A new record of a keyed table does not say what its row now is: it may be
 * partial, a term of an aggregate, late, or an ignored delete.  So only its key
 * is taken, and the row is looked up by an ordinary scan, which knows all that.
 */
#include "table/follow/step_reader.h"

#include "spec/binary_row.h"

/* Keys that are looked up together: enough to make up for opening the bucket's files. */
#define KEYS_PER_LOOKUP 65536

typedef struct Key
{
	Value value;
	bool is_found;
} Key;

struct StepReader
{
	const CatchUp *plan;
	const Step *step;
	BatchReader *records; /* of the step's splits: its rows, or else the changed keys */

	const DataType *key_type;
	const BucketFiles *bucket; /* NULL if it has no files left */

	/* These last for one lookup. */
	Arena *arena;
	HashMap *keys_by_encoding;
	Key **keys;
	int nkeys;
	BatchReader *found;
	BatchReader *missing; /* the keys that have no row; NULL until "found" has ended */
};

/* A reader of ROW values in memory.  Columns that they lack are NULL. */
typedef struct ValueReader
{
	BatchReader reader;
	const int *positions; /* of each column among a value's items, or -1 */
	const Value *values;  /* from the current batch on */
	int count;
} ValueReader;

static bool
values_advance(BatchReader *reader)
{
	ValueReader *self = (ValueReader *) reader;

	if (self->count == reader->nrows)
		return false;
	self->values += reader->nrows;
	self->count -= reader->nrows;
	reader->nrows = LESSER(self->count, BATCH_ROWS);
	return true;
}

static const Vector *
values_column(BatchReader *reader, int column)
{
	const ValueReader *self = (ValueReader *) reader;
	int position = self->positions[column];
	Vector *vector = vector_create(reader->row_type->fields[column].type, reader->nrows);

	for (int row = 0; row < reader->nrows; row++)
		vector_append(vector, position < 0 ? NULL_VALUE : self->values[row].items[position]);
	return vector;
}

static BatchReader *
values_open(const DataType *row_type, const DataType *value_type, const Value *values, int count)
{
	static const BatchReaderOps ops = {values_advance, values_column};
	ValueReader *self = mem_new(ValueReader);

	batch_reader_init(&self->reader, &ops, row_type);
	self->positions = type_positions(row_type, value_type);
	self->values = values;
	self->count = count;
	return &self->reader;
}

BatchReader *
rebuilt_partitions_open(const CatchUp *plan)
{
	return values_open(plan->request.row_type, plan->request.version->schema->partition_type,
					   plan->rebuilt_partitions, plan->nrebuilt);
}

static BatchReader *
open_splits(TableScan *scan, SplitList splits)
{
	return table_scan_open(scan, split_list_next, mem_copy(&splits, sizeof(splits)));
}

/* The keys of the reader's selected rows.  They last as its batch does. */
static Value *
keys_of_batch(const DataType *key_type, BatchReader *reader, Bytes **encodings)
{
	Arena *caller = arena_switch(reader->batch_arena);
	const int *columns = type_positions(key_type, reader->row_type);
	Value *keys = mem_new_array(Value, reader->selection.count);

	*encodings = mem_new_array(Bytes, reader->selection.count);
	for (int i = 0; i < reader->selection.count; i++)
	{
		keys[i] = value_of_items(mem_new_array(Value, key_type->nfields), key_type->nfields);
		for (int j = 0; j < key_type->nfields; j++)
			keys[i].items[j] =
				vector_get(batch_column(reader, columns[j]), selection_row(reader->selection, i));
		(*encodings)[i] = binary_row_encode(key_type, keys[i].items);
	}
	arena_switch(caller);
	return keys;
}

static void
collect_keys(StepReader *self)
{
	self->keys_by_encoding = hash_map_create();
	self->keys = NULL;
	self->nkeys = 0;
	while (self->nkeys < KEYS_PER_LOOKUP && batch_next(self->records))
	{
		Bytes *encodings;
		const Value *values = keys_of_batch(self->key_type, self->records, &encodings);

		for (int i = 0; i < self->records->selection.count; i++)
		{
			void **slot = hash_map_slot(self->keys_by_encoding, encodings[i]);

			if (*slot)
				continue;

			Key *key = mem_new(Key);

			key->value = value_copy(self->key_type, values[i]);
			*slot = *array_push(self->keys, self->nkeys) = key;
		}
	}
}

/* An IN list for each key column, of the keys not found yet.  find_keys() drops false matches. */
static const Predicate *
predicate_of_keys(const StepReader *self, const DataType *row_type)
{
	const int *columns = type_positions(self->key_type, row_type);
	const Predicate *all = NULL;

	for (int j = 0; j < self->key_type->nfields; j++)
	{
		const DataType *type = self->key_type->fields[j].type;
		Value *literals = mem_new_array(Value, self->nkeys);
		int count = 0;

		for (int i = 0; i < self->nkeys; i++)
		{
			if (!self->keys[i]->is_found && !self->keys[i]->value.items[j].is_null)
				literals[count++] = self->keys[i]->value.items[j];
		}
		if (count == 0)
			return predicate_false();
		all = predicate_combine(PREDICATE_AND, all,
								predicate_leaf(PREDICATE_IN, columns[j], type, literals, count));
	}
	return all;
}

static BatchReader *
open_lookup(const StepReader *self, const DataType *row_type, bool in_every_bucket)
{
	const CatchUp *plan = self->plan;
	TableScan *scan = catch_up_scan(plan, row_type, predicate_of_keys(self, row_type));
	SplitList splits = {0};

	for (int i = 0; i < plan->live.count && in_every_bucket; i++)
		table_scan_plan_bucket(scan, plan->live.items[i], plan->index, &splits);
	if (self->bucket && !in_every_bucket)
		table_scan_plan_bucket(scan, self->bucket, plan->index, &splits);
	return open_splits(scan, splits);
}

/* Moves to the next batch that has any of the keys, and selects only those. */
static bool
find_keys(const StepReader *self, BatchReader *reader)
{
	while (batch_next(reader))
	{
		Bytes *encodings;

		keys_of_batch(self->key_type, reader, &encodings);

		Arena *caller = arena_switch(reader->batch_arena);
		uint16_t *rows = mem_new_array(uint16_t, reader->selection.count);
		int count = 0;

		arena_switch(caller);
		for (int i = 0; i < reader->selection.count; i++)
		{
			Key *key = hash_map_get(self->keys_by_encoding, encodings[i]);

			if (!key || key->is_found)
				continue;
			key->is_found = true;
			rows[count++] = (uint16_t) selection_row(reader->selection, i);
		}
		reader->selection = (Selection){rows, count};
		if (count > 0)
			return true;
	}
	return false;
}

static BatchReader *
open_missing(const StepReader *self)
{
	const CatchUpRequest *request = &self->plan->request;
	Value *values = mem_new_array(Value, self->nkeys);
	int count = 0;

	/* A key that has moved is left to the step of its new bucket, whichever runs first. */
	if (schema_keys_cross_partitions(request->version->schema))
	{
		BatchReader *elsewhere = open_lookup(self, self->key_type, true);

		while (find_keys(self, elsewhere))
			continue;
	}
	for (int i = 0; i < self->nkeys; i++)
	{
		if (!self->keys[i]->is_found)
			values[count++] = self->keys[i]->value;
	}
	return values_open(request->row_type, self->key_type, values, count);
}

/* For each group of changed keys, gives first their rows and then the keys that have none. */
static BatchReader *
next_of_lookups(StepReader *self)
{
	for (;;)
	{
		if (self->found && find_keys(self, self->found))
			return self->found;
		if (self->found && !self->missing)
			self->missing = open_missing(self);
		if (self->missing && batch_next(self->missing))
			return self->missing;

		arena_reset(self->arena);
		self->found = self->missing = NULL;
		collect_keys(self);
		if (self->nkeys == 0)
			return NULL;
		self->found = open_lookup(self, self->plan->request.row_type, false);
	}
}

BatchReader *
step_reader_next(StepReader *reader, bool *are_gone)
{
	*are_gone = false;
	if (reader->step->kind != STEP_LOOK_UP)
		return batch_next(reader->records) ? reader->records : NULL;

	Arena *caller = arena_switch(reader->arena);
	BatchReader *batch = next_of_lookups(reader);

	arena_switch(caller);
	*are_gone = batch && batch == reader->missing;
	return batch;
}

StepReader *
step_reader_open(const CatchUp *plan, const Step *step)
{
	const TableSchema *schema = plan->request.version->schema;
	StepReader *reader = mem_new(StepReader);
	TableScan *scan = plan->scan;

	reader->plan = plan;
	reader->step = step;
	reader->key_type = schema_project(schema, schema->primary_keys);
	if (step->kind == STEP_LOOK_UP)
	{
		reader->arena = arena_create("paimon key lookup");
		scan = catch_up_scan(plan, reader->key_type, NULL);
		scan->branches[0].request.view = VIEW_AUDIT_LOG; /* retractions too */
		for (int i = 0; i < plan->live.count && !reader->bucket; i++)
		{
			const BucketFiles *bucket = plan->live.items[i];

			if (bucket->bucket == step->bucket && bytes_equal(bucket->partition, step->partition))
				reader->bucket = bucket;
		}
	}
	reader->records = open_splits(scan, step->splits);
	return reader;
}
