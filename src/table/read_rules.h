/*
 * read_rules.h
 *	  What a table's options mean for a reader.
 */
#ifndef PAIMON_READ_RULES_H
#define PAIMON_READ_RULES_H

#include "spec/schema.h"

typedef enum EngineKind
{
	ENGINE_NONE, /* an append table */
	ENGINE_DEDUPLICATE,
	ENGINE_FIRST_ROW,
	ENGINE_PARTIAL_UPDATE,
	ENGINE_AGGREGATION,
} EngineKind;

typedef struct ReadRules
{
	EngineKind engine;
	bool ignore_delete;
	StringList sequence_fields;
	bool sequence_descending;
	bool sequence_by_snapshot;

	bool hides_level_0;		/* new records stay invisible until they are compacted */
	bool levels_disjoint;	/* a key is live in only one file above level 0 */
	bool levels_cumulative; /* a key's record above level 0 includes all the deeper ones */
	int top_level;

	bool tracks_rows;
	bool slices_columns; /* data evolution: several files make up the same rows */
	bool legacy_orc_instants;
} ReadRules;

/* Raises FAIL_UNSUPPORTED, naming the option, for a table whose rows we would get wrong. */
extern ReadRules read_rules_of(const TableSchema *schema);

/* Whether a batch read passes over the files there, until a compaction moves their rows. */
static inline bool
read_rules_hide(const ReadRules *rules, int bucket, int level)
{
	return bucket < 0 || (level == 0 && rules->hides_level_0);
}

#endif /* PAIMON_READ_RULES_H */
