/*
 * retry.c
 *	  Which errors of a background job are worth a retry, and how they are recorded.
 */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "jobs/worker/retry.h"

bool
error_is_transient(const ErrorData *error)
{
	switch (ERRCODE_TO_CATEGORY(error->sqlerrcode))
	{
		case ERRCODE_CONNECTION_EXCEPTION:
		case ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION:
		case ERRCODE_TRANSACTION_ROLLBACK:
		case ERRCODE_INSUFFICIENT_RESOURCES:
		case ERRCODE_OPERATOR_INTERVENTION:
		case ERRCODE_SYSTEM_ERROR:
			return true;
		default:
			return error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE;
	}
}

char *
error_describe(const ErrorData *error)
{
	StringInfoData text;

	initStringInfo(&text);
	appendStringInfoString(&text, error->message);
	if (error->detail)
		appendStringInfo(&text, "\n%s", error->detail);
	if (error->hint)
		appendStringInfo(&text, "\n%s", error->hint);
	return text.data;
}

void
error_log(ErrorData *error)
{
	error->elevel = LOG;
	ThrowErrorData(error);
}

static char *
copy_or_null(const char *string)
{
	return string ? pstrdup(string) : NULL;
}

ErrorData *
error_copy(const ErrorData *error)
{
	ErrorData *copy = palloc(sizeof(ErrorData));

	*copy = (ErrorData){
		.elevel = error->elevel,
		.output_to_server = error->output_to_server,
		.output_to_client = error->output_to_client,
		.sqlerrcode = error->sqlerrcode,
		.message = copy_or_null(error->message),
		.detail = copy_or_null(error->detail),
		.hint = copy_or_null(error->hint),
		.context = copy_or_null(error->context),
	};
	return copy;
}
