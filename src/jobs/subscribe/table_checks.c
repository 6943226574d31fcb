/*
 * table_checks.c
 *	  Whether a subscription may use its source and its target.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/transam.h"
#include "catalog/pg_inherits.h"
#include "nodes/pg_list.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/syscache.h"

#include "base/error.h"
#include "base/pg_encoding.h"
#include "jobs/subscribe/table_checks.h"

#define MAY_LOSE_ROWS "It could lose rows that the subscription counts as applied."

const char *
qualified_name(Relation relation)
{
	return quote_qualified_identifier(get_namespace_name(RelationGetNamespace(relation)),
									  RelationGetRelationName(relation));
}

List *
target_tables(Oid target)
{
	if (get_rel_relkind(target) == RELKIND_PARTITIONED_TABLE)
		return find_all_inheritors(target, RowExclusiveLock, NULL);
	return list_make1_oid(target);
}

static void
check_partitions(Relation target)
{
	List *tables = target_tables(RelationGetRelid(target));

	for (int i = 1; i < list_length(tables); i++)
	{
		Oid partition = list_nth_oid(tables, i);
		char kind = get_rel_relkind(partition);
		bool is_unlogged =
			kind == RELKIND_RELATION && get_rel_persistence(partition) != RELPERSISTENCE_PERMANENT;

		if (is_unlogged || kind == RELKIND_FOREIGN_TABLE)
			fail_with(FAIL_WRONG_OBJECT_TYPE, MAY_LOSE_ROWS,
					  "Make it an ordinary logged table, and call paimon.reload_subscription.",
					  "partition \"%s\" of target \"%s\" is %s",
					  string_from_server(get_rel_name(partition)), relation_label(target),
					  is_unlogged ? "unlogged" : "a foreign table");
	}
}

static void
check_target(Relation target, Oid owner)
{
	char kind = target->rd_rel->relkind;

	if ((kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE) ||
		RelationGetRelid(target) < FirstNormalObjectId)
		fail(FAIL_WRONG_OBJECT_TYPE, "target \"%s\" is not an ordinary table",
			 relation_label(target));
	if (!RelationIsPermanent(target))
		fail_with(FAIL_WRONG_OBJECT_TYPE, MAY_LOSE_ROWS, NULL,
				  "target \"%s\" is temporary or unlogged", relation_label(target));

	/* Rows are written as the target's owner, which must not be a way to become that role. */
	if (!has_privs_of_role(owner, target->rd_rel->relowner))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, RelationGetRelationName(target));
	if (check_enable_rls(RelationGetRelid(target), target->rd_rel->relowner, true) == RLS_ENABLED)
		fail(FAIL_UNSUPPORTED, "target \"%s\" forces row-level security on its owner",
			 relation_label(target));
	check_partitions(target);
}

static void
check_source(const Subscription *subscription)
{
	if (!SearchSysCacheExists1(AUTHOID, ObjectIdGetDatum(subscription->owner)))
		fail_with(FAIL_NOT_FOUND, NULL, "Have a superuser drop the subscription.",
				  "the owner of subscription \"%s\" no longer exists",
				  string_from_server(subscription->name));

	AclResult result = pg_class_aclcheck(subscription->source, subscription->owner, ACL_SELECT);

	if (result != ACLCHECK_OK)
		aclcheck_error(result, OBJECT_FOREIGN_TABLE, get_rel_name(subscription->source));
	table_close(table_open(subscription->source, AccessShareLock), NoLock);
}

void
subscription_check_tables(const Subscription *subscription)
{
	check_source(subscription);

	Relation target = table_open(subscription->target, RowExclusiveLock);

	check_target(target, subscription->owner);
	table_close(target, NoLock);
}

const Source *
subscription_open_source(const Subscription *subscription)
{
	check_source(subscription);

	SourceName name = source_name_of(subscription->source);

	if (name.listing || name.system_table || name.nshards > 1)
		fail(FAIL_UNSUPPORTED, "cannot subscribe to a system table or a shard");
	if (name.version.kind != VERSION_LATEST)
		fail_with(FAIL_BAD_ARGUMENT, NULL,
				  "Use a foreign table without the options \"snapshot_id\", \"tag\" and \"as_of\".",
				  "cannot subscribe to a foreign table that is pinned to one version");

	const Source *source = source_open_named(name, subscription->owner, NULL);

	if (properties_get_boolean(&source->version->schema->options, "primary-key.nullable", false))
		fail_with(FAIL_UNSUPPORTED, "A row whose key is NULL could not be found in the target.",
				  NULL,
				  "cannot subscribe to table \"%s\", which has option \"primary-key.nullable\"",
				  source_label(&name));
	if (source->version->other_branch)
		fail(FAIL_UNSUPPORTED, "cannot subscribe to table \"%s\", which falls back on a branch",
			 source_label(&name));
	return source;
}

static void
append_fingerprint(StringInfo text, Oid relid)
{
	Relation relation = table_open(relid, NoLock);
	TupleDesc desc = RelationGetDescr(relation);

	appendStringInfo(text, "\n%s %u", qualified_name(relation), relation->rd_rel->relowner);
	appendStringInfoString(text, nodeToString(RelationGetPartitionQual(relation)));
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(desc, i);

		appendStringInfo(text, ", %s %u %d %u", NameStr(attribute->attname), attribute->atttypid,
						 attribute->atttypmod, attribute->attcollation);
	}

	List *indexes = RelationGetIndexList(relation);
	List *foreign_keys = RelationGetFKeyList(relation);

	for (int i = 0; i < list_length(indexes); i++)
		appendStringInfo(text, " %u", list_nth_oid(indexes, i));
	for (int i = 0; i < list_length(foreign_keys); i++)
		appendStringInfo(text, " %u", list_nth_node(ForeignKeyCacheInfo, foreign_keys, i)->conoid);
	table_close(relation, NoLock);
}

const char *
subscription_fingerprint(const Subscription *subscription)
{
	StringInfo text = makeStringInfo();

	append_fingerprint(text, subscription->source);
	append_fingerprint(text, subscription->target);
	return text->data;
}
