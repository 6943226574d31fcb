/*
 * filesystem.h
 *	  What the filesystem catalog shares with the metastores, whose tables are files too.
 */
#ifndef PAIMON_FILESYSTEM_H
#define PAIMON_FILESYSTEM_H

#include "catalog/admin_ops.h"

/* A catalog with a warehouse.  This makes no request. */
extern Catalog *files_catalog_open(const CatalogConfig *config, const CatalogOps *ops);

extern TableSnapshot *filesystem_latest_snapshot(const CatalogTable *table);
extern bool filesystem_publish(const CatalogTable *table, const Publication *publication);
extern void filesystem_authorize_read(const CatalogTable *table, const StringList *columns);
extern bool filesystem_create_tag(const CatalogTable *table, const char *tag,
								  const TableSnapshot *snapshot, TimeZone zone);
extern bool filesystem_drop_tag(const CatalogTable *table, const char *tag);

/* Without cascade, raises if there are any. */
extern void database_drop_resources(Catalog *catalog, const char *database, bool cascade);

/* False if the directory holds a table already; or for the second, if it holds none. */
extern bool table_files_create(const TableDir *dir, const TableSchema *schema);
extern bool table_files_remove(const TableDir *dir);

/* Whether the files still say what they did when the table was loaded. */
extern bool table_schema_is_latest(const CatalogTable *table);

#endif /* PAIMON_FILESYSTEM_H */
