/*
 * table_modify.c
 *	  INSERT, UPDATE and DELETE on a Paimon table.
 *
 * An UPDATE or DELETE writes a whole record for the key.  Where the old row,
 * as the executor hands it back, lacks a column or may have lost something on
 * the way, the column is marked to keep its stored value.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/error.h"
#include "bridge/binding.h"
#include "bridge/convert/declared_type.h"
#include "bridge/convert/from_datum.h"
#include "bridge/locked_rows.h"
#include "bridge/options.h"
#include "bridge/pending_writes.h"
#include "bridge/pin_scope.h"
#include "fdw/modify/insert_defaults.h"
#include "fdw/modify/replacement_guard.h"
#include "fdw/modify/row_address.h"
#include "fdw/modify/table_modify.h"

/* One of the Paimon table's columns. */
typedef struct TargetColumn
{
	const Field *field;
	Form_pg_attribute attribute; /* NULL if the foreign table omits it */
	ValueConverter *converter;
	ValueConverter *stored_converter; /* for a value that was read; often the same one */
	bool is_key;
	bool is_assigned; /* by the UPDATE's SET list */
	bool is_lossless; /* a stored value survives being read and written back */
} TargetColumn;

typedef struct TableModify
{
	const Source *source;
	const char *label;
	Statement *statement;
	PositionalChange *positional; /* for an UPDATE or DELETE without a key; else NULL */
	RowKind kind;
	TargetColumn *columns;
	int ncolumns;
	Value *values;
	Value *old_values;		  /* NULL unless an UPDATE needs them, and the executor's are exact */
	InsertDefaults *defaults; /* may be NULL */

	bool has_before_trigger;
	CommandId last_command; /* the transaction's, when the previous row arrived */
} TableModify;

static bool
serves_tables(const SourceName *name)
{
	return !name->listing && !name->system_table && name->version.kind == VERSION_LATEST;
}

/* jsonb keeps neither a map's order, nor a VARIANT's types, nor the sign of zero. */
static bool
type_is_lossless(const DataType *type)
{
	if (type_is_timestamp(type))
		return type->precision <= 6;
	if (type->storage == STORAGE_LIST)
		return !type_is_nested(type->element) && type_is_lossless(type->element);
	return !type_is_nested(type);
}

/*
 * Other writers check neither lengths nor a timestamp's precision.  Returns a type
 * that takes whatever they may have stored as this one, which is mostly itself.
 */
static const DataType *
type_of_stored_values(const DataType *type)
{
	DataType wider = *type;

	if (type_is_string(type) || type_is_binary(type))
		wider.precision = UNBOUNDED_LENGTH;
	else if (type_is_timestamp(type) && type->precision < 6)
		wider.precision = type->precision <= 3 ? 3 : 6;
	else if (type->storage == STORAGE_LIST)
		wider.element = type_of_stored_values(type->element);
	if (wider.precision == type->precision && wider.element == type->element)
		return type;
	return mem_copy(&wider, sizeof(wider));
}

static void
bind_column(TargetColumn *column, Relation relation, Form_pg_attribute attribute)
{
	const DataType *type = column->field->type;
	SqlType declared = {attribute->atttypid, attribute->atttypmod};
	Field stored = *column->field;

	if (column->attribute)
		fail(FAIL_UNSUPPORTED,
			 "cannot write through foreign table \"%s\", which has Paimon column \"%s\" twice",
			 relation_label(relation), column->field->name);
	column->attribute = attribute;
	column->converter = value_converter_create(column->field, declared);
	stored.type = type_of_stored_values(type);
	column->stored_converter =
		stored.type == type ? column->converter : value_converter_create(&stored, declared);
	declared.oid = getBaseTypeAndTypmod(declared.oid, &declared.typmod);

	/* The scan refuses a key that its declared type would change. */
	bool holds_all = type_needs_no_cast(type, declared) ||
					 (column->is_key && type_is_shown_by(type, declared)) ||
					 (type_is_string(type) && declared.oid == VARCHAROID &&
					  declared.typmod - VARHDRSZ >= type->precision);

	column->is_lossless = holds_all && type_is_lossless(type) &&
						  invalid_text_of(relation, attribute->attnum) == INVALID_TEXT_ERROR;
}

