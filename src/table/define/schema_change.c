/*
 * schema_change.c
 *	  From a table's schema and a change to the next schema.
 *
 * The next schema is an edited copy of the JSON of this one, so that whatever we
 * do not model, such as the parameters of a GEOMETRY, stays as it is.
 */
#include "table/define/schema_change.h"

#include "base/calendar.h"
#include "table/column_default.h"
#include "table/define/change_rules.h"
#include "table/define/definition_rules.h"
#include "table/define/table_options.h"

#define NOT_NULL " NOT NULL"

/* A REST catalog picks the real id.  Until then the column must not pass for a dropped one. */
#define PROVISIONAL_FIELD_ID 1000000000

typedef struct Draft
{
	const CatalogTable *table;
	const TableSchema *old;
	Json *json;
	Properties options;
	int next_field_id;
	Json *actions;
} Draft;

static Json *
add_action(Draft *draft, const char *name, StringList path)
{
	Json *action = json_new_object();

	json_put(action, "action", json_new_string(name));
	if (path.count > 0)
		json_put(action, "fieldNames", json_new_strings(path));
	json_append(draft->actions, action);
	return action;
}

static StringList
path_of(const char *column)
{
	StringList path = {0};

	string_list_add(&path, column);
	return path;
}

static const char *
table_label(const Draft *draft)
{
	return string_format("%s.%s", draft->table->name.database, draft->table->name.table);
}

static int
require_column(const Draft *draft, const char *name)
{
	int position = type_find_field(draft->old->row_type, name);

	if (position < 0)
		fail(FAIL_UNDEFINED_COLUMN, "column \"%s\" does not exist in Paimon table \"%s\"", name,
			 table_label(draft));
	return position;
}

static void
require_new_name(const Draft *draft, const char *name)
{
	require_valid(string_trim(name)[0] != '\0', "column name must not be blank");
	if (type_find_field(draft->old->row_type, name) >= 0)
		fail(FAIL_DUPLICATE_COLUMN, "column \"%s\" already exists in Paimon table \"%s\"", name,
			 table_label(draft));
}

static void
refuse_if_among(StringList names, const char *kind, const char *verb, const char *column)
{
	require_valid(string_list_find(names, column) < 0, "cannot %s %s column \"%s\"", verb, kind,
				  column);
}

static bool
holds_blobs(const DataType *type)
{
	bool found = type->kind == TYPE_BLOB || (type->element && holds_blobs(type->element));

	for (int i = 0; !found && i < type->nfields; i++)
		found = holds_blobs(type->fields[i].type);
	return found;
}

/* Directories, blob files and indexes know these columns by name and type. */
static void
require_changeable(const Draft *draft, const char *verb, const Field *field)
{
	refuse_if_among(draft->old->partition_keys, "partition", verb, field->name);
	require_valid(!holds_blobs(field->type), "cannot %s BLOB column \"%s\"", verb, field->name);
	for (int i = 0; i < draft->options.count; i++)
	{
		const Property *option = &draft->options.items[i];

		if (string_after(option->key, "pk-") && string_ends_with(option->key, ".index.columns"))
			refuse_if_among(string_split(option->value, ','), "indexed", verb, field->name);
	}
}

/* Java reads such a comment as an order to change the column's type. */
static void
check_comment(const char *comment)
{
	const char *text = comment ? string_trim(comment) : "";

	if (string_after(text, "__BLOB") || string_after(text, "__VECTOR"))
		fail(FAIL_UNSUPPORTED, "a column's comment cannot start with \"__BLOB\" or \"__VECTOR\"");
}

static Json *
field_json(const Draft *draft, int position)
{
	return json_item(json_require(draft->json, "fields"), position);
}

/* Puts the field before that position; or without one, removes the field that is there. */
static void
splice_fields(Draft *draft, int position, const Json *field)
{
	int count = draft->old->row_type->nfields;
	Json *fields = json_new_array();

	for (int i = 0; i <= count; i++)
	{
		if (i == position && field)
			json_append(fields, field);
		if (i < count && (i != position || field))
			json_append(fields, field_json(draft, i));
	}
	json_put(draft->json, "fields", fields);
}

static int
new_column_position(const Draft *draft)
{
	const DataType *row = draft->old->row_type;

	if (!properties_get_boolean(&draft->options, "add-column-before-partition", false))
		return row->nfields;
	for (int i = 0; i < row->nfields; i++)
	{
		if (string_list_find(draft->old->partition_keys, row->fields[i].name) >= 0)
			return i;
	}
	return row->nfields;
}

