/*
 * understood.c
 *	  Reading metadata for the sake of deleting files, when nothing in it may be overlooked.
 *
 * Each release of Paimon adds fields.  Numbers and flags name no file, so only
 * text and bytes stop us.
 */
#include "table/maintain/understood.h"

#include "base/error.h"
#include "base/memory.h"
#include "spec/manifest_types.h"
#include "spec/unknown_fields.h"

static NORETURN void
refuse_field(const char *name)
{
	fail_with(FAIL_UNSUPPORTED, "A newer Paimon wrote it, and it may name files.",
			  "Remove this table's files with that release of Paimon.",
			  "cannot tell which files are in use, because field \"%s\" is not known", name);
}

static bool
json_has_text(const Json *json)
{
	check_recursion();
	if (json_holds_string(json))
		return json_as_string(json)[0] != '\0';
	if (json_holds_object(json))
		return json_keys(json).count > 0;
	for (int i = 0; json_holds_array(json) && i < json_length(json); i++)
	{
		if (json_has_text(json_item(json, i)))
			return true;
	}
	return false;
}

static bool
is_known_member(const char *key)
{
	static const char *const keys[] = {
		"baseManifestList", "deltaManifestList", "changelogManifestList",
		"indexManifest",	"statistics",		 "uuid",
		"commitUser",		"commitKind",		 "writerVersion",
		"operation",		"logOffsets",		 "properties",
		"tagCreateTime",	"tagTimeRetained",
	};

	return string_list_find((StringList){(const char **) keys, COUNT_OF(keys)}, key) >= 0;
}

void
require_understood_snapshot(const TableSnapshot *snapshot)
{
	StringList keys = json_keys(snapshot->json);

	for (int i = 0; i < keys.count; i++)
	{
		const Json *member = json_member(snapshot->json, keys.items[i]);
		int64_t number;

		/* Java takes a number in quotes too. */
		if (json_holds_string(member) && text_parse_integer(json_as_string(member), &number))
			continue;
		if (json_has_text(member) && !is_known_member(keys.items[i]))
			refuse_field(keys.items[i]);
	}
}

static bool
value_has_text(const DataType *type, Value value)
{
	if (value.is_null)
		return false;
	if (type->storage == STORAGE_BYTES)
		return value.bytes.length > 0;
	if (type->storage != STORAGE_LIST && type->storage != STORAGE_STRUCT)
		return false;
	for (int i = 0; i < value.count; i++)
	{
		if (value_has_text(type->storage == STORAGE_LIST ? type->element : type->fields[i].type,
						   value.items[i]))
			return true;
	}
	return false;
}

/* What describes a global index is bytes, but the index is the record's one file. */
static bool
may_name_file(const Field *field, Value value)
{
	return value_has_text(field->type, value) && !string_equal(field->name, "_GLOBAL_INDEX");
}

static void
require_understood_records(InputFile *file, const DataType *known, FieldTest test)
{
	ErrorScope scope;

	error_scope_enter(&scope, "Paimon manifest", file->uri);

	const char *field = file_find_unknown_value(file, known, test);

	if (field)
		refuse_field(field);
	error_scope_leave(&scope);
}

static bool
lists_sidecars(const Field *field)
{
	return string_equal(field->name, "_EXTRA_FILES") && field->type->kind == TYPE_ARRAY &&
		   field->type->element->kind == TYPE_VARCHAR;
}

static bool
may_name_other_file(const Field *field, Value value)
{
	return !lists_sidecars(field) && may_name_file(field, value);
}

const ManifestList *
read_understood_list(InputFile *file)
{
	const ManifestList *list = manifest_list_read(file);

	if (!list->has_unknown_fields)
		return list;
	require_understood_records(file, manifest_list_type(), may_name_other_file);
	return manifest_list_read_whole(file);
}

StringList
manifest_sidecars(const ManifestMeta *meta)
{
	StringList names = {0};

	for (int i = 0; meta->whole_type && i < meta->whole_type->nfields; i++)
	{
		Value array = meta->whole_record[i];

		if (array.is_null || !lists_sidecars(&meta->whole_type->fields[i]))
			continue;
		for (int j = 0; j < array.count; j++)
		{
			if (!array.items[j].is_null)
				string_list_add(&names, string_of_bytes(array.items[j].bytes));
		}
	}
	return names;
}

const Manifest *
read_understood_manifest(InputFile *file)
{
	Arena *scratch = arena_create("paimon manifest type");
	Arena *caller = arena_switch(scratch);

	require_understood_records(file, manifest_entry_type(), may_name_file);
	arena_switch(caller);
	arena_delete(scratch);
	return manifest_read(file);
}

const IndexManifest *
read_understood_index(InputFile *file)
{
	const IndexManifest *index = index_manifest_read(file);

	if (index_manifest_has_unknown_fields(index))
		require_understood_records(file, index_entry_type(), may_name_file);
	return index;
}
