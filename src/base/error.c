/*
 * error.c
 *	  Formatting of error messages.
 */
#include "base/error.h"

#include "base/text.h"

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
