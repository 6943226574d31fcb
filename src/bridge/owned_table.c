/*
 * owned_table.c
 *	  Who may change a Paimon table's definition, or maintain it.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/error.h"
#include "base/pg_encoding.h"
#include "bridge/options.h"
#include "bridge/owned_table.h"
#include "bridge/pending_writes.h"
#include "bridge/server.h"
#include "bridge/settings.h"

Oid
relation_owner(Oid relid)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));

	if (!HeapTupleIsValid(tuple))
		fail(FAIL_UNDEFINED_TABLE, "relation with OID %u does not exist", relid);

	Oid owner = ((Form_pg_class) GETSTRUCT(tuple))->relowner;

	ReleaseSysCache(tuple);
	return owner;
}

bool
relation_is_owned(Oid relid)
{
	return has_privs_of_role(GetUserId(), relation_owner(relid));
}

void
require_table_owner(Oid relid, LOCKMODE lock, const char *action)
{
	int64_t as_of;

	if (XactReadOnly)
		fail(FAIL_READ_ONLY, "cannot %s in a read-only transaction", action);
	if (!relation_is_owned(relid))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_FOREIGN_TABLE, get_rel_name(relid));
	LockRelationOid(relid, lock);
	if (!get_rel_name(relid))
		fail(FAIL_UNDEFINED_TABLE, "relation with OID %u does not exist", relid);

	SourceName name = source_name_of(relid);
	Properties options = options_of_table(relid);

	server_require_usage(name.serverid);
	if (name.version.kind != VERSION_LATEST || name.system_table || name.listing ||
		name.nshards > 0 || properties_get_boolean(&options, "read_only", false))
		fail_with(
			FAIL_FORBIDDEN,
			"It is pinned to a version, shows a system table, or has option \"shard\" or \"read_only\".",
			NULL, "cannot %s through foreign table \"%s\"", action,
			string_from_server(get_rel_name(relid)));
	if (setting_as_of(&as_of))
		fail(FAIL_READ_ONLY, "cannot %s while paimon_fdw.as_of is set", action);
}

OwnedTable
owned_table_open(Oid relid)
{
	require_table_owner(relid, AccessShareLock, "maintain a table");

	Source *source = source_open_named(source_name_of(relid), GetUserId(), NULL);
	const TableDir *dir = &source->version->table->dir;

	file_io_require_writable(dir->io);
	if (pending_has_table(dir))
		fail_with(FAIL_WRONG_STATE, NULL, "Commit first.",
				  "cannot maintain Paimon table \"%s\" in a transaction that has written to it",
				  source_label(&source->name));
	return (OwnedTable){relid, source, table_option_is_on(relid, "shared_writes")};
}
