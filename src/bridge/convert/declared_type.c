/*
 * declared_type.c
 *	  How the SQL type that a column declares relates to its Paimon type.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/pg_encoding.h"
#include "base/text.h"
#include "bridge/convert/declared_type.h"
#include "bridge/convert/paimon_type.h"
#include "bridge/convert/server_text.h"

SqlType
sql_base_type(SqlType declared)
{
	declared.oid = getBaseTypeAndTypmod(declared.oid, &declared.typmod);
	return declared;
}

SqlType
sql_element_type(SqlType array)
{
	SqlType base = sql_base_type(array);

	return (SqlType){get_element_type(base.oid), base.typmod};
}

const char *
sql_type_name(SqlType type)
{
	return string_from_server(format_type_with_typemod(type.oid, type.typmod));
}

Conversion
conversion_of(const DataType *type, SqlType declared)
{
	Oid natural = natural_type(type).oid;
	Oid base = getBaseType(declared.oid);

	/* First, so that a cast that the user has created takes precedence. */
	if (can_coerce_type(1, &natural, &declared.oid, COERCION_ASSIGNMENT))
		return CONVERSION_CAST;
	if (type_is_string(type) &&
		(base == UUIDOID || base == JSONOID || base == JSONBOID || type_is_enum(base)))
		return CONVERSION_TEXT;
	if (type->storage == STORAGE_LIST && !type_is_map(type) && type_is_array(base))
		return CONVERSION_ARRAY;
	if (type->kind == TYPE_ROW && get_typtype(base) == TYPTYPE_COMPOSITE)
		return CONVERSION_COMPOSITE;
	return CONVERSION_NONE;
}

/* The field's name as an identifier, cut where the parser would cut it. */
static const char *
identifier_of(const Field *field)
{
	const char *name = string_to_server_mended(field->name);

	return pnstrdup(name, pg_mbcliplen(name, (int) strlen(name), NAMEDATALEN - 1));
}

/* The field of exactly that name, else the only one that has it in any letter case, else -1. */
static int
find_field(const DataType *row, Form_pg_attribute attribute)
{
	const char *name = NameStr(attribute->attname);
	int found = type_find_field(row, string_from_server(name));

	if (found >= 0)
		return found;
	for (int i = 0; i < row->nfields; i++)
	{
		check_interrupts_at(i);
		if (!string_equal_any_case(identifier_of(&row->fields[i]), name))
			continue;
		if (found >= 0)
			return -1;
		found = i;
	}
	return found;
}

/* Returns the first attribute that has no field to itself, or NULL. */
static Form_pg_attribute
match_attributes(const DataType *row, SqlType declared, CompositeMatch *match)
{
	bool *is_taken = mem_new_array(bool, row->nfields);

	match->desc = lookup_rowtype_tupdesc_copy(getBaseType(declared.oid), -1);
	match->positions = mem_new_array(int, match->desc->natts);
	for (int i = 0; i < match->desc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(match->desc, i);
		int position = attribute->attisdropped ? -1 : find_field(row, attribute);

		match->positions[i] = position;
		if (attribute->attisdropped)
			continue;
		if (position < 0 || is_taken[position])
			return attribute;
		is_taken[position] = true;
	}
	return NULL;
}

CompositeMatch
composite_match(const Field *row, SqlType declared)
{
	CompositeMatch match;
	Form_pg_attribute unmatched = match_attributes(row->type, declared, &match);

	if (unmatched)
		fail_with(FAIL_TYPE_MISMATCH, string_format("Its Paimon type is %s.", type_name(row->type)),
				  "Give each attribute the name of one field, or declare the column as jsonb.",
				  "column \"%s\" has no field for attribute \"%s\" of type %s", row->name,
				  string_from_server(NameStr(unmatched->attname)), sql_type_name(declared));
	return match;
}

Field
element_of(const Field *list)
{
	return (Field){
		.id = NO_FIELD_ID, .name = string_format("%s[]", list->name), .type = list->type->element};
}

Field
member_of(const Field *row, int position)
{
	Field member = row->type->fields[position];

	member.name = string_format("%s.%s", row->name, member.name);
	return member;
}

static bool
row_is_shown_by(const DataType *row, SqlType declared)
{
	CompositeMatch match;
	int nshown = 0;

	if (match_attributes(row, declared, &match))
		return false;
	for (int i = 0; i < match.desc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(match.desc, i);

		if (match.positions[i] >= 0)
			nshown += type_is_shown_by(row->fields[match.positions[i]].type,
									   (SqlType){attribute->atttypid, attribute->atttypmod});
	}
	return nshown == row->nfields;
}

bool
type_is_shown_by(const DataType *type, SqlType declared)
{
	SqlType base = sql_base_type(declared);

	if (type_needs_no_cast(type, base))
		return true;
	if (type_is_array(base.oid))
		return type->storage == STORAGE_LIST && !type_is_map(type) &&
			   type_is_shown_by(type->element, sql_element_type(base));
	if (get_typtype(base.oid) == TYPTYPE_COMPOSITE)
		return type->kind == TYPE_ROW && row_is_shown_by(type, base);

	const DataType *made = scalar_type_of(base.oid, base.typmod);

	return made && type_equal(made, type);
}
