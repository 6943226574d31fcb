/*
 * read_rules.c
 *	  What a table's options mean for a reader.
 *
 * Every option that changes which rows Java returns is either turned into a
 * rule here, or read where it applies, or refused here.
 */
#include "table/read_rules.h"

#include "base/error.h"
#include "table/option_refusal.h"

#define SELECTS_VERSION "Choose a version with the foreign table's options instead."

static const Refusal refusals[] = {
	{"type", NULL, "table materialized-table", NULL},
	{"chain-table.enabled", NULL, "false", NULL},
	{"pk-clustering-override", NULL, "false", NULL},
	{"postpone.merge-on-read", NULL, "false", NULL},
	{"blob-view-field", NULL, "", NULL},
	{"fields.", ".map.storage-layout", "default", NULL},
	{"video-frame-field", NULL, "", NULL},
	{"data-evolution.nested-field.enabled", NULL, "false", NULL},
	{"batch-scan-mode", NULL, "none", NULL},
	{"scan.bucket", NULL, "", NULL},
	{"scan.mode", NULL, "default latest latest-full full", SELECTS_VERSION},
	{"scan.snapshot-id", NULL, "", SELECTS_VERSION},
	{"scan.tag-name", NULL, "", SELECTS_VERSION},
	{"scan.version", NULL, "", SELECTS_VERSION},
	{"scan.watermark", NULL, "", SELECTS_VERSION},
	{"scan.timestamp", "", "", SELECTS_VERSION},
	{"scan.", "creation-time-millis", "", SELECTS_VERSION},
	{"incremental-between", NULL, "", SELECTS_VERSION},
	{"incremental-between-timestamp", NULL, "", SELECTS_VERSION},
	{"incremental-to-auto-tag", NULL, "", SELECTS_VERSION},
};

static NORETURN void
refuse(const char *key, const char *value, const char *hint)
{
	fail_with(FAIL_UNSUPPORTED, NULL, hint, "table option \"%s\" = \"%s\" is not supported", key,
			  value);
}

static void
refuse_unsupported(const Properties *options)
{
	for (int i = 0; i < options->count; i++)
	{
		const Property *option = &options->items[i];

		for (int j = 0; j < COUNT_OF(refusals); j++)
		{
			if (refusal_applies(&refusals[j], option))
				refuse(option->key, option->value, refusals[j].explanation);
		}
	}
}

static EngineKind
engine_of(const TableSchema *schema)
{
	static const char *const names[] = {
		[ENGINE_DEDUPLICATE] = "deduplicate",
		[ENGINE_FIRST_ROW] = "first-row",
		[ENGINE_PARTIAL_UPDATE] = "partial-update",
		[ENGINE_AGGREGATION] = "aggregation",
	};
	const char *name = properties_get(&schema->options, "merge-engine", "deduplicate");

	if (!schema_has_primary_key(schema))
		return ENGINE_NONE;
	for (int engine = ENGINE_DEDUPLICATE; engine < COUNT_OF(names); engine++)
	{
		if (option_is_one_of(name, names[engine]))
			return engine;
	}
	refuse("merge-engine", name, NULL);
}

static bool
ignores_deletes(const Properties *options)
{
	static const char *const keys[] = {"ignore-delete", "first-row.ignore-delete",
									   "deduplicate.ignore-delete", "partial-update.ignore-delete"};

	for (int i = 0; i < COUNT_OF(keys); i++)
	{
		if (properties_get(options, keys[i], NULL))
			return properties_get_boolean(options, keys[i], false);
	}
	return false;
}

static void
set_key_rules(ReadRules *rules, const Properties *options)
{
	bool first_row = rules->engine == ENGINE_FIRST_ROW;
	bool vectors = properties_get_boolean(options, "deletion-vectors.enabled", false);
	bool merge_on_read = properties_get_boolean(options, "deletion-vectors.merge-on-read", false);
	bool lookup =
		option_is_one_of(properties_get(options, "changelog-producer", "none"), "lookup") ||
		properties_get_boolean(options, "force-lookup", false);
	int64_t trigger = properties_get_integer(options, "num-sorted-run.compaction-trigger", 5);
	int64_t levels =
		properties_get_integer(options, "num-levels", LESSER(trigger, INT32_MAX - 1) + 1);

	rules->ignore_delete = ignores_deletes(options);
	rules->sequence_fields = string_split(properties_get(options, "sequence.field", NULL), ',');
	rules->sequence_descending = option_is_one_of(
		properties_get(options, "sequence.field.sort-order", "ascending"), "descending");
	rules->sequence_by_snapshot =
		properties_get_boolean(options, "sequence.snapshot-ordering", false);
	rules->hides_level_0 = vectors ? !merge_on_read : first_row;
	rules->levels_disjoint = vectors || first_row;
	rules->levels_cumulative = (vectors || lookup) && !first_row;
	rules->top_level = (int) (GREATER(LESSER(levels, INT32_MAX), 1) - 1);
}

ReadRules
read_rules_of(const TableSchema *schema)
{
	const Properties *options = &schema->options;

	refuse_unsupported(options);

	ReadRules rules = {
		.engine = engine_of(schema),
		.tracks_rows = properties_get_boolean(options, "row-tracking.enabled", false),
		.slices_columns = properties_get_boolean(options, "data-evolution.enabled", false),
		.legacy_orc_instants =
			properties_get_boolean(options, "orc.timestamp-ltz.legacy.type", true),
	};

	if (rules.engine != ENGINE_NONE && rules.slices_columns)
		refuse("data-evolution.enabled", "true", "The table also has a primary key.");
	require_intact(rules.engine == ENGINE_NONE || schema->key_type->nfields > 0,
				   "the primary key has only partition columns");
	if (rules.engine != ENGINE_NONE)
		set_key_rules(&rules, options);
	return rules;
}
