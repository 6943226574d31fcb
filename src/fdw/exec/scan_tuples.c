/*
 * scan_tuples.c
 *	  A batch node's rows as its plan's scan tuples, for the server to compute on.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "optimizer/optimizer.h"

#include "bridge/convert/datum_vector.h"
#include "fdw/exec/scan_tuples.h"

struct ScanTuples
{
	BatchNode *node;
	TupleTableSlot *slot;
	BoundColumn *columns; /* without converters */
	int ncolumns;
};

ScanTuples *
scan_tuples_create(BatchNode *node, List *expressions)
{
	ScanTuples *tuples = mem_new(ScanTuples);
	Bitmapset *attnums = NULL;
	ListCell *cell;

	foreach (cell, pull_var_clause((Node *) expressions, 0))
		attnums = bms_add_member(attnums, lfirst_node(Var, cell)->varattno);
	for (int attnum = -1; (attnum = bms_next_member(attnums, attnum)) >= 0;)
		array_push(tuples->columns, tuples->ncolumns)->attribute = attnum - 1;
	tuples->node = node;
	tuples->slot = ExecInitExtraTupleSlot(
		node->state->ps.state, node->state->ss_ScanTupleSlot->tts_tupleDescriptor, &TTSOpsVirtual);
	ExecStoreAllNullTuple(tuples->slot);
	return tuples;
}

void
scan_tuples_load(ScanTuples *tuples, BatchReader *reader)
{
	Binding *binding = tuples->node->binding;
	Arena *caller = arena_switch(reader->batch_arena);

	for (BoundColumn *target = tuples->columns; target < tuples->columns + tuples->ncolumns;
		 target++)
	{
		int column = binding ? binding->column_of[target->attribute + 1] : target->attribute;

		if (binding)
		{
			binding_convert_column(binding, reader, column);
			*target = binding->columns[column];
			continue;
		}
		target->values = palloc(reader->selection.count * sizeof(Datum));
		target->nulls = palloc(reader->selection.count * sizeof(bool));
		vector_to_datums(batch_column(reader, column), reader->selection, target->values,
						 target->nulls);
	}
	arena_switch(caller);
}

void
scan_tuples_store(ScanTuples *tuples, int index)
{
	ExprContext *econtext = tuples->node->state->ps.ps_ExprContext;

	for (int i = 0; i < tuples->ncolumns; i++)
		bound_column_get(&tuples->columns[i], index, tuples->slot->tts_values,
						 tuples->slot->tts_isnull);
	ResetExprContext(econtext);
	econtext->ecxt_scantuple = tuples->slot;
}
