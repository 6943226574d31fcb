/*
 * signatures.c
 *	  Which of the server's functions and operators have kernels.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "bridge/convert/datum_vector.h"
#include "bridge/convert/server_text.h"
#include "fdw/translate/server_call.h"
#include "compute/quotient.h"
#include "fdw/translate/signatures.h"
#include "fdw/translate/time_calls.h"
#include "vector/decimal.h"

#define MAX_ARGUMENTS 3

/* Completes the call, or returns false if the kernel does not apply. */
typedef bool (*Prepare)(Expression *call, const CallSite *site);

struct Signature
{
	const char *name; /* NULL for any comparison */
	const char *args; /* lists of the letters of type_letter(), separated by blanks */
	Kernel kernel;
	Selector selector;
	Operation operation;
	Prepare prepare; /* may be NULL */
};

static char
type_letter(Oid type)
{
	switch (type)
	{
		case BOOLOID:
			return 'b';
		case INT2OID:
		case INT4OID:
		case INT8OID:
			return 'i';
		case NUMERICOID:
			return 'n';
		case FLOAT4OID:
		case FLOAT8OID:
			return 'f';
		case TEXTOID:
		case VARCHAROID:
			return GetDatabaseEncoding() == PG_UTF8 ? 't' : '?';
		case DATEOID:
			return 'd';
		case TIMESTAMPOID:
			return 's';
		case TIMESTAMPTZOID:
			return 'z';
		case INTERVALOID:
			return 'v';
		default:
			return '?';
	}
}

static bool
set_scale(Expression *call, int scale)
{
	if (scale < 0 || scale > MAX_DECIMAL_PRECISION)
		return false;
	call->type = varying_decimal(scale);
	return true;
}

static bool
prepare_arithmetic(Expression *call, const CallSite *site)
{
	int scale = 0;

	if (site->result_type != NUMERICOID)
		return true;
	for (int i = 0; i < call->nargs; i++)
	{
		const DataType *type = call->args[i]->type;

		if (type == &any_decimal)
		{
			call->type = &any_decimal;
			return true;
		}
		scale = call->operation == OP_MULTIPLY ? scale + type->scale : Max(scale, type->scale);
	}
	return set_scale(call, scale);
}

static bool
prepare_quotient(Expression *call, const CallSite *site)
{
	return set_scale(call, QUOTIENT_SCALE);
}

static bool
prepare_rounding(Expression *call, const CallSite *site)
{
	const Const *literal = call->nargs == 2 ? literal_of(lsecond(site->args)) : NULL;
	int scale = literal ? DatumGetInt32(literal->constvalue) : 0;
	const DataType *own = call->args[0]->type;

	if ((call->nargs == 2 && !literal) || !set_scale(call, scale))
		return false;

	/* A result that always fits has a steady type, which is quicker to group by. */
	if (own->storage == STORAGE_INT32 ||
		(own->kind == TYPE_DECIMAL && own->storage == STORAGE_INT64 && scale < own->scale))
		call->type = decimal_type_in(STORAGE_INT64, scale);
	return true;
}

/* The cast to numeric(precision, scale). */
static bool
prepare_modifier(Expression *call, const CallSite *site)
{
	const Const *literal = literal_of(lsecond(site->args));
	int32 modifier = literal ? DatumGetInt32(literal->constvalue) - VARHDRSZ : -1;
	int precision = modifier >> 16;

	call->state = mem_copy(&precision, sizeof(precision));
	return modifier >= 0 && set_scale(call, modifier & 0xffff);
}

static bool
compares_as_bytes(Oid collation)
{
	return OidIsValid(collation) && get_collation_isdeterministic(collation);
}

static bool
prepare_search(Expression *call, const CallSite *site)
{
	return compares_as_bytes(site->collation);
}

static bool
prepare_string_comparison(Expression *call, const CallSite *site)
{
	return call->operation <= OP_NOT_EQUAL ? compares_as_bytes(site->collation)
										   : text_sorts_as_utf8(site->collation);
}

