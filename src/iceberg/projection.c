/*
 * projection.c
 *	  Finding a table's columns in a data file, by field id.
 *
 * Decoders go by name, so ids are resolved here against the file's own schema.
 */
#include "iceberg/projection.h"

#include "base/error.h"
#include "base/memory.h"

/* Not UTF-8, so no file has a field of this name, and decoders give NULLs for it. */
#define ABSENT_NAME "\xff"

static const DataType *stored_type(const Projection *level, const Field *wanted);

Projection
projection_create(const DataType *file_type, Dialect dialect, const Json *name_mapping)
{
	Projection projection = {file_type, false, NULL};

	if (dialect == DIALECT_DATASHARD)
		return projection;
	for (int i = 0; i < file_type->nfields; i++)
		projection.by_id |= file_type->fields[i].id != NO_FIELD_ID;
	if (!projection.by_id && !name_mapping)
		fail_with(
			FAIL_UNSUPPORTED, NULL,
			"Set the table's property \"schema.name-mapping.default\" with paimon.iceberg_commit.",
			"a data file has no field ids, and its table has no name mapping");
	projection.name_mapping = projection.by_id ? NULL : name_mapping;
	return projection;
}

/* The entry for a field; or for a list's element or a map's key or value, which go by name. */
static const Json *
mapping_entry(const Json *mapping, const Field *field)
{
	for (int i = 0; i < json_length(mapping); i++)
	{
		const Json *entry = json_item(mapping, i);

		if (field->id == NO_FIELD_ID
				? string_list_find(json_get_strings(entry, "names"), field->name) >= 0
				: json_get_integer(entry, "field-id", NO_FIELD_ID) == field->id)
			return entry;
	}
	return NULL;
}

static int
position_in_file(const Projection *level, const Field *wanted)
{
	if (level->by_id)
		return type_find_field_id(level->file_type, wanted->id);
	if (!level->name_mapping)
		return type_find_field(level->file_type, wanted->name);

	StringList names = json_get_strings(mapping_entry(level->name_mapping, wanted), "names");
	int position = -1;

	for (int i = 0; i < names.count && position < 0; i++)
		position = type_find_field(level->file_type, names.items[i]);
	return position;
}

/* The type to ask for, of a member that the file has in that type. */
static const DataType *
member_type(const Projection *level, const Field *wanted, const DataType *in_file)
{
	Projection below = {in_file, level->by_id, NULL};

	if (level->name_mapping && type_is_nested(in_file))
	{
		below.name_mapping = json_member(mapping_entry(level->name_mapping, wanted), "fields");
		if (!below.name_mapping)
			below.name_mapping = json_new_array();
	}
	return stored_type(&below, wanted);
}

static const DataType *
stored_row(const Projection *level, const Field *wanted)
{
	const DataType *row = wanted->type;
	Field *fields = mem_copy(row->fields, row->nfields * sizeof(Field));

	for (int i = 0; i < row->nfields; i++)
	{
		if (projection_find(level, &row->fields[i], &fields[i]))
			continue;
		if (fields[i].default_value)
			fail(FAIL_UNSUPPORTED,
				 "the \"initial-default\" of field \"%s\" in \"%s\" is not supported",
				 fields[i].name, wanted->name);
		fields[i].name = ABSENT_NAME;
	}
	return type_row(fields, row->nfields);
}

/* level->file_type is the field's type in the file.  The decoder reports a mismatch. */
static const DataType *
stored_type(const Projection *level, const Field *wanted)
{
	const DataType *type = wanted->type;
	const DataType *in_file = level->file_type;

	if (type->kind == TYPE_ROW && in_file->kind == TYPE_ROW)
		return stored_row(level, wanted);
	if (type->kind == TYPE_ARRAY && in_file->kind == TYPE_ARRAY)
		return type_array(member_type(
			level, &(Field){.id = NO_FIELD_ID, .name = "element", .type = type->element},
			in_file->element));
	if (type->kind == TYPE_MAP && in_file->kind == TYPE_MAP)
		return type_map(
			member_type(level, &type->element->fields[0], in_file->element->fields[0].type),
			member_type(level, &type->element->fields[1], in_file->element->fields[1].type));
	if (type->kind == TYPE_UUID && type_is_string(in_file))
		fail_with(FAIL_UNSUPPORTED, "DataShard 0.10 to 0.11.1 wrote them so.", NULL,
				  "UUIDs that are stored as strings, as in column \"%s\", are not supported",
				  wanted->name);

	/* Decoders widen integers and decimals by themselves. */
	if ((type->kind == TYPE_DOUBLE && in_file->kind == TYPE_FLOAT) ||
		(type_is_timestamp(type) && in_file->kind == TYPE_DATE))
		return in_file;
	return type;
}

bool
projection_find(const Projection *projection, const Field *wanted, Field *stored)
{
	int position = wanted->id == NO_FIELD_ID ? -1 : position_in_file(projection, wanted);

	check_interrupts();
	if (position < 0)
		return false;

	const Field *in_file = &projection->file_type->fields[position];

	*stored = (Field){.id = wanted->id,
					  .name = in_file->name,
					  .type = member_type(projection, wanted, in_file->type)};
	return true;
}
