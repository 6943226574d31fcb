/*
 * source.h
 *	  What a foreign table stands for: a version of a table, or a listing.
 */
#ifndef PAIMON_SOURCE_H
#define PAIMON_SOURCE_H

#include "access/attnum.h"

#include "table/read/scan.h"
#include "table/system/listing.h"

/* Source.chosen_by, if that setting applies. */
#define CHOSEN_BY_SETTING "paimon_fdw.as_of"

/* What the options say, before the catalog is asked. */
typedef struct SourceName
{
	Oid serverid;
	TableName table;
	const char *iceberg_location; /* NULL for Paimon; else the table has no database */
	const char *system_table;	  /* the part after "$", or NULL */
	const Listing *listing;		  /* NULL for a table's rows */
	ScanView view;
	VersionRequest version;
	bool allows_time_travel;
	int shard;
	int nshards; /* 0 if the table is not sharded */
} SourceName;

typedef struct Source
{
	SourceName name;
	Catalog *catalog;
	ReadContext context;
	const TableVersion *version; /* NULL for a catalog-wide listing */
	const DataType *row_type;	 /* all the columns of that version, view or listing */

	/* Where column names are looked up; the same, unless another version is being read. */
	const TableVersion *named_version;
	const DataType *named_type;
	const char *chosen_by; /* in words, for table_status */
} Source;

/* Another version than the one that an unpinned foreign table stands for. */
typedef struct Travel
{
	VersionRequest version;
	bool changes_branch;
	const char *branch;
} Travel;

/* Whether it is a foreign table of this wrapper. */
extern bool relation_is_ours(Oid relid);

/* Raises if the relation is not a foreign table of ours, or stands for an Iceberg table. */
extern SourceName source_name_of(Oid relid);

/* Its two steps.  The first alone is for callers that do no more than scan the table. */
extern SourceName source_name_to_read(Oid relid);
extern SourceName source_require_paimon(SourceName name);

/* From options as a foreign table has them, with "database" and "table" or "iceberg_location". */
extern SourceName source_name_from_options(Oid serverid, const Properties *options);

/* The version that the options select.  The pins may be NULL. */
extern Source *source_open_named(SourceName name, Oid userid, PinSet *pins);

/* The version to read: that one, unless there is a travel or paimon_fdw.as_of applies. */
extern Source *source_open(SourceName name, Oid userid, PinSet *pins, const Travel *travel);

/* The same version, opened anew in the current arena so that it can outlast the statement. */
extern const TableVersion *source_reopen(const Source *source, Oid userid);

/* Raises if the options hide the table's history, of which "what" was asked for. */
extern void source_require_time_travel(const SourceName *name, const char *what);

/* As messages show it, in UTF-8: sales.orders$snapshots. */
extern const char *source_label(const SourceName *name);

/* The Paimon column that an attribute names, in UTF-8. */
extern const char *source_column_name(Oid relid, AttrNumber attnum);

/* Its position in named_type: by exact name, else by the only match in any case; or -1. */
extern int source_find_column(const Source *source, const char *name);

/* That column as the version being read has it.  If it did not exist yet, it has no id. */
extern Field source_field(const Source *source, int named_position);

#endif /* PAIMON_SOURCE_H */
