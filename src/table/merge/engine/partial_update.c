/*
 * partial_update.c
 *	  The partial-update merge engine: each record brings some of a row's columns.
 *
 * Outside sequence groups, a value that is not NULL replaces the one before.
 * The option fields.S1,S2.sequence-group = A,B makes a group, whose ordering
 * columns S1 and S2 say whether a record is new enough to change A and B.
 */
#include "base/memory.h"
#include "table/merge/engine/engine.h"
#include "table/merge/engine/field_aggregator.h"

#define GROUP_PREFIX "fields."
#define GROUP_SUFFIX ".sequence-group"

/* How a record stands to what the row already holds of a group. */
typedef enum Recency
{
	RECORD_SILENT, /* its ordering columns are all NULL */
	RECORD_LATE,
	RECORD_CURRENT,
} Recency;

typedef struct SequenceGroup
{
	int *ordering;
	int nordering;
	bool deletes_row; /* a current -D removes the whole row */
	Recency recency;  /* of the record in hand */
} SequenceGroup;

typedef struct ColumnRule
{
	const SequenceGroup *group; /* may be NULL */
	bool is_ordering;
	FieldAggregator *aggregator; /* may be NULL */
} ColumnRule;

typedef struct PartialUpdateEngine
{
	MergeEngine base;
	const DataType *row_type;
	ColumnRule *columns;
	SequenceGroup **groups;
	int ngroups;
	bool ignores_retractions;
	bool removes_on_delete;
} PartialUpdateEngine;

static Recency
recency_of(const PartialUpdateEngine *engine, const SequenceGroup *group, const Value *record,
		   const Value *row)
{
	bool is_silent = true;
	int order = 0;

	for (int i = 0; i < group->nordering; i++)
	{
		int column = group->ordering[i];

		is_silent &= record[column].is_null;
		if (order == 0)
			order =
				value_compare(engine->row_type->fields[column].type, record[column], row[column]);
	}
	return is_silent ? RECORD_SILENT : order < 0 ? RECORD_LATE : RECORD_CURRENT;
}

static void
judge_groups(const PartialUpdateEngine *engine, const Value *record, const Value *row)
{
	for (int i = 0; i < engine->ngroups; i++)
		engine->groups[i]->recency = recency_of(engine, engine->groups[i], record, row);
}

/* Whether the record last judged is new enough to remove the row, or to bring it back. */
static bool
decides_removal(const PartialUpdateEngine *engine)
{
	for (int i = 0; i < engine->ngroups; i++)
	{
		if (engine->groups[i]->deletes_row && engine->groups[i]->recency == RECORD_CURRENT)
			return true;
	}
	return false;
}

static Value
update_column(const ColumnRule *rule, Value stored, Value input)
{
	Recency recency = rule->group ? rule->group->recency : RECORD_CURRENT;

	if (recency == RECORD_SILENT)
		return stored;
	if (recency == RECORD_LATE)
		return rule->aggregator ? field_aggregator_add_late(rule->aggregator, stored, input)
								: stored;
	if (rule->aggregator)
		return field_aggregator_add(rule->aggregator, stored, input);
	return rule->group || !input.is_null ? input : stored;
}

static Value
retract_column(const ColumnRule *rule, Value stored, Value input)
{
	if (!rule->group || rule->group->recency == RECORD_SILENT)
		return stored;
	if (rule->aggregator)
		return field_aggregator_retract(rule->aggregator, stored, input);
	if (rule->group->recency == RECORD_LATE)
		return stored;
	return rule->is_ordering ? input : NULL_VALUE;
}

/* Returns whether the record removes the whole row, in which case the row is left alone. */
static bool
apply_retraction(const PartialUpdateEngine *engine, const KeyRecord *record, Value *row)
{
	if (engine->ignores_retractions)
		return false;
	if (engine->ngroups == 0 && engine->removes_on_delete)
		return record->kind == ROW_DELETE;
	if (engine->ngroups == 0)
		fail_with(FAIL_BAD_VALUE, NULL,
				  "The table needs a sequence group, \"ignore-delete\" or "
				  "\"partial-update.remove-record-on-delete\".",
				  "the partial-update merge engine cannot apply a %s record",
				  row_kind_name(record->kind));

	judge_groups(engine, record->values, row);
	if (record->kind == ROW_DELETE && decides_removal(engine))
		return true;
	for (int i = 0; i < engine->row_type->nfields; i++)
		row[i] = retract_column(&engine->columns[i], row[i], record->values[i]);
	return false;
}

