/*
 * bounds.c
 *	  The checks of limits that several formats share.
 */
#include "base/bounds.h"

#include "base/error.h"

void
check_metadata_size(int64_t size, const char *what)
{
	if (size > MAX_METADATA_BYTES)
		fail(FAIL_LIMIT, "%s is larger than the limit of %" PRId64 " MB", what,
			 MAX_METADATA_BYTES / MIB);
}

void
check_batch_elements(int64_t count)
{
	if (count > (int64_t) MAX_BATCH_ELEMENTS)
		fail(FAIL_LIMIT, "a batch of rows holds more than %d nested values in one column",
			 MAX_BATCH_ELEMENTS);
}