static void
add_column(Draft *draft, const SchemaChange *change)
{
	Json *field = json_new_object();
	Json *action = add_action(draft, "addColumn", path_of(change->column));
	int id = draft->next_field_id++;

	require_new_name(draft, change->column);
	check_comment(change->comment);
	json_put(
		field, "id",
		json_new_integer(json_member(draft->json, "highestFieldId") ? id : PROVISIONAL_FIELD_ID));
	json_put(field, "name", json_new_string(change->column));
	json_put(field, "type", definition_type_json(change->type, false, &draft->next_field_id));
	if (change->comment)
		json_put(field, "description", json_new_string(change->comment));
	splice_fields(draft, new_column_position(draft), field);

	json_put(action, "dataType", json_member(field, "type"));
	json_put(action, "comment", json_new_string(change->comment));
	json_put(action, "move", NULL);
}

static void
change_type(Draft *draft, int position, const DataType *to)
{
	const Field *field = &draft->old->row_type->fields[position];
	const DataType *from = field->type;
	StringList path = path_of(field->name);
	Json *holder = field_json(draft, position);
	const char *member = "type";

	/* Paimon changes an array's type by changing that of its elements. */
	for (; from->kind == TYPE_ARRAY && to->kind == TYPE_ARRAY;
		 from = from->element, to = to->element)
	{
		holder = json_require(holder, member);
		member = "element";
		string_list_add(&path, member);
	}
	if (type_equal(from, to))
		return;
	require_changeable(draft, "change the type of", field);
	refuse_if_among(draft->old->primary_keys, "primary key", "change the type of", field->name);

	/* Java allows this, and then looks for the old rows in the wrong buckets. */
	refuse_if_among(string_split(properties_get(&draft->options, "bucket-key", NULL), ','),
					"bucket key", "change the type of", field->name);
	check_type_change(draft->old, field->name, from, to);
	if (field->default_value && from != field->type)
		fail(FAIL_UNSUPPORTED, "cannot change the type of array column \"%s\", which has a default",
			 field->name);
	column_default(&(Field){.name = field->name, .type = to, .default_value = field->default_value},
				   (TimeZone){0});
	json_put(holder, member, definition_type_json(to, from->not_null, &draft->next_field_id));

	Json *action = add_action(draft, "updateColumnType", path);

	json_put(action, "newDataType", json_member(holder, member));
	json_put(action, "keepNullability", json_new_boolean(true));
}

static void
change_nullability(Draft *draft, int position, bool is_nullable)
{
	const Field *field = &draft->old->row_type->fields[position];
	Json *holder = field_json(draft, position);

	if (field->type->not_null != is_nullable)
		return;
	if (is_nullable)
		refuse_if_among(draft->old->primary_keys, "primary key", "allow NULL in", field->name);
	else if (properties_get_boolean(&draft->options, "alter-column-null-to-not-null.disabled",
									true))
		fail_with(FAIL_BAD_ARGUMENT, "Paimon does not check the rows that it has.",
				  "If none has a NULL there, set \"alter-column-null-to-not-null.disabled\" to "
				  "false with paimon.set_table_options.",
				  "cannot make column \"%s\" NOT NULL", field->name);

	if (json_holds_object(json_require(holder, "type")))
		holder = json_require(holder, "type");

	const char *spelling = json_require_string(holder, "type");
	const char *lower = string_lower(spelling);
	const char *suffix = strstr(lower, is_nullable ? " not " : " null");
	int length = (int) (suffix ? (size_t) (suffix - lower) : strlen(lower));

	json_put(
		holder, "type",
		json_new_string(string_format("%.*s%s", length, spelling, is_nullable ? "" : NOT_NULL)));
	json_put(add_action(draft, "updateColumnNullability", path_of(field->name)), "newNullability",
			 json_new_boolean(is_nullable));
}

static void
alter_column(Draft *draft, const SchemaChange *change)
{
	int position = require_column(draft, change->column);

	if (change->type)
		change_type(draft, position, change->type);
	if (change->sets_nullability)
		change_nullability(draft, position, change->is_nullable);
	if (!change->comment ||
		string_equal(change->comment, draft->old->row_type->fields[position].description))
		return;
	check_comment(change->comment);
	json_put(field_json(draft, position), "description", json_new_string(change->comment));
	json_put(add_action(draft, "updateColumnComment", path_of(change->column)), "newComment",
			 json_new_string(change->comment));
}

