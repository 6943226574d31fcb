/*
 * grouper.c
 *	  Sorting rows into groups, in bounded memory.
 */
#include "compute/grouper.h"

#include "compute/row_loops.h"

/* A stack, so that a partition's own overflow is finished before its siblings begin. */
struct PendingPartition
{
	Partitions *partitions;
	int next;
	int depth; /* at which their rows would be divided again */
	PendingPartition *below;
};

static void
start_pass(Grouper *grouper)
{
	arena_reset(grouper->pass_arena);

	Arena *caller = arena_switch(grouper->pass_arena);

	grouper->table = key_table_create(grouper->keys);
	arena_switch(caller);
}

Grouper *
grouper_create(const DataType *row_type, KeyList keys, Workspace *workspace, int share)
{
	Grouper *grouper = mem_new(Grouper);

	*grouper = (Grouper){
		row_type, keys, workspace, share, arena_create("paimon groups"), .arena = arena_current()};
	start_pass(grouper);
	return grouper;
}

bool
grouper_is_full(const Grouper *grouper)
{
	int count = key_table_count(grouper->table);

	/* A pass always makes some groups, however little memory there is. */
	return count > 0 &&
		   (workspace_is_full(grouper->workspace, grouper->pass_arena, grouper->share) ||
			count > MAX_STORED_ROWS / 2);
}

static GroupedRows
assign_to_existing(Grouper *grouper, const Vector *const *vectors, Selection rows)
{
	uint32_t *groups = scratch_array(uint32_t, rows.count);
	uint16_t *known = scratch_array(uint16_t, rows.count);
	uint16_t *unknown = scratch_array(uint16_t, rows.count);
	int nknown = 0;

	key_table_find(grouper->table, grouper->keys, vectors, rows, groups);
	for (int i = 0; i < rows.count; i++)
	{
		known[nknown] = unknown[i - nknown] = (uint16_t) selection_row(rows, i);
		groups[nknown] = groups[i];
		nknown += groups[i] != NO_KEY;
	}
	partitions_add(grouper->overflow, vectors, (Selection){unknown, rows.count - nknown});
	return (GroupedRows){{known, nknown}, groups, {NULL, 0}};
}

GroupedRows
grouper_insert(Grouper *grouper, const Vector *const *vectors, Selection rows)
{
	uint32_t *groups = scratch_array(uint32_t, rows.count);

	return (GroupedRows){rows, groups, key_table_insert(grouper->table, vectors, rows, groups)};
}

GroupedRows
grouper_assign(Grouper *grouper, const Vector *const *vectors, Selection rows)
{
	if (!grouper->overflow && grouper_is_full(grouper))
	{
		Arena *caller = arena_switch(grouper->arena);

		grouper->overflow = partitions_create(grouper->workspace, grouper->row_type, grouper->keys,
											  grouper->depth, grouper->share);
		arena_switch(caller);
	}
	return grouper->overflow ? assign_to_existing(grouper, vectors, rows)
							 : grouper_insert(grouper, vectors, rows);
}

BatchReader *
grouper_next_pass(Grouper *grouper)
{
	Arena *caller = arena_switch(grouper->arena);
	BatchReader *reader = NULL;

	if (grouper->overflow)
	{
		partitions_finish(grouper->overflow);
		grouper->pending = mem_copy(
			&(PendingPartition){grouper->overflow, 0, grouper->depth + 1, grouper->pending},
			sizeof(PendingPartition));
		grouper->overflow = NULL;
	}
	start_pass(grouper);

	/* The reader must not count against the pass's memory, or a small limit would let none in. */
	if (grouper->reader_arena)
		arena_delete(grouper->reader_arena);
	arena_switch(grouper->reader_arena = arena_create("paimon spilled groups"));
	while (grouper->pending && !reader)
	{
		PendingPartition *pending = grouper->pending;
		int partition = pending->next++;

		grouper->depth = pending->depth;
		if (partition == PARTITION_COUNT)
			grouper->pending = pending->below;
		else if (partition_size(pending->partitions, partition) > 0)
			reader = partition_open(pending->partitions, partition);
	}
	arena_switch(caller);
	return reader;
}
