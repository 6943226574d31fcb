/*
 * column_default.c
 *	  The value that a column's default stands for.
 *
 * A default is text, perhaps in quotes, which Java casts from STRING.  It is not
 * an expression, and a quote inside it is not doubled.
 */
#include "table/column_default.h"

#include "base/error.h"
#include "vector/cast.h"

Value
column_default(const Field *field, TimeZone zone)
{
	if (!field->default_value)
		return NULL_VALUE;

	Bytes text = bytes_of_string(field->default_value);
	ErrorScope scope;

	if (text.length >= 2 && text.data[0] == '\'' && text.data[text.length - 1] == '\'')
		text = bytes_of(text.data + 1, text.length - 2);
	error_scope_enter(&scope, "default of Paimon column", field->name);

	const Cast *cast = cast_find(type_scalar(TYPE_VARCHAR), field->type, zone);
	Value value = cast ? cast_value(cast, value_of_bytes(text)) : value_of_bytes(text);

	error_scope_leave(&scope);
	return value;
}
