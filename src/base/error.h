/*
 * error.h
 *	  Raising errors, and checking for cancellation.
 *
 * Every error of ours is raised by fail(), in server-facing code too, so that
 * failure_catch() sees them all; ereport() is for warnings and notices, and
 * elog() for what cannot happen.
 *
 * An error unwinds with longjmp, so whatever must be released belongs to an
 * arena (see memory.h).  Messages are UTF-8 and may quote untrusted bytes;
 * they are made safe for the server's encoding when they are reported.
 */
#ifndef PAIMON_ERROR_H
#define PAIMON_ERROR_H

#include "base/base.h"

typedef enum FailureKind
{
	FAIL_NOT_FOUND,		  /* 42704: database, table, resource, snapshot, tag */
	FAIL_EXISTS,		  /* 42710 */
	FAIL_BAD_ARGUMENT,	  /* 22023 */
	FAIL_BAD_OPTION,	  /* HV024: an option's value */
	FAIL_UNAUTHENTICATED, /* 28000 */
	FAIL_FORBIDDEN,		  /* 42501 */
	FAIL_UNREACHABLE,	  /* 08006: also a timeout */
	FAIL_IO,			  /* 58030: any other storage or catalog failure */
	FAIL_REFUSED,		  /* 58030 too: a write that is known to have had no effect */
	FAIL_MISSING_FILE,	  /* 58P01 */
	FAIL_DAMAGED,		  /* XX001 */
	FAIL_UNSUPPORTED,	  /* 0A000 */
	FAIL_LIMIT,			  /* 54000 */
	FAIL_CONFLICT,		  /* 40001 */
	FAIL_OUT_OF_RANGE,	  /* 22003 */
	FAIL_BAD_VALUE,		  /* 22000: a stored value that a cast or merge rejects */
	FAIL_IN_DOUBT,		  /* 08007: a commit that may have happened */

	/* These concern the server's own objects and values. */
	FAIL_UNKNOWN_OPTION,	/* HV00D */
	FAIL_UNDEFINED_TABLE,	/* 42P01 */
	FAIL_UNDEFINED_COLUMN,	/* 42703 */
	FAIL_AMBIGUOUS_COLUMN,	/* 42702 */
	FAIL_WRONG_OBJECT_TYPE, /* 42809 */
	FAIL_DUPLICATE_COLUMN,	/* 42701 */
	FAIL_HAS_DEPENDENTS,	/* 2BP01 */
	FAIL_TYPE_MISMATCH,		/* 42804 */
	FAIL_WRONG_STATE,		/* 55000 */
	FAIL_IN_TRANSACTION,	/* 25001 */
	FAIL_READ_ONLY,			/* 25006 */
	FAIL_NULL_VIOLATION,	/* 23502 */
	FAIL_TOO_LONG,			/* 22001 */
	FAIL_TIME_OUT_OF_RANGE, /* 22008 */
	FAIL_ARRAY_SHAPE,		/* 2202E */
	FAIL_INVALID_TEXT,		/* 22021 */
	FAIL_UNTRANSLATABLE,	/* 22P05 */
	FAIL_CHECK_VIOLATION,	/* 23514 */
	FAIL_TRIGGERED_CHANGE,	/* 27000 */
	FAIL_TRIGGER_PROTOCOL,	/* 39P03 */
} FailureKind;

typedef struct Failure
{
	FailureKind kind;
	const char *message;
	const char *detail; /* may be NULL */
	const char *hint;	/* may be NULL */
} Failure;

/* Its five characters. */
extern const char *failure_sqlstate(FailureKind kind);

/* Messages follow the server's style guide; details and hints are sentences. */
extern NORETURN void fail(FailureKind kind, const char *format, ...) PRINTF_LIKE(2, 3);
extern NORETURN void fail_with(FailureKind kind, const char *detail, const char *hint,
							   const char *format, ...) PRINTF_LIKE(4, 5);
extern NORETURN void failure_raise(const Failure *failure);
extern void warn_with(const char *detail, const char *format, ...) PRINTF_LIKE(2, 3);
extern void notice_with(const char *hint, const char *format, ...) PRINTF_LIKE(2, 3);

/* A check on untrusted bytes.  These stay on in release builds. */
#define require_intact(condition, ...) \
	do \
	{ \
		if (UNLIKELY(!(condition))) \
			fail(FAIL_DAMAGED, __VA_ARGS__); \
	} while (0)

/*
 * Runs action(arg) and returns true, or returns false with *failure set if it
 * called fail().  Cancellation and the server's own errors are not caught.
 * No subtransaction is started, so the action must hold only arena resources.
 */
extern bool failure_catch(void (*action)(void *), void *arg, Failure *failure);

/*
 * Adds a context line, such as: data file "x", to errors raised between enter
 * and leave.  A scope lives on the stack; scopes nest.
 */
typedef struct ErrorScope
{
	void *link[3]; /* room for the server's ErrorContextCallback */
	const char *what;
	const char *name;
} ErrorScope;

extern void error_scope_enter(ErrorScope *scope, const char *what, const char *name);
extern void error_scope_leave(ErrorScope *scope);

/* Raises an error if the query was cancelled.  Cheap enough for every page. */
extern void check_interrupts(void);

/* The same at every 1024th turn of a loop, the first included. */
static inline void
check_interrupts_at(int64_t turn)
{
	if (UNLIKELY((turn & 1023) == 0))
		check_interrupts();
}

/* Whether they would raise one: for code that must first get out of a library. */
extern bool cancel_is_pending(void);

/* Checks the stack too: for walking a query's expressions, whose depth has no limit of ours. */
extern void check_recursion(void);

#endif /* PAIMON_ERROR_H */
