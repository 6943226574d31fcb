/*
 * exported_schema.c
 *	  A Paimon table's columns and partitions as Iceberg's, as its Java library exports them.
 *
 * Java starts an export afresh if it finds a schema there that it would have written otherwise.
 */
#include "iceberg/exported_schema.h"

#include "base/error.h"
#include "format/writer.h"

static Json *type_json(const DataType *type, const Field *owner, int depth);

static const char *
scalar_name(const DataType *type)
{
	static const char *const names[] = {
		[TYPE_BOOLEAN] = "boolean",
		[TYPE_TINYINT] = "int",
		[TYPE_SMALLINT] = "int",
		[TYPE_INT] = "int",
		[TYPE_BIGINT] = "long",
		[TYPE_FLOAT] = "float",
		[TYPE_DOUBLE] = "double",
		[TYPE_CHAR] = "string",
		[TYPE_VARCHAR] = "string",
		[TYPE_BINARY] = "binary",
		[TYPE_VARBINARY] = "binary",
		[TYPE_DATE] = "date",
		[TYPE_TIME] = "time",
		[TYPE_TIMESTAMP] = "timestamp",
		[TYPE_TIMESTAMP_LTZ] = "timestamptz",
	};

	if (type->kind == TYPE_DECIMAL)
		return string_format("decimal(%d, %d)", type->precision, type->scale);

	/* Finer timestamps are stored as INT96. */
	return type->kind < COUNT_OF(names) && type->storage != STORAGE_INT128 ? names[type->kind]
																		   : NULL;
}

static Json *
nested_json(const char *kind)
{
	Json *json = json_new_object();

	json_put(json, "type", json_new_string(kind));
	return json;
}

static Json *
struct_json(const DataType *row)
{
	Json *json = nested_json("struct");
	Json *fields = json_new_array();

	for (int i = 0; i < row->nfields; i++)
	{
		const Field *field = &row->fields[i];
		Json *item = json_new_object();

		json_put(item, "id", json_new_integer(field->id));
		json_put(item, "name", json_new_string(field->name));
		json_put(item, "required", json_new_boolean(field->type->not_null));
		json_put(item, "type", type_json(field->type, field, 0));
		if (field->description)
			json_put(item, "doc", json_new_string(field->description));
		json_append(fields, item);
	}
	json_put(json, "fields", fields);
	return json;
}

static void
put_part(Json *json, const char *part, const DataType *type, const Field *owner, int depth)
{
	json_put(json, string_format("%s-id", part),
			 json_new_integer(derived_field_id(owner->id, depth, string_equal(part, "key"))));
	json_put(json, part, type_json(type, owner, depth));
}

static Json *
type_json(const DataType *type, const Field *owner, int depth)
{
	Json *json;

	if (type->kind == TYPE_ROW)
		return struct_json(type);
	if (type->kind == TYPE_ARRAY)
	{
		json = nested_json("list");
		put_part(json, "element", type->element, owner, depth + 1);
		json_put(json, "element-required", json_new_boolean(type->element->not_null));
	}
	else if (type_is_map(type))
	{
		const Field *pair = type->element->fields;

		json = nested_json("map");
		put_part(json, "key", pair[0].type, owner, depth + 1);
		put_part(json, "value", pair[1].type, owner, depth + 1);
		json_put(json, "value-required",
				 json_new_boolean(pair[1].type->not_null || type->kind == TYPE_MULTISET));
	}
	else if (!(json = json_new_string(scalar_name(type))))
		fail_with(FAIL_UNSUPPORTED, "The table has the option \"metadata.iceberg.storage\".", NULL,
				  "type %s of column \"%s\" cannot be exported to Iceberg", type_name(type),
				  owner->name);
	return json;
}

Json *
exported_schema(const DataType *row_type, int64_t id)
{
	Json *json = struct_json(row_type);

	json_put(json, "schema-id", json_new_integer(id));
	return json;
}

Json *
exported_spec_fields(const DataType *partition_type)
{
	Json *fields = json_new_array();

	for (int i = 0; i < partition_type->nfields; i++)
	{
		const Field *field = &partition_type->fields[i];
		Json *item = json_new_object();

		/* In a manifest, Iceberg reads a time as microseconds, and Paimon as milliseconds. */
		if (field->type->kind == TYPE_TIME)
			fail_with(FAIL_UNSUPPORTED, "The table has the option \"metadata.iceberg.storage\".",
					  NULL, "partition key \"%s\" of type TIME cannot be exported to Iceberg",
					  field->name);
		json_put(item, "name", json_new_string(field->name));
		json_put(item, "transform", json_new_string("identity"));
		json_put(item, "source-id", json_new_integer(field->id));
		json_put(item, "field-id", json_new_integer(FIRST_PARTITION_FIELD_ID + i));
		json_append(fields, item);
	}
	return fields;
}

static bool
has_name(const Json *entry, const char *name)
{
	const Json *names = json_member(entry, "names");

	for (int i = 0; i < json_length(names); i++)
	{
		if (string_equal(json_as_string(json_item(names, i)), name))
			return true;
	}
	return false;
}

static bool map_field(Json *mapping, const Field *field, int32_t owner_id, int depth);

/* Elements, keys and values take their ids from the nearest field, which is depth levels above. */
static bool
map_members(Json *mapping, const DataType *type, int32_t owner_id, int depth)
{
	const Field element = {.name = "element", .type = type->element};
	const DataType *row = type_is_map(type) ? type->element : type;
	bool is_list = type->storage == STORAGE_LIST;

	for (int i = 0; i < (row->element ? 1 : row->nfields); i++)
	{
		Field field = row->element ? element : row->fields[i];

		if (is_list)
			field.id = derived_field_id(owner_id, depth + 1, string_equal(field.name, "key"));
		if (!map_field(mapping, &field, is_list ? owner_id : field.id, is_list ? depth + 1 : 0))
			return false;
	}
	return true;
}

static bool
map_field(Json *mapping, const Field *field, int32_t owner_id, int depth)
{
	Json *entry = NULL;

	check_interrupts();
	for (int i = 0; i < json_length(mapping); i++)
	{
		Json *other = json_item(mapping, i);

		if (json_require_integer(other, "field-id") == field->id)
			entry = other;
		else if (has_name(other, field->name))
			return false;
	}
	if (!entry)
	{
		entry = json_new_object();
		json_put(entry, "field-id", json_new_integer(field->id));
		json_put(entry, "names", json_new_array());
		json_append(mapping, entry);
	}
	if (!has_name(entry, field->name))
		json_append(json_member(entry, "names"), json_new_string(field->name));
	if (!type_is_nested(field->type))
		return true;
	if (!json_member(entry, "fields"))
		json_put(entry, "fields", json_new_array());
	return map_members(json_member(entry, "fields"), field->type, owner_id, depth);
}

bool
name_mapping_extend(Json *mapping, const DataType *row_type)
{
	return map_members(mapping, row_type, NO_FIELD_ID, 0);
}
