/*
 * error.c
 *	  The SQLSTATE and the message of an error.
 */
#include "base/error.h"

#include "base/text.h"

const char *
failure_sqlstate(FailureKind kind)
{
	static const char *const sqlstates[] = {
		[FAIL_NOT_FOUND] = "42704",
		[FAIL_EXISTS] = "42710",
		[FAIL_BAD_ARGUMENT] = "22023",
		[FAIL_BAD_OPTION] = "HV024",
		[FAIL_UNAUTHENTICATED] = "28000",
		[FAIL_FORBIDDEN] = "42501",
		[FAIL_UNREACHABLE] = "08006",
		[FAIL_IO] = "58030",
		[FAIL_REFUSED] = "58030",
		[FAIL_MISSING_FILE] = "58P01",
		[FAIL_DAMAGED] = "XX001",
		[FAIL_UNSUPPORTED] = "0A000",
		[FAIL_LIMIT] = "54000",
		[FAIL_CONFLICT] = "40001",
		[FAIL_OUT_OF_RANGE] = "22003",
		[FAIL_BAD_VALUE] = "22000",
		[FAIL_IN_DOUBT] = "08007",
		[FAIL_UNKNOWN_OPTION] = "HV00D",
		[FAIL_UNDEFINED_TABLE] = "42P01",
		[FAIL_UNDEFINED_COLUMN] = "42703",
		[FAIL_AMBIGUOUS_COLUMN] = "42702",
		[FAIL_WRONG_OBJECT_TYPE] = "42809",
		[FAIL_DUPLICATE_COLUMN] = "42701",
		[FAIL_HAS_DEPENDENTS] = "2BP01",
		[FAIL_TYPE_MISMATCH] = "42804",
		[FAIL_WRONG_STATE] = "55000",
		[FAIL_IN_TRANSACTION] = "25001",
		[FAIL_READ_ONLY] = "25006",
		[FAIL_NULL_VIOLATION] = "23502",
		[FAIL_TOO_LONG] = "22001",
		[FAIL_TIME_OUT_OF_RANGE] = "22008",
		[FAIL_ARRAY_SHAPE] = "2202E",
		[FAIL_INVALID_TEXT] = "22021",
		[FAIL_UNTRANSLATABLE] = "22P05",
		[FAIL_CHECK_VIOLATION] = "23514",
		[FAIL_TRIGGERED_CHANGE] = "27000",
		[FAIL_TRIGGER_PROTOCOL] = "39P03",
	};

	return sqlstates[kind];
}

void
fail(FailureKind kind, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	Failure failure = {kind, string_vformat(format, args), NULL, NULL};
	va_end(args);
	failure_raise(&failure);
}

void
fail_with(FailureKind kind, const char *detail, const char *hint, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	Failure failure = {kind, string_vformat(format, args), detail, hint};
	va_end(args);
	failure_raise(&failure);
}
