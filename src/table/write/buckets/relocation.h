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

/*
 * Copies each record to the bucket that the array has for it, and returns the
 * copies, in the leftovers' arena.  There are none if every record is there already.
 */
extern DataFileList relocate_records(const WriteLayout *layout, const DataFile *file,
									 bool is_changelog, const int32_t *buckets,
									 Leftovers *leftovers);

#endif /* PAIMON_RELOCATION_H */
