/*
 * to_datum.c
 *	  Single values as Datums of their natural type.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/pg_locale.h"

#include "base/buffer.h"
#include "base/compat.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "fdw/convert/numeric.h"
#include "fdw/convert/to_datum.h"
#include "fdw/convert/type_map.h"
#include "fdw/convert/temporal.h"

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

static bool
database_takes_utf8(void)
{
	return GetDatabaseEncoding() == PG_UTF8 || GetDatabaseEncoding() == PG_SQL_ASCII;
}

bool
text_sorts_as_utf8(Oid collation)
{
	return OidIsValid(collation) && collation_is_c(collation) && database_takes_utf8();
}

static Bytes
replace_invalid(Bytes text)
{
	ByteBuffer mended = {0};

	for (size_t valid; (valid = utf8_valid_length(text)) < text.length;)
	{
		buffer_append(&mended, bytes_of(text.data, valid));
		buffer_append_string(&mended, database_takes_utf8() ? REPLACEMENT_CHARACTER : "?");
		text = bytes_of(text.data + valid + 1, text.length - valid - 1);
	}
	buffer_append(&mended, text);
	return buffer_bytes(&mended);
}

Bytes
text_to_server(Bytes utf8, InvalidText invalid)
{
	size_t valid = utf8_valid_length(utf8);

	if (unlikely(valid < utf8.length))
	{
		if (invalid == INVALID_TEXT_ERROR)
			ereport(ERROR, errcode(ERRCODE_CHARACTER_NOT_IN_REPERTOIRE),
					utf8.data[valid] == 0
						? errmsg("a string holds a NUL, which text cannot")
						: errmsg("a string holds the byte 0x%02x, which is not valid UTF-8",
								 utf8.data[valid]),
					errhint("Set the column's option \"invalid_text\" to 'replace'."));
		utf8 = replace_invalid(utf8);
	}
	if (database_takes_utf8() || utf8.length == 0)
		return utf8;

	const char *converted = pg_any_to_server((const char *) utf8.data, (int) utf8.length, PG_UTF8);

	return converted == (const char *) utf8.data ? utf8 : bytes_of_string(converted);
}

static Datum
varlena_of(Bytes bytes)
{
	struct varlena *result = mem_alloc(VARHDRSZ + bytes.length);

	SET_VARSIZE(result, VARHDRSZ + bytes.length);
	if (bytes.length > 0)
		memcpy(VARDATA(result), bytes.data, bytes.length);
	return PointerGetDatum(result);
}

static Datum
array_of(const DataType *element_type, Value list, InvalidText invalid)
{
	Oid element_oid = natural_type(element_type).oid;
	Datum *elements = mem_new_array(Datum, list.count);
	bool *nulls = mem_new_array(bool, list.count);
	int lower_bound = 1;
	int16 length;
	bool by_value;
	char alignment;

	for (int i = 0; i < list.count; i++)
	{
		nulls[i] = list.items[i].is_null;
		if (!nulls[i])
			elements[i] = value_to_datum(element_type, list.items[i], invalid);
	}
	get_typlenbyvalalign(element_oid, &length, &by_value, &alignment);
	return PointerGetDatum(construct_md_array(elements, nulls, 1, &list.count, &lower_bound,
											  element_oid, length, by_value, alignment));
}

Datum
value_to_datum(const DataType *type, Value value, InvalidText invalid)
{
	void *numeric;

	switch (type->kind)
	{
		case TYPE_BOOLEAN:
			return BoolGetDatum(value.integer != 0);
		case TYPE_TINYINT:
		case TYPE_SMALLINT:
			require_intact(value.integer == (int16) value.integer, "a %s is out of range",
						   type_name(type));
			return Int16GetDatum((int16) value.integer);
		case TYPE_INT:
			return Int32GetDatum((int32) value.integer);
		case TYPE_BIGINT:
			return Int64GetDatum((int64) value.integer);
		case TYPE_FLOAT:
			return Float4GetDatum((float4) value.real);
		case TYPE_DOUBLE:
			return Float8GetDatum(value.real);
		case TYPE_DECIMAL:
			numeric = palloc(MAX_BUILT_NUMERIC_SIZE);
			numeric_build(value.integer, type->scale, numeric);
			return PointerGetDatum(numeric);
		case TYPE_CHAR:
		case TYPE_VARCHAR:
			return varlena_of(text_to_server(value.bytes, invalid));
		case TYPE_DATE:
			return DateADTGetDatum(date_from_days((int64) value.integer));
		case TYPE_TIME:
			return TimeADTGetDatum(time_from_millis((int64) value.integer));
		case TYPE_TIMESTAMP:
		case TYPE_TIMESTAMP_LTZ:
			return TimestampGetDatum(timestamp_from_micros(type_timestamp_unit(type) == 1
															   ? floor_div_wide(value.integer, 1000)
															   : value.integer));
		case TYPE_JSON:
			return DirectFunctionCall1(
				jsonb_in, CStringGetDatum(string_of_bytes(text_to_server(value.bytes, invalid))));
		default:
			break;
	}
	if (!type_is_nested(type))
		return varlena_of(value.bytes);
	if (type->storage == STORAGE_LIST && !type_is_nested(type->element))
		return array_of(type->element, value, invalid);
	return value_to_jsonb(type, value, invalid);
}
