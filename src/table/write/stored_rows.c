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

Bytes
batch_key(BatchReader *reader, KeyShape shape, int index, Value *room)
{
	int row = selection_row(reader->selection, index);

	for (int i = 0; i < shape.type->nfields; i++)
		room[i] = vector_get(batch_column(reader, shape.positions[i]), row);
	return binary_row_encode(shape.type, room);
}

const DataType *
type_with_key(const DataType *columns, const DataType *key_type)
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

const Predicate *
predicate_of_rows(HeldRows rows, KeyShape columns, const DataType *row_type)
{
	const int *positions = type_positions(columns.type, row_type);
	const Predicate *predicate = NULL;

	for (int i = 0; i < columns.type->nfields; i++)
	{
		Value *literals = mem_new_array(Value, rows.count);
		bool has_null = false;

		for (int j = 0; j < rows.count; j++)
		{
			literals[j] = rows.items[j]->values[columns.positions[i]];
			has_null |= literals[j].is_null;
		}
		if (!has_null)
			predicate = predicate_combine(PREDICATE_AND, predicate,
										  predicate_leaf(PREDICATE_IN, positions[i],
														 columns.type->fields[i].type, literals,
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
		matches[count] = hash_map_get(rows.by_key, batch_key(reader, shape, i, key));
		selected[count] = (uint16_t) selection_row(reader->selection, i);
		count += matches[count] != NULL;
	}
	reader->selection = (Selection){selected, count};
	return matches;
}

BatchReader *
stored_rows_open(const TableVersion *version, const DataType *row_type, const Predicate *predicate)
{
	TableScan *scan = table_scan_create(&(ScanRequest){
		.version = version,
		.row_type = row_type,
		.predicate = predicate,
		.counters = mem_new(ScanCounters),
	});
	SplitList splits = table_scan_plan(scan);

	return table_scan_open(scan, split_list_next, mem_copy(&splits, sizeof(splits)));
}

int
stored_rows_visit(const TableVersion *version, const DataType *columns, HeldRows rows,
				  StoredRowVisitor visitor, void *arg)
{
	KeyShape in_rows = key_shape_of(version->schema, version->schema->row_type);
	const DataType *row_type = type_with_key(columns, in_rows.type);
	KeyShape in_scan = key_shape_of(version->schema, row_type);
	BatchReader *reader =
		stored_rows_open(version, row_type, predicate_of_rows(rows, in_rows, row_type));
	int found = 0;

	while (found < rows.count && batch_next(reader))
	{
		Arena *caller = arena_switch(reader->batch_arena);
		HeldRow **matches = match_rows(reader, in_scan, rows);

		found += reader->selection.count;
		if (visitor && reader->selection.count > 0)
			visitor(arg, reader, matches);
		arena_switch(caller);
	}
	return found;
}
