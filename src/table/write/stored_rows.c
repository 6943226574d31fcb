/*
 * stored_rows.c
 *	  Completing changed rows with the values that the table holds for their keys.
 */
#include "table/write/stored_rows.h"

#include "base/error.h"
#include "spec/binary_row.h"
#include "table/read/scan.h"

Bytes
row_identity(const TableSchema *schema, const Value *values)
{
	const DataType *key_type = schema_project(schema, schema->primary_keys);
	const int *positions = type_positions(key_type, schema->row_type);
	Value *key = mem_new_array(Value, key_type->nfields);

	for (int i = 0; i < key_type->nfields; i++)
		key[i] = values[positions[i]];
	return binary_row_encode(key_type, key);
}

/* With a key of several columns, it also accepts other combinations of their values. */
static const Predicate *
predicate_of_keys(const TableSchema *schema, const PartialRow *rows, int count)
{
	const Predicate *predicate = NULL;

	for (int i = 0; i < schema->primary_keys.count; i++)
	{
		int column = type_find_field(schema->row_type, schema->primary_keys.items[i]);
		Value *literals = mem_new_array(Value, count);
		bool has_null = false;

		for (int j = 0; j < count; j++)
		{
			literals[j] = rows[j].values[column];
			has_null |= literals[j].is_null;
		}
		if (!has_null)
			predicate = predicate_combine(PREDICATE_AND, predicate,
										  predicate_leaf(PREDICATE_IN, column,
														 schema->row_type->fields[column].type,
														 literals, count));
	}
	return predicate;
}

static BatchReader *
open_keys(const TableVersion *version, const PartialRow *rows, int count)
{
	ScanRequest request = {
		.version = version,
		.row_type = version->schema->row_type,
		.predicate = predicate_of_keys(version->schema, rows, count),
		.counters = mem_new(ScanCounters),
	};
	TableScan *scan = table_scan_create(&request);
	SplitList splits = table_scan_plan(scan);

	return table_scan_open(scan, split_list_next, mem_copy(&splits, sizeof(splits)));
}

void
stored_rows_complete(const TableVersion *version, PartialRow *rows, int count)
{
	const TableSchema *schema = version->schema;
	const DataType *row_type = schema->row_type;
	Arena *caller = arena_current();
	HashMap *by_identity = hash_map_create();
	BatchReader *reader = open_keys(version, rows, count);
	Value *stored = mem_new_array(Value, row_type->nfields);
	int completed = 0;

	for (int i = 0; i < count; i++)
		*hash_map_slot(by_identity, row_identity(schema, rows[i].values)) = &rows[i];
	while (completed < count && batch_next(reader))
	{
		for (int i = 0; i < reader->selection.count; i++)
		{
			arena_switch(reader->batch_arena);
			for (int column = 0; column < row_type->nfields; column++)
				stored[column] =
					vector_get(batch_column(reader, column), selection_row(reader->selection, i));

			PartialRow *row = hash_map_get(by_identity, row_identity(schema, stored));

			arena_switch(caller);
			for (int column = 0; row && column < row_type->nfields; column++)
			{
				if (row->is_missing[column])
					row->values[column] = value_copy(row_type->fields[column].type, stored[column]);
			}
			completed += row != NULL;
		}
	}
	if (completed < count)
		fail(FAIL_BAD_VALUE, "a row to be changed was not found again by its primary key");
}