static bool
prepare_like(Expression *call, const CallSite *site)
{
	const Const *pattern = literal_of(lsecond(site->args));

	call->is_safe &= pattern && !string_ends_with(TextDatumGetCString(pattern->constvalue), "\\");
	return call->args[1]->is_constant && compares_as_bytes(site->collation);
}

/* In Turkish, for one, I and i are not a pair. */
static bool
prepare_case_change(Expression *call, const CallSite *site)
{
	const char *capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
	const char *small = string_lower(capitals);
	bool lowers = call->operation == OP_LOWER;

	if (!OidIsValid(site->collation))
		return false;

	Datum changed = DirectFunctionCall1Coll(lowers ? lower : upper, site->collation,
											CStringGetTextDatum(lowers ? capitals : small));

	return string_equal(TextDatumGetCString(changed), lowers ? small : capitals);
}

static bool
yields_text(Expression *call, const CallSite *site)
{
	return type_letter(site->result_type) == 't';
}

static bool
yields_integer(Expression *call, const CallSite *site)
{
	return type_letter(site->result_type) == 'i';
}

static const Signature signatures[] = {
	{NULL, "ii nn bb", NULL, compare_numbers, OP_NONE, NULL},
	{NULL, "ff", NULL, compare_floats, OP_NONE, NULL},
	{NULL, "dd ds dz sd ss sz zd zs zz", NULL, compare_times, OP_NONE, prepare_time},
	{NULL, "tt", NULL, compare_strings, OP_NONE, prepare_string_comparison},

	{"+", "ii nn", add_numbers, NULL, OP_ADD, prepare_arithmetic},
	{"-", "ii nn", add_numbers, NULL, OP_SUBTRACT, prepare_arithmetic},
	{"*", "ii nn", multiply_numbers, NULL, OP_MULTIPLY, prepare_arithmetic},
	{"/", "ii", divide_integers, NULL, OP_DIVIDE, NULL},
	{"/", "nn", divide_numerics, NULL, OP_DIVIDE, prepare_quotient},
	{"%", "ii", divide_integers, NULL, OP_MODULO, NULL},
	{"mod", "ii", divide_integers, NULL, OP_MODULO, NULL},
	{"-", "i n", change_sign, NULL, OP_NEGATE, prepare_arithmetic},
	{"abs", "i n", change_sign, NULL, OP_ABS, prepare_arithmetic},
	{"round", "n ni", round_numbers, NULL, OP_ROUND, prepare_rounding},
	{"trunc", "n ni", round_numbers, NULL, OP_TRUNCATE, prepare_rounding},
	{"floor", "n", round_numbers, NULL, OP_FLOOR, prepare_rounding},
	{"ceil", "n", round_numbers, NULL, OP_CEILING, prepare_rounding},
	{"ceiling", "n", round_numbers, NULL, OP_CEILING, prepare_rounding},
	{"int2", "i n", round_numbers, NULL, OP_ROUND, NULL},
	{"int4", "i n b", round_numbers, NULL, OP_ROUND, NULL},
	{"int8", "i n", round_numbers, NULL, OP_ROUND, NULL},
	{"numeric", "i", round_numbers, NULL, OP_ROUND, prepare_rounding},
	{"numeric", "ni", round_numbers, NULL, OP_ROUND, prepare_modifier},

	{"+", "ff", float_arithmetic, NULL, OP_ADD, NULL},
	{"-", "ff", float_arithmetic, NULL, OP_SUBTRACT, NULL},
	{"*", "ff", float_arithmetic, NULL, OP_MULTIPLY, NULL},
	{"/", "ff", float_arithmetic, NULL, OP_DIVIDE, NULL},
	{"-", "f", float_function, NULL, OP_NEGATE, NULL},
	{"abs", "f", float_function, NULL, OP_ABS, NULL},
	{"round", "f", float_function, NULL, OP_ROUND, NULL},
	{"trunc", "f", float_function, NULL, OP_TRUNCATE, NULL},
	{"floor", "f", float_function, NULL, OP_FLOOR, NULL},
	{"ceil", "f", float_function, NULL, OP_CEILING, NULL},
	{"ceiling", "f", float_function, NULL, OP_CEILING, NULL},
	{"float4", "f", float_function, NULL, OP_NONE, NULL},
	{"float8", "f", float_function, NULL, OP_NONE, NULL},
	{"float4", "i", number_to_float, NULL, OP_NONE, NULL},
	{"float8", "i n", number_to_float, NULL, OP_NONE, NULL},
	{"int2", "f", float_to_integer, NULL, OP_NONE, NULL},
	{"int4", "f", float_to_integer, NULL, OP_NONE, NULL},
	{"int8", "f", float_to_integer, NULL, OP_NONE, NULL},

	{"~~", "tt", NULL, match_like, OP_EQUAL, prepare_like},
	{"!~~", "tt", NULL, match_like, OP_NOT_EQUAL, prepare_like},
	{"^@", "tt", NULL, match_prefix, OP_NONE, prepare_search},
	{"starts_with", "tt", NULL, match_prefix, OP_NONE, prepare_search},
	{"lower", "t", change_case, NULL, OP_LOWER, prepare_case_change},
	{"upper", "t", change_case, NULL, OP_UPPER, prepare_case_change},
	{"substring", "ti tii", cut_strings, NULL, OP_SUBSTRING, NULL},
	{"substr", "ti tii", cut_strings, NULL, OP_SUBSTRING, NULL},
	{"left", "ti", cut_strings, NULL, OP_LEFT, NULL},
	{"right", "ti", cut_strings, NULL, OP_RIGHT, NULL},
	{"split_part", "tti", cut_strings, NULL, OP_SPLIT_PART, prepare_search},
	{"btrim", "t", cut_strings, NULL, OP_TRIM, NULL},
	{"ltrim", "t", cut_strings, NULL, OP_TRIM_START, NULL},
	{"rtrim", "t", cut_strings, NULL, OP_TRIM_END, NULL},
	{"length", "t", measure_strings, NULL, OP_LENGTH, NULL},
	{"char_length", "t", measure_strings, NULL, OP_LENGTH, NULL},
	{"character_length", "t", measure_strings, NULL, OP_LENGTH, NULL},
	{"octet_length", "t", measure_strings, NULL, OP_OCTET_LENGTH, NULL},
	{"strpos", "tt", measure_strings, NULL, OP_POSITION, prepare_search},
	{"position", "tt", measure_strings, NULL, OP_POSITION, prepare_search},
	{"||", "tt", join_strings, NULL, OP_NONE, NULL},
	{"textcat", "tt", join_strings, NULL, OP_NONE, NULL},
	{"replace", "ttt", replace_strings, NULL, OP_NONE, prepare_search},
	{"::", "i", integer_to_string, NULL, OP_NONE, yields_text},
	{"::", "t", string_to_integer, NULL, OP_NONE, yields_integer},

	{"extract", "td ts tz", extract_from_time, NULL, OP_NONE, prepare_extract},
	{"date_part", "ts tz", extract_from_time, NULL, OP_NONE, prepare_extract},
	{"date_trunc", "ts tz", truncate_time, NULL, OP_NONE, prepare_truncation},
	{"date", "s z", cast_time, NULL, OP_NONE, prepare_time},
	{"timestamp", "d z", cast_time, NULL, OP_NONE, prepare_time},
	{"timestamptz", "d s", cast_time, NULL, OP_NONE, prepare_time},
	{"timezone", "ts tz", cast_time, NULL, OP_NONE, prepare_zone_change},
	{"+", "dv sv zv", shift_time, NULL, OP_ADD, prepare_shift},
	{"-", "dv sv zv", shift_time, NULL, OP_SUBTRACT, prepare_shift},
	{"-", "ss zz", subtract_times, NULL, OP_NONE, prepare_time},
	{"extract", "tv", interval_seconds, NULL, OP_NONE, prepare_interval_seconds},
	{"date_part", "tv", interval_seconds, NULL, OP_NONE, prepare_interval_seconds},
	{"+", "di", date_arithmetic, NULL, OP_ADD, prepare_time},
	{"-", "di dd", date_arithmetic, NULL, OP_SUBTRACT, prepare_time},
};

