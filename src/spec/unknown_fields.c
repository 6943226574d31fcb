/*
 * unknown_fields.c
 *	  Fields that a newer Paimon has added to the records of manifests and their lists.
 */
#include "spec/unknown_fields.h"

#include "base/error.h"
#include "format/format.h"

typedef struct Comparison
{
	InputFile *file;
	const DataType *known;
	bool has_unknown;
} Comparison;

static bool
has_unknown_fields(const DataType *type, const DataType *known)
{
	for (int i = 0; i < type->nfields; i++)
	{
		int position = type_find_field(known, type->fields[i].name);

		if (position < 0 || has_unknown_fields(type->fields[i].type, known->fields[position].type))
			return true;
	}
	return false;
}

static void
compare_fields(void *arg)
{
	Comparison *comparison = arg;
	InputFile *file = comparison->file;

	comparison->has_unknown =
		has_unknown_fields(format_for_contents(file)->describe(file), comparison->known);
}

bool
file_has_unknown_fields(InputFile *file, const DataType *known)
{
	/* A field whose type we cannot even describe is unknown too. */
	Comparison comparison = {file, known, true};
	Arena *scratch = arena_create("paimon manifest fields");
	Arena *caller = arena_switch(scratch);
	Failure failure;
	bool is_described = failure_catch(compare_fields, &comparison, &failure);

	arena_switch(caller);
	if (!is_described && failure.kind != FAIL_UNSUPPORTED)
		failure_raise(&failure);
	arena_delete(scratch);
	return comparison.has_unknown;
}

const DataType *
row_type_widen(const DataType *known, const DataType *other)
{
	if (known->kind != TYPE_ROW || !has_unknown_fields(other, known))
		return known;

	Field *fields = mem_new_array(Field, known->nfields + other->nfields);
	int count = known->nfields;

	memcpy(fields, known->fields, count * sizeof(Field));
	for (int i = 0; i < other->nfields; i++)
	{
		Field field = other->fields[i];
		int position = type_find_field(known, field.name);

		if (position >= 0)
		{
			fields[position].type = row_type_widen(fields[position].type, field.type);
			continue;
		}

		/* Our own records will have no value for it. */
		DataType *optional = mem_copy(field.type, sizeof(DataType));

		optional->not_null = false;
		field.type = optional;
		fields[count++] = field;
	}

	DataType *wider = type_row(fields, count);

	wider->not_null = known->not_null;
	return wider;
}

bool
field_has_any_value(const Field *field, Value value)
{
	return true;
}

bool
record_uses_unknown_fields(Value record, const DataType *type, const DataType *known)
{
	return record_find_unknown_value(record, type, known, field_has_any_value) != NULL;
}

Value
record_widen(Value record, const DataType *type, const DataType *wider)
{
	if (record.is_null || type == wider)
		return record;
	if (type->kind != TYPE_ROW || wider->kind != TYPE_ROW)
	{
		if (!type_equal(type, wider))
			fail(FAIL_UNSUPPORTED, "manifest lists give one field two types, %s and %s",
				 type_name(type), type_name(wider));
		return record;
	}

	Value *items = mem_new_array(Value, wider->nfields);

	for (int i = 0; i < wider->nfields; i++)
	{
		int position = type_find_field(type, wider->fields[i].name);

		items[i] = position < 0 ? NULL_VALUE
								: record_widen(record.items[position], type->fields[position].type,
											   wider->fields[i].type);
	}
	return value_of_items(items, wider->nfields);
}

const char *
record_find_unknown_value(Value row, const DataType *type, const DataType *known, FieldTest test)
{
	const char *found = NULL;

	for (int i = 0; !found && type != known && i < type->nfields; i++)
	{
		const Field *field = &type->fields[i];

		if (row.items[i].is_null)
			continue;
		if (i < known->nfields)
			found =
				record_find_unknown_value(row.items[i], field->type, known->fields[i].type, test);
		else if (test(field, row.items[i]))
			found = field->name;
	}
	return found;
}

static const char *
find_in_records(InputFile *file, const DataType *type, const DataType *known, FieldTest test)
{
	BatchReader *reader = format_for_contents(file)->open(file, &(ReadRequest){.row_type = type});
	Value *record = mem_new_array(Value, type->nfields);
	Arena *record_arena = arena_create("paimon manifest record");
	const char *found = NULL;

	arena_switch(record_arena);
	while (!found && batch_next(reader))
	{
		for (int row = 0; !found && row < reader->nrows; row++)
		{
			check_interrupts();
			arena_reset(record_arena);
			for (int i = 0; i < type->nfields; i++)
			{
				bool is_known = i < known->nfields && type->fields[i].type == known->fields[i].type;

				record[i] = is_known ? NULL_VALUE : vector_get(batch_column(reader, i), row);
			}
			found =
				record_find_unknown_value(value_of_items(record, type->nfields), type, known, test);
		}
	}
	return found;
}

const char *
file_find_unknown_value(InputFile *file, const DataType *known, FieldTest test)
{
	Arena *scratch = arena_create("paimon manifest fields");
	Arena *caller = arena_switch(scratch);

	arena_set_bounded(scratch);

	const DataType *type = row_type_widen(known, format_for_contents(file)->describe(file));
	const char *found = type == known ? NULL : find_in_records(file, type, known, test);

	arena_switch(caller);
	found = string_copy(found);
	arena_delete(scratch);
	return found;
}
