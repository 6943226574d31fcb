/*
 * folding.c
 *	  From buffered rows, which may repeat a key, to sorted runs, which may not.
 *
 * A key's records are folded with the reader's merge engine.  But the result is
 * later merged with stored records, and that does not always give what the
 * records would have given one by one: a deletion and an insertion fold into an
 * insertion, which no longer hides the stored row.  Such records stay apart, in
 * successive runs, so that rows do not depend on when the buffer was written.
 */
#include "table/write/folding.h"

#include "table/write/write_layout.h"

/* Past this many runs, a key's oldest records are folded anyway, as a compaction would. */
#define MAX_RUNS 32

/* The engine is given at most so many values at once. */
#define VALUES_AT_ONCE 65536

typedef struct Folder
{
	RowBuffer *buffer;
	const RecordRules *rules;
	const BucketRows *ordered;
	BucketRowsList runs;
	Arena *key_arena;
	bool may_group; /* successive insertions can be folded before the stored record is known */
} Folder;

static void
add_to_run(Folder *folder, int number, int32_t row)
{
	if (number == folder->runs.count)
	{
		BucketRows *run = mem_copy(folder->ordered, sizeof(BucketRows));

		run->rows = NULL;
		run->nrows = 0;
		*array_push(folder->runs.items, folder->runs.count) = run;
	}

	BucketRows *run = folder->runs.items[number];

	*array_push(run->rows, run->nrows) = row;
}

static Value *
values_of(const Folder *folder, int32_t row)
{
	Value *values = mem_new_array(Value, folder->rules->row_type->nfields);

	for (int i = 0; i < folder->rules->row_type->nfields; i++)
		values[i] = vector_get(folder->buffer->columns[i], row);
	return values;
}

static int32_t
add_built_row(const Folder *folder, RowKind kind, const Value *values)
{
	const DataType *row_type = folder->rules->row_type;

	for (int i = 0; i < row_type->nfields; i++)
	{
		if (!computed_value_fits(row_type->fields[i].type, values[i]))
			fail(values[i].is_null ? FAIL_NULL_VIOLATION : FAIL_OUT_OF_RANGE,
				 "column \"%s\" of Paimon table \"%s\" cannot hold the value merged for one key",
				 row_type->fields[i].name, version_label(folder->rules->version));
	}
	row_buffer_add(folder->buffer, kind, values);
	return folder->buffer->nrows - 1;
}

/* Both engines build later records on a deletion's values, which would bring the old row back. */
static void
clear_old_values(const RecordRules *rules, Value *values)
{
	for (int i = 0; i < rules->row_type->nfields; i++)
	{
		const DataType *type = rules->row_type->fields[i].type;

		if (rules->columns[i].is_ordering ||
			type_find_field_id(rules->version->schema->partition_type,
							   rules->row_type->fields[i].id) >= 0)
			continue;
		if (!type->not_null)
			values[i] = NULL_VALUE;
		else if (rules->columns[i].sum)
			values[i] = type_is_floating(type) ? value_of_real(0) : value_of_integer(0);
	}
}

static KeyRecord
record_of_row(const Folder *folder, int32_t row)
{
	Value *values = values_of(folder, row);

	if (row_buffer_is_removal(folder->buffer, row))
		clear_old_values(folder->rules, values);
	return (KeyRecord){row_buffer_kind(folder->buffer, row), values};
}

/* Returns the row that stands for them.  A lone record passes untouched, as in Java. */
static int32_t
fold_records(const Folder *folder, const int32_t *rows, int count)
{
	const DataType *row_type = folder->rules->row_type;
	MergeEngine *engine = folder->rules->engine;
	int at_once = GREATER(VALUES_AT_ONCE / row_type->nfields, 1);

	if (count == 1 && !row_buffer_is_removal(folder->buffer, rows[0]))
		return rows[0];

	Arena *caller = arena_switch(folder->key_arena);
	KeyRecord folded = record_of_row(folder, rows[0]);
	Arena *previous = NULL; /* which holds what has been folded so far */

	for (int done = 1; done < count; done += at_once)
	{
		int nrecords = 1 + LESSER(count - done, at_once);
		Arena *step = count > at_once ? arena_create("paimon folded records") : folder->key_arena;

		arena_switch(step);

		KeyRecord *records = mem_new_array(KeyRecord, nrecords);
		Value *result = mem_new_array(Value, row_type->nfields);

		records[0] = folded;
		for (int i = 1; i < nrecords; i++)
			records[i] = record_of_row(folder, rows[done + i - 1]);
		folded.kind = engine->merge(engine, records, nrecords, result);
		folded.values = value_copy(row_type, value_of_items(result, row_type->nfields)).items;
		arena_switch(folder->key_arena);
		if (previous)
			arena_delete(previous);
		previous = step;
		check_interrupts();
	}

	int32_t row = add_built_row(folder, folded.kind, folded.values);

	arena_switch(caller);
	arena_reset(folder->key_arena);
	return row;
}