static void
bind_columns(TableModify *modify, const ModifyTarget *target)
{
	const TableSchema *schema = modify->source->version->schema;
	Relation relation = target->relation;
	const Bitmapset *attnums = relation_attributes(relation);

	modify->ncolumns = schema->row_type->nfields;
	modify->columns = mem_new_array(TargetColumn, modify->ncolumns);
	modify->values = mem_new_array(Value, modify->ncolumns);
	for (int i = 0; i < modify->ncolumns; i++)
	{
		modify->columns[i].field = &schema->row_type->fields[i];
		modify->columns[i].is_key =
			string_list_find(schema->primary_keys, schema->row_type->fields[i].name) >= 0;
	}
	for (int attnum = -1; (attnum = bms_next_member(attnums, attnum)) >= 0;)
	{
		TargetColumn *column =
			&modify->columns[binding_find_column(modify->source, relation, (AttrNumber) attnum)];

		bind_column(column, relation, TupleDescAttr(RelationGetDescr(relation), attnum - 1));
		column->is_assigned =
			bms_is_member(attnum - FirstLowInvalidHeapAttributeNumber, target->assigned_columns);
	}
}

static void
require_one_branch(const TableModify *modify, const char *verb)
{
	const TableVersion *version = modify->source->version;

	if (version->other_branch)
		fail(FAIL_UNSUPPORTED, "cannot %s Paimon table \"%s\", which has option \"%s\"", verb,
			 modify->label,
			 version->other_branch_first ? "scan.primary-branch" : "scan.fallback-branch");
}

static void
require_addressable_rows(const TableModify *modify)
{
	const char *verb = modify->kind == ROW_DELETE ? "delete from" : "update";

	require_one_branch(modify, verb);
	for (int i = 0; i < modify->ncolumns; i++)
	{
		const TargetColumn *column = &modify->columns[i];

		if (column->is_key && !column->is_lossless)
			fail_with(
				FAIL_UNSUPPORTED,
				string_format(
					"The foreign table omits key column \"%s\", or cannot show all its values exactly.",
					column->field->name),
				NULL, "cannot %s Paimon table \"%s\" without its whole primary key", verb,
				modify->label);
	}
}

static void
begin_changing_rows(TableModify *modify, const ModifyTarget *target, StatementRequest *request)
{
	const TriggerDesc *triggers = target->relation->trigdesc;

	require_addressable_rows(modify);
	pending_add_visible_files(modify->source);
	request->reads = locked_rows_of_changes(&modify->source->version->table->dir);
	request->may_repeat_rows = target->may_repeat_rows;
	modify->has_before_trigger =
		triggers && (modify->kind == ROW_DELETE ? triggers->trig_delete_before_row
												: triggers->trig_update_before_row);
	modify->last_command = request->stamp.command;
}

/* Without a primary key nothing conflicts, as in a heap. */
static void
begin_inserting_rows(TableModify *modify, const ModifyTarget *target, StatementRequest *request)
{
	const TableVersion *version = modify->source->version;

	modify->defaults = insert_defaults_create(modify->source, target->relation);
	if (!target->ignores_conflicts || !schema_has_primary_key(version->schema))
	{
		replacement_guard_install(request, target, modify->source);
		return;
	}
	require_one_branch(modify, "use ON CONFLICT with");
	request->skips_taken_keys = true;
	request->reads = locked_rows_of_changes(&version->table->dir);
}

static bool
is_lossless(const TableModify *modify)
{
	for (int i = 0; i < modify->ncolumns; i++)
	{
		if (!modify->columns[i].is_lossless)
			return false;
	}
	return true;
}

