/*
 * to_datum.c
 *	  Single values as Datums of their natural type.
 */
#include "postgres.h"

#include "utils/array.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "bridge/convert/numeric.h"
#include "bridge/convert/temporal.h"
#include "bridge/convert/to_datum.h"
#include "bridge/convert/type_map.h"

Datum
varlena_of(Bytes bytes)
{
	struct varlena *result = mem_alloc(VARHDRSZ + bytes.length);

	SET_VARSIZE(result, VARHDRSZ + bytes.length);
	if (bytes.length > 0)
		memcpy(VARDATA(result), bytes.data, bytes.length);
	return PointerGetDatum(result);
}

Datum
array_of_datums(Oid element_oid, Datum *elements, bool *nulls, int count)
{
	int lower_bound = 1;
	int16 length;
	bool by_value;
	char alignment;

	get_typlenbyvalalign(element_oid, &length, &by_value, &alignment);
	return PointerGetDatum(construct_md_array(elements, nulls, 1, &count, &lower_bound, element_oid,
											  length, by_value, alignment));
}

static Datum
array_of(const DataType *element_type, Value list, InvalidText invalid)
{
	Datum *elements = mem_new_array(Datum, list.count);
	bool *nulls = mem_new_array(bool, list.count);

	for (int i = 0; i < list.count; i++)
	{
		nulls[i] = list.items[i].is_null;
		if (!nulls[i])
			elements[i] = value_to_datum(element_type, list.items[i], invalid);
	}
	return array_of_datums(natural_type(element_type).oid, elements, nulls, list.count);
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
		case TYPE_MICRO_TIME:
			if (value.integer < 0 || value.integer > MICROS_PER_DAY)
				fail(FAIL_TIME_OUT_OF_RANGE, "time out of range");
			return TimeADTGetDatum((TimeADT) value.integer);
		case TYPE_UUID:
			require_intact(value.bytes.length == UUID_BYTES, "a UUID does not have 16 bytes");
			return PointerGetDatum(bytes_copy(value.bytes).data);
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
