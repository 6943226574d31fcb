/*
 * trust.c
 *	  Keeping one role's code from running with the rights of another.
 *
 * Functions are checked as they are called, by the function manager's hooks, so
 * it does not matter how they were reached.  Expressions have no such hook, and
 * are looked up beforehand in the types and tables that will be used.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "catalog/objectaccess.h"
#include "catalog/partition.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/execnodes.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"
#include "utils/rel.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/pg_encoding.h"
#include "base/text.h"
#include "bridge/trust.h"

/*
 * Our bit in the server's security context, well clear of its own.  There, the
 * guard ends exactly when the assumed role does, even by an error.
 */
#define SECURITY_GUARDED 0x100000

static needs_fmgr_hook_type next_needs_fmgr_hook = NULL;
static fmgr_hook_type next_fmgr_hook = NULL;
static object_access_hook_type next_object_access_hook = NULL;

/* Both since the last role_assume_guarded(). */
static bool uses_untrusted_domain = false;
static bool constraints_have_changed = false;

bool
role_covers(Oid role, Oid other)
{
	/* A member does not inherit being a superuser. */
	return superuser_arg(other) ? superuser_arg(role) : has_privs_of_role(role, other);
}

static bool
is_trusted(Oid role)
{
	return role_covers(role, GetUserId());
}

static bool
is_guarded(void)
{
	Oid userid;
	int context;

	GetUserIdAndSecContext(&userid, &context);
	return (context & SECURITY_GUARDED) != 0;
}

SavedRole
role_assume_guarded(Oid userid, const char *search_path)
{
	SavedRole previous = role_assume(userid, search_path);
	int context;

	GetUserIdAndSecContext(&userid, &context);
	SetUserIdAndSecContext(userid, context | SECURITY_GUARDED);
	uses_untrusted_domain = constraints_have_changed = false;
	return previous;
}

static NORETURN void
refuse_code(const char *object, const char *detail, const char *hint)
{
	fail_with(FAIL_FORBIDDEN, string_from_server(detail), hint, "cannot run %s as role \"%s\"",
			  string_from_server(object),
			  string_from_server(GetUserNameFromId(GetUserId(), false)));
}

static const char *
describe_owner(Oid owner)
{
	return psprintf("It belongs to role \"%s\", which has fewer rights.",
					GetUserNameFromId(owner, false));
}

/* InvalidOid if the function may run as the current user. */
static Oid
untrusted_owner_of(Oid function)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));

	if (!HeapTupleIsValid(tuple))
		return InvalidOid;

	Oid owner = ((Form_pg_proc) GETSTRUCT(tuple))->proowner;
	bool runs_as_owner = ((Form_pg_proc) GETSTRUCT(tuple))->prosecdef;

	ReleaseSysCache(tuple);
	return runs_as_owner || is_trusted(owner) ? InvalidOid : owner;
}

static bool
require_trusted_function(Oid function, void *unused)
{
	Oid owner = untrusted_owner_of(function);

	if (OidIsValid(owner))
		refuse_code(psprintf("function %s", format_procedure_qualified(function)),
					describe_owner(owner), "Change its owner, or make it SECURITY DEFINER.");
	return false;
}

/* Answering true also keeps the planner from inlining the function. */
static bool
must_see_calls(Oid function)
{
	return (is_guarded() && OidIsValid(untrusted_owner_of(function))) ||
		   (next_needs_fmgr_hook && next_needs_fmgr_hook(function));
}

static void
check_call(FmgrHookEventType event, FmgrInfo *function, Datum *private)
{
	if (event == FHET_START && is_guarded())
		require_trusted_function(function->fn_oid, NULL);
	if (next_fmgr_hook)
		next_fmgr_hook(event, function, private);
}

static void
note_constraint_change(Datum arg, int cache, uint32 hash)
{
	constraints_have_changed = true;
}

/*
 * No lock keeps a domain's owner from adding a check after we have looked.  The
 * server reads a domain's checks anew only after an invalidation, so once one has
 * come, a function that is not immutable may be there without our knowledge.
 */
static void
check_access(ObjectAccessType access, Oid catalog, Oid object, int column, void *arg)
{
	if (access == OAT_FUNCTION_EXECUTE && uses_untrusted_domain && constraints_have_changed &&
		is_guarded() && func_volatile(object) != PROVOLATILE_IMMUTABLE)
		fail(FAIL_CONFLICT, "a domain of another role may have been altered concurrently");
	if (next_object_access_hook)
		next_object_access_hook(access, catalog, object, column, arg);
}

