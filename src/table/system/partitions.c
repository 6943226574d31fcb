/*
 * partitions.c
 *	  The listing $partitions: the live data files, totalled by partition.
 *
 * Everything comes from the manifests.  The columns for what only a catalog
 * service records of a partition are NULL.
 */
#include "base/buffer.h"
#include "base/error.h"
#include "base/sort.h"
#include "spec/binary_row.h"
#include "spec/partition.h"
#include "table/live_files.h"
#include "table/system/internal.h"
#include "vector/value_text.h"

static const ListingColumn partitions_columns[] = {
	{"partition", "STRING"},
	{"record_count", "BIGINT"},
	{"file_size_in_bytes", "BIGINT"},
	{"file_count", "BIGINT"},
	{"last_update_time", LISTING_TIME},
	{"created_at", LISTING_TIME},
	{"created_by", "STRING"},
	{"updated_by", "STRING"},
	{"options", "STRING"},
	{"total_buckets", "INT"},
	{"done", "BOOLEAN"},
	{"deleted_record_count", "BIGINT"},
};

#define TOTAL_BUCKETS 9
#define DONE 10
#define DELETED_COUNT 11

typedef struct PartitionWalk
{
	PartitionSummaries summaries;
	int next;
} PartitionWalk;

/* Unlike the name of its directory, this is not escaped and has dates as dates. */
static Bytes
partition_name(const TableVersion *version, Bytes partition)
{
	const DataType *type = version->schema->partition_type;
	ByteBuffer name = buffer_create(0);

	for (int i = 0; i < type->nfields; i++)
	{
		const Field *field = &type->fields[i];
		Value value = binary_row_get(partition, i, field->type);
		Bytes text = value.is_null ? bytes_of_string("")
								   : value_text(field->type, value, version->context.writer_zone);

		buffer_append_format(&name, "%s%s=", i > 0 ? "/" : "", field->name);
		buffer_append(&name, java_text_is_blank(text)
								 ? bytes_of_string(partition_default_name(version->schema))
								 : text);
	}
	return buffer_bytes(&name);
}

static void
add_to_total(int64_t *total, int64_t amount)
{
	require_intact(!__builtin_add_overflow(*total, amount, total),
				   "the sizes in a table's manifests are too large");
}

static void
add_file(PartitionSummary *summary, const DataFile *file, const IndexManifest *index)
{
	const DeletionRef *deletions = index ? index_manifest_find(index, file) : NULL;

	check_interrupts();
	add_to_total(&summary->record_count, file->row_count);
	add_to_total(&summary->size, file->size);
	summary->file_count++;
	summary->creation_millis = GREATER(summary->creation_millis, file->creation_millis);
	summary->total_buckets = file->total_buckets;
	if (deletions && deletions->cardinality == NOT_RECORDED)
		summary->deleted_count = NOT_RECORDED;
	else if (deletions && summary->deleted_count != NOT_RECORDED)
		add_to_total(&summary->deleted_count, deletions->cardinality);
}

static int
compare_names(const void *a, const void *b, void *arg)
{
	return bytes_compare((*(PartitionSummary *const *) a)->name,
						 (*(PartitionSummary *const *) b)->name);
}

PartitionSummaries
partitions_summarize(const TableVersion *version, bool counts_deleted)
{
	BucketList buckets = listed_buckets(version);
	const IndexManifest *index = counts_deleted ? version_index_manifest(version) : NULL;
	HashMap *by_partition = hash_map_create();
	PartitionSummaries summaries = {mem_new_array(PartitionSummary *, buckets.count), 0};

	for (int i = 0; i < buckets.count; i++)
	{
		const BucketFiles *bucket = buckets.items[i];
		void **slot = hash_map_slot(by_partition, bucket->partition);
		PartitionSummary *summary = *slot;

		if (!summary)
		{
			*slot = summaries.items[summaries.count++] = summary = mem_new(PartitionSummary);
			summary->name = partition_name(version, bucket->partition);
			summary->creation_millis = NOT_RECORDED;
		}
		for (int j = 0; j < bucket->nfiles; j++)
			add_file(summary, bucket->files[j], index);
	}
	sort_stably(summaries.items, summaries.count, sizeof(PartitionSummary *), compare_names, NULL);
	return summaries;
}

void
partition_fill_totals(Value *columns, const TableVersion *version, const PartitionSummary *summary)
{
	*columns++ = value_of_integer(summary->record_count);
	*columns++ = value_of_integer(summary->size);
	*columns++ = value_of_integer(summary->file_count);
	*columns = listing_wall_clock(version, summary->creation_millis);
}

PartitionSummary
partitions_total(PartitionSummaries summaries)
{
	PartitionSummary total = {.creation_millis = NOT_RECORDED};

	for (int i = 0; i < summaries.count; i++)
	{
		add_to_total(&total.record_count, summaries.items[i]->record_count);
		add_to_total(&total.size, summaries.items[i]->size);
		add_to_total(&total.file_count, summaries.items[i]->file_count);
		total.creation_millis = GREATER(total.creation_millis, summaries.items[i]->creation_millis);
	}
	return total;
}

static void
partitions_begin(ListingScan *scan)
{
	PartitionWalk *walk = scan->state = mem_new(PartitionWalk);

	walk->summaries = partitions_summarize(scan->version, scan->wanted[DELETED_COUNT]);
}

static bool
partitions_next(ListingScan *scan, Value *row)
{
	PartitionWalk *walk = scan->state;

	if (walk->next == walk->summaries.count)
		return false;

	const PartitionSummary *summary = walk->summaries.items[walk->next++];

	row[0] = value_of_bytes(summary->name);
	partition_fill_totals(row + 1, scan->version, summary);
	row[TOTAL_BUCKETS] = value_of_integer(summary->total_buckets);
	row[DONE] = value_of_integer(false);
	row[DELETED_COUNT] = listing_number(summary->deleted_count);
	return true;
}

const Listing partitions_listing =
	LISTING("partitions", partitions_columns, partitions_begin, partitions_next);
