/*
 * partition_bounds.c
 *	  The rows that a foreign table may show and change if it is a partition.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "utils/partcache.h"
#include "utils/rel.h"

#include "bridge/partition_bounds.h"

typedef struct BoundedReader
{
	BatchReader reader;
	const PartitionBounds *bounds;
	Binding *binding;
	BatchReader *source;
} BoundedReader;

List *
partition_bound_clauses(Relation relation)
{
	List *clauses = RelationGetPartitionQual(relation);

	return clauses ? make_ands_implicit(expression_planner(make_ands_explicit(clauses))) : NIL;
}

PartitionBounds *
partition_bounds_of(Relation relation)
{
	List *clauses = partition_bound_clauses(relation);
	ListCell *cell;

	if (clauses == NIL)
		return NULL;

	PartitionBounds *bounds = mem_new(PartitionBounds);

	bounds->clauses = clauses;
	foreach (cell, pull_var_clause((Node *) clauses, 0))
	{
		AttrNumber attnum = lfirst_node(Var, cell)->varattno;

		bounds->attnums = attnum == InvalidAttrNumber
							  ? bms_union(bounds->attnums, relation_attributes(relation))
							  : bms_add_member(bounds->attnums, attnum);
	}
	bounds->test = ExecInitQual(clauses, NULL);
	bounds->econtext = CreateStandaloneExprContext();
	bounds->slot =
		MakeSingleTupleTableSlot(CreateTupleDescCopy(RelationGetDescr(relation)), &TTSOpsVirtual);
	ExecStoreAllNullTuple(bounds->slot);
	return bounds;
}

bool
partition_bounds_hold(const PartitionBounds *bounds, TupleTableSlot *row)
{
	bounds->econtext->ecxt_scantuple = row;
	return ExecQualAndReset(bounds->test, bounds->econtext);
}

Selection
partition_bounds_select(const PartitionBounds *bounds, Binding *binding, BatchReader *reader)
{
	uint16_t *rows =
		MemoryContextAlloc(reader->batch_arena, reader->selection.count * sizeof(uint16_t));
	TupleTableSlot *slot = bounds->slot;
	int count = 0;

	for (int attnum = -1; (attnum = bms_next_member(bounds->attnums, attnum)) >= 0;)
		binding_convert_column(binding, reader, binding->column_of[attnum]);
	for (int i = 0; i < reader->selection.count; i++)
	{
		check_interrupts_at(i);
		for (int attnum = -1; (attnum = bms_next_member(bounds->attnums, attnum)) >= 0;)
			bound_column_get(&binding->columns[binding->column_of[attnum]], i, slot->tts_values,
							 slot->tts_isnull);
		if (partition_bounds_hold(bounds, slot))
			rows[count++] = (uint16_t) selection_row(reader->selection, i);
	}
	return (Selection){rows, count};
}

static bool
bounded_advance(BatchReader *reader)
{
	const BoundedReader *self = (BoundedReader *) reader;

	if (!batch_follow(reader, self->source))
		return false;
	reader->selection = partition_bounds_select(self->bounds, self->binding, self->source);
	return true;
}

static const Vector *
bounded_column(BatchReader *reader, int column)
{
	return batch_source_column(reader, ((BoundedReader *) reader)->source, column);
}

BatchReader *
partition_bounds_apply(const PartitionBounds *bounds, Binding *binding, BatchReader *source)
{
	static const BatchReaderOps ops = {bounded_advance, bounded_column};

	if (!bounds)
		return source;

	BoundedReader *self = mem_new(BoundedReader);

	batch_reader_init(&self->reader, &ops, source->row_type);
	self->bounds = bounds;
	self->binding = binding;
	self->source = source;
	return &self->reader;
}
