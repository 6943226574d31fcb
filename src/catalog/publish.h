/*
 * publish.h
 *	  Publishing a snapshot, which is the single point at which a commit happens.
 */
#ifndef PAIMON_PUBLISH_H
#define PAIMON_PUBLISH_H

#include "catalog/catalog.h"

/* What a commit adds to one partition, for a REST catalog's statistics. */
typedef struct PartitionGrowth
{
	Properties spec;
	int64_t records;
	int64_t bytes;
	int64_t files;
	int total_buckets;
} PartitionGrowth;

typedef struct Publication
{
	const TableSnapshot *previous; /* NULL for a table's first */
	const TableSnapshot *snapshot;
	const PartitionGrowth *partitions;
	int npartitions;
} Publication;

/* Whether a service orders the table's commits, rather than the files alone. */
extern bool catalog_arbitrates(const CatalogTable *table);

/* Whether two tables are reached through one server and user mapping. */
extern bool catalog_shares_credentials(const CatalogTable *a, const CatalogTable *b);

/* Writes and removes a file in the table's directory; raises unless creation is exclusive. */
extern void catalog_probe_store(const CatalogTable *table);

/* Raises if two writers could both publish one snapshot id. */
extern void catalog_require_atomic_commits(const CatalogTable *table);

/*
 * To be called under the table's lock (table_lock.h).
 *
 * False, or FAIL_EXISTS, if the id was taken, perhaps by a repeat of this very request.  After
 * FAIL_UNREACHABLE or FAIL_IO the snapshot may have been published, or may yet be.
 */
extern bool catalog_publish(const CatalogTable *table, const Publication *publication);

/* Wakes maintenance, and brings the hint up to date.  Readers cope without, so a failure only
 * warns. */
extern void catalog_announce(const CatalogTable *table, int64_t snapshot_id);

#endif /* PAIMON_PUBLISH_H */
