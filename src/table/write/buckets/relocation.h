/*
 * relocation.h
 *	  Moving the records of an uncommitted file to other buckets of its partition.
 */
#ifndef PAIMON_RELOCATION_H
#define PAIMON_RELOCATION_H

#include "table/commit/manifests.h"
#include "table/write/write_layout.h"

/* Both set an element for each of the file's records. */
extern void file_key_hashes(const WriteLayout *layout, const DataFile *file, uint32_t *hashes);
extern void file_key_buckets(const WriteLayout *layout, const DataFile *file, int total_buckets,
							 int32_t *buckets);

typedef struct Relocation
{
	DataFileList copies; /* none if every record is where it belongs */
	uint64_t digest;	 /* of the buckets for which they were made */
} Relocation;

/*
 * Copies each record to the bucket that the array has for it.  The relocation is zeroed, or
 * is the file's last, which stays if it fits.  New copies are in the leftovers' arena.
 */
extern void relocate_records(const WriteLayout *layout, const DataFile *file, bool is_changelog,
							 const int32_t *buckets, Leftovers *leftovers, Relocation *relocation);

#endif /* PAIMON_RELOCATION_H */
