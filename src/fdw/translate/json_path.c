/*
 * json_path.c
 *	  Chains of -> and ->> on a ROW, MAP or VARIANT, without building its jsonb.
 *
 * The results are those that the operators give for the jsonb of to_jsonb.c.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/cursor.h"
#include "bridge/convert/datum_vector.h"
#include "bridge/convert/to_datum.h"
#include "compute/kernels/kernels.h"
#include "fdw/translate/json_path.h"
#include "format/variant.h"
#include "format/variant_layout.h"

/* A value within a nested vector. */
typedef struct Place
{
	const Vector *vector; /* NULL if there is no such value */
	int row;
} Place;

#define NOWHERE ((Place){NULL, 0})

typedef struct Lookup
{
	JsonChain chain;
	Bytes *keys;
	int *fields; /* for each key that is looked up in a ROW, the field's position or -1 */
	Slab slab;	 /* for the current batch */
} Lookup;

static Oid
function_of(const Node *node)
{
	return IsA(node, OpExpr) ? get_opcode(((const OpExpr *) node)->opno) : InvalidOid;
}

static bool
collect_keys(const OpExpr *op, JsonChain *chain)
{
	Node *object = linitial(op->args);
	const Const *key = lsecond(op->args);

	check_stack_depth();
	if (!IsA(key, Const) || key->constisnull)
		return false;
	if (IsA(object, Var))
		chain->root = (Var *) object;
	else if (function_of(object) != F_JSONB_OBJECT_FIELD || !collect_keys((OpExpr *) object, chain))
		return false;
	string_list_add(&chain->keys, TextDatumGetCString(key->constvalue));
	return true;
}

bool
json_chain_of(Node *node, JsonChain *chain)
{
	Oid function = function_of(node);

	*chain = (JsonChain){.as_text = function == F_JSONB_OBJECT_FIELD_TEXT};
	return (chain->as_text || function == F_JSONB_OBJECT_FIELD) &&
		   GetDatabaseEncoding() == PG_UTF8 && collect_keys((OpExpr *) node, chain);
}

static const Vector *
evaluate_field(Expression *field, Rows rows)
{
	Expression *parent = field->args[0];
	const Vector *alone =
		parent->column >= 0 ? batch_field(rows.reader, parent->column, field->operation) : NULL;

	if (alone)
		return alone;

	const Vector *whole = expression_values(parent, rows);
	Vector *result = mem_copy(whole->children[field->operation], sizeof(Vector));

	result->nulls = either_null(whole->nulls, result->nulls, rows);
	return result;
}

/* Follows the chain's first keys as far as they name fields of ROWs, and takes them off it. */
static Expression *
follow_fields(JsonChain *chain, Expression *reached)
{
	/* Only the last -> tells a field that is NULL from a ROW that is. */
	while (chain->keys.count > (chain->as_text ? 0 : 1) && reached->type->kind == TYPE_ROW)
	{
		int position = type_find_field(reached->type, chain->keys.items[0]);

		if (position < 0)
			break;

		Expression *field =
			expression_create(reached->type->fields[position].type, evaluate_field, 1);

		field->args[0] = reached;
		field->operation = position;
		field->is_safe = true;
		reached = field;
		chain->keys = (StringList){chain->keys.items + 1, chain->keys.count - 1};
	}
	return reached;
}

Expression *
row_field_create(JsonChain chain, Expression *root)
{
	Expression *reached = follow_fields(&chain, root);

	return chain.keys.count == 0 ? reached : NULL;
}

/* Of equal keys the last counts. A map with a NULL key is shown as an array, which has none. */
static Place
find_in_map(Place map, Bytes key)
{
	ListSpan span = ((const ListSpan *) map.vector->values)[map.row];
	const Vector *entries = map.vector->children[0];
	const Vector *keys = entries->children[0];
	Place found = NOWHERE;

	for (int entry = span.start; entry < span.start + span.count; entry++)
	{
		require_intact(!vector_is_null(entries, entry), "a map has a NULL entry");
		if (vector_is_null(keys, entry))
			return NOWHERE;
		if (bytes_equal(VECTOR_AT(Bytes, keys, entry), key))
			found = (Place){entries->children[1], entry};
	}
	return found;
}

static bool
find_in_variant(Bytes *value, const VariantKeys *keys, Bytes key)
{
	VariantContainer object;

	if (!variant_container_parse(*value, &object) || !object.is_object)
		return false;
	for (uint32_t i = object.count; i-- > 0;)
	{
		if (bytes_equal(variant_key(keys, variant_table_at(object.ids, i)), key))
		{
			uint64_t offset = variant_table_at(object.offsets, i);

			*value = bytes_slice(object.contents, offset, object.contents.length - offset);
			return true;
		}
	}
	return false;
}