/* Whether the next row's effect is the same if a stored record comes between it and the others. */
static bool
folds_across_stored(const Folder *folder, const int32_t *rows, int next)
{
	const RecordRules *rules = folder->rules;

	if (rules->has_groups)
		return false;
	for (int i = 0; i < rules->row_type->nfields; i++)
	{
		const Vector *column = folder->buffer->columns[i];

		if (rules->columns[i].fold == FOLD_ORDERED)
			return false;
		if (rules->columns[i].fold != FOLD_LAST_NON_NULL || !vector_is_null(column, rows[next]))
			continue;

		/* Rows before the last change of sequence.field passed this test themselves. */
		for (int j = next - 1; j >= 0; j--)
		{
			if (!vector_is_null(column, rows[j]))
				return false;
			if (row_buffer_compare_sequence(folder->buffer, rows[j], rows[next - 1]) != 0)
				break;
		}
	}
	return true;
}

/* Whether a row can be folded into those before it, whatever is stored. */
static bool
folds_exactly(const Folder *folder, const int32_t *rows, int next)
{
	const RowBuffer *buffer = folder->buffer;

	if (row_kind_retracts(row_buffer_kind(buffer, rows[next - 1])) ||
		row_kind_retracts(row_buffer_kind(buffer, rows[next])) || !folder->may_group)
		return false;
	return row_buffer_compare_sequence(buffer, rows[next - 1], rows[next]) == 0 ||
		   folds_across_stored(folder, rows, next);
}

static bool
removes_row(const Folder *folder, int32_t row)
{
	return folder->rules->removes_on_delete && row_buffer_kind(folder->buffer, row) == ROW_DELETE;
}

/* Adds the rows to the runs from the next-th to before the limit-th.  Returns the one after. */
static int
fold_into_runs(Folder *folder, const int32_t *rows, int count, int next_run, int limit)
{
	int starts[MAX_RUNS]; /* of the last groups of rows that fold exactly, as a ring */
	int ngroups = 0;

	for (int next = 0, start = 0; next < count; next++)
	{
		check_interrupts_at(next);
		if (next == 0 || !folds_exactly(folder, rows + start, next - start))
			start = starts[ngroups++ % MAX_RUNS] = next;
	}
	for (int i = GREATER(ngroups - (limit - next_run), 0), done = 0; i < ngroups; i++)
	{
		int end = i + 1 < ngroups ? starts[(i + 1) % MAX_RUNS] : count;

		add_to_run(folder, next_run++, fold_records(folder, rows + done, end - done));
		done = end;
	}
	return next_run;
}

static void
fold_key(Folder *folder, const int32_t *rows, int count)
{
	int after_removal = count;
	int nruns = 0;

	while (after_removal > 0 && !removes_row(folder, rows[after_removal - 1]))
		after_removal--;

	/* The last removal always stays apart, and what came before it seldom counts. */
	if (after_removal > 0)
	{
		if (folder->rules->keeps_first_values)
			nruns = fold_into_runs(folder, rows, after_removal - 1, 0, MAX_RUNS / 2);
		add_to_run(folder, nruns++, fold_records(folder, &rows[after_removal - 1], 1));
	}
	fold_into_runs(folder, rows + after_removal, count - after_removal, nruns, MAX_RUNS);
}

static bool
may_group_insertions(const RecordRules *rules)
{
	for (int i = 0; i < rules->row_type->nfields; i++)
	{
		ColumnFold fold = rules->columns[i].fold;

		/* In a sequence group, the stored value may belong between those of two records. */
		if (fold == FOLD_ONE_BY_ONE ||
			(rules->has_groups && (fold == FOLD_ORDERED || fold == FOLD_LAST_NON_NULL)))
			return false;
	}
	return true;
}

BucketRowsList
fold_rows(RowBuffer *buffer, const BucketRows *ordered)
{
	const RecordRules *rules = buffer->rules;
	Folder folder = {buffer, rules, ordered, .key_arena = arena_create("paimon folded key"),
					 .may_group = may_group_insertions(rules)};
	const int32_t *rows = ordered->rows;

	for (int start = 0, end; start < ordered->nrows; start = end)
	{
		check_interrupts();
		end = row_buffer_end_of_key(buffer, ordered, start);
		if (rules->engine)
			fold_key(&folder, rows + start, end - start);
		else
			add_to_run(&folder, 0, rows[rules->read.engine == ENGINE_FIRST_ROW ? start : end - 1]);
	}
	arena_delete(folder.key_arena);
	return folder.runs;
}
