/*
 * postponed.c
 *	  Tables whose option "bucket" is -2, in which each partition has its own number of buckets.
 */
#include "table/write/buckets/postponed.h"

#include "base/bounds.h"
#include "base/error.h"
#include "table/write/write_layout.h"

#define COUNT_OPTION "postpone.default-bucket-num"
#define ROWS_OPTION "postpone.target-row-num-per-bucket"
#define SIZE_OPTION "postpone.target-size-per-bucket"
#define LIMIT_OPTION "postpone.batch-write-fixed-bucket.max-parallelism"

#define DEFAULT_SIZE (1024 * MIB)
#define DEFAULT_LIMIT 2048

bool
postpones_batches(const TableSchema *schema)
{
	return !properties_get_boolean(&schema->options, "postpone.batch-write-fixed-bucket", true);
}

int
stored_bucket_count(const PartitionContents *contents)
{
	int count = 0;

	for (int i = 0; i < contents->buckets.count; i++)
	{
		const BucketFiles *bucket = contents->buckets.items[i];

		for (int j = 0; bucket->bucket != BUCKET_POSTPONED && j < bucket->nfiles; j++)
		{
			const DataFile *file = bucket->files[j];

			if (file->total_buckets <= bucket->bucket ||
				(count > 0 && file->total_buckets != count))
				fail_with(
					FAIL_UNSUPPORTED,
					string_format("File \"%s\" says %d.", file->name, file->total_buckets),
					"Rewrite the partition with paimon.rescale.",
					"cannot write to Paimon table \"%s\", whose files disagree on a partition's number of buckets",
					version_label(contents->version));
			count = file->total_buckets;
		}
	}
	return count;
}

static int64_t
require_positive(const char *option, int64_t value)
{
	if (value <= 0)
		fail_with(FAIL_BAD_OPTION, NULL, "Change it with paimon.set_table_options.",
				  "table option \"%s\" must be positive", option);
	return value;
}

static int64_t
positive_option(const Properties *options, const char *option, int64_t fallback)
{
	return require_positive(option, properties_get_integer(options, option, fallback));
}

int
postponed_bucket_count(const TableSchema *schema, int64_t rows, int64_t bytes)
{
	const Properties *options = &schema->options;

	if (properties_get(options, COUNT_OPTION, NULL))
		return (int) LESSER(positive_option(options, COUNT_OPTION, 0), INT32_MAX);

	bool is_by_rows = properties_get(options, ROWS_OPTION, NULL) != NULL;
	int64_t target =
		is_by_rows ? positive_option(options, ROWS_OPTION, 0)
				   : require_positive(SIZE_OPTION,
									  properties_get_size(options, SIZE_OPTION, DEFAULT_SIZE));
	int64_t needed = ((is_by_rows ? rows : bytes) - 1) / target + 1;
	int64_t limit = LESSER(positive_option(options, LIMIT_OPTION, DEFAULT_LIMIT), INT32_MAX);
	int64_t count = 1;

	while (count < needed && count < limit)
		count *= 2;
	return (int) LESSER(count, limit);
}

int64_t
last_postponed_millis(const PartitionContents *contents)
{
	int64_t last = INT64_MIN;

	for (int i = 0; i < contents->buckets.count; i++)
	{
		const BucketFiles *bucket = contents->buckets.items[i];

		for (int j = 0; bucket->bucket == BUCKET_POSTPONED && j < bucket->nfiles; j++)
			last = GREATER(last, bucket->files[j]->creation_millis);
	}
	return last;
}
