/*
 * partition_expiry.c
 *	  Dropping the partitions that are older than a table wants to keep.
 *
 * They are chosen anew for each attempt to commit, so a partition that a rival
 * has just written to is judged by what it holds then.  No file is removed: that
 * is left to the expiry of snapshots.
 */
#include "table/maintain/partition_expiry.h"

#include "base/buffer.h"
#include "base/error.h"
#include "base/sort.h"
#include "spec/binary_row.h"
#include "spec/partition.h"
#include "table/write/data_file.h"
#include "table/commit/snapshot_commit.h"
#include "table/live_files.h"
#include "table/maintain/partition_time.h"
#include "vector/value_text.h"

#define AGE_OPTION "partition.expiration-time"
#define STRATEGY_OPTION "partition.expiration-strategy"
#define DEFAULT_MAX_PARTITIONS 100

typedef struct Partition
{
	Bytes values;
	DataFileList files;
	const char *sort_key; /* once it has expired */
} Partition;

typedef struct PartitionList
{
	Partition **items;
	int count;
} PartitionList;

typedef struct Expiry
{
	const PartitionExpiry *request;
	Arena *arena; /* for the result */
	ExpiredPartitions result;
} Expiry;

bool
partitions_expire_by_options(const TableSchema *schema)
{
	return schema->partition_keys.count > 0 && properties_get(&schema->options, AGE_OPTION, NULL);
}

/* On the writers' wall clock.  What is from before then has expired. */
static int64_t
cutoff_of(const PartitionExpiry *request, const TableVersion *version)
{
	const char *option = properties_get(&version->schema->options, AGE_OPTION, NULL);
	int64_t age = request->age_millis;
	int64_t now = clock_millis();

	if (age == AGE_FROM_OPTIONS && !option)
		return INT64_MIN;
	if (age == AGE_FROM_OPTIONS && (!text_parse_duration(option, &age) || age < 0))
		fail(FAIL_BAD_OPTION, "invalid value \"%s\" for option \"%s\"", option, AGE_OPTION);
	return now - age +
		   timezone_offset_at(version->context.writer_zone, now / MILLIS_PER_SECOND) *
			   MILLIS_PER_SECOND;
}

/* NULL if a partition is as old as its newest file. */
static const PartitionClock *
clock_of(const TableVersion *version)
{
	const TableSchema *schema = version->schema;
	const char *strategy =
		string_trim(properties_get(&schema->options, STRATEGY_OPTION, "values-time"));

	if (string_equal_any_case(strategy, "update-time"))
		return NULL;
	if (!string_equal_any_case(strategy, "values-time"))
		fail(FAIL_UNSUPPORTED, "table option \"%s\" = \"%s\" is not supported", STRATEGY_OPTION,
			 strategy);
	return partition_clock_of(schema, version->context.writer_zone);
}

static bool
last_update(const Partition *partition, int64_t *millis)
{
	*millis = INT64_MIN;
	for (int i = 0; i < partition->files.count; i++)
	{
		if (partition->files.items[i]->creation_millis == NOT_RECORDED)
			return false;
		*millis = GREATER(*millis, partition->files.items[i]->creation_millis);
	}
	return true;
}

static PartitionList
list_partitions(const TableVersion *version)
{
	BucketList buckets = version_committed_files(version);
	HashMap *by_values = hash_map_create();
	PartitionList partitions = {0};

	for (int i = 0; i < buckets.count; i++)
	{
		const BucketFiles *bucket = buckets.items[i];
		void **slot = hash_map_slot(by_values, bucket->partition);
		Partition *partition = *slot;

		check_interrupts();
		if (!partition)
		{
			*slot = *array_push(partitions.items, partitions.count) = partition =
				mem_new(Partition);
			partition->values = bucket->partition;
		}
		data_file_list_add_all(&partition->files, (DataFileList){bucket->files, bucket->nfiles});
	}
	return partitions;
}

