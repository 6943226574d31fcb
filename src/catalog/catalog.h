/*
 * catalog.h
 *	  Where databases and tables are found: a directory, a metastore, or a REST service.
 *
 * Results live in the current arena.  A missing database, table or branch is
 * FAIL_NOT_FOUND, with a message that says which of them is missing.
 */
#ifndef PAIMON_CATALOG_H
#define PAIMON_CATALOG_H

#include "io/access.h"
#include "io/uri.h"
#include "spec/table_dir.h"

typedef struct Catalog Catalog;

typedef enum CatalogKind
{
	CATALOG_FILESYSTEM,
	CATALOG_REST,
	CATALOG_JDBC,
	CATALOG_HIVE,
} CatalogKind;

typedef struct CatalogConfig
{
	CatalogKind kind;
	Properties options; /* the server's and the mapping's, under canonical names */
	AccessPolicy policy;
	uint32_t server_id;
	const char *role;  /* on whose behalf it is used */
	bool is_superuser; /* that role */

	/* Catalogs of one scope have the same options, and share handshakes and tokens. */
	const char *cache_scope;
} CatalogConfig;

typedef struct TableName
{
	const char *database;
	const char *table;	/* without a system table's suffix */
	const char *branch; /* NULL for main */
} TableName;

/* What a query's conditions require of a name.  They are checked again afterwards. */
typedef struct NameFilter
{
	const char *prefix; /* "" if nothing is known */
	bool is_exact;		/* the prefix is the whole name */
} NameFilter;

extern bool name_filter_accepts(NameFilter filter, const char *name);

/* Who made and changed an object.  Unknown names are NULL, and unknown times 0. */
typedef struct Audit
{
	const char *owner;
	int64_t created_millis;
	const char *created_by;
	int64_t updated_millis;
	const char *updated_by;
} Audit;

typedef struct CatalogDatabase
{
	const char *name;
	const char *location; /* may be NULL */
	Properties options;
	Audit audit;
} CatalogDatabase;

typedef struct CatalogTable
{
	Catalog *catalog;
	TableName name;
	const char *id;			   /* the REST catalog's, else NULL */
	bool is_external;		   /* its snapshots are not the catalog's business */
	TableDir dir;			   /* with the credentials that this table's files need */
	const TableSchema *schema; /* the newest */
	Audit audit;
} CatalogTable;

/* Of a server with those options, once they have been checked. */
extern CatalogKind catalog_kind_of(const Properties *options);

/* Borrows the strings.  A REST catalog shakes hands here, unless it did so lately. */
extern Catalog *catalog_open(const CatalogConfig *config);

/* Of a REST catalog. */
extern Uri catalog_address(const CatalogConfig *config);

/* For files that belong to no table.  It never uses a table's data token. */
extern FileIO *catalog_file_io(const Catalog *catalog);

extern const CatalogConfig *catalog_config(const Catalog *catalog);

/* Names in byte order.  Those that do not start with the prefix, if any, may be left out. */
extern StringList catalog_list_databases(Catalog *catalog, const char *prefix);
extern StringList catalog_list_tables(Catalog *catalog, const char *database, const char *prefix);

extern CatalogDatabase *catalog_load_database(Catalog *catalog, const char *name);
extern CatalogTable *catalog_load_table(Catalog *catalog, TableName name);

/* NULL if nothing was ever committed. */
extern TableSnapshot *catalog_latest_snapshot(const CatalogTable *table);

/*
 * To be called before any of a table's rows or statistics are shown, with the
 * columns concerned, or NULL for all.  Raises if the catalog forbids the read,
 * or attaches row filters or column masks to it.
 */
extern void catalog_authorize_read(const CatalogTable *table, const StringList *columns);

#define NO_NEXT_SNAPSHOT (-1)

/* Has Paimon keep the table's snapshots from that one on; or without one, removes the consumer. */
extern void catalog_set_consumer(const CatalogTable *table, const char *consumer,
								 int64_t next_snapshot);

#endif /* PAIMON_CATALOG_H */
