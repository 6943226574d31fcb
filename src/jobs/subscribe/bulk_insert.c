/*
 * bulk_insert.c
 *	  Inserting many rows into a plain table at once, as COPY does.
 *
 * INSERT locks a page and writes a WAL record for each row.  COPY itself would
 * need the values encoded, and takes longer to set up than a batch to insert.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "executor/nodeModifyTable.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "rewrite/rewriteHandler.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "jobs/subscribe/bulk_insert.h"

#define BUFFERED_ROWS 250

/* Where an attribute's value comes from.  With neither, it is NULL or generated. */
typedef struct ValueSource
{
	const BoundColumn *column;
	ExprState *expression; /* a cast of that column's value, or else a default */
} ValueSource;

typedef struct Inserter
{
	Relation relation;
	EState *estate;
	ResultRelInfo *result;
	ValueSource *sources;
	TupleTableSlot *slots[BUFFERED_ROWS];
} Inserter;

static ExprState *
prepare_as(const Inserter *inserter, Node *value, Oid type, Form_pg_attribute attribute)
{
	Node *cast = coerce_to_target_type(NULL, value, type, attribute->atttypid, attribute->atttypmod,
									   COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);

	if (!cast)
		elog(ERROR, "no cast for column \"%s\"", NameStr(attribute->attname));
	if (cast == value)
		return NULL;
	assign_expr_collations(NULL, cast);
	return ExecPrepareExpr((Expr *) cast, inserter->estate);
}

static ExprState *
prepare_default(const Inserter *inserter, Form_pg_attribute attribute)
{
	Node *given = build_column_default(inserter->relation, attribute->attnum);

	if (given)
		return ExecPrepareExpr((Expr *) given, inserter->estate);

	/* Without a default the value is NULL, which a domain must still check. */
	Oid base = getBaseType(attribute->atttypid);

	return prepare_as(inserter, (Node *) makeNullConst(base, -1, attribute->attcollation), base,
					  attribute);
}

static void
find_sources(Inserter *inserter, const Mapping *mapping)
{
	TupleDesc desc = RelationGetDescr(inserter->relation);

	inserter->sources = mem_new_array(ValueSource, desc->natts);
	for (int i = 0; i < mapping->ncolumns; i++)
	{
		int attribute = get_attnum(mapping->target, mapping->columns[i].target_name) - 1;
		CaseTestExpr *value = makeNode(CaseTestExpr);

		value->typeId = mapping->columns[i].source_type.oid;
		value->typeMod = mapping->columns[i].source_type.typmod;
		value->collation = get_typcollation(value->typeId);
		inserter->sources[attribute] = (ValueSource){
			&mapping->binding->columns[i],
			prepare_as(inserter, (Node *) value, value->typeId, TupleDescAttr(desc, attribute)),
		};
	}
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(desc, i);

		if (!inserter->sources[i].column && !attribute->attisdropped && !attribute->attgenerated)
			inserter->sources[i].expression = prepare_default(inserter, attribute);
	}
}

static void
fill_slot(const Inserter *inserter, TupleTableSlot *slot, int row)
{
	ExprContext *context = GetPerTupleExprContext(inserter->estate);
	TupleDesc desc = RelationGetDescr(inserter->relation);

	ExecClearTuple(slot);
	for (int i = 0; i < desc->natts; i++)
	{
		const ValueSource *source = &inserter->sources[i];

		slot->tts_values[i] = source->column ? source->column->values[row] : (Datum) 0;
		slot->tts_isnull[i] = !source->column || source->column->nulls[row];
		if (!source->expression)
			continue;
		context->caseValue_datum = slot->tts_values[i];
		context->caseValue_isNull = slot->tts_isnull[i];
		slot->tts_values[i] = ExecEvalExpr(source->expression, context, &slot->tts_isnull[i]);
	}
	ExecStoreVirtualTuple(slot);
	slot->tts_tableOid = RelationGetRelid(inserter->relation);

	if (desc->constr && desc->constr->has_generated_stored)
		ExecComputeStoredGenerated(inserter->result, inserter->estate, slot, CMD_INSERT);
	if (desc->constr)
		ExecConstraints(inserter->result, slot, inserter->estate);
}

static void
insert_rows(Inserter *inserter, int start, int count)
{
	EState *estate = inserter->estate;
	MemoryContext caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(estate));

	CHECK_FOR_INTERRUPTS();
	for (int i = 0; i < count; i++)
		fill_slot(inserter, inserter->slots[i], start + i);
	table_multi_insert(inserter->relation, inserter->slots, count, GetCurrentCommandId(true), 0,
					   NULL);
	MemoryContextSwitchTo(caller);
	for (int i = 0; i < count && inserter->result->ri_NumIndices > 0; i++)
		insert_index_tuples(inserter->result, inserter->slots[i], estate);
	ResetPerTupleExprContext(estate);
}

static void
insert_slice(Relation relation, RowSlice rows)
{
	Inserter inserter = {.relation = relation, .estate = CreateExecutorState()};
	MemoryContext caller = MemoryContextSwitchTo(inserter.estate->es_query_cxt);

	/* A copy is not reference-counted, which makes slots cheap and needs no cleaning up. */
	TupleDesc desc = CreateTupleDescCopyConstr(RelationGetDescr(relation));

	inserter.result = makeNode(ResultRelInfo);
	InitResultRelInfo(inserter.result, relation, 0, NULL, 0);
	ExecOpenIndices(inserter.result, false);
	find_sources(&inserter, rows.mapping);
	for (int i = 0; i < Min(rows.count, BUFFERED_ROWS); i++)
		inserter.slots[i] = MakeSingleTupleTableSlot(desc, &TTSOpsVirtual);

	for (int done = 0; done < rows.count; done += BUFFERED_ROWS)
		insert_rows(&inserter, rows.start + done, Min(rows.count - done, BUFFERED_ROWS));

	table_finish_bulk_insert(relation, 0);
	ExecCloseIndices(inserter.result);
	MemoryContextSwitchTo(caller);
	FreeExecutorState(inserter.estate);
	CommandCounterIncrement();
}

bool
bulk_insert(RowSlice rows)
{
	Relation relation = table_open(rows.mapping->target, NoLock);
	bool is_plain = relation->rd_rel->relkind == RELKIND_RELATION &&
					!relation->rd_rel->relispartition && !relation->trigdesc && !relation->rd_rules;

	if (is_plain)
		insert_slice(relation, rows);
	table_close(relation, NoLock);
	return is_plain;
}
