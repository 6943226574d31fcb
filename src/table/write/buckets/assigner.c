/*
 * assigner.c
 *	  Choosing the buckets of a transaction's rows.
 */
#include "table/write/buckets/assigner.h"

#include "table/commit/commit_checks.h"
#include "table/write/buckets/key_moves.h"
#include "table/write/buckets/key_set.h"
#include "table/write/buckets/postponed.h"

BucketAssigner *
assigner_create(const WriteLayout *layout, const PendingFiles *files)
{
	BucketAssigner assigner = {layout, arena_current(), files, .basis = NOTHING_READ};

	if (layout->bucket_mode == BUCKETS_DYNAMIC)
		assigner.index = hash_index_create(layout);
	if (layout->bucket_mode == BUCKETS_POSTPONED && !postpones_batches(layout->version->schema))
		assigner.bucket_counts = hash_map_create();
	return mem_copy(&assigner, sizeof(assigner));
}

int
assigner_max_rows(const BucketAssigner *assigner)
{
	if (assigner->layout->bucket_mode == BUCKETS_CROSS_PARTITION)
		return MAX_SET_KEYS;
	return assigner->index ? MAX_PROBED_HASHES : INT32_MAX;
}

static bool
is_based_on(const BucketAssigner *assigner, const TableVersion *version)
{
	return read_points_equal(assigner->basis, NOTHING_READ) ||
		   read_points_equal(assigner->basis, read_point_of(version));
}

bool
assigner_agrees_with(const BucketAssigner *assigner, const TableVersion *version)
{
	return !assigner->has_older_basis && is_based_on(assigner, version);
}

/* The latest snapshot is the one that the commit is most likely to find too. */
static const TableVersion *
consult_latest(BucketAssigner *assigner)
{
	const TableVersion *latest = version_at_latest(assigner->layout->version);

	assigner->has_older_basis |= !is_based_on(assigner, latest);
	assigner->basis = read_point_of(latest);
	return latest;
}

/* One snapshot serves all the partitions that a buffer brings for the first time. */
static const PartitionContents *
latest_contents(BucketAssigner *assigner, TableContents *table, Bytes partition)
{
	if (!table->version)
		table->version = consult_latest(assigner);
	return partition_contents(table, partition);
}

/* For stored keys that the transaction's index lacks.  Others must have added them since. */
static void
assign_newer_keys(const BucketAssigner *assigner, PartitionIndex *index, Bytes partition, int level,
				  const uint32_t *hashes, int count, int32_t *buckets)
{
	const TableVersion *start = assigner->layout->version;
	Arena *caller = arena_switch(arena_create("paimon newer index"));
	TableContents latest = {.version = version_at_latest(start)};
	PartitionIndex *newer = hash_index_load(hash_index_create(assigner->layout),
											partition_contents(&latest, partition));
	int32_t *found = mem_alloc(count * sizeof(int32_t));

	for (int i = 0; i < count; i++)
		found[i] = KNOWN_BUCKET;
	partition_index_assign(newer, level, hashes, count, found);
	for (int i = 0; i < count; i++)
	{
		if (buckets[i] != KNOWN_BUCKET)
			continue;
		if (found[i] == KNOWN_BUCKET &&
			read_points_equal(read_point_of(start), read_point_of(latest.version)))
			fail_incomplete_index(start, "It lacks the key of a row to be changed.");
		if (found[i] == KNOWN_BUCKET)
			report_conflict(start,
							"The key of a row to be changed is no longer in the hash index.");
		buckets[i] = found[i];
	}
	partition_index_assign(index, level, hashes, count, buckets);
	arena_delete(arena_switch(caller));
}

/* Whether the row is from an UPDATE or DELETE, which only "rowkind.field" leaves in doubt. */
static bool
changes_stored_row(const RowBuffer *buffer, int row)
{
	return buffer->rules->kind_column < 0 && row_buffer_kind(buffer, row) != ROW_INSERT;
}