static RowKind
merge(MergeEngine *base, const KeyRecord *records, int count, Value *row)
{
	const PartialUpdateEngine *engine = (PartialUpdateEngine *) base;
	int ncolumns = engine->row_type->nfields;
	bool was_inserted = false;
	bool is_removed = false;

	/* Java starts from a leading retraction's values, and starts over from a deletion's. */
	for (int i = 0; i < ncolumns; i++)
	{
		row[i] = row_kind_retracts(records[0].kind) ? records[0].values[i] : NULL_VALUE;
		if (engine->columns[i].aggregator)
			field_aggregator_reset(engine->columns[i].aggregator);
	}
	for (const KeyRecord *record = records; record < records + count; record++)
	{
		if (row_kind_retracts(record->kind))
		{
			if (apply_retraction(engine, record, row))
			{
				memcpy(row, record->values, ncolumns * sizeof(Value));
				is_removed = true;
			}
			continue;
		}
		judge_groups(engine, record->values, row);
		for (int i = 0; i < ncolumns; i++)
			row[i] = update_column(&engine->columns[i], row[i], record->values[i]);
		was_inserted = true;
		if (engine->ngroups == 0 || decides_removal(engine))
			is_removed = false;
	}
	return was_inserted && !is_removed ? ROW_INSERT : ROW_DELETE;
}

/* The ordering columns that an option's key names; none if it does not define a group. */
static StringList
ordering_names(const char *key)
{
	const char *rest = string_after(key, GROUP_PREFIX);

	if (!rest || !string_ends_with(rest, GROUP_SUFFIX))
		return (StringList){0};
	return string_split(string_of_bytes(bytes_of(rest, strlen(rest) - strlen(GROUP_SUFFIX))), ',');
}

StringList
partial_update_ordering_columns(const TableSchema *schema)
{
	StringList all = {0};

	for (int i = 0; i < schema->options.count; i++)
	{
		StringList names = ordering_names(schema->options.items[i].key);

		for (int j = 0; j < names.count; j++)
		{
			if (string_list_find(all, names.items[j]) < 0)
				string_list_add(&all, names.items[j]);
		}
	}
	return all;
}

/* Which group a shared column obeys in Java depends on the order of a hash table. */
static void
join_group(PartialUpdateEngine *engine, int column, const SequenceGroup *group, const char *key)
{
	ColumnRule *rule = &engine->columns[column];

	if (rule->group && rule->group != group)
		fail(FAIL_UNSUPPORTED,
			 "table option \"%s\" is not supported, because column \"%s\" is in another group too",
			 key, engine->row_type->fields[column].name);
	rule->group = group;
}

static void
add_group(PartialUpdateEngine *engine, Property option, StringList deleting_columns)
{
	StringList ordering = ordering_names(option.key);

	if (ordering.count == 0)
		return;

	SequenceGroup *group = mem_new(SequenceGroup);
	StringList members = string_split(option.value, ',');

	for (int i = 0; i < ordering.count; i++)
	{
		int column = type_find_field(engine->row_type, ordering.items[i]);

		require_intact(column >= 0, "table option \"%s\" names an unknown column", option.key);
		join_group(engine, column, group, option.key);
		engine->columns[column].is_ordering = true;
		*array_push(group->ordering, group->nordering) = column;
		group->deletes_row |= string_list_find(deleting_columns, ordering.items[i]) >= 0;
	}
	for (int i = 0; i < members.count; i++)
	{
		int column = type_find_field(engine->row_type, members.items[i]);

		if (column >= 0)
			join_group(engine, column, group, option.key);
	}
	*array_push(engine->groups, engine->ngroups) = group;
}

MergeEngine *
partial_update_engine_create(const TableSchema *schema, const DataType *row_type,
							 bool ignore_delete)
{
	const Properties *options = &schema->options;
	PartialUpdateEngine *engine = mem_new(PartialUpdateEngine);
	StringList deleting_columns = string_split(
		properties_get(options, "partial-update.remove-record-on-sequence-group", NULL), ',');

	engine->base.merge = merge;
	engine->row_type = row_type;
	engine->columns = mem_new_array(ColumnRule, row_type->nfields);
	engine->ignores_retractions = ignore_delete;
	engine->removes_on_delete =
		properties_get_boolean(options, "partial-update.remove-record-on-delete", false);
	for (int i = 0; i < options->count; i++)
		add_group(engine, options->items[i], deleting_columns);

	/* Java consults functions only once there is a group. */
	for (int i = 0; i < row_type->nfields && engine->ngroups > 0; i++)
	{
		const Field *column = &row_type->fields[i];
		const char *function = field_function_name(schema, column->name);

		if (function && !engine->columns[i].is_ordering &&
			string_list_find(schema->primary_keys, column->name) < 0)
			engine->columns[i].aggregator = field_aggregator_create(schema, column, function);
	}
	if (engine->ngroups == 0)
	{
		engine->base.column_functions = mem_new_array(FieldAggregator *, row_type->nfields);
		for (int i = 0; i < row_type->nfields; i++)
			engine->base.column_functions[i] =
				field_aggregator_create(schema, &row_type->fields[i], "last_non_null_value");
	}
	return &engine->base;
}
