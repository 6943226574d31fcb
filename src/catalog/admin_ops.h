/*
 * admin_ops.h
 *	  How each kind of catalog creates and drops things.  For files in catalog/ only.
 *
 * admin.c has checked the names, and that writing is allowed.
 */
#ifndef PAIMON_ADMIN_OPS_H
#define PAIMON_ADMIN_OPS_H

#include "catalog/admin.h"
#include "catalog/branches.h"
#include "catalog/catalog_impl.h"

typedef struct BranchOps
{
	bool (*create)(const CatalogTable *table, const char *branch, const char *tag);
	bool (*drop)(const CatalogTable *table, const char *branch);
	void (*roll_back)(const CatalogTable *table, const Rewind *rewind);
	bool (*fast_forward)(const CatalogTable *table, const Rewind *rewind, const char *branch);
} BranchOps;

/* Each returns false if what it should create exists, or what it should drop does not. */
struct AdminOps
{
	bool (*create_database)(Catalog *catalog, const char *name);
	bool (*drop_database)(Catalog *catalog, const char *name, bool cascade);
	bool (*create_table)(Catalog *catalog, TableName name, const TableSchema *schema);
	bool (*drop_table)(Catalog *catalog, TableName name);
	bool (*alter_table)(const CatalogTable *table, const SchemaUpdate *update);
	bool (*rename_table)(const CatalogTable *table, const char *new_name);
	bool (*create_tag)(const CatalogTable *table, const char *tag, const TableSnapshot *snapshot,
					   TimeZone zone);
	bool (*drop_tag)(const CatalogTable *table, const char *tag);
	const BranchOps *branches;

	/* NULL in a catalog that has no functions.  The JSON is the REST request. */
	bool (*create_function)(Catalog *catalog, const char *database, const char *name,
							const Json *function);
	bool (*drop_function)(Catalog *catalog, const char *database, const char *name);
};

extern const AdminOps filesystem_admin;
extern const AdminOps rest_admin;
extern const BranchOps filesystem_branches;

/* Raises if other engines could not refer to such an object, or not tell it from another. */
extern void catalog_check_new_name(const char *kind, const char *name);

/* Raises if Java would run callbacks when the table's "tags" or "history" change. */
extern void filesystem_refuse_callbacks(const CatalogTable *table, const char *what);

/* The kind is "table" or "resource". */
extern NORETURN void fail_database_not_empty(const char *database, const char *kind,
											 const char *name);
extern NORETURN void fail_earlier_snapshots(const TableDir *dir);

#endif /* PAIMON_ADMIN_OPS_H */
