/*
 * change_rules.c
 *	  Which types and options of an existing table may change.
 */
#include "table/define/change_rules.h"

#include "table/define/definition_rules.h"
#include "vector/cast.h"

/* The files of a table that has snapshots depend on these. */
#define FROZEN_OPTIONS \
	"bucket-key bucket-function.type data-file.path-directory merge-engine " \
	"sequence.snapshot-ordering aggregation.remove-record-on-delete " \
	"partial-update.remove-record-on-delete partial-update.remove-record-on-sequence-group " \
	"rowkind.field primary-key.nullable dynamic-bucket.initial-buckets force-lookup " \
	"row-tracking.enabled data-evolution.enabled index-file-in-data-file-dir blob-field " \
	"blob-descriptor-field blob-view-field pk-clustering-override"

/* These say what and where the table is. */
#define DEFINING_OPTIONS "type path primary-key partition"

/* The settings in "fields.COLUMNS.SETTING" that follow a renamed column. */
#define FOLLOWING_SETTINGS \
	"aggregate-function ignore-retract distinct list-agg-delimiter sequence-group nested-key"

static bool
is_listed(const char *words, const char *word)
{
	return string_list_find(string_split(words, ' '), word) >= 0;
}

static bool
is_numeric(const DataType *type)
{
	return type_is_integer(type) || type_is_floating(type) || type->kind == TYPE_DECIMAL;
}

/* Java goes by the kinds alone, so a shorter string or a narrower DECIMAL counts too. */
static bool
is_implicit_cast(const DataType *from, const DataType *to)
{
	if (from->kind == to->kind)
		return true;
	if (type_is_integer(to))
		return type_is_integer(from) && from->kind < to->kind;
	switch (to->kind)
	{
		case TYPE_VARCHAR:
			return type_is_string(from);
		case TYPE_VARBINARY:
			return type_is_binary(from);
		case TYPE_FLOAT:
			return is_numeric(from) && from->kind != TYPE_DOUBLE;
		case TYPE_DOUBLE:
		case TYPE_DECIMAL:
			return is_numeric(from);
		case TYPE_DATE:
		case TYPE_TIME:
			return from->kind == TYPE_TIMESTAMP;
		default:
			return type_is_timestamp(from) && type_is_timestamp(to);
	}
}

static void
find_cast(void *types)
{
	const DataType **pair = types;

	cast_find(pair[0], pair[1], (TimeZone){0});
}

void
check_type_change(const TableSchema *schema, const char *column, const DataType *from,
				  const DataType *to)
{
	const DataType *pair[] = {from, to};
	Failure failure;

	/* The casts that we read are Java's, but for those from a nested type to a string. */
	require_valid(!type_is_nested(from) && !type_is_nested(to) && from->kind != TYPE_BLOB &&
					  failure_catch(find_cast, (void *) pair, &failure),
				  "column \"%s\" cannot be changed from %s to %s", column, type_name(from),
				  type_name(to));
	if (properties_get_boolean(&schema->options, "disable-explicit-type-casting", false) &&
		!is_implicit_cast(from, to))
		fail_with(FAIL_BAD_ARGUMENT, "The table has option \"disable-explicit-type-casting\".",
				  NULL, "column \"%s\" cannot be changed from %s to %s", column, type_name(from),
				  type_name(to));
}

static void
check_bucket_change(const Properties *before, const Properties *after)
{
	if (properties_get_integer(before, "bucket", BUCKET_UNASSIGNED) == BUCKET_UNASSIGNED ||
		properties_get_integer(after, "bucket", BUCKET_UNASSIGNED) == BUCKET_UNASSIGNED)
		fail_with(FAIL_BAD_ARGUMENT, NULL, "Copy the rows to a new table.",
				  "table option \"bucket\" cannot be removed, or changed to or from -1, once the "
				  "table has snapshots");
}

void
check_option_change(const TableSchema *schema, bool has_snapshots, const char *name,
					const char *value)
{
	const Properties *before = &schema->options;
	Properties after = {0};

	require_valid(!is_listed(DEFINING_OPTIONS, string_lower(name)),
				  "table option \"%s\" cannot be changed", name);
	if (!has_snapshots)
		return;
	require_valid(!is_listed(FROZEN_OPTIONS, name) &&
					  !(string_equal(name, "clustering.columns") &&
						properties_get(before, "pk-clustering-override", NULL)),
				  "table option \"%s\" cannot be changed once the table has snapshots", name);

	properties_set(&after, name, value);
	if (string_equal(name, "bucket"))
		check_bucket_change(before, &after);
	if (is_listed("ignore-delete ignore-update-before", name))
		require_valid(!properties_get_boolean(before, name, false) ||
						  properties_get_boolean(&after, name, false),
					  "table option \"%s\" cannot be turned off once the table has snapshots",
					  name);
	if (string_equal(name, "deletion-vectors.enabled") &&
		properties_get_boolean(before, name, false) !=
			properties_get_boolean(&after, name, false) &&
		!properties_get_boolean(before, "deletion-vectors.modifiable", false))
		fail_with(FAIL_BAD_ARGUMENT, "Rows could be lost, repeated or revived.",
				  "Compact the table fully, and set \"deletion-vectors.modifiable\" first.",
				  "table option \"%s\" cannot be changed once the table has snapshots", name);
}

StringList
names_after_rename(StringList names, const char *column, const char *new_name)
{
	StringList renamed = {0};

	for (int i = 0; i < names.count; i++)
		string_list_add(&renamed, string_equal(names.items[i], column) ? new_name : names.items[i]);
	return renamed;
}

static const char *
list_after_rename(const char *list, const char *column, const char *new_name)
{
	StringList names = string_split(list, ',');

	if (string_list_find(names, column) < 0)
		return list;
	return string_list_join(names_after_rename(names, column, new_name), ",");
}

Properties
options_after_rename(const Properties *options, const char *column, const char *new_name)
{
	Properties renamed = {0};

	for (int i = 0; i < options->count; i++)
	{
		Property option = options->items[i];
		const char *rest = string_after(option.key, "fields.");
		const char *setting = rest ? strrchr(rest, '.') : NULL;

		if (setting && is_listed(FOLLOWING_SETTINGS, setting + 1))
		{
			const char *columns = string_of_bytes(bytes_of(rest, setting - rest));

			option.key =
				string_format("fields.%s%s", list_after_rename(columns, column, new_name), setting);
		}
		if (is_listed("bucket-key sequence.field", option.key) ||
			string_equal(setting, ".sequence-group"))
			option.value = list_after_rename(option.value, column, new_name);
		properties_set(&renamed, option.key, option.value);
	}
	return renamed;
}
