/*
 * aggregation.c
 *	  The aggregation merge engine: each column is folded by its own function.
 */
#include "base/memory.h"
#include "table/engine/aggregator.h"
#include "table/engine/engine.h"

typedef struct AggregationEngine
{
	MergeEngine base;
	Aggregator **aggregators;
	int ncolumns;
	bool removes_on_delete;
} AggregationEngine;

static bool
removes_row(const AggregationEngine *engine, const KeyRecord *record)
{
	return engine->removes_on_delete && record->kind == ROW_DELETE;
}

static RowKind
merge(MergeEngine *base, const KeyRecord *records, int count, Value *result)
{
	const AggregationEngine *engine = (AggregationEngine *) base;

	for (int column = 0; column < engine->ncolumns; column++)
	{
		Aggregator *aggregator = engine->aggregators[column];
		Value value = NULL_VALUE;

		aggregator_reset(aggregator);
		for (const KeyRecord *record = records; record < records + count; record++)
		{
			/* Records after a deletion build on the deleting record's values, as in Java. */
			if (removes_row(engine, record))
				value = record->values[column];
			else if (row_kind_retracts(record->kind))
				value = aggregator_retract(aggregator, value, record->values[column]);
			else
				value = aggregator_add(aggregator, value, record->values[column]);
		}
		result[column] = value;
	}
	return removes_row(engine, &records[count - 1]) ? ROW_DELETE : ROW_INSERT;
}

static const char *
function_of_column(const TableSchema *schema, StringList sequence_fields, const char *column)
{
	if (string_list_find(sequence_fields, column) >= 0)
		return "last_value";
	if (string_list_find(schema->primary_keys, column) >= 0)
		return "primary-key";

	const char *name = aggregate_function_name(schema, column);

	return name ? name : "last_non_null_value";
}

MergeEngine *
aggregation_engine_create(const TableSchema *schema, const DataType *row_type)
{
	AggregationEngine *engine = mem_new(AggregationEngine);
	StringList sequence_fields =
		string_split(properties_get(&schema->options, "sequence.field", NULL), ',');

	engine->base.merge = merge;
	engine->ncolumns = row_type->nfields;
	engine->aggregators = mem_new_array(Aggregator *, row_type->nfields);
	engine->removes_on_delete =
		properties_get_boolean(&schema->options, "aggregation.remove-record-on-delete", false);
	for (int i = 0; i < row_type->nfields; i++)
	{
		const Field *column = &row_type->fields[i];

		engine->aggregators[i] = aggregator_create(
			schema, column, function_of_column(schema, sequence_fields, column->name));
	}
	return &engine->base;
}
