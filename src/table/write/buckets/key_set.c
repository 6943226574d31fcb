/*
 * key_set.c
 *	  Some primary keys, and the search for the buckets that hold them.
 */
#include "table/write/buckets/key_set.h"

#include "base/error.h"
#include "compute/key_filter.h"
#include "compute/key_table.h"
#include "compute/word_table.h"
#include "table/read/scan.h"
#include "table/write/write_layout.h"

/* What a scan can skip by, in one column of the key. */
typedef struct ColumnRange
{
	Value bounds[2]; /* the least and the greatest */
	Value *listed;	 /* the values of the first MAX_LISTED_KEYS keys */
	int nlisted;
	bool has_null;
} ColumnRange;

struct KeySet
{
	Arena *arena;
	const DataType *type;
	KeyList columns;
	KeyTable *table;
	ColumnRange *ranges;
};

KeySet *
key_set_create(const TableVersion *version)
{
	const DataType *type = schema_project(version->schema, version->schema->primary_keys);
	KeyColumn *columns = mem_new_array(KeyColumn, type->nfields);
	KeySet set = {arena_current(),
				  type,
				  {columns, type->nfields},
				  .ranges = mem_new_array(ColumnRange, type->nfields)};

	for (int i = 0; i < type->nfields; i++)
	{
		/* A key table takes the two zeros for one, and Paimon does not. */
		if (i >= MAX_KEY_COLUMNS || type_is_floating(type->fields[i].type) ||
			type_is_nested(type->fields[i].type))
			fail_with(FAIL_UNSUPPORTED,
					  string_format("A key that moves between partitions can have at most %d "
									"columns, none of them FLOAT, DOUBLE or nested.",
									MAX_KEY_COLUMNS),
					  NULL, "cannot write to Paimon table \"%s\", which has key column \"%s\"",
					  version_label(version), type->fields[i].name);
		columns[i] = (KeyColumn){i, type->fields[i].type, NULL};
		set.ranges[i].bounds[0] = set.ranges[i].bounds[1] = NULL_VALUE;
	}
	set.table = key_table_create(set.columns);
	return mem_copy(&set, sizeof(set));
}

const DataType *
key_set_type(const KeySet *set)
{
	return set->type;
}

int
key_set_count(const KeySet *set)
{
	return key_table_count(set->table);
}

static void
widen_range(ColumnRange *range, const Vector *column, Selection rows)
{
	Value least = range->bounds[0];
	Value greatest = range->bounds[1];

	for (int i = 0; i < rows.count && !range->has_null; i++)
	{
		Value value = vector_get(column, selection_row(rows, i));

		range->has_null = value.is_null;
		if (least.is_null || value_compare(column->type, value, least) < 0)
			least = value;
		if (greatest.is_null || value_compare(column->type, value, greatest) > 0)
			greatest = value;
		if (range->nlisted < MAX_LISTED_KEYS)
			*array_push(range->listed, range->nlisted) = value_copy(column->type, value);
	}
	range->bounds[0] = value_copy(column->type, least);
	range->bounds[1] = value_copy(column->type, greatest);
}

void
key_set_add(KeySet *set, const Vector *const *columns, int count, uint32_t *numbers)
{
	Arena *scratch = arena_create("paimon key batch");
	Arena *caller = arena_switch(scratch);
	Selection added = key_table_insert(set->table, columns, (Selection){NULL, count}, numbers);

	arena_switch(set->arena);
	for (int i = 0; i < set->type->nfields; i++)
		widen_range(&set->ranges[i], columns[i], added);
	arena_switch(caller);
	arena_delete(scratch);
	check_interrupts();
}

static const Predicate *
predicate_of_range(ColumnRange *range, int column, const DataType *type)
{
	if (range->has_null)
		return NULL;
	if (range->nlisted < MAX_LISTED_KEYS)
		return predicate_leaf(PREDICATE_IN, column, type,
							  mem_copy(range->listed, range->nlisted * sizeof(Value)),
							  range->nlisted);
	return predicate_combine(
		PREDICATE_AND, predicate_leaf(PREDICATE_GREATER_EQUAL, column, type, &range->bounds[0], 1),
		predicate_leaf(PREDICATE_LESS_EQUAL, column, type, &range->bounds[1], 1));
}

static BatchReader *
open_scan(const KeySet *set, const TableVersion *version, const DataType *columns)
{
	const int *positions = type_positions(set->type, columns);
	const Predicate *predicate = NULL;

	for (int i = 0; i < set->type->nfields; i++)
		predicate = predicate_combine(
			PREDICATE_AND, predicate,
			predicate_of_range(&set->ranges[i], positions[i], set->type->fields[i].type));

	TableVersion *view = version_at(version, version->snapshot);

	view->shows_level_0 = true;

	TableScan *scan = table_scan_create(&(ScanRequest){
		.version = view,
		.row_type = columns,
		.predicate = predicate,
		.counters = mem_new(ScanCounters),
	});
	SplitList splits = table_scan_plan(scan);

	return table_scan_open(scan, split_list_next, mem_copy(&splits, sizeof(splits)));
}

/* Narrows the reader's selection to the rows that have one of the keys. */
static const uint32_t *
match_rows(const KeySet *set, BatchReader *reader)
{
	Arena *caller = arena_switch(reader->batch_arena);
	const int *positions = type_positions(set->type, reader->row_type);
	uint32_t *numbers = mem_alloc(reader->selection.count * sizeof(uint32_t));
	uint16_t *rows = mem_alloc(reader->selection.count * sizeof(uint16_t));
	const Vector *columns[MAX_KEY_COLUMNS];
	int found = 0;

	for (int i = 0; i < set->type->nfields; i++)
		columns[i] = batch_column(reader, positions[i]);
	key_table_find(set->table, set->columns, columns, reader->selection, numbers);
	for (int i = 0; i < reader->selection.count; i++)
	{
		numbers[found] = numbers[i];
		rows[found] = (uint16_t) selection_row(reader->selection, i);
		found += numbers[i] != NO_KEY;
	}
	reader->selection = (Selection){rows, found};
	arena_switch(caller);
	return numbers;
}

void
key_set_search(const KeySet *set, const TableVersion *version, const DataType *columns,
			   KeyVisitor visitor, void *arg)
{
	Arena *scratch = arena_create("paimon key search");
	Arena *caller = arena_switch(scratch);
	KeyMatches matches = {.reader = open_scan(set, version, columns)};

	arena_switch(caller);
	while (batch_next(matches.reader))
	{
		const DataFile *file = table_scan_current_split(matches.reader)->files[0].file;

		matches.numbers = match_rows(set, matches.reader);
		if (matches.reader->selection.count == 0)
			continue;
		if (!matches.bucket || matches.bucket->bucket != file->bucket ||
			!bytes_equal(matches.bucket->partition, file->partition))
			matches.bucket = mem_copy(
				&(DataFile){.partition = bytes_copy(file->partition), .bucket = file->bucket},
				sizeof(DataFile));
		visitor(arg, &matches);
	}
	arena_delete(scratch);
}
