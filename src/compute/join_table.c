/*
 * join_table.c
 *	  Rows in memory that can be found by their key: the build side of a hash join.
 */
#include "compute/join_table.h"

#include "compute/row_loops.h"

JoinTable *
join_table_create(const DataType *row_type, KeyList keys, KeptRows kept)
{
	Arena *caller = arena_switch(arena_create("paimon hash table"));
	JoinTable *table = mem_new(JoinTable);

	table->arena = arena_current();
	table->keys = keys;
	table->kept = kept;
	table->key_table = key_table_create(keys);
	table->rows = column_store_create(row_type);
	arena_switch(caller);
	return table;
}

static void
make_room_for_chains(JoinTable *table, int more)
{
	int count = table->rows->count;
	bool is_first = table->last_of_key == NULL;

	if (count + more <= table->capacity)
		return;

	Arena *caller = arena_switch(table->arena);

	table->capacity = count + GREATER(more, count);
	table->last_of_key = mem_resize(table->last_of_key, table->capacity * sizeof(uint32_t));
	table->previous_of_row = mem_resize(table->previous_of_row, table->capacity * sizeof(uint32_t));
	for (int row = 0; is_first && row < count; row++)
	{
		table->last_of_key[row] = row;
		table->previous_of_row[row] = NO_KEY;
	}
	arena_switch(caller);
}

static void
add_rows(JoinTable *table, const Vector *const *vectors, Selection rows)
{
	uint32_t *numbers = scratch_array(uint32_t, rows.count);
	int old_keys = key_table_count(table->key_table);
	Selection added = key_table_insert(table->key_table, vectors, rows, numbers);

	if (table->kept == KEEP_ONE_PER_KEY || (added.count == rows.count && !table->last_of_key))
	{
		column_store_append(table->rows, vectors, added);
		return;
	}
	make_room_for_chains(table, rows.count);
	memset(table->last_of_key + old_keys, 0xff, added.count * sizeof(uint32_t)); /* NO_KEY */
	for (int i = 0, row = table->rows->count; i < rows.count; i++, row++)
	{
		table->previous_of_row[row] = table->last_of_key[numbers[i]];
		table->last_of_key[numbers[i]] = row;
	}
	column_store_append(table->rows, vectors, rows);
}

bool
join_table_fill(JoinTable *table, BatchReader *input, Workspace *workspace)
{
	while (batch_next(input))
	{
		const Vector *const *vectors = batch_all_columns(input);
		Arena *caller = arena_switch(input->batch_arena);

		add_rows(table, vectors,
				 table->kept == KEEP_ALL ? input->selection
										 : keys_not_null(table->keys, vectors, input->selection));
		arena_switch(caller);
		if (workspace &&
			(workspace_is_full(workspace, table->arena, 1) || table->rows->count > MAX_STORED_ROWS))
			return false;
	}
	return true;
}

Partitions *
join_table_spill(JoinTable *table, BatchReader *input, Workspace *workspace, int depth)
{
	Partitions *partitions = partitions_create(workspace, input->row_type, table->keys, depth, 1);
	Arena *caller = arena_switch(table->arena);

	partitions_add_all(partitions, column_store_open(table->rows));
	arena_delete(arena_switch(caller));
	partitions_add_all(partitions, input);
	partitions_finish(partitions);
	return partitions;
}

void
join_table_find(const JoinTable *table, KeyList keys, const Vector *const *vectors, Selection rows,
				uint32_t *found)
{
	key_table_find(table->key_table, keys, vectors, rows, found);
	for (int i = 0; table->last_of_key && i < rows.count; i++)
		found[i] = found[i] == NO_KEY ? NO_KEY : table->last_of_key[found[i]];
}
