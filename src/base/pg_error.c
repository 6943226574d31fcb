/*
 * pg_error.c
 *	  Errors and interrupts, as the server provides them.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/error.h"
#include "base/pg_encoding.h"
#include "base/text.h"

StaticAssertDecl(sizeof(ErrorContextCallback) <= sizeof(((ErrorScope *) NULL)->link),
				 "an ErrorScope must have room for an ErrorContextCallback");

/* The innermost failure_catch(), which failure_raise() reports to. */
typedef struct Catcher
{
	Failure *failure;
	MemoryContext context;
	bool caught;
} Catcher;

static Catcher *catcher = NULL;

static int
errcode_of(FailureKind kind)
{
	const char *code = failure_sqlstate(kind);

	return MAKE_SQLSTATE(code[0], code[1], code[2], code[3], code[4]);
}

static char *
copy_or_null(MemoryContext context, const char *string)
{
	return string ? MemoryContextStrdup(context, string) : NULL;
}

void
failure_raise(const Failure *failure)
{
	const char *message = message_to_server(failure->message);
	const char *detail = failure->detail ? message_to_server(failure->detail) : NULL;
	const char *hint = failure->hint ? message_to_server(failure->hint) : NULL;

	if (catcher)
	{
		*catcher->failure = (Failure){
			.kind = failure->kind,
			.message = copy_or_null(catcher->context, failure->message),
			.detail = copy_or_null(catcher->context, failure->detail),
			.hint = copy_or_null(catcher->context, failure->hint),
		};
		catcher->caught = true;
	}
	ereport(ERROR, errcode(errcode_of(failure->kind)), errmsg_internal("%s", message),
			detail ? errdetail_internal("%s", detail) : 0, hint ? errhint("%s", hint) : 0);
	pg_unreachable();
}

bool
failure_catch(void (*action)(void *), void *arg, Failure *failure)
{
	Catcher *outer = catcher;
	volatile Catcher inner = {failure, CurrentMemoryContext, false};
	uint32 holdoff = InterruptHoldoffCount;
	uint32 cancel_holdoff = QueryCancelHoldoffCount;

	PG_TRY();
	{
		catcher = (Catcher *) &inner;
		action(arg);
		catcher = outer;
	}
	PG_CATCH();
	{
		catcher = outer;
		if (!inner.caught || geterrcode() != errcode_of(failure->kind))
			PG_RE_THROW();
		MemoryContextSwitchTo(inner.context);
		FlushErrorState();

		/* Raising an error zeroes these, which matters during abort cleanup. */
		InterruptHoldoffCount = holdoff;
		QueryCancelHoldoffCount = cancel_holdoff;
		return false;
	}
	PG_END_TRY();
	return true;
}

void
warn_with(const char *detail, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	const char *message = message_to_server(string_vformat(format, args));
	va_end(args);

	if (detail)
		detail = message_to_server(detail);
	ereport(WARNING, errmsg_internal("%s", message), detail ? errdetail_internal("%s", detail) : 0);
}

void
notice_with(const char *hint, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	const char *message = message_to_server(string_vformat(format, args));
	va_end(args);

	if (hint)
		hint = message_to_server(hint);
	ereport(NOTICE, errmsg_internal("%s", message), hint ? errhint("%s", hint) : 0);
}

static void
report_scope(void *arg)
{
	const ErrorScope *scope = arg;

	errcontext("%s \"%s\"", scope->what, message_to_server(scope->name));
}

void
error_scope_enter(ErrorScope *scope, const char *what, const char *name)
{
	ErrorContextCallback *callback = (ErrorContextCallback *) scope->link;

	scope->what = what;
	scope->name = name;
	callback->callback = report_scope;
	callback->arg = scope;
	callback->previous = error_context_stack;
	error_context_stack = callback;
}

void
error_scope_leave(ErrorScope *scope)
{
	error_context_stack = ((ErrorContextCallback *) scope->link)->previous;
}

void
check_interrupts(void)
{
	CHECK_FOR_INTERRUPTS();
}

bool
cancel_is_pending(void)
{
	return InterruptPending && INTERRUPTS_CAN_BE_PROCESSED() &&
		   (QueryCancelPending || ProcDiePending);
}

void
check_recursion(void)
{
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
}
