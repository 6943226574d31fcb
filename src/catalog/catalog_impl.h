/*
 * catalog_impl.h
 *	  What each kind of catalog provides.  For files in catalog/ only.
 *
 * catalog.c has checked that no name is empty, "." or "..".
 */
#ifndef PAIMON_CATALOG_IMPL_H
#define PAIMON_CATALOG_IMPL_H

#include "base/error.h"
#include "catalog/definitions.h"
#include "catalog/publish.h"

typedef struct AdminOps AdminOps;
typedef struct MetastoreOps MetastoreOps;
typedef struct ResourceStore ResourceStore;

typedef struct TableLock
{
	Catalog *catalog;
	const char *database;
	StringList tables; /* sorted, so that two holders cannot wait for each other */
	const char *token; /* unique */
	bool changes_entries;

	/* For a catalog that queues requests, and numbers them. */
	bool is_requested;
	int64_t id; /* 0 until it is known */
} TableLock;

typedef struct LockOps
{
	/* Waits briefly at most.  The current arena lasts for this attempt only. */
	bool (*try_acquire)(TableLock *lock);

	/* Raises if the lock may not have been held until now. */
	void (*release)(TableLock *lock);

	/* After an error in either, or in between.  Interrupts are held. */
	void (*abandon)(TableLock *lock);
} LockOps;

typedef struct CatalogOps
{
	const ResourceStore *resources;
	const AdminOps *admin;
	const MetastoreOps *metastore; /* NULL for other kinds */
	const LockOps *lock;		   /* NULL if there is none */

	/* In any order. */
	StringList (*list_databases)(Catalog *catalog, const char *prefix);
	StringList (*list_tables)(Catalog *catalog, const char *database, const char *prefix);

	CatalogDatabase *(*load_database)(Catalog *catalog, const char *name);

	/* Fills in what follows the table's catalog and name. */
	void (*load_table)(CatalogTable *table);
	TableSnapshot *(*latest_snapshot)(const CatalogTable *table);
	bool (*publish)(const CatalogTable *table, const Publication *publication);

	/* Called only for a table that sets query-auth.enabled. */
	void (*authorize_read)(const CatalogTable *table, const StringList *columns);

	/* NULL, or false, if the consumer's file is for us to write. */
	bool (*set_consumer)(const CatalogTable *table, const char *consumer, int64_t next_snapshot);

	/* An array in the shape of the REST replies.  NULL in a catalog that has none. */
	const Json *(*list_definitions)(Catalog *catalog, DefinitionKind kind, const char *database,
									const char *prefix);
} CatalogOps;

struct Catalog
{
	const CatalogOps *ops;
	CatalogConfig config; /* with what a handshake added */
	FileIO *io;
	Properties table_defaults;
};

extern Catalog *filesystem_catalog_open(const CatalogConfig *config);
extern Catalog *rest_catalog_open(const CatalogConfig *config);
extern Catalog *jdbc_catalog_open(const CatalogConfig *config);
extern Catalog *hive_catalog_open(const CatalogConfig *config);

extern bool rest_publish(const CatalogTable *table, const Publication *publication);

/* A path or a URL would read some names as something else.  The second form raises. */
extern bool catalog_name_is_usable(const char *name);
extern void catalog_check_name(const char *kind, const char *name);
extern void catalog_check_object_name(const char *kind, const char *name); /* table or branch */

/* Paimon's rule for the name of a new resource or function. */
extern void catalog_check_plain_name(const char *kind, const char *name);

/* The filesystem catalog's own rule, for a name that becomes part of a path. */
extern const char *path_segment(const char *kind, const char *name);

/* The filesystem catalog's directory for a database, which need not exist. */
extern const char *database_path(const Catalog *catalog, const char *database);

/* The detail may be NULL. */
extern NORETURN void fail_no_database(const char *database, const char *detail);
extern NORETURN void fail_no_table(TableName name, const char *detail);
extern NORETURN void fail_no_branch(TableName name, const char *detail);

extern Audit audit_from_json(const Json *json);

#endif /* PAIMON_CATALOG_IMPL_H */
