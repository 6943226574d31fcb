/*
 * tag.c
 *	  What a tag has beside its snapshot's members.
 */
#include "spec/tag.h"

#include <math.h>

#include "base/error.h"
#include "vector/timestamp.h"

/* It is an array of year, month, day, hour, minute, and perhaps seconds and nanoseconds. */
int64_t
tag_creation_millis(const TableSnapshot *tag)
{
	const Json *array = json_member(tag->json, "tagCreateTime");
	int fields[7] = {0};

	if (!json_holds_array(array))
		return NOT_RECORDED;
	for (int i = 0; i < json_length(array) && i < COUNT_OF(fields); i++)
		fields[i] = (int) json_as_integer(json_item(array, i));

	CivilTime time = {
		{fields[0], fields[1], fields[2]}, fields[3], fields[4], fields[5], fields[6]};

	require_intact(civil_is_valid(time.date), "a tag has a bad creation time");
	return (int64_t) floor_div_wide(civil_time_to_nanos(time), NANOS_PER_MILLI);
}

int64_t
tag_retention_millis(const TableSnapshot *tag)
{
	const Json *number = json_member(tag->json, "tagTimeRetained");

	if (!number || json_holds_string(number))
		return NOT_RECORDED;

	double seconds = json_as_real(number);

	require_intact(fabs(seconds) < 0x1p63 / MILLIS_PER_SECOND, "a tag has a bad retention time");
	return llround(seconds * MILLIS_PER_SECOND);
}
