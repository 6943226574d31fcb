/*
 * compat.h
 *	  Differences between PostgreSQL 15 and later majors.
 *
 * For files that include postgres.h.  Code is written for the newest major.
 */
#ifndef PAIMON_COMPAT_H
#define PAIMON_COMPAT_H

#if PG_VERSION_NUM < 150000
#error "paimon_fdw needs PostgreSQL 15 or later"
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

/* Until 17, all waits of extensions go by one name. */
#if PG_VERSION_NUM < 170000
#define WaitEventExtensionNew(name) ((void) (name), PG_WAIT_EXTENSION)
#endif

#if PG_VERSION_NUM < 170000
#define AmBackgroundWorkerProcess() IsBackgroundWorker
#endif

#if PG_VERSION_NUM >= 160000
#define foreign_server_aclcheck(serverid, roleid, mode) \
	object_aclcheck(ForeignServerRelationId, serverid, roleid, mode)
#define function_aclcheck(function, roleid, mode) \
	object_aclcheck(ProcedureRelationId, function, roleid, mode)
#else
#define foreign_server_aclcheck pg_foreign_server_aclcheck
#define function_aclcheck pg_proc_aclcheck
#endif

/* Until 16, it is kept in the range table, and a partition that rows are routed to has no entry. */
#if PG_VERSION_NUM < 160000
#define ExecGetResultRelCheckAsUser(result, estate) \
	user_or_current( \
		exec_rt_fetch(((result)->ri_RootResultRelInfo ? (result)->ri_RootResultRelInfo : (result)) \
						  ->ri_RangeTableIndex, \
					  estate) \
			->checkAsUser)
#define user_or_current(userid) (OidIsValid(userid) ? (userid) : GetUserId())
#endif

#if PG_VERSION_NUM >= 180000
#define collation_is_c(collation) (pg_newlocale_from_collation(collation)->collate_is_c)
#else
#define collation_is_c lc_collate_is_c
#endif

#if PG_VERSION_NUM >= 160000
#define planner_group_clause(root) ((root)->processed_groupClause)
#else
#define planner_group_clause(root) ((root)->parse->groupClause)
#endif

#if PG_VERSION_NUM >= 160000
#define insert_index_tuples(result, slot, estate) \
	ExecInsertIndexTuples(result, slot, estate, false, false, NULL, NIL, false)
#else
#define insert_index_tuples(result, slot, estate) \
	ExecInsertIndexTuples(result, slot, estate, false, false, NULL, NIL)
#endif

#if PG_VERSION_NUM >= 160000
#define parse_type_string(text, oid, typmod) parseTypeString(text, oid, typmod, NULL)
#else
#define parse_type_string(text, oid, typmod) parseTypeString(text, oid, typmod, false)
#endif

/* The arguments that later majors put between a foreign path's usual ones. */
#if PG_VERSION_NUM >= 180000
#define NO_DISABLED_NODES 0,
#else
#define NO_DISABLED_NODES
#endif
#if PG_VERSION_NUM >= 170000
#define NO_RESTRICTIONS NIL,
#else
#define NO_RESTRICTIONS
#endif

#define foreign_scan_path(root, rel, rows, startup, total, outer) \
	create_foreignscan_path(root, rel, NULL, rows, NO_DISABLED_NODES startup, total, NIL, outer, \
							NULL, NO_RESTRICTIONS NIL)

#endif /* PAIMON_COMPAT_H */
