/*
 * record_order.c
 *	  Which of the records of a key counts, and in what order they came.
 */
#include "table/merge/record_order.h"

static int
compare_sequence_fields(const Record *a, const Record *b)
{
	const RunLayout *layout = a->run->layout;
	const ReadRules *rules = &layout->scan->rules;

	for (int i = 0; i < rules->sequence_fields.count; i++)
	{
		int column = layout->order_columns[i];
		Value x = vector_get(record_column(a, column), a->row);
		Value y = vector_get(record_column(b, column), b->row);
		int order = value_compare(layout->request.row_type->fields[column].type, x, y);

		/* NULL is oldest in either direction. */
		if (order != 0)
			return rules->sequence_descending && !x.is_null && !y.is_null ? -order : order;
	}
	return 0;
}

static int
compare_contents(const Record *a, const Record *b)
{
	int order = compare_sequence_fields(a, b);

	if (order != 0)
		return order;

	int64_t x = record_sequence(a);
	int64_t y = record_sequence(b);

	if (x != y)
		return THREE_WAY(x, y);
	if (record_retracts(a) != record_retracts(b))
		return record_retracts(a) ? -1 : 1;

	/* Java leaves the rest to chance; at least every scan should agree. */
	if (a->run->file->creation_millis != b->run->file->creation_millis)
		return THREE_WAY(a->run->file->creation_millis, b->run->file->creation_millis);
	return strcmp(a->run->file->name, b->run->file->name);
}

static inline bool
is_newer(const SortedRun *a, int a_index, const SortedRun *b, int b_index)
{
	bool file_is_newer = a->oldest > b->newest;

	if (file_is_newer | (b->oldest > a->newest))
		return file_is_newer;

	Record x = record_of(a, a_index);
	Record y = record_of(b, b_index);

	return compare_contents(&x, &y) > 0;
}

static inline uint32_t *
link_of(const KeyWindow *window, RecordId id)
{
	return &key_window_run(window, id)->links[record_id_index(id)];
}

static inline void
mark_replaced(const KeyWindow *window, RecordId id)
{
	key_window_run(window, id)->is_replaced[record_id_index(id)] = 1;
}

int
window_link_records(KeyWindow *window)
{
	int nkeys = 0;

	for (int i = 0; i < window->nmatches; i++)
	{
		Match match = window->matches[i];
		uint32_t *head = link_of(window, match.first);

		window->matches[nkeys] = match;
		nkeys += *head == 0;
		*link_of(window, match.other) = *head;
		*head = match.other;
		mark_replaced(window, match.first);
		mark_replaced(window, match.other);
	}
	return nkeys;
}

/* A binary search, since a key may have a record in each of hundreds of runs. */
static inline void
insert_by_age(Record *records, int count, Record record)
{
	int low = 0;
	int high = count;

	while (low < high)
	{
		int middle = (low + high) / 2;
		bool goes_before =
			is_newer(records[middle].run, records[middle].index, record.run, record.index);

		high = goes_before ? middle : high;
		low = goes_before ? low : middle + 1;
	}
	for (int i = count; i > low; i--)
		records[i] = records[i - 1];
	records[low] = record;
}

/* Of the records above level 0, only the shallowest counts: it includes the others. */
static int
drop_deeper_records(Record *records, int count)
{
	int shallowest = INT32_MAX;
	int nkept = 0;

	for (int i = 0; i < count; i++)
	{
		if (records[i].run->file->level > 0)
			shallowest = LESSER(shallowest, records[i].run->file->level);
	}
	for (int i = 0; i < count; i++)
	{
		if (records[i].run->file->level <= shallowest)
			records[nkept++] = records[i];
	}
	return nkept;
}

/* Stores the records that count for a linked key, oldest first, and returns how many. */
static inline int
collect_records(const KeyWindow *window, int number, const ReadRules *rules, Record *records)
{
	int count = 0;

	for (RecordId id = window->matches[number].first; id != 0; id = *link_of(window, id))
	{
		insert_by_age(records, count++, key_window_record(window, id));
		if (UNLIKELY(count % 64 == 0))
			check_interrupts();
	}
	return rules->levels_cumulative ? drop_deeper_records(records, count) : count;
}

static bool
window_has_retractions(const KeyWindow *window)
{
	for (int i = 0; i < window->nsegments; i++)
	{
		if (window->segments[i].run->has_retractions)
			return true;
	}
	return false;
}

KeyGroups
window_group_records(const KeyWindow *window, int first, int count, const ReadRules *rules)
{
	/* A key has one record more than it has matches. */
	Record *records = mem_alloc(((size_t) window->nmatches + count) * sizeof(Record));
	int *starts = mem_alloc((count + 1) * sizeof(int));

	starts[0] = 0;
	for (int i = 0; i < count; i++)
		starts[i + 1] = starts[i] + collect_records(window, first + i, rules, records + starts[i]);
	return (KeyGroups){records, starts, count, window_has_retractions(window)};
}

const Record *
record_pick(const ReadRules *rules, const Record *records, int count)
{
	bool first_row = rules->engine == ENGINE_FIRST_ROW;
	const Record *picked = NULL;

	for (int i = 0; i < count; i++)
	{
		bool retracts = record_retracts(&records[i]);

		if (retracts && rules->ignore_delete)
			continue;
		if (retracts && first_row)
			fail_with(FAIL_BAD_VALUE, NULL,
					  "The table option \"ignore-delete\" skips such records.",
					  "merge engine \"first-row\" cannot accept a retraction");
		if (!picked || !first_row)
			picked = &records[i];
	}
	return picked;
}

static bool
age_alone_decides(const KeyWindow *window, const ReadRules *rules)
{
	bool kinds_matter = rules->ignore_delete || rules->engine == ENGINE_FIRST_ROW;

	return !rules->levels_cumulative && !(kinds_matter && window_has_retractions(window));
}

/* The link of a key's first record names the best so far. */
static void
pick_by_age(const KeyWindow *window, bool newest_wins)
{
	for (int i = 0; i < window->nmatches; i++)
	{
		Match match = window->matches[i];
		uint32_t *link = link_of(window, match.first);
		RecordId best = *link != 0 ? *link : match.first;
		bool other_wins =
			is_newer(key_window_run(window, match.other), record_id_index(match.other),
					 key_window_run(window, best), record_id_index(best)) == newest_wins;

		/* Who wins is as good as random, so this avoids a branch. */
		RecordId winner = best ^ ((best ^ match.other) & -(RecordId) other_wins);

		*link = winner;
		mark_replaced(window, winner ^ best ^ match.other);
		check_interrupts_at(i);
	}
}

void
window_pick_records(KeyWindow *window, const ReadRules *rules)
{
	if (age_alone_decides(window, rules))
	{
		pick_by_age(window, rules->engine != ENGINE_FIRST_ROW);
		return;
	}

	Record *records = mem_new_array(Record, window->nsegments);
	int nkeys = window_link_records(window);

	for (int i = 0; i < nkeys; i++)
	{
		int count = collect_records(window, i, rules, records);
		const Record *picked = record_pick(rules, records, count);

		if (picked)
			picked->run->is_replaced[picked->index] = 0;
		check_interrupts_at(i);
	}
}
