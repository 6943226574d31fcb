/*
 * placement.c
 *	  Whether stored rows are in the buckets to which their changes would go.
 */
#include "table/write/placement.h"

#include "base/error.h"
#include "spec/binary_row.h"
#include "spec/bucket.h"
#include "table/write/write_layout.h"

void
fail_misplaced(const TableVersion *version, const DataFile *file)
{
	fail_with(FAIL_UNSUPPORTED,
			  string_format("The writer of file \"%s\" in bucket %d did not place keys as Paimon's "
							"Java library does, so a change would not replace its row.",
							file->name, file->bucket),
			  "Copy the rows to a new table, made with paimon.create_table.",
			  "cannot change Paimon table \"%s\", which has rows in the wrong bucket",
			  version_label(version));
}

/* Partitions are told apart by their bytes, not by their values. */
static bool
partition_is_as_ours(const TableVersion *version, const DataFile *file)
{
	const DataType *type = version->schema->partition_type;

	return bytes_equal(file->partition,
					   binary_row_encode(type, binary_row_decode(file->partition, type).items));
}

static bool
rows_hash_to(const BucketFunction *function, const DataFile *file, BatchReader *reader)
{
	const DataType *key_type = bucket_key_type(function);
	const int *columns = type_positions(key_type, reader->row_type);
	Value *key = mem_new_array(Value, key_type->nfields);

	for (int i = 0; i < reader->selection.count; i++)
	{
		int row = selection_row(reader->selection, i);

		for (int field = 0; field < key_type->nfields; field++)
		{
			/* Without its whole key no row can be changed. */
			if (columns[field] < 0)
				return true;
			key[field] = vector_get(batch_column(reader, columns[field]), row);
		}
		if (bucket_of_key(function, key, file->total_buckets) != file->bucket)
			return false;
	}
	return true;
}

void
require_rows_in_place(const TableVersion *version, const DataFile *file, BatchReader *reader)
{
	Arena *caller = arena_switch(reader->batch_arena);
	const BucketFunction *function = bucket_function_of_file(version->schema, file);

	if (!partition_is_as_ours(version, file) || (function && !rows_hash_to(function, file, reader)))
		fail_misplaced(version, file);
	arena_switch(caller);
}
