/*
 * table_options.c
 *	  A Paimon table's options, from what people type to what Java reads.
 */
#include "table/define/table_options.h"

#include "base/bounds.h"
#include "base/calendar.h"
#include "base/error.h"
#include "base/text.h"

#define MAX_TYPOS 3

/* What may follow "fields.COLUMNS.". */
#define COLUMN_SETTINGS \
	"aggregate-function sequence-group ignore-retract distinct list-agg-delimiter " \
	"nested-key count-limit stats-mode"

typedef enum ValueKind
{
	VALUE_TEXT,
	VALUE_BOOLEAN,
	VALUE_INTEGER,
	VALUE_POSITIVE,
	VALUE_SIZE,
	VALUE_DURATION,
	VALUE_CHOICE,
} ValueKind;

typedef struct OptionGroup
{
	ValueKind kind;
	const char *names;
	const char *choices;
} OptionGroup;

static const OptionGroup groups[] = {
	{VALUE_TEXT,
	 "primary-key partition bucket-key sequence.field rowkind.field path "
	 "record-level.time-field fields.default-aggregate-function "
	 "partial-update.remove-record-on-sequence-group "
	 "file-index.bloom-filter.columns file-index.bitmap.columns "
	 "changelog-producer.row-deduplicate-ignore-fields partition.timestamp-pattern "
	 "partition.timestamp-formatter compaction.small-file-ratio compaction.delete-ratio-threshold",
	 NULL},
	{VALUE_BOOLEAN,
	 "deletion-vectors.enabled deletion-vectors.bitmap64 ignore-delete write-only "
	 "force-lookup row-tracking.enabled data-evolution.enabled query-auth.enabled "
	 "streaming-read-overwrite partial-update.remove-record-on-delete "
	 "aggregation.remove-record-on-delete metastore.partitioned-table "
	 "partition.legacy-name deletion-vectors.modifiable ignore-update-before "
	 "alter-column-null-to-not-null.disabled disable-explicit-type-casting "
	 "add-column-before-partition changelog-producer.row-deduplicate "
	 "compaction.force-rewrite-all-files compaction.force-up-level-0 consumer.changelog-only "
	 "deletion-vectors.merge-on-read postpone.batch-write-fixed-bucket "
	 "delete.force-produce-changelog",
	 NULL},
	{VALUE_INTEGER,
	 "bucket file.compression.zstd-level commit.max-retries dynamic-bucket.max-buckets "
	 "compaction.size-ratio compaction.max-size-amplification-percent",
	 NULL},
	{VALUE_POSITIVE,
	 "snapshot.num-retained.min snapshot.num-retained.max "
	 "changelog.num-retained.min changelog.num-retained.max num-levels "
	 "num-sorted-run.compaction-trigger num-sorted-run.stop-trigger "
	 "full-compaction.delta-commits manifest.merge-min-count dynamic-bucket.initial-buckets "
	 "dynamic-bucket.target-row-num postpone.default-bucket-num compaction.min.file-num "
	 "snapshot.expire.limit partition.expiration-max-num",
	 NULL},
	{VALUE_SIZE,
	 "target-file-size file.block-size write-buffer-size manifest.target-file-size "
	 "source.split.target-size compaction.total-size-threshold "
	 "compaction.incremental-size-threshold",
	 NULL},
	{VALUE_DURATION,
	 "snapshot.time-retained changelog.time-retained tag.default-time-retained "
	 "partition.expiration-time consumer.expiration-time record-level.expire-time "
	 "compaction.optimization-interval partition.expiration-check-interval",
	 NULL},
	{VALUE_CHOICE, "type", "table"},
	{VALUE_CHOICE, "file.format", "parquet orc avro"},
	{VALUE_CHOICE, "manifest.format", "avro"},
	{VALUE_CHOICE, "file.compression", "zstd snappy lz4 gzip zlib deflate none uncompressed"},
	{VALUE_CHOICE, "merge-engine", "deduplicate partial-update aggregation first-row"},
	{VALUE_CHOICE, "changelog-producer", "none input full-compaction lookup"},
	{VALUE_CHOICE, "partition.expiration-strategy", "values-time update-time custom"},
	{VALUE_CHOICE, "bucket-function.type", "default mod hive"},
	{VALUE_CHOICE, "sequence.field.sort-order", "ascending descending"},
};

/* Letter case is ignored, and the three separators are the same. */
static const char *
fold(const char *name)
{
	char *folded = string_lower(string_trim(name));

	for (char *c = folded; (c = strpbrk(c, ".-")) != NULL;)
		*c = '_';
	return folded;
}

/* NULL for an option that is not listed.  Otherwise it also respells the name. */
static const OptionGroup *
find_group(const char **name)
{
	const char *wanted = fold(*name);

	for (int i = 0; i < COUNT_OF(groups); i++)
	{
		StringList names = string_split(groups[i].names, ' ');

		for (int j = 0; j < names.count; j++)
		{
			if (!string_equal(fold(names.items[j]), wanted))
				continue;
			*name = names.items[j];
			return &groups[i];
		}
	}
	return NULL;
}

