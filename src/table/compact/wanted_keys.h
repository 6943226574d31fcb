/*
 * wanted_keys.h
 *	  A condition that lets a lookup skip the pages which hold none of its keys.
 */
#ifndef PAIMON_WANTED_KEYS_H
#define PAIMON_WANTED_KEYS_H

#include "table/read/scan.h"

/*
 * Over the scan's row type.  It accepts at least every key of those files, and may be
 * NULL.  If the files are small and the others large, it reads their keys to tell.
 */
extern const Predicate *wanted_keys_of(BranchScan *scan, DataFileList files, DataFileList searched);

#endif /* PAIMON_WANTED_KEYS_H */
