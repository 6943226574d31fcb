/*
 * row_changes.c
 *	  The records with which statements change the rows of a table.
 *
 * A record is tried on the old row with the reader's own merge engine, so no
 * rule of an engine has to be known here for the outcome to be right.
 */
#include "table/write/row_changes.h"

#include "table/write/write_layout.h"

#define IN_SEQUENCE_GROUP "partial-update.remove-record-on-sequence-group"

static const char *
engine_name(const RecordRules *rules)
{
	return string_lower(
		properties_get(&rules->version->schema->options, "merge-engine", "deduplicate"));
}

static NORETURN void
refuse_table(const RecordRules *rules, RowKind kind, const char *feature, const char *detail,
			 const char *hint)
{
	fail_with(FAIL_UNSUPPORTED, detail, hint, "cannot %s Paimon table \"%s\", which has %s",
			  kind == ROW_DELETE ? "delete from" : "update", version_label(rules->version),
			  feature);
}

/* If not, a record that no row shows may be ordered after ours. */
static bool
rows_show_their_sequence(const RecordRules *rules)
{
	for (int i = 0; rules->engine && i < rules->read.sequence_fields.count; i++)
	{
		if (rules->has_groups ||
			(rules->read.engine == ENGINE_AGGREGATION &&
			 rules->engine->column_functions[rules->sequence_columns[i]]->ignores_retractions))
			return false;
	}
	return true;
}

bool
delete_removes_records(const RecordRules *rules)
{
	return rules->read.engine == ENGINE_FIRST_ROW ||
		   (rules->engine && !rules->removes_on_delete && !rules->removes_by_group);
}

/* What keeps a DELETE from removing records, or NULL. */
static const char *
obstacle_to_removal(const RecordRules *rules)
{
	const WriteLayout *layout = write_layout_of(rules->version);

	if (layout->changelog_producer != PRODUCER_NONE)
		return "its \"changelog-producer\" could not report a row that is removed from its files";
	if (properties_get_boolean(&rules->version->schema->options, "delete.force-produce-changelog",
							   false))
		return "\"delete.force-produce-changelog\" asks for one";
	if (layout->bucket_mode == BUCKETS_CROSS_PARTITION)
		return "a key that is not tied to a partition needs one to leave its partition";
	return NULL;
}

static void
require_removable_records(const RecordRules *rules, const char *engine)
{
	const char *obstacle = obstacle_to_removal(rules);
	const char *option = rules->has_groups
							 ? IN_SEQUENCE_GROUP
							 : string_format("%s.remove-record-on-delete", engine_name(rules));

	if (obstacle)
		refuse_table(rules, ROW_DELETE, engine,
					 string_format("No record can delete one of its rows, and %s.", obstacle),
					 rules->engine
						 ? string_format("Create the table with the option \"%s\".", option)
						 : NULL);
}

void
require_changeable_rows(const RecordRules *rules, RowKind kind)
{
	const char *engine = string_format("option \"merge-engine\" = \"%s\"", engine_name(rules));

	if (kind == ROW_DELETE && delete_removes_records(rules))
	{
		require_removable_records(rules, engine);
		return;
	}
	if (rules->read.engine == ENGINE_FIRST_ROW)
		refuse_table(rules, kind, engine, "No record can change the first row of a key.",
					 "Delete the row, and insert it again.");
	if (!rows_show_their_sequence(rules))
		refuse_table(rules, kind,
					 rules->has_groups ? "both \"sequence.field\" and a sequence group"
									   : "\"ignore-retract\" on its \"sequence.field\"",
					 "A row does not show how new a record must be to change it.", NULL);
	if (kind == ROW_DELETE && rules->read.ignore_delete)
		refuse_table(rules, kind, "option \"ignore-delete\"",
					 "Its readers pass over the records of deletions.", NULL);
}

/* The kind of the row that a record makes of another, whose values it stores. */
static RowKind
apply_record(const RecordRules *rules, const Value *row, KeyRecord record, Value *result)
{
	const KeyRecord records[] = {{ROW_INSERT, row}, record};

	return rules->engine->merge(rules->engine, records, COUNT_OF(records), result);
}

/* Java stores such a record, and then fails to read the table once the key has another. */
static void
require_retractable(const RecordRules *rules, KeyRecord record)
{
	if (rules->engine)
		apply_record(rules, record.values, record, mem_new_array(Value, rules->row_type->nfields));
	else if (rules->read.engine == ENGINE_FIRST_ROW)
		fail_with(FAIL_BAD_VALUE, "Its merge engine is \"first-row\".",
				  "The table option \"ignore-delete\" skips such records.",
				  "Paimon table \"%s\" cannot take a %s record", version_label(rules->version),
				  row_kind_name(record.kind));
}

static RowKind
marked_kind(const RecordRules *rules, const Value *row)
{
	RowKind kind;

	if (!row_kind_parse(row[rules->kind_column], &kind))
		fail_with(row[rules->kind_column].is_null ? FAIL_NULL_VIOLATION : FAIL_BAD_VALUE,
				  "The table option \"rowkind.field\" names that column.",
				  "Use '+I', '-U', '+U' or '-D'.",
				  "invalid row kind in column \"%s\" of Paimon table \"%s\"",
				  rules->row_type->fields[rules->kind_column].name, version_label(rules->version));
	return kind;
}

