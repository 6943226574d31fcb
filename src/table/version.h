/*
 * version.h
 *	  Choosing the snapshot and schema with which a table is read.
 */
#ifndef PAIMON_VERSION_H
#define PAIMON_VERSION_H

#include "base/calendar.h"
#include "base/hash_map.h"
#include "base/memory.h"
#include "catalog/catalog.h"
#include "spec/manifest.h"
#include "table/pins.h"
#include "table/read_rules.h"

typedef enum VersionKind
{
	VERSION_LATEST,
	VERSION_SNAPSHOT,
	VERSION_TAG,
	VERSION_TIME,
} VersionKind;

typedef struct VersionRequest
{
	VersionKind kind;
	int64_t number; /* a snapshot id, or milliseconds since 1970 */
	const char *tag;
} VersionRequest;

/* What a read takes from the session. */
typedef struct ReadContext
{
	PinSet *pins;			 /* NULL to see the newest commit regardless */
	TimeZone writer_zone;	 /* stands for the JVM's */
	const char *cache_scope; /* metadata is cached apart for each set of credentials */
	bool is_for_another; /* it has the rights of a view's owner, not those of the current user */
} ReadContext;

/* What a transaction has deleted from one data file, committed or pending. */
typedef struct RemovedRows
{
	bool is_whole; /* then the rest is not set */
	int64_t count;
	Bytes vector; /* a 64-bit deletion vector */
} RemovedRows;

typedef struct TableVersion
{
	const CatalogTable *table;
	ReadContext context;
	const TableSnapshot *snapshot; /* NULL if nothing was committed */
	const TableSchema *schema;	   /* the version's columns, with the table's current options */

	bool is_latest;			/* no other version was asked for */
	DataFileList pending;	/* what the reader's own transaction has added */
	const HashMap *removed; /* and taken away: RemovedRows by data_file_id(); may be NULL */
	bool shows_level_0;		/* even where Paimon hides it until a compaction: for a read that writes
							   depend on */

	/* Under scan.fallback-branch or scan.primary-branch, the other branch. */
	const struct TableVersion *other_branch;
	bool other_branch_first;

	/* NULL for a Paimon table.  Of another's version, only scans can make sense. */
	const struct TableFormat *format;
	const void *format_state;

	Arena *arena;
	HashMap *schemas; /* those loaded so far, by id */
} TableVersion;

/*
 * A snapshot or tag that does not exist is FAIL_NOT_FOUND.  This does not check
 * that the rows can be read, so that any table's metadata can be listed.
 */
extern TableVersion *version_resolve(const CatalogTable *table, VersionRequest request,
									 const ReadContext *context);

/* The version's columns over another snapshot of its branch, which may be NULL. */
extern TableVersion *version_at(const TableVersion *version, const TableSnapshot *snapshot);

/* The snapshot alone, on the table's own branch.  NULL only for the latest of an empty table. */
extern const TableSnapshot *snapshot_find(const CatalogTable *table, VersionRequest request);

/* FAIL_NOT_FOUND, saying which snapshots remain, if there is none with that id. */
extern const TableSnapshot *snapshot_require(const CatalogTable *table, int64_t id);

/* The schema with which some of the version's files were written. */
extern const TableSchema *version_schema(const TableVersion *version, int64_t id);

/* If the table's latest version is pinned, it keeps its snapshot but takes the table's schema. */
extern void version_repin_schema(const CatalogTable *table, PinSet *pins);

#endif /* PAIMON_VERSION_H */
