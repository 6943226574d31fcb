/*
 * run_picking.h
 *	  Choosing which of a keyed bucket's sorted runs to merge, and into which level.
 */
#ifndef PAIMON_RUN_PICKING_H
#define PAIMON_RUN_PICKING_H

#include "table/compact/compaction.h"
#include "table/compact/compaction_rules.h"

typedef struct CompactionUnit
{
	DataFileList inputs; /* none if there is nothing to do */
	DataFileList deeper; /* the files of the levels past the output */
	int output_level;
	int top_level;
	bool drops_retractions;
	bool is_full;	 /* it also rewrites the files that have deleted rows */
	bool has_gaps;	 /* files of the output level lie between its inputs */
	bool is_partial; /* it leaves some newer runs to the next unit */
} CompactionUnit;

extern CompactionUnit pick_unit(const CompactionRules *rules, CompactionStrategy strategy,
								const BucketFiles *bucket);

/* Whether that input must be rewritten, even if it could change level as it is. */
extern bool unit_must_rewrite(const CompactionRules *rules, const CompactionUnit *unit,
							  const DataFile *file);

/* Whether the file's rows or changes are hidden until it is compacted. */
extern bool file_is_owed_compaction(const WriteLayout *layout, const DataFile *file);

/* One for each file at level 0, and one for each other level. */
extern int sorted_run_count(const BucketFiles *bucket);

#endif /* PAIMON_RUN_PICKING_H */