static void *
begin_table_modify(const ModifyTarget *target)
{
	TableModify *modify = mem_new(TableModify);

	modify->source =
		source_open_named(source_name_of(RelationGetRelid(target->relation)), target->userid,
						  statement_pins(target->estate->es_query_cxt, true));
	unconstify(TableVersion *, modify->source->version)->shows_level_0 = true;
	modify->label = source_label(&modify->source->name);
	modify->kind = target->command == CMD_INSERT   ? ROW_INSERT
				   : target->command == CMD_UPDATE ? ROW_UPDATE_AFTER
												   : ROW_DELETE;

	Statements *statements =
		pending_statements(modify->source, target->userid, RelationGetRelid(target->relation));
	StatementRequest request = {
		.version = modify->source->version,
		.stamp = {GetActiveSnapshot()->curcid, GetCurrentTransactionNestLevel()},
		.kind = modify->kind,
	};

	bind_columns(modify, target);
	if (modify->kind == ROW_INSERT)
		begin_inserting_rows(modify, target, &request);
	else
		begin_changing_rows(modify, target, &request);
	if (modify->kind == ROW_INSERT || schema_has_primary_key(request.version->schema))
		modify->statement = statement_begin(statements, &request);
	else
	{
		require_no_ctid_condition(target, modify->label);
		modify->positional = positional_change_begin(pending_positional_changes(modify->source),
													 statements, &request);
	}
	if (modify->statement && statement_needs_old_rows(modify->statement) && is_lossless(modify))
		modify->old_values = mem_new_array(Value, modify->ncolumns);
	return modify;
}

static NORETURN void
fail_null(const TableModify *modify, const TargetColumn *column)
{
	fail_with(FAIL_NULL_VIOLATION,
			  column->attribute ? NULL : "The foreign table omits that column.", NULL,
			  "null value in column \"%s\" of Paimon table \"%s\" violates not-null constraint",
			  column->field->name, modify->label);
}

static bool
differs(Form_pg_attribute attribute, TupleTableSlot *a, TupleTableSlot *b)
{
	bool a_is_null;
	bool b_is_null;
	Datum a_value = slot_getattr(a, attribute->attnum, &a_is_null);
	Datum b_value = slot_getattr(b, attribute->attnum, &b_is_null);

	if (a_is_null || b_is_null)
		return a_is_null != b_is_null;
	return !datum_image_eq(a_value, b_value, attribute->attbyval, attribute->attlen);
}

/* A value that the old row has too need not fit the column's length or precision. */
static inline const ValueConverter *
converter_for(const TargetColumn *column, TupleTableSlot *old_row, TupleTableSlot *row)
{
	if (old_row && column->stored_converter != column->converter &&
		!differs(column->attribute, old_row, row))
		return column->stored_converter;
	return column->converter;
}

/* Fills in the values that are not marked as missing.  The old row and the marks may be NULL. */
static void
convert_row(TableModify *modify, TupleTableSlot *old_row, TupleTableSlot *row,
			const bool *is_missing, Value *values)
{
	ErrorScope scope;

	slot_getallattrs(row);
	error_scope_enter(&scope, "Paimon column", NULL);
	for (int i = 0; i < modify->ncolumns; i++)
	{
		const TargetColumn *column = &modify->columns[i];
		int attribute = column->attribute ? column->attribute->attnum - 1 : -1;
		const Value *fallback =
			modify->defaults ? insert_defaults_value(modify->defaults, i) : NULL;

		scope.name = column->field->name;
		if (is_missing && is_missing[i])
			values[i] = NULL_VALUE;
		else if (fallback)
			values[i] = *fallback;
		else if (attribute >= 0 && !row->tts_isnull[attribute])
			value_converter_convert(converter_for(column, old_row, row), row->tts_values[attribute],
									&values[i]);
		else if (column->field->type->not_null)
			fail_null(modify, column);
		else
			values[i] = NULL_VALUE;
	}
	error_scope_leave(&scope);
}

static bool
complete_row(void *state, TupleTableSlot *row)
{
	const TableModify *modify = state;

	return modify->defaults && insert_defaults_apply(modify->defaults, row);
}

static bool
insert_row(void *state, TupleTableSlot *row)
{
	TableModify *modify = state;

	convert_row(modify, NULL, row, NULL, modify->values);
	return statement_write(modify->statement, modify->values, NULL) == FATE_UNCHANGED;
}

