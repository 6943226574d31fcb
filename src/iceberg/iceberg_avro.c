/*
 * iceberg_avro.c
 *	  The Avro schemas of Iceberg's manifests, which carry field ids.
 */
#include "iceberg/iceberg_avro.h"

#include "base/buffer.h"

static Json *schema_of(const DataType *type, int32_t id);

static Json *
complex_schema(const char *type, const char *logical)
{
	Json *schema = json_new_object();

	json_put(schema, "type", json_new_string(type));
	if (logical)
		json_put(schema, "logicalType", json_new_string(logical));
	return schema;
}

/* Readers go by the id, but Avro's own parser refuses other characters. */
static const char *
avro_name(const char *name)
{
	ByteBuffer safe = {0};

	for (const char *c = name; *c; c++)
	{
		if (ascii_is_letter(*c) || *c == '_' || (ascii_is_digit(*c) && c > name))
			buffer_append_byte(&safe, *c);
		else
			buffer_append_format(&safe, "_x%X", (unsigned char) *c);
	}
	return buffer_string(&safe);
}

Json *
iceberg_avro_schema(const DataType *row_type, const char *name)
{
	Json *schema = complex_schema("record", NULL);
	Json *fields = json_new_array();

	for (int i = 0; i < row_type->nfields; i++)
	{
		const Field *field = &row_type->fields[i];
		Json *item = json_new_object();

		json_put(item, "name", json_new_string(avro_name(field->name)));
		json_put(item, "type", schema_of(field->type, field->id));
		json_put(item, "field-id", json_new_integer(field->id));
		if (!field->type->not_null)
			json_put(item, "default", NULL);
		json_append(fields, item);
	}
	json_put(schema, "name", json_new_string(name));
	json_put(schema, "fields", fields);
	return schema;
}

static Json *
list_schema(const DataType *type, int32_t id)
{
	const DataType *element = type->element;
	Json *schema = complex_schema("array", type_is_map(type) ? "map" : NULL);

	if (type_is_map(type))
		json_put(schema, "items",
				 iceberg_avro_schema(element, string_format("k%d_v%d", element->fields[0].id,
															element->fields[1].id)));
	else
	{
		json_put(schema, "items", schema_of(element, id + 1));
		json_put(schema, "element-id", json_new_integer(id + 1));
	}
	return schema;
}

static Json *
value_schema(const DataType *type, int32_t id)
{
	static const char *const by_storage[] = {
		[STORAGE_BOOLEAN] = "boolean", [STORAGE_INT32] = "int",		[STORAGE_INT64] = "long",
		[STORAGE_FLOAT] = "float",	   [STORAGE_DOUBLE] = "double", [STORAGE_BYTES] = "bytes",
	};
	Json *schema;

	if (type->storage == STORAGE_STRUCT)
		return iceberg_avro_schema(type, string_format("r%d", id));
	if (type->storage == STORAGE_LIST)
		return list_schema(type, id);
	if (type->kind == TYPE_DATE)
		return complex_schema("int", "date");
	if (type_is_timestamp(type))
	{
		schema = complex_schema("long", "timestamp-micros");
		json_put(schema, "adjust-to-utc", json_new_boolean(type->kind == TYPE_TIMESTAMP_LTZ));
		return schema;
	}
	if (type->kind != TYPE_DECIMAL)
		return json_new_string(type_is_string(type) ? "string" : by_storage[type->storage]);

	/* Iceberg itself writes a fixed, which Paimon could not read again. */
	schema = complex_schema("bytes", "decimal");
	json_put(schema, "precision", json_new_integer(type->precision));
	json_put(schema, "scale", json_new_integer(type->scale));
	return schema;
}

static Json *
schema_of(const DataType *type, int32_t id)
{
	if (type->not_null)
		return value_schema(type, id);

	Json *branches = json_new_array();

	json_append(branches, json_new_string("null"));
	json_append(branches, value_schema(type, id));
	return branches;
}
