/*
 * metastore.h
 *	  Catalogs that record only which tables there are, and where.  For files in catalog/ only.
 *
 * Schemas, snapshots, tags, branches and resources are files, as in a filesystem catalog.
 */
#ifndef PAIMON_METASTORE_H
#define PAIMON_METASTORE_H

#include "catalog/admin_ops.h"

typedef struct TableEntry
{
	const char *location; /* as the metastore spells it */
	bool keeps_files;	  /* when the table is dropped */
	Audit audit;
} TableEntry;

/* What changes a table is called under its lock.  False means that the name is taken. */
struct MetastoreOps
{
	const char *noun;

	/* Called before a table is locked to be changed.  May be NULL. */
	void (*prepare_change)(Catalog *catalog);

	StringList (*list_databases)(Catalog *catalog);
	CatalogDatabase *(*find_database)(Catalog *catalog, const char *name); /* NULL if none */
	bool (*add_database)(Catalog *catalog, const char *name);
	void (*remove_database)(Catalog *catalog, const char *name);

	/* Raises if the database holds what is not a Paimon table, and may not go with it. */
	void (*check_droppable)(Catalog *catalog, const char *database, bool cascade);

	/* These see only Paimon's tables. */
	StringList (*list_tables)(Catalog *catalog, const char *database, const char *prefix);
	bool (*find_table)(Catalog *catalog, TableName name, TableEntry *entry);

	TableEntry (*plan_table)(Catalog *catalog, const CatalogDatabase *database, const char *name,
							 const TableSchema *schema);
	bool (*add_table)(Catalog *catalog, TableName name, const TableEntry *entry,
					  const TableSchema *schema);
	void (*update_table)(const CatalogTable *table, const TableSchema *old, const TableSchema *new);
	bool (*rename_table)(const CatalogTable *table, const char *new_name);
	void (*remove_table)(Catalog *catalog, TableName name);
};

/* A kind of metastore keeps the result, and opens its catalogs with files_catalog_open(). */
extern CatalogOps metastore_catalog_ops(const MetastoreOps *metastore, const LockOps *lock);

/* The copy of a table's options and keys that a metastore keeps for other tools. */
extern Properties metastore_table_properties(const TableSchema *schema);

#endif /* PAIMON_METASTORE_H */
