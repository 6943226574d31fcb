/*
 * stored_rows.c
 *	  Finding the rows that a table holds for some keys.
 */
#include "table/write/stored_rows.h"

#include "spec/binary_row.h"
#include "table/read/scan.h"

KeyShape
key_shape_of(const TableSchema *schema, const DataType *row_type)
{
	const DataType *type = schema_project(schema, schema->primary_keys);

	return (KeyShape){type, type_positions(type, row_type)};
}

Bytes
row_key(KeyShape shape, const Value *values)
{
	Value *key = mem_new_array(Value, shape.type->nfields);

	for (int i = 0; i < shape.type->nfields; i++)
		key[i] = values[shape.positions[i]];
	return binary_row_encode(shape.type, key);
}

static const DataType *
with_key(const DataType *columns, const DataType *key_type)
{
	Field *fields = NULL;
	int count = 0;

	for (int i = 0; i < columns->nfields; i++)
		*array_push(fields, count) = columns->fields[i];
	for (int i = 0; i < key_type->nfields; i++)
	{
		if (type_find_field_id(columns, key_type->fields[i].id) < 0)
			*array_push(fields, count) = key_type->fields[i];
	}
	return type_row(fields, count);
}

/* With a key of several columns, it also accepts other combinations of their values. */
static const Predicate *
predicate_of_keys(HeldRows rows, KeyShape in_rows, KeyShape in_scan)
{
	const Predicate *predicate = NULL;

	for (int i = 0; i < in_rows.type->nfields; i++)
	{
		Value *literals = mem_new_array(Value, rows.count);
		bool has_null = false;

		for (int j = 0; j < rows.count; j++)
		{
			literals[j] = rows.items[j]->values[in_rows.positions[i]];
			has_null |= literals[j].is_null;
		}
		if (!has_null)
			predicate = predicate_combine(PREDICATE_AND, predicate,
										  predicate_leaf(PREDICATE_IN, in_scan.positions[i],
														 in_rows.type->fields[i].type, literals,
														 rows.count));
	}
	return predicate;
}

/* Narrows the reader's selection to the rows that have a held one's key. */
static HeldRow **
match_rows(BatchReader *reader, KeyShape shape, HeldRows rows)
{
	HeldRow **matches = mem_new_array(HeldRow *, reader->selection.count);
	uint16_t *selected = mem_new_array(uint16_t, reader->selection.count);
	Value *key = mem_new_array(Value, shape.type->nfields);
	int count = 0;

	for (int i = 0; i < reader->selection.count; i++)
	{
		int row = selection_row(reader->selection, i);

		for (int field = 0; field < shape.type->nfields; field++)
			key[field] = vector_get(batch_column(reader, shape.positions[field]), row);
		matches[count] = hash_map_get(rows.by_key, binary_row_encode(shape.type, key));
		selected[count] = (uint16_t) row;
		count += matches[count] != NULL;
	}
	reader->selection = (Selection){selected, count};
	return matches;
}

int
stored_rows_visit(const TableVersion *version, const DataType *columns, HeldRows rows,
				  StoredRowVisitor visitor, void *arg)
{
	KeyShape in_rows = key_shape_of(version->schema, version->schema->row_type);
	const DataType *row_type = with_key(columns, in_rows.type);
	KeyShape in_scan = key_shape_of(version->schema, row_type);
	TableScan *scan = table_scan_create(&(ScanRequest){
		.version = version,
		.row_type = row_type,
		.predicate = predicate_of_keys(rows, in_rows, in_scan),
		.counters = mem_new(ScanCounters),
	});
	SplitList splits = table_scan_plan(scan);
	BatchReader *reader = table_scan_open(scan, split_list_next, &splits);
	int found = 0;

	while (found < rows.count && batch_next(reader))
	{
		Arena *caller = arena_switch(reader->batch_arena);
		HeldRow **matches = match_rows(reader, in_scan, rows);

		found += reader->selection.count;
		if (reader->selection.count > 0)
			visitor(arg, reader, matches);
		arena_switch(caller);
	}
	return found;
}