void
trust_install_hooks(void)
{
	next_needs_fmgr_hook = needs_fmgr_hook;
	next_fmgr_hook = fmgr_hook;
	next_object_access_hook = object_access_hook;
	needs_fmgr_hook = must_see_calls;
	fmgr_hook = check_call;
	object_access_hook = check_access;
	CacheRegisterSyscacheCallback(CONSTROID, note_constraint_change, (Datum) 0);
}

static void check_type(Oid type, List **seen);

/* Checks the functions that an expression calls, and the types that it casts to. */
static bool
check_node(Node *node, void *seen)
{
	if (!node)
		return false;
	check_functions_in_node(node, require_trusted_function, NULL);
	if (IsA(node, CoerceToDomain) || IsA(node, CoerceViaIO))
		check_type(exprType(node), seen);
	return expression_tree_walker(node, check_node, seen);
}

/* The author is whoever can change the expression. */
static void
check_expression(Node *expression, Oid author, const char *object, List **seen)
{
	check_node(expression, seen);
	if (!is_trusted(author) && contain_mutable_functions(expression))
		refuse_code(object,
					psprintf("It is not immutable, and role \"%s\", which has fewer rights, can "
							 "change it.",
							 author == ACL_ID_PUBLIC ? "public" : GetUserNameFromId(author, false)),
					"Remove it, or take the object away from that role.");
}

/* Goes by the catalog, since the type cache may hold a check whose functions were inlined. */
static void
check_stored_constraints(Oid domain, Oid owner, const char *object, List **seen)
{
	Relation catalog = table_open(ConstraintRelationId, AccessShareLock);
	ScanKeyData key;

	ScanKeyInit(&key, Anum_pg_constraint_contypid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(domain));

	SysScanDesc scan = systable_beginscan(catalog, ConstraintTypidIndexId, true, NULL, 1, &key);

	for (HeapTuple tuple; HeapTupleIsValid(tuple = systable_getnext(scan));)
	{
		bool is_null;
		Datum stored =
			heap_getattr(tuple, Anum_pg_constraint_conbin, RelationGetDescr(catalog), &is_null);

		if (!is_null)
			check_expression(stringToNode(TextDatumGetCString(stored)), owner, object, seen);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
}

/* These are the ones that will run.  They include those of the domains beneath. */
static void
check_cached_constraints(Oid domain, Oid owner, const char *object, List **seen)
{
	DomainConstraintRef *checks = mem_new(DomainConstraintRef);

	uses_untrusted_domain = true;
	InitDomainConstraintRef(domain, checks, arena_current(), false);
	for (int i = 0; i < list_length(checks->constraints); i++)
		check_expression(
			(Node *) list_nth_node(DomainConstraintState, checks->constraints, i)->check_expr,
			owner, object, seen);
}

/* A domain runs the checks of those beneath it, so the least trusted of their owners counts. */
static Oid
weakest_owner(Oid domain)
{
	HeapTuple tuple = SearchSysCache1(TYPEOID, ObjectIdGetDatum(domain));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for type %u", domain);

	Oid owner = ((Form_pg_type) GETSTRUCT(tuple))->typowner;
	Oid base = ((Form_pg_type) GETSTRUCT(tuple))->typbasetype;

	ReleaseSysCache(tuple);
	return is_trusted(owner) && get_typtype(base) == TYPTYPE_DOMAIN ? weakest_owner(base) : owner;
}

static void
check_domain(Oid domain, List **seen)
{
	const char *object = psprintf("a check or default of domain %s", format_type_be(domain));
	HeapTuple tuple = SearchSysCacheCopy1(TYPEOID, ObjectIdGetDatum(domain));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for type %u", domain);

	Form_pg_type form = (Form_pg_type) GETSTRUCT(tuple);
	Oid weakest = weakest_owner(domain);

	check_type(form->typbasetype, seen);
	check_expression(get_typdefault(domain), form->typowner, object, seen);
	check_stored_constraints(domain, form->typowner, object, seen);
	if (!is_trusted(weakest))
		check_cached_constraints(domain, weakest, object, seen);
}

static void
check_attributes(TupleDesc desc, List **seen)
{
	for (int i = 0; i < desc->natts; i++)
		check_type(TupleDescAttr(desc, i)->atttypid, seen);
}

static void
check_type(Oid type, List **seen)
{
	if (type < FirstNormalObjectId || list_member_oid(*seen, type))
		return;
	check_recursion();
	*seen = lappend_oid(*seen, type);
	switch (get_typtype(type))
	{
		case TYPTYPE_DOMAIN:
			check_domain(type, seen);
			break;
		case TYPTYPE_COMPOSITE:
		{
			/* The lock keeps its owner from adding an attribute. */
			Relation relation = relation_open(get_typ_typrelid(type), AccessShareLock);

			check_attributes(RelationGetDescr(relation), seen);
			relation_close(relation, NoLock);
			break;
		}
		case TYPTYPE_RANGE:
			check_type(get_range_subtype(type), seen);
			break;
		case TYPTYPE_MULTIRANGE:
			check_type(get_multirange_range(type), seen);
			break;
		default:
			check_type(get_element_type(type), seen);
	}
}

void
require_trusted_type(Oid type)
{
	List *seen = NIL;

	check_type(type, &seen);
}

/* A trigger has no owner.  Gives an untrusted role that may create one, else the table's owner. */
static Oid
trigger_author(Relation table)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(RelationGetRelid(table)));
	Oid author = table->rd_rel->relowner;
	bool is_null;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for relation %u", RelationGetRelid(table));

	Datum grants = SysCacheGetAttr(RELOID, tuple, Anum_pg_class_relacl, &is_null);
	Acl *acl = is_null ? NULL : DatumGetAclP(grants);

	for (int i = 0; acl && i < ACL_NUM(acl); i++)
	{
		AclItem grant = ACL_DAT(acl)[i];

		if ((ACLITEM_GET_PRIVS(grant) & ACL_TRIGGER) && !is_trusted(grant.ai_grantee))
			author = grant.ai_grantee;
	}
	ReleaseSysCache(tuple);
	return author;
}