static const char *
in_unit(int64_t amount, int64_t unit, const char *unit_name, const char *smallest_name)
{
	return amount % unit == 0 ? string_format("%" PRId64 " %s", amount / unit, unit_name)
							  : string_format("%" PRId64 " %s", amount, smallest_name);
}

/* NULL if the text is not a value of that kind. */
static const char *
respell(const OptionGroup *group, const char *text)
{
	int64_t number;
	bool flag;

	switch (group->kind)
	{
		case VALUE_TEXT:
			return text;
		case VALUE_BOOLEAN:
			return !text_parse_boolean(text, &flag) ? NULL : flag ? "true" : "false";
		case VALUE_INTEGER:
		case VALUE_POSITIVE:
			if (!text_parse_integer(text, &number) || number != (int32_t) number ||
				(group->kind == VALUE_POSITIVE && number < 1))
				return NULL;
			return string_format("%" PRId64, number);
		case VALUE_SIZE:
			return text_parse_size(text, &number) && number > 0 ? in_unit(number, MIB, "mb", "b")
																: NULL;
		case VALUE_DURATION:
			if (!text_parse_duration(text, &number) || number < 0)
				return NULL;
			return number % MILLIS_PER_DAY == 0 ? in_unit(number, MILLIS_PER_DAY, "d", "ms")
												: in_unit(number, MILLIS_PER_SECOND, "s", "ms");
		case VALUE_CHOICE:
			text = string_lower(string_trim(text));
			return string_list_find(string_split(group->choices, ' '), text) >= 0 ? text : NULL;
	}
	return NULL;
}

static const char *
hint_for(const OptionGroup *group)
{
	static const char *const expected[] = {
		[VALUE_BOOLEAN] = "true or false",
		[VALUE_INTEGER] = "an integer",
		[VALUE_POSITIVE] = "a positive integer",
		[VALUE_SIZE] = "a size, such as 128 mb",
		[VALUE_DURATION] = "a duration, such as 12 h",
	};

	if (group->kind == VALUE_CHOICE)
		return string_format("Valid values are: %s.",
							 string_list_join(string_split(group->choices, ' '), ", "));
	return string_format("It must be %s.", expected[group->kind]);
}

/* The name that a misspelling most resembles, or NULL. */
static const char *
nearest_name(const char *name, StringList candidates)
{
	const char *nearest = NULL;
	int least = LESSER((int) strlen(name) / 3, MAX_TYPOS) + 1;

	for (int i = 0; i < candidates.count; i++)
	{
		int distance = string_edit_distance(fold(name), fold(candidates.items[i]));

		if (distance < least)
		{
			least = distance;
			nearest = candidates.items[i];
		}
	}
	return nearest;
}

/* The listed names; or for "fields.COLUMNS.SETTING", the settings of those columns. */
static StringList
names_like(const char *name)
{
	StringList names = {0};

	if (string_after(name, "fields."))
	{
		StringList settings = string_split(COLUMN_SETTINGS, ' ');
		int length = (int) (strrchr(name, '.') - name);

		for (int i = 0; i < settings.count; i++)
			string_list_add(&names, string_format("%.*s.%s", length, name, settings.items[i]));
	}
	for (int i = 0; i < COUNT_OF(groups); i++)
	{
		StringList listed = string_split(groups[i].names, ' ');

		for (int j = 0; j < listed.count; j++)
			string_list_add(&names, listed.items[j]);
	}
	return names;
}

/* Paimon has hundreds of options and allows any name, so an unknown one is no error. */
static void
notice_if_unknown(const char *name)
{
	StringList known = names_like(name);

	if (string_list_find(known, name) >= 0)
		return;

	const char *nearest = nearest_name(name, known);

	notice_with(nearest ? string_format("Perhaps you meant \"%s\".", nearest) : NULL,
				"table option \"%s\" is not known to paimon_fdw, and is stored unchecked", name);
}

const char *
table_option_known_name(const char *name)
{
	return find_group(&name) || string_after(name, "fields.") || string_after(name, "file-index.")
			   ? name
			   : NULL;
}

Properties
table_options_normalize(const Properties *options)
{
	Properties result = {0};

	for (int i = 0; i < options->count; i++)
	{
		const char *name = options->items[i].key;
		const char *given = options->items[i].value;

		check_interrupts();

		const OptionGroup *group = find_group(&name);
		const char *value = group ? respell(group, given) : given;

		if (group && !value)
			fail_with(FAIL_BAD_ARGUMENT, NULL, hint_for(group),
					  "invalid value for table option \"%s\": \"%s\"", name, given);
		if (properties_get(&result, name, NULL))
			fail(FAIL_BAD_ARGUMENT, "table option \"%s\" is given more than once", name);
		if (!group)
			notice_if_unknown(name);
		properties_set(&result, name, value);
	}
	return result;
}
