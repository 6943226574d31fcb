/*
 * compaction_rules.h
 *	  What a keyed table's options mean for a compaction.
 */
#ifndef PAIMON_COMPACTION_RULES_H
#define PAIMON_COMPACTION_RULES_H

#include "table/compact/record_expiry.h"
#include "table/read/scan.h"
#include "table/write/write_layout.h"

/* For a trigger that the options leave unset. */
#define NO_TRIGGER (-1)

typedef struct CompactionRules
{
	const WriteLayout *layout;
	TableScan *scan;			/* of whole records, at every level */
	const IndexManifest *index; /* may be NULL */
	const RecordExpiry *expiry; /* may be NULL */
	int64_t small_file_size;
	bool rewrites_all_files;

	/* Universal compaction: */
	int64_t run_trigger;
	int64_t size_ratio_percent;
	int64_t amplification_percent;
	bool empties_level_0;

	/* Each of these calls for a full compaction early. */
	int64_t full_after_millis;
	int64_t full_after_commits;
	int64_t full_below_size;
	int64_t full_above_new_size;
} CompactionRules;

/* For the layout's version. */
extern const CompactionRules *compaction_rules_of(const WriteLayout *layout);

/* Some files of one bucket, as splits that do not overlap, in key order. */
extern SplitList sections_of(const CompactionRules *rules, DataFileList files);

/* Of any table: files below this size are worth merging with their neighbours. */
extern int64_t small_file_size_of(const WriteLayout *layout);

/* Whether a commit leaves work without which rows or changes stay hidden. */
static inline bool
commits_owe_compaction(const WriteLayout *layout)
{
	return layout->needs_lookup || layout->changelog_producer == PRODUCER_FULL_COMPACTION;
}

#endif /* PAIMON_COMPACTION_RULES_H */
