/*
 * redistribution.h
 *	  Copying a partition's rows into another number of buckets.
 */
#ifndef PAIMON_REDISTRIBUTION_H
#define PAIMON_REDISTRIBUTION_H

#include "table/commit/manifests.h"
#include "table/live_files.h"
#include "table/write/write_layout.h"

/*
 * Returns files that hold the rows of those buckets, and commits nothing.  Keyed
 * records keep their sequence numbers, and come to the top level.
 */
extern DataFileList redistribute(const WriteLayout *layout, BucketList buckets, int new_count,
								 Leftovers *leftovers);

#endif /* PAIMON_REDISTRIBUTION_H */
