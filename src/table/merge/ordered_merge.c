/*
 * ordered_merge.c
 *	  A merge in key order that tells what became of each key, for compaction.
 *
 * It takes the same windows as a scan's merge, and applies the same rules to
 * them.  It then orders one record of each key, and copies values only as the
 * caller asks for them.
 *
 * Where Java looks each new key up in the deeper levels, here those levels join
 * the merge as runs of their own.  Only their keys are decoded, from only those
 * pages that may hold a new key.
 */
#include "table/merge/ordered_merge.h"

#include "table/merge/key_order.h"
#include "table/merge/row_builder.h"

#define NO_RECORD ((RowOrigin){NO_SOURCE, 0})

/* Later files wait for their turn. */
#define MAX_PREFETCHED_FILES 32

struct OrderedMerge
{
	OrderedMergeRequest request;
	const ReadRules *rules;
	RunLayout input_layout;
	RunLayout consulted_layout;
	SkipCondition wanted_keys;
	RowBuilder *builder; /* NULL if one of a key's records is picked */
	Arena *caller_arena;
	Arena *window_arena;

	/* A RowOrigin's source is a run's number, or after the last of those the builder. */
	SortedRun *runs;
	int nruns;
	int nlive_inputs;
	KeyWindow window;

	/* For the current window: the keys whose rows the builder makes, and its columns. */
	Record *folded_records;
	int *folded_starts;
	int nfolded;
	const Vector **built_columns;
	const Vector **sources; /* room for gathering */
};

bool
settled_values_matter(const ReadRules *rules)
{
	return rules->engine >= ENGINE_PARTIAL_UPDATE ||
		   (rules->engine == ENGINE_DEDUPLICATE && rules->sequence_fields.count > 0);
}

static inline bool
is_consulted(const OrderedMerge *merge, const SortedRun *run)
{
	return run->layout == &merge->consulted_layout;
}

static inline bool
is_new(const OrderedMerge *merge, const Record *record)
{
	return record->run->file->level < merge->request.settled_level;
}

static inline RowOrigin
origin_of(const OrderedMerge *merge, const Record *record)
{
	return (RowOrigin){(int32_t) (record->run - merge->runs), record->row};
}

static int
count_runs(SplitList splits)
{
	int count = 0;

	for (int i = 0; i < splits.count; i++)
		count = GREATER(count, splits.items[i].nruns);
	return count;
}

/* Since the splits follow each other, so do the first runs of them all, and the second. */
static void
add_runs(OrderedMerge *merge, SplitList splits, const RunLayout *layout)
{
	SortedRun *runs = merge->runs + merge->nruns;
	int nruns = count_runs(splits);
	int nprefetched = 0;

	for (int i = 0; i < nruns; i++)
		sorted_run_init(&runs[i], layout);
	for (const Split *split = splits.items; split < splits.items + splits.count; split++)
	{
		for (int i = 0; i < split->nfiles; i++)
		{
			FileHandle *handle = mem_new(FileHandle);
			SortedRun *run = &runs[split->files[i].run];

			handle->member = &split->files[i];
			*array_push(run->files, run->nfiles) = handle;
			if (nprefetched++ < MAX_PREFETCHED_FILES)
				file_handle_prefetch(layout->scan, handle);
		}
	}
	merge->nruns += nruns;
}

/* The same row type, in which the table's columns but the key's read as NULL. */
static const DataType *
without_values(const DataType *row_type, const TableSchema *schema)
{
	Field *fields = mem_copy(row_type->fields, row_type->nfields * sizeof(Field));

	for (int i = 0; i < row_type->nfields; i++)
	{
		if (type_find_field_id(schema->row_type, fields[i].id) >= 0 &&
			type_find_field_id(schema->key_type, fields[i].id) < 0)
			fields[i].id = NO_FIELD_ID;
	}
	return type_row(fields, row_type->nfields);
}

static void
lay_out_runs(OrderedMerge *merge, int nruns)
{
	BranchScan *scan = merge->request.scan;
	const TableSchema *schema = scan->request.version->schema;
	const DataType *row_type = scan->request.row_type;

	merge->input_layout = run_layout_of(scan, nruns);
	merge->wanted_keys = (SkipCondition){merge->request.wanted_keys, .version = 1};
	merge->consulted_layout = merge->input_layout;
	merge->consulted_layout.copies_small_files = false; /* a copy loses the rows' positions */
	if (merge->wanted_keys.predicate)
		merge->consulted_layout.request.skip = &merge->wanted_keys;
	if (!merge->request.needs_settled_values && !settled_values_matter(merge->rules) &&
		merge->rules->sequence_fields.count == 0)
		merge->consulted_layout.request.row_type = without_values(row_type, schema);
}

