/*
 * iceberg_files.h
 *	  The files of an Iceberg snapshot, in the form that a scan takes.
 */
#ifndef PAIMON_ICEBERG_FILES_H
#define PAIMON_ICEBERG_FILES_H

#include "iceberg/iceberg_manifest.h"
#include "table/read/scan.h"

/* A manifest's entry, with what it inherits. */
typedef struct LiveEntry
{
	const IcebergEntry *entry;
	const IcebergSpec *spec;
	int64_t sequence;
} LiveEntry;

typedef struct LiveEntryList
{
	LiveEntry *items;
	int count;
} LiveEntryList;

/*
 * The data files or the delete files, in partitions that may match the request.
 * They stay valid as long as the current arena.
 */
extern LiveEntryList iceberg_live_entries(const ScanRequest *request, bool of_deletes);

/*
 * The entry as a data file with no statistics.  Its partition is the entry's, its
 * bucket the id of the spec, and its sequence numbers are the data sequence number.
 */
extern DataFile *iceberg_data_file(const TableVersion *version, const LiveEntry *live);

/* False unless the spec partitions by that column as it is. */
extern bool iceberg_identity_value(const IcebergSpec *spec, Bytes partition, const Field *field,
								   Value *value);

#endif /* PAIMON_ICEBERG_FILES_H */
