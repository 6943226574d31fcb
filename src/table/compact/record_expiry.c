/*
 * record_expiry.c
 *	  The rows that "record-level.expire-time" lets a compaction drop.
 */
#include "table/compact/record_expiry.h"

#include "base/calendar.h"
#include "base/error.h"
#include "base/memory.h"

/* Java takes a BIGINT from here on for milliseconds, and a lesser one for seconds. */
#define LEAST_MILLIS INT64_C(1000000000000)

const RecordExpiry *
record_expiry_of(const TableSchema *schema)
{
	int64_t millis = properties_get_duration(&schema->options, "record-level.expire-time", -1);

	if (millis < 0)
		return NULL;

	const char *name = properties_get(&schema->options, "record-level.time-field", "");
	int column = type_find_field(schema->row_type, name);
	const DataType *type = column < 0 ? NULL : schema->row_type->fields[column].type;

	if (!type || !(type->kind == TYPE_INT || type->kind == TYPE_BIGINT || type_is_timestamp(type)))
		fail_with(FAIL_BAD_OPTION, "It must name a column of type INT, BIGINT or TIMESTAMP.",
				  "Change it with paimon.set_table_options().",
				  "invalid value for table option \"record-level.time-field\": \"%s\"", name);

	RecordExpiry expiry = {column, type,
						   clock_millis() / MILLIS_PER_SECOND - millis / MILLIS_PER_SECOND};

	return mem_copy(&expiry, sizeof(expiry));
}

bool
record_has_expired(const RecordExpiry *expiry, Value time)
{
	if (time.is_null)
		return false;

	Int128 seconds = time.integer;

	if (type_is_timestamp(expiry->type))
		seconds = time.integer * type_timestamp_unit(expiry->type) / NANOS_PER_SECOND;
	else if (time.integer >= LEAST_MILLIS)
		seconds /= MILLIS_PER_SECOND;
	return seconds < expiry->oldest_kept;
}
