/*
 * lookup.h
 *	  Choosing the deeper files, and the pages of those, that may hold a new key.
 */
#ifndef PAIMON_LOOKUP_H
#define PAIMON_LOOKUP_H

#include "table/compact/compaction_rules.h"
#include "table/merge/ordered_merge.h"

/* Sets the request's consulted files and wanted keys.  It may read the keys of small new files. */
extern void consult_deeper_files(const CompactionRules *rules, DataFileList new_files,
								 DataFileList deeper, OrderedMergeRequest *request);

#endif /* PAIMON_LOOKUP_H */
