/*
 * iceberg_types.c
 *	  Schemas and types, as Iceberg and DataShard spell them.
 */
#include "iceberg/iceberg_types.h"

#include "base/bounds.h"
#include "base/error.h"
#include "base/hash_map.h"
#include "base/memory.h"
#include "spec/type_parser.h"

/* Higher ids are for the columns of metadata and delete files. */
#define MAX_FIELD_ID (INT32_MAX - 200)

static const struct
{
	const char *name;
	TypeKind kind;
	int precision; /* 0 for the kind's default */
} scalar_names[] = {
	{"boolean", TYPE_BOOLEAN, 0},
	{"int", TYPE_INT, 0},
	{"long", TYPE_BIGINT, 0},
	{"float", TYPE_FLOAT, 0},
	{"double", TYPE_DOUBLE, 0},
	{"date", TYPE_DATE, 0},
	{"time", TYPE_MICRO_TIME, 0},
	{"timestamp", TYPE_TIMESTAMP, 6},
	{"timestamptz", TYPE_TIMESTAMP_LTZ, 6},
	{"timestamp_ns", TYPE_TIMESTAMP, 9},
	{"timestamptz_ns", TYPE_TIMESTAMP_LTZ, 9},
	{"string", TYPE_VARCHAR, 0},
	{"uuid", TYPE_UUID, 0},
	{"fixed", TYPE_VARBINARY, 0},
	{"binary", TYPE_VARBINARY, 0},
	{"geometry", TYPE_GEOSPATIAL, 0},
	{"geography", TYPE_GEOSPATIAL, 0},
	{"unknown", TYPE_VARCHAR, 0}, /* no file has such a column */
};

typedef struct SchemaParser
{
	Dialect dialect;
	HashMap *ids; /* of the fields so far, at any depth */
} SchemaParser;

static DataType *parse_type(const SchemaParser *parser, const Json *json, int depth);

static DataType *
parse_scalar(const char *text)
{
	char *name = string_lower(text);

	name[strcspn(name, "([")] = '\0';
	if (string_equal(name, "decimal") || string_equal(name, "variant"))
		return type_parse_scalar(text);
	for (int i = 0; i < COUNT_OF(scalar_names); i++)
	{
		if (string_equal(name, scalar_names[i].name))
			return scalar_names[i].precision > 0
					   ? type_sized(scalar_names[i].kind, scalar_names[i].precision)
					   : type_scalar(scalar_names[i].kind);
	}
	fail(FAIL_UNSUPPORTED, "Iceberg type \"%s\" is not supported", text);
}

static void
check_depth(int depth)
{
	if (depth > MAX_NESTING + 1)
		fail(FAIL_LIMIT, "a type is nested more than %d levels deep", MAX_NESTING);
}

/* DataShard stores a UUID, and any type that it does not know, as a string. */
static DataType *
parse_datashard_type(const char *text, int depth)
{
	const char *element = string_after(text, "list<");
	StringList known =
		string_split("boolean int long float double date time timestamp binary fixed", ' ');

	check_depth(depth);
	if (element && element[0] != '\0')
		return type_array(parse_datashard_type(
			string_of_bytes(bytes_of(element, strlen(element) - 1)), depth + 1));
	return parse_scalar(string_list_find(known, text) >= 0 ? text : "string");
}

static const DataType *
parse_member(const SchemaParser *parser, const Json *json, const char *key, bool is_required,
			 int depth)
{
	DataType *type = parse_type(parser, json_require(json, key), depth + 1);

	type->not_null = is_required;
	return type;
}

static void
require_first_use(HashMap *used, Bytes key, const char *what, const char *name)
{
	void **slot = hash_map_slot(used, key);

	require_intact(!*slot, "the %s of field \"%s\" is used twice", what, name);
	*slot = used;
}

static DataType *
parse_struct(const SchemaParser *parser, const Json *json, int depth)
{
	const Json *array = json_require(json, "fields");
	Field *fields = mem_new_array(Field, json_length(array));
	DataType *row = type_row(fields, json_length(array));
	HashMap *names = hash_map_create();

	for (int i = 0; i < row->nfields; i++)
	{
		const Json *item = json_item(array, i);
		const Json *initial = json_member(item, "initial-default");
		int64_t id = json_require_integer(item, "id");

		check_interrupts();
		require_intact(id >= 0 && id <= MAX_FIELD_ID, "invalid field id %" PRId64, id);
		fields[i] = (Field){
			.id = (int32_t) id,
			.name = json_require_string(item, "name"),
			.type = parse_member(parser, item, "type", json_get_boolean(item, "required", false),
								 depth),
			.description = json_get_string(item, "doc", NULL),
		};
		if (initial)
			fields[i].default_value =
				json_holds_string(initial) ? json_as_string(initial) : json_format(initial);
		require_first_use(parser->ids, bytes_of(&id, sizeof(id)), "id", fields[i].name);
		require_first_use(names, bytes_of_string(fields[i].name), "name", fields[i].name);
	}
	return row;
}

static DataType *
parse_type(const SchemaParser *parser, const Json *json, int depth)
{
	const char *name =
		json_holds_string(json) ? json_as_string(json) : json_require_string(json, "type");

	check_depth(depth);
	if (parser->dialect == DIALECT_DATASHARD)
		return parse_datashard_type(name, depth);
	if (string_equal(name, "struct"))
		return parse_struct(parser, json, depth);
	if (string_equal(name, "list"))
		return type_array(parse_member(parser, json, "element",
									   json_get_boolean(json, "element-required", false), depth));
	if (string_equal(name, "map"))
		return type_map(parse_member(parser, json, "key", true, depth),
						parse_member(parser, json, "value",
									 json_get_boolean(json, "value-required", false), depth));
	return parse_scalar(name);
}

const DataType *
iceberg_schema_parse(const Json *schema, Dialect dialect)
{
	return parse_struct(&(SchemaParser){dialect, hash_map_create()}, schema, 0);
}
