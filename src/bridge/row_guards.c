/*
 * row_guards.c
 *	  The security-barrier views and row security through which a query reaches a foreign table.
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
#include "rewrite/rewriteHandler.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"

#include "base/error.h"
#include "base/pg_encoding.h"
#include "bridge/binding.h"
#include "bridge/row_guards.h"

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

void
row_guards_check_history(const EState *estate, Relation relation, Oid userid, const Source *source)
{
	if (source->version == source->named_version || current_user_may(relation, ACL_SELECT))
		return;

	Oid guard = find_guard(estate, relation, userid, NoLock, true);

	if (OidIsValid(guard))
		fail_with(FAIL_FORBIDDEN,
				  string_format("Earlier versions may show rows that \"%s\" hides now.",
								string_from_server(get_rel_name(guard))),
				  "Reset paimon_fdw.as_of, or obtain SELECT on the foreign table.",
				  "permission denied for the history of foreign table \"%s\"",
				  relation_label(relation));
}

Oid
row_guard_of_insert(const EState *estate, Relation relation, Oid userid)
{
	return find_guard(estate, relation, userid, RowExclusiveLock,
					  !current_user_may(relation, ACL_INSERT));
}