static void
require_same_key(const TableModify *modify, TupleTableSlot *old_row)
{
	for (int i = 0; i < modify->ncolumns; i++)
	{
		const TargetColumn *column = &modify->columns[i];
		bool is_null;

		if (!column->is_key)
			continue;

		Datum datum = slot_getattr(old_row, column->attribute->attnum, &is_null);
		Value old = NULL_VALUE;

		if (!is_null)
			value_converter_convert(column->stored_converter, datum, &old);
		if (value_compare(column->field->type, old, modify->values[i]) != 0)
			fail_with(FAIL_UNSUPPORTED, NULL, "Delete the row, and insert it with the new key.",
					  "cannot update key column \"%s\" of Paimon table \"%s\"", column->field->name,
					  modify->label);
	}
}

static RowFate
write_change(const TableModify *modify, const TupleTableSlot *old_row, const bool *is_missing)
{
	if (modify->positional)
		return positional_change_row(modify->positional, ctid_address(&old_row->tts_tid),
									 modify->values, is_missing);
	if (modify->old_values)
		return statement_update(modify->statement, modify->old_values, modify->values);
	return statement_write(modify->statement, modify->values, is_missing);
}

/* As in a heap, a row that the statement has changed already is passed over. */
static bool
change_row(TableModify *modify, const TupleTableSlot *old_row, const bool *is_missing)
{
	const char *verb = modify->kind == ROW_DELETE ? "deleted" : "updated";
	bool others_wrote = GetCurrentCommandId(false) != modify->last_command;
	RowFate fate = write_change(modify, old_row, is_missing);

	modify->last_command = GetCurrentCommandId(false);
	if (fate == FATE_CHANGED_BY_LATER)
		fail_with(
			FAIL_TRIGGERED_CHANGE,
			string_format("It is a row of Paimon table \"%s\".", modify->label),
			"Consider using an AFTER trigger instead of a BEFORE trigger to propagate changes to other rows.",
			"tuple to be %s was already modified by an operation triggered by the current command",
			verb);

	/* A heap would not have fired the trigger for it, and what that wrote cannot be taken back. */
	if (fate == FATE_CHANGED_BY_SAME && modify->has_before_trigger && others_wrote)
		fail_with(FAIL_UNSUPPORTED,
				  "A BEFORE trigger that may have written has fired for it again.",
				  "Make the statement reach each row only once.",
				  "row to be %s in Paimon table \"%s\" was already changed by this statement", verb,
				  modify->label);
	return fate == FATE_UNCHANGED;
}

static bool
update_row(void *state, TupleTableSlot *old_row, TupleTableSlot *new_row)
{
	TableModify *modify = state;
	bool *is_missing = mem_new_array(bool, modify->ncolumns);
	bool is_whole = true;

	for (int i = 0; i < modify->ncolumns; i++)
	{
		const TargetColumn *column = &modify->columns[i];

		/* A trigger may have changed what the statement did not assign. */
		is_missing[i] = !column->is_key && !column->is_lossless && !column->is_assigned &&
						!(column->attribute && differs(column->attribute, old_row, new_row));
		is_whole &= !is_missing[i];
	}
	convert_row(modify, old_row, new_row, is_missing, modify->values);
	if (modify->old_values)
		convert_row(modify, old_row, old_row, NULL, modify->old_values);
	require_same_key(modify, old_row);
	return change_row(modify, old_row, is_whole ? NULL : is_missing);
}

/* The record of a deletion carries the old values, for readers of the table's changes. */
static bool
delete_row(void *state, TupleTableSlot *old_row)
{
	TableModify *modify = state;

	return modify->positional ? change_row(modify, old_row, NULL)
							  : update_row(state, old_row, old_row);
}

static void
end_table_modify(void *state)
{
	const TableModify *modify = state;

	if (modify->positional)
		positional_change_end(modify->positional);
	else
		statement_end(modify->statement);
}

const ModifyMethods table_modify_methods = {
	.serves = serves_tables,
	.begin = begin_table_modify,
	.complete = complete_row,
	.insert = insert_row,
	.update = update_row,
	.remove = delete_row,
	.end = end_table_modify,
};