static Value
text_of(Lookup *lookup, const DataType *type, Value value)
{
	if (value.is_null || type_is_string(type))
		return value;
	return value_of_bytes(type_is_integer(type) ? integer_text((int64) value.integer, &lookup->slab)
												: value_to_json_text(type, value));
}

static Value
result_of(Lookup *lookup, const DataType *type, Value value)
{
	if (lookup->chain.as_text)
		return text_of(lookup, type, value);

	Pointer jsonb = DatumGetPointer(value_to_jsonb(type, value, INVALID_TEXT_ERROR));

	return value_of_bytes(bytes_of(jsonb, VARSIZE(jsonb)));
}

typedef struct ScalarText
{
	Lookup *lookup;
	Value text;
} ScalarText;

static void
take_scalar(void *arg, VariantEvent event, const DataType *type, Value value)
{
	ScalarText *scalar = arg;

	scalar->text = text_of(scalar->lookup, type, value);
}

static Value
look_up_in_variant(Lookup *lookup, Place place, int step)
{
	Value parts[] = {vector_get(place.vector->children[0], place.row),
					 vector_get(place.vector->children[1], place.row)};

	require_intact(!parts[0].is_null && !parts[1].is_null, "a VARIANT lacks its value or metadata");

	VariantKeys keys = variant_keys_parse(parts[1].bytes);
	VariantContainer container;
	ScalarText scalar = {lookup, NULL_VALUE};

	for (; step < lookup->chain.keys.count; step++)
	{
		if (!find_in_variant(&parts[0].bytes, &keys, lookup->keys[step]))
			return NULL_VALUE;
	}
	if (!lookup->chain.as_text || variant_container_parse(parts[0].bytes, &container))
		return result_of(lookup, place.vector->type, value_of_items(parts, COUNT_OF(parts)));
	variant_walk(parts[0].bytes, parts[1].bytes, take_scalar, &scalar);
	return scalar.text;
}

static Value
look_up(Lookup *lookup, Place place)
{
	for (int step = 0;; step++)
	{
		const DataType *type = place.vector->type;
		bool is_null = vector_is_null(place.vector, place.row);

		if (type->kind == TYPE_VARIANT && !is_null)
			return look_up_in_variant(lookup, place, step);
		if (step == lookup->chain.keys.count)
			return result_of(lookup, type, vector_get(place.vector, place.row));
		if (!is_null && type_is_map(type))
			place = find_in_map(place, lookup->keys[step]);
		else if (!is_null && lookup->fields[step] >= 0)
			place.vector = place.vector->children[lookup->fields[step]];
		else
			return NULL_VALUE;
		if (!place.vector)
			return NULL_VALUE;
	}
}

static const Vector *
look_up_rows(Expression *call, const Vector *const *args, Rows rows)
{
	Lookup *lookup = call->state;
	Bytes *out = NEW_ROW_ARRAY(Bytes, rows);
	Vector *result = vector_over(call->type, out, rows);

	lookup->slab = (Slab){0};
	result->nulls = mem_alloc_zero(result->length);
	for (int i = 0; i < rows.selection.count; i++)
	{
		int row = selection_row(rows.selection, i);
		Value value = look_up(lookup, (Place){args[0], row});

		CHECK_FOR_INTERRUPTS();
		result->nulls[row] = value.is_null;
		out[row] = value.bytes;
	}
	return result;
}

/* NULL if a key would have to be compared with the text of a map's key. */
static Lookup *
prepare_lookup(JsonChain chain, const DataType *type)
{
	Lookup *lookup = mem_new(Lookup);

	lookup->chain = chain;
	lookup->keys = mem_new_array(Bytes, chain.keys.count);
	lookup->fields = mem_new_array(int, chain.keys.count);
	for (int i = 0; i < chain.keys.count; i++)
	{
		int field =
			type && type->kind == TYPE_ROW ? type_find_field(type, chain.keys.items[i]) : -1;

		lookup->keys[i] = bytes_of_string(chain.keys.items[i]);
		lookup->fields[i] = field;
		if (!type || !type_is_map(type))
			type = field >= 0 ? type->fields[field].type : NULL;
		else if (type_is_string(type->element->fields[0].type))
			type = type->element->fields[1].type;
		else
			return NULL;
	}
	return lookup;
}

Expression *
json_chain_create(JsonChain chain, Expression *root)
{
	if (!type_is_nested(root->type))
		return NULL;

	Expression *reached = follow_fields(&chain, root);

	if (chain.keys.count == 0 && type_is_string(reached->type))
		return reached;

	Expression *call =
		expression_create(vector_type_of(chain.as_text ? TEXTOID : JSONBOID), call_evaluate, 1);

	call->args[0] = reached;
	call->state = prepare_lookup(chain, reached->type);
	call->kernel = look_up_rows;
	call->is_strict = call->is_costly = true;
	return call->state ? call : NULL;
}
