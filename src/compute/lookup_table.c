/*
 * lookup_table.c
 *	  All the rows of a scan, kept so that those with a given key can be read again and again.
 *
 * Rows that do not fit in memory are partitioned on disk. A lookup reads one
 * partition, and first divides it further if it is large. So only the parts
 * that are asked for are ever divided.
 */
#include "compute/lookup_table.h"

#include "compute/row_loops.h"

#define SMALL_PARTITION_BYTES (64 * KIB)

/* Rows that share a key cannot be divided. */
#define MAX_DEPTH 4

typedef struct PartitionTree
{
	Partitions *partitions;
	struct PartitionTree *children[PARTITION_COUNT]; /* NULL until that partition is divided */
} PartitionTree;

/* Exactly one of the last three is set. */
struct LookupTable
{
	Arena *arena;
	const DataType *row_type;
	KeyList keys;
	Workspace *workspace;
	ColumnStore *all_rows;
	JoinTable *in_memory;
	PartitionTree *on_disk;
};

typedef struct MatchReader
{
	BatchReader reader;
	const JoinTable *table;
	uint32_t *rows; /* from the last that was read to the first */
	int nrows;
	const uint32_t *batch;
} MatchReader;

static PartitionTree *
tree_of(Partitions *partitions)
{
	PartitionTree *tree = mem_new(PartitionTree);

	tree->partitions = partitions;
	return tree;
}

static ColumnStore *
try_store_all(BatchReader *input, Workspace *workspace)
{
	Arena *caller = arena_switch(arena_create("paimon kept rows"));
	ColumnStore *store = column_store_create(input->row_type);

	arena_switch(caller);
	while (batch_next(input))
	{
		const Vector *const *vectors = batch_all_columns(input);

		arena_switch(input->batch_arena);
		column_store_append(store, vectors, input->selection);
		arena_switch(caller);
		if (workspace_is_full(workspace, store->arena, 1) || store->count > MAX_STORED_ROWS)
			return NULL;
	}
	return store;
}

LookupTable *
lookup_table_create(BatchReader *input, KeyList keys, Workspace *workspace)
{
	LookupTable *table = mem_new(LookupTable);

	*table = (LookupTable){arena_current(), input->row_type, keys, .workspace = workspace};
	if (keys.count == 0)
	{
		table->all_rows = try_store_all(input, workspace);
		return table->all_rows ? table : NULL;
	}

	JoinTable *rows = join_table_create(input->row_type, keys, KEEP_MATCHABLE);

	if (join_table_fill(rows, input, workspace))
		table->in_memory = rows;
	else
		table->on_disk = tree_of(join_table_spill(rows, input, workspace, 0));
	return table;
}

static bool
advance_matches(BatchReader *reader)
{
	MatchReader *self = (MatchReader *) reader;
	uint32_t *batch = scratch_array(uint32_t, LESSER(self->nrows, BATCH_ROWS));

	/* In the order of the table, as a scan would give them. */
	for (reader->nrows = 0; reader->nrows < BATCH_ROWS && self->nrows > 0; reader->nrows++)
		batch[reader->nrows] = self->rows[--self->nrows];
	self->batch = batch;
	return reader->nrows > 0;
}

static const Vector *
matched_column(BatchReader *reader, int column)
{
	const MatchReader *self = (MatchReader *) reader;

	return vector_take(self->table->rows->columns[column], self->batch, reader->nrows,
					   reader->selection);
}

static BatchReader *
open_matches(const LookupTable *table, const Vector *const *key)
{
	static const BatchReaderOps ops = {advance_matches, matched_column};
	MatchReader *self = mem_new(MatchReader);
	uint32_t row;

	batch_reader_init(&self->reader, &ops, table->row_type);
	self->table = table->in_memory;
	join_table_find(self->table, table->keys, key, (Selection){NULL, 1}, &row);
	for (; row != NO_KEY; row = join_table_next(self->table, row))
		*array_push(self->rows, self->nrows) = row;
	return &self->reader;
}

static PartitionTree *
divide(const LookupTable *table, const PartitionTree *tree, int partition, int depth)
{
	BatchReader *rows = partition_open(tree->partitions, partition);
	Arena *caller = arena_switch(table->arena);
	PartitionTree *child =
		tree_of(partitions_create(table->workspace, table->row_type, table->keys, depth, 1));

	arena_switch(caller);
	partitions_add_all(child->partitions, rows);
	partitions_finish(child->partitions);
	return child;
}

static BatchReader *
open_partition(const LookupTable *table, const Vector *const *key)
{
	PartitionTree *tree = table->on_disk;

	for (int depth = 1;; depth++)
	{
		int partition = partition_of(tree->partitions, key, 0);

		if (depth > MAX_DEPTH ||
			partition_size(tree->partitions, partition) <= SMALL_PARTITION_BYTES)
			return partition_open(tree->partitions, partition);
		if (!tree->children[partition])
			tree->children[partition] = divide(table, tree, partition, depth);
		tree = tree->children[partition];
	}
}

BatchReader *
lookup_table_open(LookupTable *table, const Value *key)
{
	if (table->all_rows)
		return column_store_open(table->all_rows);

	const Vector **vectors = mem_new_array(const Vector *, table->row_type->nfields);

	for (int i = 0; i < table->keys.count; i++)
		vectors[table->keys.items[i].column] = vector_of_one(table->keys.items[i].type, key[i]);
	return table->in_memory ? open_matches(table, vectors) : open_partition(table, vectors);
}
