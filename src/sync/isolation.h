/*
 * isolation.h
 *	  Doing things as another role, and judging the errors that result.
 */
#ifndef PAIMON_ISOLATION_H
#define PAIMON_ISOLATION_H

/* What to return to.  An aborted transaction or subtransaction does so by itself. */
typedef struct Identity
{
	Oid userid;
	int security_context;
	int settings_level;
} Identity;

#define SYSTEM_SEARCH_PATH "pg_catalog, pg_temp"

/* Code that runs meanwhile cannot change the role, nor leave anything in the session. */
extern Identity identity_assume(Oid userid, const char *search_path);
extern void identity_set(const char *setting, const char *value);
extern void identity_restore(Identity previous);

/* Whether the same work may well succeed later. */
extern bool error_is_passing(const ErrorData *error);

/* The message, detail and hint, on lines of their own. */
extern char *error_describe(const ErrorData *error);

#endif /* PAIMON_ISOLATION_H */
