/*
 * system_fields.h
 *	  The columns that Paimon adds to a table's own.
 */
#ifndef PAIMON_SYSTEM_FIELDS_H
#define PAIMON_SYSTEM_FIELDS_H

#include "format/blob.h"
#include "spec/row_kind.h"

/* Not one of Paimon's: whether a blob file leaves a row to an older one. */
#define FIELD_ID_PLACEHOLDER INT32_MAX

static inline bool
field_is_system(const Field *field)
{
	return field->id >= FIELD_ID_ROW_ID;
}

static inline Field
system_field(int32_t id)
{
	switch (id)
	{
		case FIELD_ID_SEQUENCE_NUMBER:
			return (Field){.id = id, .name = "_SEQUENCE_NUMBER", .type = type_scalar(TYPE_BIGINT)};
		case FIELD_ID_VALUE_KIND:
			return (Field){.id = id, .name = "_VALUE_KIND", .type = type_scalar(TYPE_TINYINT)};
		case FIELD_ID_ROW_KIND:
			return (Field){.id = id, .name = "rowkind", .type = type_scalar(TYPE_VARCHAR)};
		case FIELD_ID_PLACEHOLDER:
			return (Field){
				.id = id, .name = BLOB_PLACEHOLDER_FIELD, .type = type_scalar(TYPE_BOOLEAN)};
		default:
			return (Field){.id = id, .name = "_ROW_ID", .type = type_scalar(TYPE_BIGINT)};
	}
}

#endif /* PAIMON_SYSTEM_FIELDS_H */