static void
check_triggers(Relation table, List **seen)
{
	for (int i = 0; table->trigdesc && i < table->trigdesc->numtriggers; i++)
	{
		const Trigger *trigger = &table->trigdesc->triggers[i];

		/* A partition's copy of a trigger is checked where it came from. */
		if (trigger->tgqual && !trigger->tgisclone)
			check_expression(stringToNode(trigger->tgqual), trigger_author(table),
							 psprintf("the condition of trigger \"%s\"", trigger->tgname), seen);
	}
}

/* One that the parent has too is the parent's, since the server keeps the two equal. */
static bool
is_inherited(Relation table, const char *constraint)
{
	return table->rd_rel->relispartition &&
		   OidIsValid(get_relation_constraint_oid(
			   get_partition_parent(RelationGetRelid(table), true), constraint, true));
}

/* What a table evaluates for each row that is routed to it. */
static void
check_table_expressions(Relation table, List **seen)
{
	const char *object = psprintf("an expression of table \"%s\"", RelationGetRelationName(table));
	const TupleConstr *constraints = RelationGetDescr(table)->constr;
	List *indexes = RelationGetIndexList(table);
	List *expressions = NIL;

	for (int i = 0; constraints && i < constraints->num_check; i++)
	{
		if (!is_inherited(table, constraints->check[i].ccname))
			expressions = lappend(expressions, stringToNode(constraints->check[i].ccbin));
	}
	for (int i = 0; constraints && i < constraints->num_defval; i++)
	{
		if (TupleDescAttr(RelationGetDescr(table), constraints->defval[i].adnum - 1)->attgenerated)
			expressions = lappend(expressions, stringToNode(constraints->defval[i].adbin));
	}
	for (int i = 0; i < list_length(indexes); i++)
	{
		Relation index = index_open(list_nth_oid(indexes, i), AccessShareLock);

		expressions = list_concat(expressions, RelationGetIndexExpressions(index));
		expressions = list_concat(expressions, RelationGetIndexPredicate(index));
		index_close(index, NoLock);
	}
	check_expression((Node *) expressions, table->rd_rel->relowner, object, seen);
}

void
require_trusted_table(Oid relid)
{
	Relation table = table_open(relid, NoLock);
	Oid owner = table->rd_rel->relowner;
	List *seen = NIL;

	/* Its owner could attach another partition at any moment: our lock does not stop that. */
	if (!is_trusted(owner) && table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
		refuse_code(psprintf("the partitions of \"%s\"", RelationGetRelationName(table)),
					describe_owner(owner), "Change its owner.");
	check_attributes(RelationGetDescr(table), &seen);
	check_triggers(table, &seen);
	if (!is_trusted(owner))
		check_table_expressions(table, &seen);
	table_close(table, NoLock);
}
