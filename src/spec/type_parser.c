/*
 * type_parser.c
 *	  Types, as schemas spell them.
 *
 * A scalar type is a string.  A nested one is an object whose "type" string
 * has the container's name and its nullability.
 */
#include "spec/type_parser.h"

#include "base/bounds.h"
#include "base/error.h"
#include "base/memory.h"

/* A type string taken apart: "TIME(3) NOT NULL" has the name "time" and one argument. */
typedef struct Spelling
{
	const char *text;
	char *name;
	StringList arguments;
	bool not_null;
} Spelling;

static const struct
{
	const char *name;
	TypeKind kind;
	int default_size; /* -1 if it takes none */
} scalar_names[] = {
	{"boolean", TYPE_BOOLEAN, -1},
	{"tinyint", TYPE_TINYINT, -1},
	{"smallint", TYPE_SMALLINT, -1},
	{"int", TYPE_INT, -1},
	{"integer", TYPE_INT, -1},
	{"bigint", TYPE_BIGINT, -1},
	{"float", TYPE_FLOAT, -1},
	{"double", TYPE_DOUBLE, -1},
	{"double precision", TYPE_DOUBLE, -1},
	{"decimal", TYPE_DECIMAL, 10},
	{"dec", TYPE_DECIMAL, 10},
	{"numeric", TYPE_DECIMAL, 10},
	{"char", TYPE_CHAR, 1},
	{"varchar", TYPE_VARCHAR, 1},
	{"string", TYPE_VARCHAR, -1},
	{"binary", TYPE_BINARY, 1},
	{"varbinary", TYPE_VARBINARY, 1},
	{"bytes", TYPE_VARBINARY, -1},
	{"blob", TYPE_BLOB, -1},
	{"date", TYPE_DATE, -1},
	{"time", TYPE_TIME, 0},
	{"time without time zone", TYPE_TIME, 0},
	{"timestamp", TYPE_TIMESTAMP, 6},
	{"timestamp without time zone", TYPE_TIMESTAMP, 6},
	{"timestamp with local time zone", TYPE_TIMESTAMP_LTZ, 6},
	{"timestamp_ltz", TYPE_TIMESTAMP_LTZ, 6},
	{"variant", TYPE_VARIANT, -1},
	{"geometry", TYPE_GEOSPATIAL, -1},
	{"geography", TYPE_GEOSPATIAL, -1},
};

static DataType *parse_type(const Json *json, int depth);

static bool
cut_suffix(char *string, const char *suffix)
{
	bool found = string_ends_with(string, suffix);

	if (found)
		string[strlen(string) - strlen(suffix)] = '\0';
	return found;
}

static Spelling
split_type_string(const char *text)
{
	Spelling spelling = {.text = text};
	char *words = string_lower(text);
	char *open = strpbrk(words, "(<");

	/* Some writers repeat a container's element in brackets: ARRAY<INT>. */
	if (open)
	{
		char *close = strrchr(open, *open == '(' ? ')' : '>');

		require_intact(close, "invalid type \"%s\"", text);
		*close = '\0';
		spelling.arguments = string_split(open + 1, ',');
		memset(open, ' ', close + 1 - open);
	}
	spelling.name = string_list_join(string_split(words, ' '), " ");
	spelling.not_null = cut_suffix(spelling.name, " not null");
	cut_suffix(spelling.name, " null");
	return spelling;
}

static int64_t
argument(const Spelling *spelling, int index, int64_t fallback)
{
	int64_t value = fallback;

	if (index < spelling->arguments.count)
		require_intact(text_parse_integer(spelling->arguments.items[index], &value),
					   "invalid type \"%s\"", spelling->text);
	return value;
}

static DataType *
scalar_of(const Spelling *spelling)
{
	for (int i = 0; i < COUNT_OF(scalar_names); i++)
	{
		TypeKind kind = scalar_names[i].kind;
		int size = scalar_names[i].default_size;

		if (!string_equal(spelling->name, scalar_names[i].name))
			continue;
		if (kind == TYPE_VARIANT)
			return type_variant();
		if (kind == TYPE_DECIMAL)
			return type_decimal(argument(spelling, 0, size), argument(spelling, 1, 0));
		return size < 0 ? type_scalar(kind) : type_sized(kind, argument(spelling, 0, size));
	}
	fail(FAIL_UNSUPPORTED, "type \"%s\" is not supported", spelling->text);
}

DataType *
type_parse_scalar(const char *text)
{
	Spelling spelling = split_type_string(text);
	DataType *type = scalar_of(&spelling);

	type->not_null = spelling.not_null;
	return type;
}

static DataType *
parse_fields(const Json *array, int depth)
{
	int count = json_length(array);
	Field *fields = mem_new_array(Field, count);
	DataType *row = type_row(fields, count);
	int64_t highest_id = -1;

	for (int i = 0; i < count; i++)
	{
		const Json *field = json_item(array, i);
		int64_t id = json_require_integer(field, "id");

		check_interrupts();
		require_intact(id >= 0 && id <= INT32_MAX, "invalid field id %" PRId64, id);
		fields[i] = (Field){
			.id = (int32_t) id,
			.name = json_require_string(field, "name"),
			.type = parse_type(json_require(field, "type"), depth + 1),
			.description = json_get_string(field, "description", NULL),
			.default_value = json_get_string(field, "defaultValue", NULL),
		};

		/* Ids mostly ascend, which spares a wide row the search. */
		require_intact(id > highest_id || type_find_field_id(row, fields[i].id) == i,
					   "field id %d is used twice", fields[i].id);
		highest_id = GREATER(highest_id, id);
	}
	return row;
}

static DataType *
container_of(const Spelling *spelling, const Json *json, int depth)
{
	const char *name = spelling->name;

	if (string_equal(name, "row"))
		return parse_fields(json_require(json, "fields"), depth);
	if (string_equal(name, "map"))
		return type_map(parse_type(json_require(json, "key"), depth + 1),
						parse_type(json_require(json, "value"), depth + 1));
	if (string_equal(name, "array"))
		return type_array(parse_type(json_require(json, "element"), depth + 1));
	if (string_equal(name, "vector"))
	{
		DataType *vector = type_sized(TYPE_VECTOR, json_require_integer(json, "length"));

		vector->element = parse_type(json_require(json, "element"), depth + 1);
		return vector;
	}
	if (string_equal(name, "multiset"))
	{
		DataType *multiset =
			type_map(parse_type(json_require(json, "element"), depth + 1), type_scalar(TYPE_INT));

		multiset->kind = TYPE_MULTISET;
		return multiset;
	}
	return scalar_of(spelling);
}

static DataType *
parse_type(const Json *json, int depth)
{
	/* A column is at depth 1, and what its innermost container holds is one deeper. */
	if (depth > MAX_NESTING + 1)
		fail(FAIL_LIMIT, "a type is nested more than %d levels deep", MAX_NESTING);
	if (json_holds_string(json))
		return type_parse_scalar(json_as_string(json));

	Spelling spelling = split_type_string(json_require_string(json, "type"));
	DataType *type = container_of(&spelling, json, depth);

	type->not_null = spelling.not_null;
	return type;
}

DataType *
type_parse_fields(const Json *fields)
{
	return parse_fields(fields, 0);
}