static void
rename_column(Draft *draft, const SchemaChange *change)
{
	int position = require_column(draft, change->column);
	StringList keys =
		names_after_rename(draft->old->primary_keys, change->column, change->new_name);

	require_changeable(draft, "rename", &draft->old->row_type->fields[position]);
	require_new_name(draft, change->new_name);
	json_put(field_json(draft, position), "name", json_new_string(change->new_name));
	json_put(draft->json, "primaryKeys", json_new_strings(keys));
	draft->options = options_after_rename(&draft->options, change->column, change->new_name);
	json_put(add_action(draft, "renameColumn", path_of(change->column)), "newName",
			 json_new_string(change->new_name));
}

static void
drop_column(Draft *draft, const SchemaChange *change)
{
	int position = require_column(draft, change->column);

	require_changeable(draft, "drop", &draft->old->row_type->fields[position]);
	refuse_if_among(draft->old->primary_keys, "primary key", "drop", change->column);
	splice_fields(draft, position, NULL);
	add_action(draft, "dropColumn", path_of(change->column));
}

/* A NULL value removes it. */
static void
set_option(Draft *draft, bool has_snapshots, const char *name, const char *value)
{
	const char *implied = string_equal(name, "type") && value ? "table" : NULL;

	if (string_equal(properties_get(&draft->options, name, implied), value))
		return;
	check_option_change(draft->old, has_snapshots, name, value);
	if (value && string_trim(value)[0] != '\0' &&
		(string_equal(name, "scan.fallback-branch") || string_equal(name, "scan.primary-branch")))
	{
		TableName branch = draft->table->name;

		branch.branch = branch_normalize(value);
		catalog_load_table(draft->table->catalog, branch); /* raises if there is none */
	}
	properties_set(&draft->options, name, value);

	Json *action = add_action(draft, value ? "setOption" : "removeOption", (StringList){0});

	json_put(action, "key", json_new_string(name));
	if (value)
		json_put(action, "value", json_new_string(value));
}

static void
change_options(Draft *draft, const SchemaChange *change)
{
	bool has_snapshots = catalog_latest_snapshot(draft->table) != NULL;

	for (int i = 0; i < change->removed_options.count; i++)
	{
		const char *name = change->removed_options.items[i];

		check_interrupts();
		if (!properties_get(&draft->options, name, NULL) && table_option_known_name(name))
			name = table_option_known_name(name);
		require_valid(!properties_get(&change->options, name, NULL),
					  "table option \"%s\" is given more than once", name);
		set_option(draft, has_snapshots, name, NULL);
	}
	for (int i = 0; i < change->options.count; i++)
	{
		check_interrupts();
		set_option(draft, has_snapshots, change->options.items[i].key,
				   change->options.items[i].value);
	}
}

static void
check_readable(void *schema)
{
	definition_check_readable(schema);
}

static void
check_result(const TableSchema *old, const TableSchema *next)
{
	Failure failure;
	Failure earlier;

	definition_check(&(TableDefinition){next->row_type, next->primary_keys, next->partition_keys,
										next->options, next->comment});

	/* A table that we cannot read as it is may still be altered, perhaps to mend that. */
	if (!failure_catch(check_readable, (void *) next, &failure) &&
		(failure.kind != FAIL_UNSUPPORTED || failure_catch(check_readable, (void *) old, &earlier)))
		failure_raise(&failure);
}

SchemaUpdate
schema_change_apply(const CatalogTable *table, const SchemaChange *change)
{
	static void (*const appliers[])(Draft *, const SchemaChange *) = {
		[CHANGE_ADD_COLUMN] = add_column,		[CHANGE_ALTER_COLUMN] = alter_column,
		[CHANGE_RENAME_COLUMN] = rename_column, [CHANGE_DROP_COLUMN] = drop_column,
		[CHANGE_OPTIONS] = change_options,
	};
	const TableSchema *old = table->schema;
	Draft draft = {
		.table = table,
		.old = old,
		.json = json_parse(bytes_of_string(json_format(old->json))),
		.options = properties_copy(&old->options),
		.next_field_id = schema_highest_field_id(old) + 1,
		.actions = json_new_array(),
	};

	require_intact(old->id < INT64_MAX, "invalid schema id %" PRId64, old->id);
	appliers[change->kind](&draft, change);
	if (json_length(draft.actions) == 0)
		return (SchemaUpdate){old, NULL};

	json_put(draft.json, "version", json_new_integer(NEWEST_SCHEMA_VERSION));
	json_put(draft.json, "id", json_new_integer(old->id + 1));
	json_put(draft.json, "highestFieldId", json_new_integer(draft.next_field_id - 1));
	json_put(draft.json, "options", json_new_properties(&draft.options));
	json_put(draft.json, "timeMillis", json_new_integer(clock_millis()));

	const TableSchema *next = schema_from_file(draft.json);

	check_result(old, next);
	return (SchemaUpdate){next, draft.actions};
}