static void
assign_by_index(BucketAssigner *assigner, TableContents *table, const RowBuffer *buffer,
				const PartitionRows *rows, int level, int32_t *buckets)
{
	PartitionIndex *index = hash_index_find(assigner->index, rows->partition);
	KeyRows keys =
		buffered_keys(buffer, assigner->layout->version->schema->key_type, rows->rows, rows->count);
	uint32_t *hashes = mem_alloc(rows->count * sizeof(uint32_t));

	if (!index)
		index = hash_index_load(assigner->index, latest_contents(assigner, table, rows->partition));
	hashes_of_keys(&keys, hashes);
	for (int i = 0; i < rows->count; i++)
		buckets[i] = changes_stored_row(buffer, rows->rows[i]) ? KNOWN_BUCKET : NO_BUCKET;
	partition_index_assign(index, level, hashes, rows->count, buckets);
	for (int i = 0; i < rows->count; i++)
	{
		if (buckets[i] == KNOWN_BUCKET)
			assign_newer_keys(assigner, index, rows->partition, level, hashes, rows->count,
							  buckets);
	}
	mem_free(hashes);
}

static int
bucket_count_of(BucketAssigner *assigner, TableContents *table, Bytes partition)
{
	if (!assigner->bucket_counts)
		return assigner->layout->total_buckets;

	const int *known = hash_map_get(assigner->bucket_counts, partition);

	if (known)
		return *known;

	int count = stored_bucket_count(latest_contents(assigner, table, partition));

	if (count == 0)
		count = postponed_bucket_count(assigner->layout->version->schema, 0, 0);

	Arena *caller = arena_switch(assigner->arena);
	int *kept = mem_copy(&count, sizeof(count));

	*hash_map_slot(assigner->bucket_counts, partition) = kept;
	arena_switch(caller);
	return count;
}

static void
assign_by_function(BucketAssigner *assigner, TableContents *table, const RowBuffer *buffer,
				   const PartitionRows *rows, int32_t *buckets)
{
	const BucketFunction *function = assigner->layout->bucket_function;
	int count = bucket_count_of(assigner, table, rows->partition);

	if (count > 0)
	{
		KeyRows keys = buffered_keys(buffer, bucket_key_type(function), rows->rows, rows->count);

		buckets_of_keys(function, &keys, count, buckets);
		return;
	}
	for (int i = 0; i < rows->count; i++)
		buckets[i] = count == BUCKET_POSTPONED ? BUCKET_POSTPONED : 0;
}

TableVersion *
assigner_view(const BucketAssigner *assigner, const TableVersion *version, DataFileList pending)
{
	TableVersion *view = version_at(version, version->snapshot);

	view->pending = pending;
	if (assigner->view_hook.amend)
		assigner->view_hook.amend(assigner->view_hook.arg, view);
	return view;
}

BucketRowsList
assigner_distribute(BucketAssigner *assigner, RowBuffer *buffer, RowSpans spans)
{
	PartitionRowsList partitions = group_by_partition(buffer, spans);
	BucketRowsList list = {0};
	TableContents table = {0};

	if (assigner->layout->bucket_mode == BUCKETS_CROSS_PARTITION)
	{
		DataFileList pending;

		pending_files_visible(assigner->files, UINT32_MAX, &pending);
		return distribute_moving_keys(assigner_view(assigner, consult_latest(assigner), pending),
									  buffer, spans, partitions);
	}
	for (int i = 0; i < partitions.count; i++)
	{
		const PartitionRows *rows = partitions.items[i];
		int32_t *buckets = mem_alloc(rows->count * sizeof(int32_t));

		if (assigner->index)
			assign_by_index(assigner, &table, buffer, rows, spans.items[0].stamp.level, buckets);
		else
			assign_by_function(assigner, &table, buffer, rows, buckets);
		group_by_bucket(rows, buckets, &list);
		mem_free(buckets);
		mem_free(rows->rows);
	}
	return list;
}

void
assigner_end_level(BucketAssigner *assigner, int level, bool committed)
{
	assigner->rollbacks += !committed;
	if (assigner->index)
		hash_index_end_level(assigner->index, level, committed);
}
