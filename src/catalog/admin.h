/*
 * admin.h
 *	  Creating and dropping databases, tables and tags.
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

/* The zone is that of the JVMs which will expire the tag, if the table has them do so. */
extern void catalog_create_tag(const CatalogTable *table, const char *tag,
							   const TableSnapshot *snapshot, TimeZone zone);
extern bool catalog_drop_tag(const CatalogTable *table, const char *tag, bool if_exists);

#endif /* PAIMON_ADMIN_H */
