/*
 * evolution.c
 *	  Reading a column that was written under an earlier schema.
 *
 * Fields of a ROW are followed by id at every depth, and scalars are cast
 * straight from the file's type, never through the schemas in between.
 */
#include "scan/evolution.h"

#include "base/error.h"
#include "base/memory.h"
#include "vector/cast.h"

struct Evolution
{
	const DataType *to;
	const Cast *cast;		 /* for a scalar */
	const Evolution **parts; /* for a list's element, or each field of a struct; any may be NULL */
	int *sources;			 /* where each field was, or -1 */
};

bool
evolution_keeps_any(const DataType *from, const DataType *to)
{
	if (from->kind != to->kind)
		return true;
	if (to->kind == TYPE_ARRAY)
		return evolution_keeps_any(from->element, to->element);
	if (to->kind == TYPE_MAP)
		return evolution_keeps_any(from->element->fields[1].type, to->element->fields[1].type);
	if (to->kind != TYPE_ROW)
		return true;
	for (int i = 0; i < to->nfields; i++)
	{
		int source = type_find_field_id(from, to->fields[i].id);

		if (source >= 0 && evolution_keeps_any(from->fields[source].type, to->fields[i].type))
			return true;
	}
	return false;
}

static bool
evolve_fields(Evolution *evolution, const DataType *from, TimeZone zone)
{
	const DataType *to = evolution->to;
	bool changed = from->nfields != to->nfields;

	evolution->parts = mem_new_array(const Evolution *, to->nfields);
	evolution->sources = type_positions(to, from);
	for (int i = 0; i < to->nfields; i++)
	{
		int source = to->fields[i].id == NO_FIELD_ID && !changed ? i : evolution->sources[i];

		if (source >= 0 && !evolution_keeps_any(from->fields[source].type, to->fields[i].type))
			source = -1;
		evolution->sources[i] = source;
		if (source >= 0)
			evolution->parts[i] =
				evolution_create(from->fields[source].type, to->fields[i].type, zone);
	}
	for (int i = 0; i < to->nfields; i++)
		changed = changed || evolution->sources[i] != i || evolution->parts[i];
	return changed;
}

const Evolution *
evolution_create(const DataType *from, const DataType *to, TimeZone zone)
{
	if (type_equal(from, to))
		return NULL;
	if ((type_is_nested(from) || type_is_nested(to)) && from->kind != to->kind)
		fail(FAIL_UNSUPPORTED, "cast from %s to %s is not supported", type_name(from),
			 type_name(to));

	Evolution *evolution = mem_new(Evolution);

	evolution->to = to;
	if (to->storage == STORAGE_STRUCT)
		return evolve_fields(evolution, from, zone) ? evolution : NULL;
	if (to->storage == STORAGE_LIST)
	{
		evolution->parts = mem_new(const Evolution *);
		evolution->parts[0] = evolution_create(from->element, to->element, zone);
		return evolution->parts[0] ? evolution : NULL;
	}
	evolution->cast = cast_find(from, to, zone);
	return evolution->cast ? evolution : NULL;
}

static Value
evolve_value(const Evolution *evolution, Value value)
{
	if (!evolution || value.is_null)
		return value;
	if (evolution->cast)
		return cast_value(evolution->cast, value);

	bool is_list = evolution->to->storage == STORAGE_LIST;
	int count = is_list ? value.count : evolution->to->nfields;
	Value *items = mem_new_array(Value, count);

	for (int i = 0; i < count; i++)
	{
		int source = is_list ? i : evolution->sources[i];

		items[i] = source < 0
					   ? NULL_VALUE
					   : evolve_value(evolution->parts[is_list ? 0 : i], value.items[source]);
	}
	return value_of_items(items, count);
}

Vector *
evolution_apply(const Evolution *evolution, const Vector *source, int nrows, Selection selection)
{
	Vector *result = vector_create(evolution->to, nrows);

	for (int i = 0; i < selection.count; i++)
	{
		int row = selection_row(selection, i);

		vector_pad(result, row);
		vector_append(result, evolve_value(evolution, vector_get(source, row)));
	}
	vector_pad(result, nrows);
	return result;
}

bool
evolution_keeps_values(const DataType *from, const DataType *to)
{
	if (type_is_integer(from) && type_is_integer(to))
		return to->kind >= from->kind;
	if (from->kind == TYPE_DECIMAL && to->kind == TYPE_DECIMAL)
		return to->precision >= from->precision && to->scale == from->scale;

	/* Writers do not enforce a length, so the cast to a greater one may still cut a value. */
	if (from->kind == TYPE_VARCHAR && to->kind == TYPE_VARCHAR && to->precision == UNBOUNDED_LENGTH)
		return true;
	return type_equal(from, to);
}
