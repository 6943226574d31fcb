/*
 * pg_random.c
 *	  Random numbers and names, from the server's strong generator.
 */
#include "postgres.h"

#include "fmgr.h"
#include "utils/fmgrprotos.h"

#include "base/error.h"
#include "base/random.h"

uint64_t
random_bits(void)
{
	uint64_t bits = 0;

	if (!pg_strong_random(&bits, sizeof(bits)))
		fail(FAIL_IO, "could not generate random values");
	return bits;
}

char *
random_uuid(void)
{
	/* The function takes no arguments, and ignores the one that this macro needs. */
	Datum uuid = DirectFunctionCall1(gen_random_uuid, (Datum) 0);

	return DatumGetCString(DirectFunctionCall1(uuid_out, uuid));
}
