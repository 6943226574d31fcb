/*
 * lost_rows.c
 *	  The rows that a snapshot took from a keyed table by removing their records.
 *
 * Nothing records which they are.  So the buckets that it touched are read as they
 * were before, and each key is looked for in what is left.
 */
#include "table/follow/lost_rows.h"

#include "base/error.h"
#include "scan/system_fields.h"
#include "table/write/existing_keys.h"
#include "table/write/stored_rows.h"

typedef struct LostRows
{
	BatchReader reader;
	BatchReader *before;
	ExistingKeys *left;
	KeyShape in_scan;
	KeyShape in_table;
	int ncolumns; /* of the table */
} LostRows;

static bool
advance_lost_rows(BatchReader *reader)
{
	const LostRows *self = (LostRows *) reader;

	if (!batch_follow(reader, self->before))
		return false;

	uint16_t *lost = mem_new_array(uint16_t, reader->selection.count);
	Value *values = mem_new_array(Value, self->in_scan.type->nfields);
	Value *row = mem_new_array(Value, self->ncolumns);
	int count = 0;

	for (int i = 0; i < reader->selection.count; i++)
	{
		Bytes key = batch_key(self->before, self->in_scan, i, values);

		for (int j = 0; j < self->in_table.type->nfields; j++)
			row[self->in_table.positions[j]] = values[j];
		if (!existing_keys_contain(self->left, row, key))
			lost[count++] = (uint16_t) selection_row(reader->selection, i);
	}
	reader->selection = (Selection){lost, count};
	return true;
}

static const Vector *
lost_column(BatchReader *reader, int column)
{
	return batch_source_column(reader, ((LostRows *) reader)->before, column);
}

static TableVersion *
without_files(const TableVersion *version, BucketList buckets)
{
	static const RemovedRows whole = {.is_whole = true};
	TableVersion *rest = version_at(version, version->snapshot);
	HashMap *hidden = hash_map_create();

	for (int i = 0; i < buckets.count; i++)
	{
		for (int j = 0; j < buckets.items[i]->nfiles; j++)
			*hash_map_slot(hidden, data_file_id(buckets.items[i]->files[j])) = (void *) &whole;
	}
	rest->removed = hidden;
	rest->shows_level_0 = true;
	return rest;
}

static bool
has_new_vectors(const BucketFiles *bucket, const IndexManifest *before, const IndexManifest *after)
{
	for (int i = 0; after && i < bucket->nfiles; i++)
	{
		const DeletionRef *old = before ? index_manifest_find(before, bucket->files[i]) : NULL;
		const DeletionRef *new = index_manifest_find(after, bucket->files[i]);

		if (new && !(old && string_equal(old->index_name, new->index_name)))
			return true;
	}
	return false;
}

static SplitList *
plan_touched_buckets(const TableScan *scan, const TableVersion *after)
{
	const TableVersion *before = scan->branches[0].request.version;
	const IndexManifest *old_index = version_index_manifest(before);
	const IndexManifest *new_index = version_index_manifest(after);
	BucketList deleted = version_deleted_files(after, after->snapshot->delta_list);
	BucketList all = version_committed_files(before);
	HashMap *touched = hash_map_create();
	SplitList *splits = mem_new(SplitList);

	for (int i = 0; i < deleted.count; i++)
		*hash_map_slot(touched, bucket_identity(deleted.items[i]->partition,
												deleted.items[i]->bucket)) = touched;
	for (int i = 0; i < all.count; i++)
	{
		const BucketFiles *bucket = all.items[i];

		check_interrupts();
		if (hash_map_get(touched, bucket_identity(bucket->partition, bucket->bucket)) ||
			has_new_vectors(bucket, old_index, new_index))
			table_scan_plan_bucket(scan, bucket, old_index, splits);
	}
	return splits;
}

BatchReader *
lost_rows_open(const TableVersion *version, BucketList new_files, const DataType *row_type)
{
	static const BatchReaderOps ops = {advance_lost_rows, lost_column};
	const TableSchema *schema = version->schema;
	TableVersion *before =
		version_at(version, snapshot_require(version->table, version->snapshot->id - 1));
	Field *fields = mem_copy(row_type->fields, row_type->nfields * sizeof(Field));
	LostRows *self = mem_new(LostRows);

	for (int i = 0; i < row_type->nfields; i++)
		fields[i].id = fields[i].id == FIELD_ID_ROW_KIND ? NO_FIELD_ID : fields[i].id;
	self->in_table = key_shape_of(schema, schema->row_type);
	self->ncolumns = schema->row_type->nfields;
	row_type = type_with_key(type_row(fields, row_type->nfields), self->in_table.type);
	self->in_scan = key_shape_of(schema, row_type);

	/* Records at level 0 were given as changes when they were committed. */
	before->shows_level_0 = true;

	TableScan *scan = table_scan_create(
		&(ScanRequest){.version = before, .row_type = row_type, .counters = mem_new(ScanCounters)});

	batch_reader_init(&self->reader, &ops, row_type);
	self->before = table_scan_open(scan, split_list_next, plan_touched_buckets(scan, version));
	self->left = existing_keys_create(without_files(version, new_files));
	return &self->reader;
}
