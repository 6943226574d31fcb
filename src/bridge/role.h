/*
 * role.h
 *	  Running code as another role.
 */
#ifndef PAIMON_ROLE_H
#define PAIMON_ROLE_H

/* What to return to.  An aborted transaction or subtransaction does so by itself. */
typedef struct SavedRole
{
	Oid userid;
	int security_context;
	int settings_level;
} SavedRole;

#define SYSTEM_SEARCH_PATH "pg_catalog, pg_temp"

/* Code that runs meanwhile cannot change the role, nor leave anything in the session. */
extern SavedRole role_assume(Oid userid, const char *search_path);
extern void role_set_option(const char *setting, const char *value);
extern void role_restore(SavedRole previous);

#endif /* PAIMON_ROLE_H */