bool
record_of_insert(const RecordRules *rules, const Value *row, RowKind *kind)
{
	*kind = rules->kind_column < 0 ? ROW_INSERT : marked_kind(rules, row);
	if (!row_kind_retracts(*kind))
		return true;
	if (rules->read.ignore_delete || (*kind == ROW_UPDATE_BEFORE && rules->ignores_update_before))
		return false;
	require_retractable(rules, (KeyRecord){*kind, row});
	return true;
}

static NORETURN void
refuse_update(const RecordRules *rules, int column, const char *detail)
{
	fail_with(FAIL_UNSUPPORTED, detail, NULL,
			  "cannot give column \"%s\" of Paimon table \"%s\" its new value",
			  rules->row_type->fields[column].name, version_label(rules->version));
}

/* Under aggregation a retraction clears the field, and may be newer than what we would write. */
static void
require_known_sequence(const RecordRules *rules, const Value *row)
{
	for (int i = 0; i < rules->read.sequence_fields.count; i++)
	{
		if (rules->read.engine == ENGINE_AGGREGATION && row[rules->sequence_columns[i]].is_null)
			fail_with(
				FAIL_UNSUPPORTED, "The row does not show how new a record must be to change it.",
				NULL,
				"cannot change a row of Paimon table \"%s\" whose sequence field \"%s\" is null",
				version_label(rules->version), rules->read.sequence_fields.items[i]);
	}
}

static void
require_no_older_sequence(const RecordRules *rules, const Value *old_row, const Value *new_row)
{
	for (int i = 0; i < rules->read.sequence_fields.count; i++)
	{
		int column = rules->sequence_columns[i];
		int order = sequence_field_compare(rules, i, new_row[column], old_row[column]);

		if (order > 0)
			return;
		if (order < 0)
			refuse_update(
				rules, column,
				"By the table option \"sequence.field\", the old row would be the newer.");
	}
}

/* The input that is most likely to take the column from its old value to the new. */
static Value
input_for(const RecordRules *rules, int position, Value old_value, Value new_value)
{
	const RecordColumn *column = &rules->columns[position];
	const DataType *type = rules->row_type->fields[position].type;

	if (column->fold == FOLD_LAST || column->fold == FOLD_LAST_NON_NULL ||
		column->fold == FOLD_IDEMPOTENT)
		return new_value;
	if (!type->not_null && value_compare(type, old_value, new_value) == 0)
		return NULL_VALUE;
	if (!column->sum || new_value.is_null)
		return new_value;

	Value difference = sum_function.retract(column->sum, new_value, old_value);

	return computed_value_fits(type, difference) ? difference : new_value;
}

static const char *
why_not_updated(const RecordRules *rules, int column, Value new_value)
{
	const char *name = rules->row_type->fields[column].name;
	const char *function = field_function_name(rules->version->schema, name);

	if (function && !rules->columns[column].is_ordering &&
		(rules->has_groups || rules->read.engine == ENGINE_AGGREGATION))
		return string_format("Its aggregate function \"%s\" would give another.", function);
	if (rules->has_groups && (!new_value.is_null || rules->columns[column].is_ordering))
		return "A sequence group takes only a record whose ordering columns are not null, and "
			   "no lower than the row's.";
	return string_format("The merge engine \"%s\" does not replace a value with null.",
						 engine_name(rules));
}

bool
update_needs_old_row(const RecordRules *rules)
{
	return rules->engine || rules->read.sequence_fields.count > 0;
}

const Value *
record_of_update(const RecordRules *rules, const Value *old_row, const Value *new_row)
{
	const DataType *row_type = rules->row_type;
	RowKind marked;

	if (rules->kind_column >= 0 && row_kind_parse(new_row[rules->kind_column], &marked) &&
		row_kind_retracts(marked))
		refuse_update(rules, rules->kind_column,
					  "By the table option \"rowkind.field\", that would retract the row.");
	if (!update_needs_old_row(rules))
		return new_row;
	require_known_sequence(rules, old_row);
	require_no_older_sequence(rules, old_row, new_row);
	if (!rules->engine)
		return new_row;

	Value *record = mem_new_array(Value, row_type->nfields);
	Value *result = mem_new_array(Value, row_type->nfields);

	for (int i = 0; i < row_type->nfields; i++)
		record[i] = input_for(rules, i, old_row[i], new_row[i]);
	apply_record(rules, old_row, (KeyRecord){ROW_UPDATE_AFTER, record}, result);
	for (int i = 0; i < row_type->nfields; i++)
	{
		const Field *field = &row_type->fields[i];

		if (value_compare(field->type, result[i], new_row[i]) != 0)
			refuse_update(rules, i, why_not_updated(rules, i, new_row[i]));
		if (type_find_field_id(rules->version->schema->partition_type, field->id) >= 0 &&
			value_compare(field->type, old_row[i], new_row[i]) != 0)
			refuse_update(
				rules, i,
				string_format("The merge engine \"%s\" keeps a key in its first partition.",
							  engine_name(rules)));
	}
	return record;
}

void
require_deletable_row(const RecordRules *rules, const Value *row)
{
	require_known_sequence(rules, row);
	if (rules->removes_by_group &&
		apply_record(rules, row, (KeyRecord){ROW_DELETE, row},
					 mem_new_array(Value, rules->row_type->nfields)) != ROW_DELETE)
		fail_with(FAIL_UNSUPPORTED,
				  "The columns that the table option \"" IN_SEQUENCE_GROUP
				  "\" names are null in it.",
				  "Give them a value with UPDATE first.",
				  "cannot delete a row of Paimon table \"%s\" that is outside its sequence groups",
				  version_label(rules->version));
}
