/*
 * compaction_rules.c
 *	  What a keyed table's options mean for a compaction.
 */
#include "table/compact/compaction_rules.h"

#include "base/error.h"
#include "base/sort.h"
#include "spec/binary_row.h"
#include "table/write/rolling_writer.h"
#include "vector/value_parse.h"

int64_t
small_file_size_of(const WriteLayout *layout)
{
	const char *text =
		properties_get(&layout->version->schema->options, "compaction.small-file-ratio", "0.7");
	Value ratio;

	if (!value_parse(type_scalar(TYPE_DOUBLE), bytes_of_string(text),
					 layout->version->context.writer_zone, &ratio) ||
		!(ratio.real >= 0))
		fail(FAIL_BAD_OPTION,
			 "invalid value for table option \"compaction.small-file-ratio\": \"%s\"", text);
	return (int64_t) LESSER((double) layout->target_file_size * ratio.real, INT64_MAX / 2);
}

static TableScan *
scan_of_records(const WriteLayout *layout)
{
	TableScan *scan = table_scan_create(&(ScanRequest){
		.version = version_at(layout->version, layout->version->snapshot),
		.view = VIEW_AUDIT_LOG,
		.row_type = record_type_of(layout),
		.counters = mem_new(ScanCounters),
	});

	/* Files that overlap must be ordered together, even if they share no live key. */
	scan->branches[0].rules.hides_level_0 = false;
	scan->branches[0].rules.levels_disjoint = false;
	return scan;
}

const CompactionRules *
compaction_rules_of(const WriteLayout *layout)
{
	const TableSchema *schema = layout->version->schema;
	const Properties *options = &schema->options;
	CompactionRules rules = {
		.layout = layout,
		.scan = scan_of_records(layout),
		.index = version_index_manifest(layout->version),
		.expiry = record_expiry_of(schema),
		.small_file_size = small_file_size_of(layout),
		.rewrites_all_files =
			properties_get_boolean(options, "compaction.force-rewrite-all-files", false),
		.run_trigger = properties_get_integer(options, "num-sorted-run.compaction-trigger", 5),
		.size_ratio_percent = properties_get_integer(options, "compaction.size-ratio", 1),
		.amplification_percent =
			properties_get_integer(options, "compaction.max-size-amplification-percent", 200),
		.empties_level_0 = layout->needs_lookup ||
						   properties_get_boolean(options, "compaction.force-up-level-0", false),
		.full_after_millis =
			properties_get_duration(options, "compaction.optimization-interval", NO_TRIGGER),
		.full_after_commits =
			properties_get_integer(options, "full-compaction.delta-commits", NO_TRIGGER),
		.full_below_size =
			properties_get_size(options, "compaction.total-size-threshold", NO_TRIGGER),
		.full_above_new_size =
			properties_get_size(options, "compaction.incremental-size-threshold", NO_TRIGGER),
	};

	rules.run_trigger = GREATER(rules.run_trigger, 1);
	return mem_copy(&rules, sizeof(rules));
}

static Value
first_key_of(const DataType *key_type, const Split *split)
{
	return binary_row_decode(split->files[0].file->min_key, key_type);
}

static int
compare_sections(const void *a, const void *b, void *key_type)
{
	return value_compare(key_type, first_key_of(key_type, a), first_key_of(key_type, b));
}

SplitList
sections_of(const CompactionRules *rules, DataFileList files)
{
	SplitList sections = {0};

	if (files.count == 0)
		return sections;

	BucketFiles bucket = {files.items[0]->partition, files.items[0]->bucket, files.items,
						  files.count};

	table_scan_plan_bucket(rules->scan, &bucket, rules->index, &sections);
	sort_stably(sections.items, sections.count, sizeof(Split), compare_sections,
				(void *) rules->layout->version->schema->key_type);
	return sections;
}
