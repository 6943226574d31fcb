/*
 * read_rules.c
 *	  What a table's options mean for a reader.
 *
 * Every option that changes which rows Java returns is either turned into a
 * rule here, or read where it applies, or refused here.
 */
#include "table/read_rules.h"

#include "base/error.h"

static NORETURN void
refuse(const char *key, const char *value, const char *hint)
{
	fail_with(FAIL_UNSUPPORTED, NULL, hint, "table option \"%s\" = \"%s\" is not supported", key,
			  value);
}

static bool
is_one_of(const char *value, const char *choices)
{
	return string_list_find(string_split(choices, ' '), string_lower(string_trim(value))) >= 0;
}

static void
refuse_unsupported(const Properties *options)
{
	static const char *const version_hint =
		"Choose a version with the foreign table's options instead.";
	static const struct
	{
		const char *prefix;
		const char *suffix; /* NULL if the prefix is the whole key */
		const char *harmless_values;
		bool selects_version;
	} refusals[] = {
		{"type", NULL, "table materialized-table", false},
		{"chain-table.enabled", NULL, "false", false},
		{"pk-clustering-override", NULL, "false", false},
		{"postpone.merge-on-read", NULL, "false", false},
		{"blob-view-field", NULL, "", false},
		{"fields.", ".map.storage-layout", "default", false},
		{"video-frame-field", NULL, "", false},
		{"data-evolution.nested-field.enabled", NULL, "false", false},
		{"batch-scan-mode", NULL, "none", false},
		{"scan.bucket", NULL, "", false},
		{"scan.mode", NULL, "default latest latest-full full", true},
		{"scan.snapshot-id", NULL, "", true},
		{"scan.tag-name", NULL, "", true},
		{"scan.version", NULL, "", true},
		{"scan.watermark", NULL, "", true},
		{"scan.timestamp", "", "", true},
		{"scan.", "creation-time-millis", "", true},
		{"incremental-between", NULL, "", true},
		{"incremental-between-timestamp", NULL, "", true},
		{"incremental-to-auto-tag", NULL, "", true},
	};

	for (int i = 0; i < options->count; i++)
	{
		const Property *option = &options->items[i];

		for (int j = 0; j < COUNT_OF(refusals); j++)
		{
			const char *rest = string_after(option->key, refusals[j].prefix);
			const char *suffix = refusals[j].suffix;

			if (rest && (suffix ? string_ends_with(rest, suffix) : rest[0] == '\0') &&
				option->value[0] != '\0' && !is_one_of(option->value, refusals[j].harmless_values))
				refuse(option->key, option->value,
					   refusals[j].selects_version ? version_hint : NULL);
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
		if (is_one_of(name, names[engine]))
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
	bool lookup = is_one_of(properties_get(options, "changelog-producer", "none"), "lookup") ||
				  properties_get_boolean(options, "force-lookup", false);
	int64_t trigger = properties_get_integer(options, "num-sorted-run.compaction-trigger", 5);
	int64_t levels =
		properties_get_integer(options, "num-levels", LESSER(trigger, INT32_MAX - 1) + 1);

	rules->ignore_delete = ignores_deletes(options);
	rules->sequence_fields = string_split(properties_get(options, "sequence.field", NULL), ',');
	rules->sequence_descending =
		is_one_of(properties_get(options, "sequence.field.sort-order", "ascending"), "descending");
	rules->sequence_by_snapshot =
		properties_get_boolean(options, "sequence.snapshot-ordering", false);
	rules->hides_level_0 = vectors ? !merge_on_read : first_row;
	rules->levels_disjoint = vectors || first_row;
	rules->levels_cumulative = (vectors || lookup) && !first_row;
	rules->top_level = (int) (GREATER(levels, 1) - 1);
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
		.indexes_beside_data =
			properties_get_boolean(options, "index-file-in-data-file-dir", false),
	};

	if (rules.engine != ENGINE_NONE && rules.slices_columns)
		refuse("data-evolution.enabled", "true", "The table also has a primary key.");
	if (rules.engine != ENGINE_NONE)
		set_key_rules(&rules, options);
	return rules;
}