static Operation
comparison_named(const char *name)
{
	static const char *const names[] = {"=", "<>", "<", "<=", ">", ">="};

	for (int i = 0; i < COUNT_OF(names); i++)
	{
		if (string_equal(name, names[i]))
			return OP_EQUAL + i;
	}
	return OP_NONE;
}

const Signature *
signature_find(const CallSite *site)
{
	char letters[MAX_ARGUMENTS + 1] = {0};
	bool is_comparison = comparison_named(site->name) != OP_NONE;

	if (!site->name || list_length(site->args) > MAX_ARGUMENTS)
		return NULL;
	for (int i = 0; i < list_length(site->args); i++)
		letters[i] = type_letter(exprType(list_nth(site->args, i)));
	for (const Signature *next = signatures; next < signatures + COUNT_OF(signatures); next++)
	{
		if ((next->name ? string_equal(next->name, site->name) : is_comparison) &&
			string_list_find(string_split(next->args, ' '), letters) >= 0)
			return next;
	}
	return NULL;
}

void
signature_apply(const Signature *signature, const CallSite *site, Expression *call)
{
	Expression prepared = *call;

	prepared.kernel = signature->kernel;
	prepared.selector = signature->selector;
	prepared.select = signature->selector ? call_select : NULL;
	prepared.operation = signature->name ? signature->operation : comparison_named(site->name);
	prepared.is_safe = signature->selector != NULL;
	prepared.is_costly = type_is_string(call->type);
	for (int i = 0; i < call->nargs; i++)
	{
		prepared.is_safe &= call->args[i]->is_safe;
		prepared.is_costly |= type_is_string(call->args[i]->type);
	}
	if (!signature->prepare || signature->prepare(&prepared, site))
		*call = prepared;
}