OrderedMerge *
ordered_merge_open(const OrderedMergeRequest *request)
{
	OrderedMerge *merge = mem_new(OrderedMerge);
	int nruns = count_runs(request->inputs) + count_runs(request->consulted);

	merge->request = *request;
	merge->rules = &request->scan->rules;
	merge->caller_arena = arena_current();
	merge->window_arena = arena_create("paimon merge window");
	lay_out_runs(merge, GREATER(nruns, 1));
	if (merge->rules->engine >= ENGINE_PARTIAL_UPDATE)
		merge->builder = row_builder_create(&merge->input_layout);

	merge->runs = mem_new_array(SortedRun, nruns);
	merge->sources = mem_new_array(const Vector *, nruns + 1);
	add_runs(merge, request->inputs, &merge->input_layout);
	merge->nlive_inputs = merge->nruns;
	add_runs(merge, request->consulted, &merge->consulted_layout);

	/* A run that has not started needs a batch, as a spent one does. */
	merge->window = key_window_create(nruns);
	for (int i = 0; i < nruns; i++)
		merge->window.spent[merge->window.nspent++] = &merge->runs[i];
	return merge;
}

static bool
advance_window(OrderedMerge *merge)
{
	KeyWindow *window = &merge->window;

	while (window->nspent > 0)
	{
		SortedRun *run = window->spent[--window->nspent];

		if (sorted_run_refill(run))
			key_window_add(window, run);
		else
			merge->nlive_inputs -= !is_consulted(merge, run);
	}
	return merge->nlive_inputs > 0 && key_window_advance(window);
}

static RowOrigin
fold_later(OrderedMerge *merge, const Record *records, int count)
{
	int start = merge->folded_starts[merge->nfolded];

	memcpy(merge->folded_records + start, records, count * sizeof(Record));
	merge->folded_starts[merge->nfolded + 1] = start + count;
	return (RowOrigin){merge->nruns, merge->nfolded++};
}

/* The result has no source if the key leaves nothing in the output. */
static inline MergedKey
merge_lone_record(OrderedMerge *merge, const Record *record)
{
	MergedKey key = {origin_of(merge, record), NO_RECORD, record_retracts(record),
					 is_new(merge, record)};

	if (merge->builder && key.is_new && merge->request.folds_lone_records)
		key.result = fold_later(merge, record, 1);
	else if (!merge->builder && key.retracts && merge->rules->ignore_delete)
		key.result = NO_RECORD;
	return key;
}

/* Likewise.  The records, oldest first, are some of an input's at least, and may be reordered. */
static MergedKey
merge_records(OrderedMerge *merge, Record *records, int count)
{
	const ReadRules *rules = merge->rules;
	MergedKey key = {.result = NO_RECORD, .settled = NO_RECORD};
	Record settled = {0};
	int ncompeting = 0;

	for (int i = 0; i < count; i++)
	{
		key.is_new |= is_new(merge, &records[i]);
		if (!is_new(merge, &records[i]))
			settled = records[i];
		if (!is_consulted(merge, records[i].run) || settled_values_matter(rules))
			records[ncompeting++] = records[i];
	}

	/* The first row stays where it is, whatever its number, and nothing has changed. */
	if (settled.run && rules->engine == ENGINE_FIRST_ROW)
		return is_consulted(merge, settled.run) ? key : merge_lone_record(merge, &settled);
	if (settled.run && key.is_new)
		key.settled = origin_of(merge, &settled);
	if (merge->builder && (key.is_new || ncompeting > 1))
	{
		key.result = fold_later(merge, records, ncompeting);
		return key;
	}

	const Record *picked = merge->builder ? records : record_pick(rules, records, ncompeting);

	if (picked)
	{
		key.result = origin_of(merge, picked);
		key.retracts = record_retracts(picked);
	}
	return key;
}

/*
 * Merges the keys that have several records.  One input record of each is left
 * unreplaced, to be ordered, with a link to the key's place in the result.
 */
static const MergedKey *
merge_linked_keys(OrderedMerge *merge, KeyGroups groups)
{
	MergedKey *keys = mem_alloc(groups.count * sizeof(MergedKey));

	for (int i = 0; i < groups.count; i++)
	{
		Record *records = (Record *) groups.records + groups.starts[i];
		int count = groups.starts[i + 1] - groups.starts[i];
		int input = 0;

		check_interrupts_at(i);
		while (input < count && is_consulted(merge, records[input].run))
			input++;
		if (input == count)
			continue;
		records[input].run->is_replaced[records[input].index] = 0;
		records[input].run->links[records[input].index] = i + 1;
		keys[i] = merge_records(merge, records, count);
	}
	return keys;
}

