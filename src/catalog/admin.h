/*
 * admin.h
 *	  Creating, altering and dropping databases, tables and tags.
 *
 * Each takes effect at once, and raises on a read-only server or transaction.
 * With if_exists or if_not_exists they return false where they would have
 * raised FAIL_NOT_FOUND or FAIL_EXISTS.
 */
#ifndef PAIMON_ADMIN_H
#define PAIMON_ADMIN_H

#include "base/calendar.h"
#include "catalog/catalog.h"

extern bool catalog_create_database(Catalog *catalog, const char *name, bool if_not_exists);
extern bool catalog_drop_database(Catalog *catalog, const char *name, bool if_exists, bool cascade);

/*
 * The latest schema of the table whose files are at a new table's option "path".
 * NULL if there is no such table, or the path is NULL.
 */
extern const TableSchema *catalog_schema_at(Catalog *catalog, const char *path);

/* The schema is from table_definition_schema() or table_adoption_schema(). */
extern bool catalog_create_table(Catalog *catalog, TableName name, const TableSchema *schema,
								 bool if_not_exists);
extern bool catalog_drop_table(Catalog *catalog, TableName name, bool if_exists);

/* The options that the catalog gives to a new table which does not set them. */
extern const Properties *catalog_table_defaults(const Catalog *catalog);

/* One change of a table's definition, in the form that each kind of catalog takes. */
typedef struct SchemaUpdate
{
	const TableSchema *schema; /* the next, as its file will have it */
	const Json *actions;	   /* from which a REST catalog makes its own */
} SchemaUpdate;

/* False if the table's schema is no longer the newest, and nothing was changed. */
extern bool catalog_alter_table(const CatalogTable *table, const SchemaUpdate *update);

/* Within its database. */
extern void catalog_rename_table(const CatalogTable *table, const char *new_name);

/* The zone is that of the JVMs which will expire the tag, if the table has them do so. */
extern void catalog_create_tag(const CatalogTable *table, const char *tag,
							   const TableSnapshot *snapshot, TimeZone zone);
extern bool catalog_drop_tag(const CatalogTable *table, const char *tag, bool if_exists);

/* False if a filesystem catalog would refuse that: for the table's callbacks, or for a branch. */
extern bool catalog_may_drop_tag(const CatalogTable *table, const char *tag);

#endif /* PAIMON_ADMIN_H */
