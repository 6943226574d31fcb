/*
 * origins.c
 *	  A record of the Paimon field that each column of a target was filled from.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "base/pg_encoding.h"
#include "jobs/subscribe/origins.h"

#define FIELD_PREFIX "field "

/* Types go by name, because the record outlives a dump. */
static const char *
describe_column(const Mapping *mapping, int column)
{
	const Field *field = &mapping->binding->row_type->fields[column];
	SqlType declared = mapping->columns[column].source_type;

	return string_format(
		FIELD_PREFIX "%d %s as %s", field->id, type_name(field->type),
		string_from_server(format_type_extended(
			declared.oid, declared.typmod, FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY)));
}

const char *
origins_format(const Mapping *mapping)
{
	Json *object = json_new_object();

	for (int i = 0; i < mapping->ncolumns; i++)
		json_put(object, string_from_server(mapping->columns[i].target_name),
				 json_new_string(describe_column(mapping, i)));
	return string_to_server(json_format(object));
}

OriginList
origins_parse(const char *stored)
{
	const Json *object = stored ? json_parse(bytes_of_string(string_from_server(stored))) : NULL;
	StringList names = json_keys(object);
	OriginList origins = {0};

	for (int i = 0; i < names.count; i++)
	{
		const char *description = json_require_string(object, names.items[i]);
		const char *id = string_after(description, FIELD_PREFIX);

		*array_push(origins.items, origins.count) = (Origin){
			string_to_server(names.items[i]),
			id ? (int) strtol(id, NULL, 10) : NO_FIELD_ID,
			description,
		};
	}
	return origins;
}

bool
field_was_renamed(const TableVersion *version, const Field *field, const char *from)
{
	IdList ids = table_dir_list_ids(&version->table->dir, "schema");

	for (int i = ids.count - 1; i >= 0; i--)
	{
		const DataType *row_type = version_schema(version, ids.items[i])->row_type;
		int position = type_find_field_id(row_type, field->id);
		const char *name = position < 0 ? field->name : row_type->fields[position].name;

		if (!string_equal(name, field->name) && (!from || string_equal(name, from)))
			return true;
	}
	return false;
}

/* The mapping's column that feeds the same target column, or -1. */
static int
find_column(const Mapping *mapping, const Origin *origin)
{
	for (int i = 0; i < mapping->ncolumns; i++)
	{
		if (string_equal(mapping->columns[i].target_name, origin->target_name))
			return i;
	}
	return -1;
}

static void
refuse_reused_name(const Mapping *mapping, const Origin *origin, int column)
{
	const Source *source = mapping->binding->source;
	const Field *now = &mapping->binding->row_type->fields[column];

	if (now->id == origin->field_id)
		return;

	int position = type_find_field_id(source->named_type, origin->field_id);
	const Field *before = position < 0 ? NULL : &source->named_type->fields[position];

	/* In a table that was replaced, the same id means nothing, so ask the table's history. */
	if (before && field_was_renamed(source->version, before, now->name))
		fail_with(FAIL_UNDEFINED_COLUMN, "Another column has taken its name.",
				  "Call paimon.refresh_table, then say which of them to follow with the "
				  "field_mapping of paimon.alter_subscription.",
				  "column \"%s\" of Paimon table \"%s\" was renamed to \"%s\"", now->name,
				  source_label(&source->name), before->name);
}

void
origins_refuse_reused_names(const Mapping *mapping, const char *stored)
{
	OriginList origins = origins_parse(stored);

	for (int i = 0; i < origins.count; i++)
	{
		int column = find_column(mapping, &origins.items[i]);

		if (column >= 0)
			refuse_reused_name(mapping, &origins.items[i], column);
	}
}

bool
origins_are_unchanged(const Mapping *mapping, const char *stored)
{
	OriginList origins = origins_parse(stored);
	bool is_same = origins.count == mapping->ncolumns;

	for (int i = 0; i < origins.count; i++)
	{
		const Origin *origin = &origins.items[i];
		int column = find_column(mapping, origin);

		if (column < 0)
			fail_with(FAIL_UNDEFINED_COLUMN, NULL,
					  "If it was renamed in Paimon, call paimon.refresh_table. Otherwise change "
					  "field_mapping with paimon.alter_subscription, or go on without the column "
					  "with paimon.reload_subscription.",
					  "column \"%s\" is no longer in both the source and the target",
					  string_from_server(origin->target_name));
		refuse_reused_name(mapping, origin, column);
		is_same &= string_equal(origin->description, describe_column(mapping, column));
	}
	return is_same;
}