static void
build_folded_rows(OrderedMerge *merge, MergedKey *keys, int count, bool may_retract)
{
	row_builder_start(merge->builder, (KeyGroups){merge->folded_records, merge->folded_starts,
												  merge->nfolded, may_retract});
	merge->built_columns =
		mem_new_array(const Vector *, merge->input_layout.request.row_type->nfields);
	for (int i = 0; i < count; i++)
	{
		if (keys[i].result.source == merge->nruns)
			keys[i].retracts = ordered_merge_retracts(merge, keys[i].result);
	}
}

/* Returns how many of the window's records are the inputs'. */
static int
pass_over_consulted_records(const OrderedMerge *merge)
{
	const KeyWindow *window = &merge->window;
	int ninput_records = 0;

	for (int i = 0; i < window->nsegments; i++)
	{
		Segment segment = window->segments[i];

		if (is_consulted(merge, segment.run))
			memset(segment.run->is_replaced + segment.start, 1, segment.end - segment.start);
		else
			ninput_records += segment.end - segment.start;
	}
	return ninput_records;
}

static MergedKeys
merge_window(OrderedMerge *merge)
{
	KeyWindow *window = &merge->window;
	int most_keys = pass_over_consulted_records(merge);

	if (most_keys == 0)
		return (MergedKeys){0};

	KeyGroups groups = window_group_records(window, 0, window_link_records(window), merge->rules);

	merge->nfolded = 0;
	if (merge->builder)
	{
		merge->folded_records = mem_alloc(size_of_array(window->nrecords, sizeof(Record)));
		merge->folded_starts = mem_new_array(int, most_keys + 1);
	}

	const MergedKey *linked = merge_linked_keys(merge, groups);
	RecordIds ordered = window_ordered_survivors(window);
	MergedKey *keys = mem_alloc(ordered.count * sizeof(MergedKey));
	int count = 0;

	for (int i = 0; i < ordered.count; i++)
	{
		Record record = key_window_record(window, ordered.items[i]);
		uint32_t link = record.run->links ? record.run->links[record.index] : 0;

		keys[count] = link != 0 ? linked[link - 1] : merge_lone_record(merge, &record);
		count += keys[count].result.source != NO_SOURCE;
	}
	if (merge->nfolded > 0)
		build_folded_rows(merge, keys, count, groups.may_retract);
	return (MergedKeys){keys, count, most_keys};
}

MergedKeys
ordered_merge_next(OrderedMerge *merge)
{
	MergedKeys keys = {0};

	arena_switch(merge->window_arena);
	while (keys.count == 0)
	{
		arena_reset(merge->window_arena);
		if (!advance_window(merge))
		{
			arena_switch(merge->caller_arena);
			break;
		}
		keys = merge_window(merge);
	}
	return keys;
}

static const Vector *
source_column(OrderedMerge *merge, int source, int column)
{
	if (source < merge->nruns)
		return batch_column(merge->runs[source].reader, column);
	if (!merge->built_columns[column])
	{
		Arena *caller = arena_switch(merge->window_arena);

		merge->built_columns[column] =
			row_builder_column(merge->builder, column, (Selection){NULL, merge->nfolded});
		arena_switch(caller);
	}
	return merge->built_columns[column];
}

Value
ordered_merge_value(OrderedMerge *merge, RowOrigin record, int column)
{
	return vector_get(source_column(merge, record.source, column), record.row);
}

bool
ordered_merge_retracts(OrderedMerge *merge, RowOrigin record)
{
	const Vector *kinds = source_column(merge, record.source, merge->input_layout.kind_column);

	return row_kind_retracts(row_kind_at(kinds, record.row));
}

StoredPlace
ordered_merge_consulted_place(const OrderedMerge *merge, RowOrigin record)
{
	const SortedRun *run = &merge->runs[record.source];

	return (StoredPlace){is_consulted(merge, run) ? run->file : NULL,
						 run->reader->position + record.row};
}

const DataType *
ordered_merge_row_type(const OrderedMerge *merge)
{
	return merge->request.scan->request.row_type;
}

const Vector *
ordered_merge_gather(OrderedMerge *merge, const RowOrigin *records, int count, int column)
{
	const DataType *type = ordered_merge_row_type(merge)->fields[column].type;

	/* A run's column is decoded only if one of its records is wanted. */
	memset(merge->sources, 0, (merge->nruns + 1) * sizeof(Vector *));
	for (int i = 0; i < count; i++)
	{
		if (UNLIKELY(!merge->sources[records[i].source]))
			merge->sources[records[i].source] = source_column(merge, records[i].source, column);
	}
	return vector_gather(type, merge->sources, records, count, (Selection){NULL, count});
}
