/*
 * role.c
 *	  Running code as another role.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/guc.h"

#include "bridge/role.h"

SavedRole
role_assume(Oid userid, const char *search_path)
{
	SavedRole previous;

	GetUserIdAndSecContext(&previous.userid, &previous.security_context);
	SetUserIdAndSecContext(userid, previous.security_context | SECURITY_LOCAL_USERID_CHANGE |
									   SECURITY_RESTRICTED_OPERATION);
	previous.settings_level = NewGUCNestLevel();
	role_set_option("search_path", search_path);
	return previous;
}

void
role_set_option(const char *setting, const char *value)
{
	set_config_option(setting, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

void
role_restore(SavedRole previous)
{
	AtEOXact_GUC(false, previous.settings_level);
	SetUserIdAndSecContext(previous.userid, previous.security_context);
}
