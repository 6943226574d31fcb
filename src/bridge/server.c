/*
 * server.c
 *	  From a foreign server and a role to the catalog that they reach.
 *
 * Options and privileges are read afresh for each Catalog, which then stands on
 * its own.  Only what costs a request is kept, in the reply cache.
 */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "catalog/pg_foreign_server.h"
#include "fmgr.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/inval.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "base/error.h"
#include "base/pg_encoding.h"
#include "bridge/options.h"
#include "bridge/server.h"
#include "catalog/metastore/session.h"
#include "catalog/rest/reply_cache.h"

extern Datum paimon_fdw_validator(PG_FUNCTION_ARGS);

/*
 * Counts changes to servers and mappings.  It is part of the cache scope, so
 * that a token which a running scan fetches with old secrets serves only that scan.
 */
static uint64 generation = 0;

static void
forget_replies(Datum arg, int cacheid, uint32 hashvalue)
{
	generation++;
	reply_cache_clear();
	sessions_close_idle();
}

static uint64
current_generation(void)
{
	if (generation == 0)
	{
		CacheRegisterSyscacheCallback(FOREIGNSERVEROID, forget_replies, 0);
		CacheRegisterSyscacheCallback(USERMAPPINGOID, forget_replies, 0);
		generation++;
	}
	return generation;
}

static AccessPolicy
policy_of(const ForeignServer *server, const Properties *options)
{
	bool is_rest = catalog_kind_of(options) == CATALOG_REST;

	options_require_privileges(options, server->owner);
	return (AccessPolicy){
		.server = string_from_server(server->servername),
		.warehouse = is_rest ? NULL : uri_normalize(properties_get(options, "warehouse", NULL)),
		.may_read_local = has_privs_of_role(server->owner, ROLE_PG_READ_SERVER_FILES),
		.may_write_local = has_privs_of_role(server->owner, ROLE_PG_WRITE_SERVER_FILES),
		.may_use_host_credentials = superuser_arg(server->owner),
		.read_only = properties_get_boolean(options, "read_only", false),
	};
}

CatalogConfig
server_config(Oid serverid, Oid userid)
{
	/* Taken first, because any look-up may deliver a change. */
	uint64 seen = current_generation();
	Oid mappingid;
	Properties secrets = options_of_mapping(serverid, userid, &mappingid);
	CatalogConfig config = {
		.options = options_of_server(serverid),
		.server_id = serverid,
		.role = string_from_server(GetUserNameFromId(userid, false)),
		.is_superuser = superuser_arg(userid),
		.cache_scope = psprintf(UINT64_FORMAT "/%u/%u", seen, serverid, mappingid),
	};

	config.kind = catalog_kind_of(&config.options);
	config.policy = policy_of(GetForeignServer(serverid), &config.options);
	for (int i = 0; i < secrets.count; i++)
		properties_set(&config.options, secrets.items[i].key, secrets.items[i].value);
	return config;
}

Catalog *
server_catalog(Oid serverid, Oid userid)
{
	CatalogConfig config = server_config(serverid, userid);

	return catalog_open(&config);
}

/* Goes by the validator, since a wrapper can be renamed or declared again. */
static bool
wrapper_is_ours(Oid wrapperid)
{
	Oid validator = GetForeignDataWrapper(wrapperid)->fdwvalidator;
	FmgrInfo function;

	if (!OidIsValid(validator))
		return false;
	fmgr_info(validator, &function);
	return function.fn_addr == paimon_fdw_validator;
}

void
server_require_usage(Oid serverid)
{
	ForeignServer *server = GetForeignServer(serverid);
	AclResult result = foreign_server_aclcheck(serverid, GetUserId(), ACL_USAGE);

	if (result != ACLCHECK_OK)
		aclcheck_error(result, OBJECT_FOREIGN_SERVER, server->servername);
	if (!wrapper_is_ours(server->fdwid))
		fail(FAIL_WRONG_OBJECT_TYPE, "server \"%s\" is not a paimon_fdw server",
			 string_from_server(server->servername));
}