/* If too many have expired, Java takes the first in the order of this text. */
static const char *
sort_key_of(const TableSchema *schema, const Partition *partition)
{
	ByteBuffer key = {0};

	for (int i = 0; i < schema->partition_type->nfields; i++)
	{
		const DataType *type = schema->partition_type->fields[i].type;
		Value value = binary_row_get(partition->values, i, type);

		buffer_append_string(&key, i > 0 ? "," : "");
		buffer_append(&key, value.is_null ? bytes_of_string(partition_default_name(schema))
										  : value_legacy_text(type, value));
	}
	return buffer_string(&key);
}

static int
compare_partitions(const void *a, const void *b, void *arg)
{
	return strcmp((*(Partition *const *) a)->sort_key, (*(Partition *const *) b)->sort_key);
}

static const char *
name_of(const Expiry *expiry, const TableVersion *version, const Partition *partition)
{
	StringList paths =
		partition_paths(version->schema, partition->values, version->context.writer_zone);
	Arena *caller = arena_switch(expiry->arena);
	const char *name = string_copy(paths.items[0]);

	arena_switch(caller);
	return name;
}

static PartitionList
choose_partitions(Expiry *expiry, const TableVersion *version)
{
	const TableSchema *schema = version->schema;
	const PartitionClock *clock = clock_of(version);
	int64_t cutoff = cutoff_of(expiry->request, version);
	int64_t limit = properties_get_integer(&schema->options, "partition.expiration-max-num",
										   DEFAULT_MAX_PARTITIONS);
	PartitionList all = list_partitions(version);
	PartitionList expired = {0};
	ExpiredPartitions *result = &expiry->result;

	*result = (ExpiredPartitions){0};
	for (int i = 0; i < all.count; i++)
	{
		Partition *partition = all.items[i];
		int64_t time;

		check_interrupts();
		if (!(clock ? partition_time(clock, partition->values, &time)
					: last_update(partition, &time)))
		{
			if (result->nundated++ == 0)
				result->first_undated = name_of(expiry, version, partition);
		}
		else if (time < cutoff)
		{
			partition->sort_key = sort_key_of(schema, partition);
			*array_push(expired.items, expired.count) = partition;
		}
	}
	sort_stably(expired.items, expired.count, sizeof(Partition *), compare_partitions, NULL);
	for (; expired.count > 0 && expired.count > limit; expired.count--)
		result->npostponed++;
	return expired;
}

static ChangeSet
plan_changes(void *arg, const TableVersion *latest)
{
	Expiry *expiry = arg;
	PartitionList expired = choose_partitions(expiry, latest);
	IndexFileList indexes = index_manifest_files(version_index_manifest(latest));
	HashMap *dropped = hash_map_create();
	ChangeSet changes = {.kind = SNAPSHOT_OVERWRITE};

	for (int i = 0; i < expired.count; i++)
	{
		const char *name = name_of(expiry, latest, expired.items[i]);
		Arena *caller = arena_switch(expiry->arena);

		string_list_add(&expiry->result.names, name);
		arena_switch(caller);
		data_file_list_add_all(&changes.removed, expired.items[i]->files);
		*hash_map_slot(dropped, expired.items[i]->values) = dropped;
	}
	for (int i = 0; i < indexes.count; i++)
	{
		if (hash_map_get(dropped, indexes.items[i]->partition))
			*array_push(changes.removed_indexes.items, changes.removed_indexes.count) =
				indexes.items[i];
	}
	return changes;
}

ExpiredPartitions
expire_partitions(const PartitionExpiry *request)
{
	const TableVersion *version = request->version;
	Expiry expiry = {.request = request, .arena = arena_current()};

	if (version->schema->partition_keys.count == 0)
		fail(FAIL_BAD_ARGUMENT, "Paimon table \"%s\" is not partitioned", version_label(version));

	Arena *caller = arena_switch(arena_create("paimon partition expiry"));
	const WriteLayout *layout = write_layout_of(version);
	ChangeSet changes = plan_changes(&expiry, version);

	if (!request->is_dry_run && !change_set_is_empty(&changes))
		commit_changes(layout, plan_changes, &expiry, request->allows_shared_writes,
					   &(StringList){0});
	arena_delete(arena_switch(caller));
	return expiry.result;
}
