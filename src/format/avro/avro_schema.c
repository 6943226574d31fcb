/*
 * avro_schema.c
 *	  The schema in the header of an Avro file.
 *
 * A named type can be used many times, so a short schema can stand for a huge
 * tree.  Its size is bounded here, and whoever walks it need not care.
 */
#include "format/avro/avro_schema.h"

#include "base/bounds.h"
#include "base/calendar.h"
#include "base/error.h"
#include "base/hash_map.h"
#include "base/json.h"
#include "base/memory.h"

/* One level of a Paimon type takes up to three: a union, a map and its item. */
#define MAX_HEIGHT (3 * (MAX_NESTING + 2))

/* Likewise a nullable field takes a union and its two branches. */
#define MAX_WEIGHT (3 * MAX_FIELDS + 1)

static const char *const kind_names[] = {
	[AVRO_NULL] = "null",	[AVRO_BOOLEAN] = "boolean", [AVRO_INT] = "int",
	[AVRO_LONG] = "long",	[AVRO_FLOAT] = "float",		[AVRO_DOUBLE] = "double",
	[AVRO_BYTES] = "bytes", [AVRO_STRING] = "string",	[AVRO_FIXED] = "fixed",
	[AVRO_ENUM] = "enum",	[AVRO_RECORD] = "record",	[AVRO_ARRAY] = "array",
	[AVRO_MAP] = "map",		[AVRO_UNION] = "union",
};

/* Where in a schema the parser is. */
typedef struct Scope
{
	HashMap *named_types;
	const char *namespace;
	int depth;
} Scope;

static AvroType *parse_type(const Json *json, Scope scope);

const char *
avro_kind_name(AvroKind kind)
{
	return kind_names[kind];
}

static AvroType *
new_type(AvroKind kind)
{
	AvroType *type = mem_new(AvroType);

	*type = (AvroType){.kind = kind, .logical = "", .weight = 1};
	return type;
}

static void
check_height(int height)
{
	if (height > MAX_HEIGHT)
		fail(FAIL_LIMIT, "an Avro schema is nested too deeply");
}

static void
add_member(AvroType *type, const char *name, const AvroType *member)
{
	*array_push(type->members, type->nmembers) = (AvroMember){name, member, NO_FIELD_ID};
	type->height = GREATER(type->height, member->height + 1);
	type->weight += member->weight;
	check_height(type->height);
	if (type->weight > MAX_WEIGHT)
		fail(FAIL_LIMIT, "an Avro schema has more than %d fields", MAX_FIELDS);
}

static const char *
full_name(const char *name, const char *namespace)
{
	return strchr(name, '.') || !namespace[0] ? name : string_format("%s.%s", namespace, name);
}

/* A primitive, or a type that was defined earlier. */
static AvroType *
parse_reference(const char *name, Scope scope)
{
	for (AvroKind kind = AVRO_NULL; kind <= AVRO_STRING; kind++)
	{
		if (string_equal(name, kind_names[kind]))
			return new_type(kind);
	}

	const AvroType *named =
		hash_map_get(scope.named_types, bytes_of_string(full_name(name, scope.namespace)));

	if (!named)
		fail(FAIL_UNSUPPORTED, "Avro type \"%s\" is recursive or not defined", name);
	return mem_copy(named, sizeof(AvroType));
}

static AvroType *
parse_named(const Json *json, AvroKind kind, Scope scope)
{
	const char *name = full_name(json_require_string(json, "name"),
								 json_get_string(json, "namespace", scope.namespace));
	const char *dot = strrchr(name, '.');
	const Json *fields = kind == AVRO_RECORD ? json_require(json, "fields") : NULL;
	AvroType *type = new_type(kind);

	/* The namespace is copied into every name under it. */
	if (strlen(name) > 16 * KIB)
		fail(FAIL_LIMIT, "the name of an Avro type is too long");
	scope.namespace = dot ? string_of_bytes(bytes_of(name, dot - name)) : "";
	for (int i = 0; i < json_length(fields); i++)
	{
		const Json *field = json_item(fields, i);

		add_member(type, json_require_string(field, "name"),
				   parse_type(json_require(field, "type"), scope));
		if (json_holds_integer(json_member(field, "field-id")))
			type->members[i].field_id = (int32_t) json_require_integer(field, "field-id");
	}
	if (kind == AVRO_FIXED)
		type->size = json_require_integer(json, "size");
	require_intact(type->size >= 0, "Avro type \"%s\" has a negative size", name);
	*hash_map_slot(scope.named_types, bytes_of_string(name)) = type;
	return type;
}

static AvroType *
container_of(AvroKind kind, const AvroType *item)
{
	AvroType *type = new_type(kind);

	add_member(type, NULL, item);
	return type;
}

