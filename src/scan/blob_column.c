/*
 * blob_column.c
 *	  BLOB columns that are stored as descriptors, among the other columns.
 */
#include "scan/blob_column.h"

#include "base/error.h"
#include "format/blob.h"

static bool
holds_blob(const DataType *type)
{
	for (int i = 0; i < type->nfields; i++)
	{
		if (holds_blob(type->fields[i].type))
			return true;
	}
	return type->storage == STORAGE_LIST ? holds_blob(type->element) : type->kind == TYPE_BLOB;
}

bool
blob_column_is_inline(const DataFile *file, const Field *field)
{
	if (type_is_nested(field->type) && holds_blob(field->type))
		fail(FAIL_UNSUPPORTED, "type %s of column \"%s\" is not supported", type_name(field->type),
			 field->name);
	return field->type->kind == TYPE_BLOB && format_for_name(file->name) != &blob_format;
}

Value
blob_column_resolve(FileIO *io, Value descriptor)
{
	if (descriptor.is_null)
		return NULL_VALUE;

	BlobDescriptor blob = blob_descriptor_parse(descriptor.bytes);
	InputFile *file = file_open(io, blob.uri, UNKNOWN_SIZE);
	int64_t length =
		blob.range.length == UNKNOWN_SIZE ? file->size - blob.range.offset : blob.range.length;

	return value_of_bytes(file_read(file, blob.range.offset, length));
}
