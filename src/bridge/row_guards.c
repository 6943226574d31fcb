/*
 * row_guards.c
 *	  The barrier views, row security and definers through which a query reaches a foreign table.
 *
 * A plan no longer tells which view a scan came from.  But its range table has
 * every view and parent that the query names, for their privileges to be checked.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_relation.h"
#include "rewrite/rewriteHandler.h"
#include "rewrite/rowsecurity.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"

#include "base/error.h"
#include "base/pg_encoding.h"
#include "bridge/binding.h"
#include "bridge/row_guards.h"
#include "bridge/settings.h"

#define RESET_OR_OBTAIN "Reset paimon_fdw.as_of, or obtain SELECT on the foreign table."

typedef struct Search
{
	Oid wanted;
	List *seen;
} Search;

static bool leads_to(Oid relid, Search *search);

static bool
query_leads_to(Node *node, void *search)
{
	if (!node)
		return false;
	if (IsA(node, RangeTblEntry))
		return OidIsValid(((RangeTblEntry *) node)->relid) &&
			   leads_to(((RangeTblEntry *) node)->relid, search);
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, query_leads_to, search, QTW_EXAMINE_RTES_BEFORE);
	return expression_tree_walker(node, query_leads_to, search);
}

/* Whether the relation is the wanted one, an ancestor of it, or a view that reads either. */
static bool
leads_to(Oid relid, Search *search)
{
	if (list_member_oid(search->seen, relid))
		return false;
	search->seen = lappend_oid(search->seen, relid);
	if (get_rel_relkind(relid) != RELKIND_VIEW)
		return list_member_oid(find_all_inheritors(relid, NoLock, NULL), search->wanted);

	Relation view = relation_open(relid, AccessShareLock);
	bool found = query_leads_to((Node *) get_view_query(view), search);

	relation_close(view, NoLock);
	return found;
}

static bool
is_barrier_view(Oid relid)
{
	if (get_rel_relkind(relid) != RELKIND_VIEW)
		return false;

	Relation view = relation_open(relid, AccessShareLock);
	bool is_barrier = RelationIsSecurityView(view);

	relation_close(view, NoLock);
	return is_barrier;
}

/* Looks among the relations that the query locks at least in that mode. */
static Oid
find_guard(const EState *estate, Relation relation, Oid userid, LOCKMODE mode, bool views_count)
{
	ListCell *cell;

	foreach (cell, estate->es_range_table)
	{
		const RangeTblEntry *entry = lfirst(cell);

		if (!OidIsValid(entry->relid) || entry->rellockmode < mode ||
			entry->relkind == RELKIND_FOREIGN_TABLE)
			continue;
		if (((views_count && is_barrier_view(entry->relid)) ||
			 check_enable_rls(entry->relid, userid, true) == RLS_ENABLED) &&
			leads_to(entry->relid, &(Search){.wanted = RelationGetRelid(relation)}))
			return entry->relid;
	}
	return InvalidOid;
}

static bool
current_user_may(Relation relation, AclMode privilege)
{
	return pg_class_aclcheck(RelationGetRelid(relation), GetUserId(), privilege) == ACLCHECK_OK;
}

static NORETURN void
refuse_history(Relation relation, const char *detail, const char *hint)
{
	fail_with(FAIL_FORBIDDEN, detail, hint,
			  "permission denied for the history of foreign table \"%s\"",
			  relation_label(relation));
}

static bool
policy_applies_to(const RowSecurityPolicy *policy, Oid userid)
{
	const Oid *roles = (const Oid *) ARR_DATA_PTR(policy->roles);

	for (int i = 0; i < ARR_DIMS(policy->roles)[0]; i++)
	{
		if (roles[i] == ACL_ID_PUBLIC || has_privs_of_role(userid, roles[i]))
			return true;
	}
	return false;
}

static bool
has_policy_that_reads(Oid relid, Oid userid, Oid wanted)
{
	if (check_enable_rls(relid, userid, true) != RLS_ENABLED)
		return false;

	/* Copied, because the search opens relations, which may rebuild this one's policies. */
	Relation relation = relation_open(relid, AccessShareLock);
	List *conditions = NIL;
	ListCell *cell;

	foreach (cell, relation->rd_rsdesc->policies)
	{
		const RowSecurityPolicy *policy = lfirst(cell);

		if (policy->hassublinks && policy_applies_to(policy, userid))
			conditions = list_concat(conditions,
									 copyObject(list_make2(policy->qual, policy->with_check_qual)));
	}
	relation_close(relation, NoLock);
	return query_leads_to((Node *) conditions, &(Search){.wanted = wanted});
}

/* Whose policies apply; InvalidOid for what has none, such as a child read through its parent. */
static Oid
user_of_entry(const EState *estate, RangeTblEntry *entry)
{
#if PG_VERSION_NUM >= 160000
	if (entry->perminfoindex == 0)
		return InvalidOid;

	Oid userid = getRTEPermissionInfo(estate->es_rteperminfos, entry)->checkAsUser;
#else
	if (entry->requiredPerms == 0)
		return InvalidOid;

	Oid userid = entry->checkAsUser;
#endif

	return OidIsValid(userid) ? userid : GetUserId();
}

/*
 * A policy that read an earlier version would show what has been revoked since.
 * That is another table's rows, so SELECT on the foreign table is not enough.
 */
static void
check_policies(const EState *estate, Relation relation)
{
	ListCell *cell;

	if (has_privs_of_role(GetUserId(), relation->rd_rel->relowner))
		return;
	foreach (cell, estate->es_range_table)
	{
		Oid relid = ((const RangeTblEntry *) lfirst(cell))->relid;
		Oid userid = user_of_entry(estate, lfirst(cell));

		if (OidIsValid(userid) && has_policy_that_reads(relid, userid, RelationGetRelid(relation)))
			refuse_history(relation,
						   string_format("A row security policy of \"%s\" reads it.",
										 string_from_server(get_rel_name(relid))),
						   "Reset paimon_fdw.as_of.");
	}
}

void
row_guards_check_definer(Relation relation, const Source *source)
{
	if (GetUserId() == GetOuterUserId() || !string_equal(source->chosen_by, CHOSEN_BY_SETTING))
		return;

	/* A function that sets it itself means to show history. */
	Oid author = setting_as_of_author();

	if (!has_privs_of_role(author, GetUserId()) &&
		pg_class_aclcheck(RelationGetRelid(relation), author, ACL_SELECT) != ACLCHECK_OK)
		refuse_history(relation, "It is read with the rights of another role than set the time.",
					   RESET_OR_OBTAIN);
}

void
row_guards_check_history(const EState *estate, Relation relation, Oid userid, const Source *source)
{
	if (source->version == source->named_version)
		return;
	row_guards_check_definer(relation, source);
	check_policies(estate, relation);
	if (current_user_may(relation, ACL_SELECT))
		return;

	Oid guard = find_guard(estate, relation, userid, NoLock, true);

	if (OidIsValid(guard))
		refuse_history(relation,
					   string_format("Earlier versions may show rows that \"%s\" hides now.",
									 string_from_server(get_rel_name(guard))),
					   RESET_OR_OBTAIN);
}

Oid
row_guard_of_insert(const EState *estate, Relation relation, Oid userid)
{
	return find_guard(estate, relation, userid, RowExclusiveLock,
					  !current_user_may(relation, ACL_INSERT));
}
