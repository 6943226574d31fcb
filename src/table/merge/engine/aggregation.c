/*
 * aggregation.c
 *	  The aggregation merge engine: each column is folded by its own function.
 */
#include "base/memory.h"
#include "table/merge/engine/engine.h"
#include "table/merge/engine/field_aggregator.h"

typedef struct AggregationEngine
{
	MergeEngine base;
	FieldAggregator **aggregators;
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
		FieldAggregator *aggregator = engine->aggregators[column];
		Value value = NULL_VALUE;

		field_aggregator_reset(aggregator);
		for (const KeyRecord *record = records; record < records + count; record++)
		{
			/* Records after a deletion build on the deleting record's values, as in Java. */
			if (removes_row(engine, record))
				value = record->values[column];
			else if (row_kind_retracts(record->kind))
				value = field_aggregator_retract(aggregator, value, record->values[column]);
			else
				value = field_aggregator_add(aggregator, value, record->values[column]);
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

	const char *name = field_function_name(schema, column);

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
	engine->aggregators = mem_new_array(FieldAggregator *, row_type->nfields);
	engine->removes_on_delete =
		properties_get_boolean(&schema->options, "aggregation.remove-record-on-delete", false);
	for (int i = 0; i < row_type->nfields; i++)
	{
		const Field *column = &row_type->fields[i];

		engine->aggregators[i] = field_aggregator_create(
			schema, column, function_of_column(schema, sequence_fields, column->name));
	}
	engine->base.column_functions = engine->aggregators;
	return &engine->base;
}