/* The form in which a list's elements can be compared with the values sought, or NULL. */
static const DataType *
list_type(const DataType *sought, Oid sought_oid, Oid element_oid, Oid collation)
{
	char letter = type_letter(element_oid);

	if (letter != type_letter(sought_oid))
		return NULL;
	if (letter == 'i' || (letter == 't' && compares_as_bytes(collation)))
		return vector_type_of(element_oid);
	return letter == 'n' && sought->kind == TYPE_DECIMAL && sought != &any_decimal
			   ? varying_decimal(sought->scale)
			   : NULL;
}

void
list_search_apply(const ScalarArrayOpExpr *search, Expression *call)
{
	const Const *literal = literal_of(lsecond(search->args));
	ArrayType *array = literal ? DatumGetArrayTypeP(literal->constvalue) : NULL;
	Operation operation = search->useOr ? OP_EQUAL : OP_NOT_EQUAL;
	Datum *elements;
	bool *nulls;
	int count;
	int16 length;
	bool by_value;
	char alignment;

	/* With an empty array the search is not strict: NULL <> ALL (...) is then true. */
	if (!array || ARR_NDIM(array) == 0)
		return;
	call->is_strict = op_strict(search->opno);

	const DataType *type = list_type(call->args[0]->type, exprType(linitial(search->args)),
									 ARR_ELEMTYPE(array), search->inputcollid);

	if (!type || array_contains_nulls(array) || !is_built_in(search->opno) ||
		comparison_named(get_opname(search->opno)) != operation)
		return;
	get_typlenbyvalalign(ARR_ELEMTYPE(array), &length, &by_value, &alignment);
	deconstruct_array(array, ARR_ELEMTYPE(array), length, by_value, alignment, &elements, &nulls,
					  &count);

	const Vector *values =
		vector_try_from_datums(type, elements, nulls, (Selection){NULL, count}, count);

	if (!values)
		return;
	call->state = value_list_create(values);
	call->selector = find_in_list;
	call->select = call_select;
	call->operation = operation;
	call->is_safe = call->args[0]->is_safe;
}
