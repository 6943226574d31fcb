/*
 * changelog_rows.c
 *	  The changes that a compaction tells streaming readers of.
 */
#include "table/compact/changelog_rows.h"

#include "base/error.h"
#include "spec/row_kind.h"
#include "table/merge/merged_rows.h"

typedef struct Changes
{
	RowOrigin *records;
	int32_t *kinds;
	int count;
} Changes;

const UpdateFilter *
update_filter_of(const TableSchema *schema)
{
	if (!properties_get_boolean(&schema->options, "changelog-producer.row-deduplicate", false))
		return NULL;

	UpdateFilter *filter = mem_new(UpdateFilter);
	StringList ignored = string_split(
		properties_get(&schema->options, "changelog-producer.row-deduplicate-ignore-fields", NULL),
		',');

	filter->row_type = schema->row_type;
	for (int i = 0; i < schema->row_type->nfields; i++)
	{
		if (string_list_find(ignored, schema->row_type->fields[i].name) < 0)
			*array_push(filter->columns, filter->ncolumns) = i;
	}
	return filter;
}

static bool
changes_nothing(OrderedMerge *merge, const MergedKey *key, const UpdateFilter *filter)
{
	for (int i = 0; i < filter->ncolumns; i++)
	{
		int column = filter->columns[i];

		if (value_compare(filter->row_type->fields[column].type,
						  ordered_merge_value(merge, key->settled, column),
						  ordered_merge_value(merge, key->result, column)) != 0)
			return false;
	}
	return true;
}

static void
add_change(Changes *changes, RowKind kind, RowOrigin record)
{
	changes->records[changes->count] = record;
	changes->kinds[changes->count++] = kind;
}

BatchReader *
changelog_rows_open(OrderedMerge *merge, MergedKeys keys, const UpdateFilter *filter)
{
	Changes changes = {mem_new_array(RowOrigin, 2 * (size_t) keys.count),
					   mem_new_array(int32_t, 2 * (size_t) keys.count), 0};

	for (int i = 0; i < keys.count; i++)
	{
		const MergedKey *key = &keys.items[i];

		check_interrupts_at(i);
		if (!key->is_new)
			continue;
		if (key->settled.source == NO_SOURCE || ordered_merge_retracts(merge, key->settled))
		{
			if (!key->retracts)
				add_change(&changes, ROW_INSERT, key->result);
		}
		else if (key->retracts)
			add_change(&changes, ROW_DELETE, key->settled);
		else if (!filter || !changes_nothing(merge, key, filter))
		{
			add_change(&changes, ROW_UPDATE_BEFORE, key->settled);
			add_change(&changes, ROW_UPDATE_AFTER, key->result);
		}
	}
	return merged_rows_open(merge, changes.records, changes.kinds, changes.count);
}