static AvroType *
parse_object(const Json *json, Scope scope)
{
	const char *name = json_require_string(json, "type");

	for (AvroKind kind = AVRO_FIXED; kind <= AVRO_RECORD; kind++)
	{
		if (string_equal(name, kind_names[kind]))
			return parse_named(json, kind, scope);
	}
	if (string_equal(name, "array"))
		return container_of(AVRO_ARRAY, parse_type(json_require(json, "items"), scope));
	if (string_equal(name, "map"))
	{
		AvroType *entry = new_type(AVRO_RECORD);

		add_member(entry, "key", new_type(AVRO_STRING));
		add_member(entry, "value", parse_type(json_require(json, "values"), scope));
		return container_of(AVRO_MAP, entry);
	}
	return parse_reference(name, scope);
}

static AvroType *
parse_type(const Json *json, Scope scope)
{
	check_interrupts();
	check_height(++scope.depth);
	if (json_holds_string(json))
		return parse_reference(json_as_string(json), scope);
	if (json_holds_array(json))
	{
		AvroType *choice = new_type(AVRO_UNION);

		for (int i = 0; i < json_length(json); i++)
			add_member(choice, NULL, parse_type(json_item(json, i), scope));
		return choice;
	}

	AvroType *type = parse_object(json, scope);

	type->logical = json_get_string(json, "logicalType", type->logical);
	if (string_equal(type->logical, "decimal"))
	{
		type->precision = json_get_integer(json, "precision", type->precision);
		type->scale = json_get_integer(json, "scale", type->scale);
		require_intact(type->scale >= 0 && type->scale <= type->precision,
					   "an Avro decimal has an invalid scale");
	}
	return type;
}

const AvroType *
avro_schema_parse(Bytes text)
{
	const AvroType *type = parse_type(json_parse(text), (Scope){hash_map_create(), "", 0});
	int null_branch;

	require_intact(avro_type_unwrap(type, &null_branch)->kind == AVRO_RECORD,
				   "the Avro schema is not a record");
	return type;
}

const AvroType *
avro_type_unwrap(const AvroType *type, int *null_branch)
{
	*null_branch = -1;
	if (type->kind != AVRO_UNION)
		return type;
	if (type->nmembers == 1)
		return type->members[0].type;
	for (int i = 0; i < 2 && type->nmembers == 2; i++)
	{
		if (type->members[i].type->kind == AVRO_NULL)
		{
			*null_branch = i;
			return type->members[1 - i].type;
		}
	}
	return type;
}

int64_t
avro_type_time_unit(const AvroType *type)
{
	if (string_ends_with(type->logical, "-millis"))
		return NANOS_PER_MILLI;
	if (string_ends_with(type->logical, "-micros"))
		return 1000;
	return string_ends_with(type->logical, "-nanos") ? 1 : 0;
}

static DataType *
describe_integer(const AvroType *type)
{
	int64_t unit = avro_type_time_unit(type);
	int precision = unit == 1 ? 9 : unit == 1000 ? 6 : 3;

	if (string_equal(type->logical, "date"))
		return type_scalar(TYPE_DATE);
	if (string_after(type->logical, "time-"))
		return type_sized(TYPE_TIME, 3);

	/* Paimon uses these two names the other way round from Avro's specification. */
	if (string_after(type->logical, "timestamp-"))
		return type_sized(TYPE_TIMESTAMP, precision);
	if (string_after(type->logical, "local-timestamp-"))
		return type_sized(TYPE_TIMESTAMP_LTZ, precision);
	return type_scalar(type->kind == AVRO_INT ? TYPE_INT : TYPE_BIGINT);
}

static DataType *
describe_record(const AvroType *type)
{
	Field *fields = mem_new_array(Field, type->nmembers);

	for (int i = 0; i < type->nmembers; i++)
		fields[i] = (Field){.id = type->members[i].field_id,
							.name = type->members[i].name,
							.type = avro_type_describe(type->members[i].type)};
	return type_row(fields, type->nmembers);
}

static DataType *
describe_container(const AvroType *type)
{
	const DataType *item = avro_type_describe(type->members[0].type);

	if ((type->kind == AVRO_MAP || string_equal(type->logical, "map")) && item->nfields == 2)
		return type_map(item->fields[0].type, item->fields[1].type);
	return type_array(item);
}

const DataType *
avro_type_describe(const AvroType *type)
{
	int null_branch;

	type = avro_type_unwrap(type, &null_branch);
	switch (type->kind)
	{
		case AVRO_BOOLEAN:
			return type_scalar(TYPE_BOOLEAN);
		case AVRO_INT:
		case AVRO_LONG:
			return describe_integer(type);
		case AVRO_FLOAT:
			return type_scalar(TYPE_FLOAT);
		case AVRO_DOUBLE:
			return type_scalar(TYPE_DOUBLE);
		case AVRO_STRING:
			return type_scalar(TYPE_VARCHAR);
		case AVRO_BYTES:
		case AVRO_FIXED:
			return string_equal(type->logical, "decimal")
					   ? type_decimal(type->precision, type->scale)
					   : type_scalar(TYPE_VARBINARY);
		case AVRO_RECORD:
			return describe_record(type);
		case AVRO_ARRAY:
		case AVRO_MAP:
			return describe_container(type);
		default:
			fail(FAIL_UNSUPPORTED, "Avro type \"%s\" is not supported", kind_names[type->kind]);
	}
}
