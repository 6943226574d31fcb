/*
 * relocation.c
 *	  Moving the records of an uncommitted file to other buckets of its partition.
 */
#include "table/write/buckets/relocation.h"

#include <xxhash.h>

#include "base/error.h"
#include "table/write/data_file.h"
#include "table/write/rolling_writer.h"

/* Each has an encoder in memory.  For more, the file is read again. */
#define TARGETS_AT_ONCE 16

typedef struct KeyReader
{
	BatchReader *reader;
	const DataFile *file;
	const int *positions;
	KeyRows keys; /* of the current batch */
	int64_t done; /* rows before it */
} KeyReader;

typedef struct Target
{
	int bucket;
	RollingWriter *writer;
} Target;

/* The arrays that go with a file have as many elements as its record states. */
static bool
next_batch(BatchReader *reader, const DataFile *file, int64_t done)
{
	bool has_batch = batch_next(reader);

	require_intact(has_batch ? done + reader->nrows <= file->row_count : done == file->row_count,
				   "data file \"%s\" does not have the rows that were written to it", file->name);
	return has_batch;
}

static KeyReader
open_keys(const WriteLayout *layout, const DataFile *file, const DataType *type)
{
	int32_t *rows = mem_new_array(int32_t, BATCH_ROWS);

	for (int i = 0; i < BATCH_ROWS; i++)
		rows[i] = i;
	return (KeyReader){data_file_read(layout, file), file, type_positions(type, layout->file_type),
					   (KeyRows){type, mem_new_array(const Vector *, type->nfields), rows, 0}, 0};
}

static bool
next_keys(KeyReader *reader)
{
	reader->done += reader->keys.count;
	if (!next_batch(reader->reader, reader->file, reader->done))
		return false;
	for (int i = 0; i < reader->keys.type->nfields; i++)
		((const Vector **) reader->keys.columns)[i] =
			batch_column(reader->reader, reader->positions[i]);
	reader->keys.count = reader->reader->nrows;
	return true;
}

void
file_key_hashes(const WriteLayout *layout, const DataFile *file, uint32_t *hashes)
{
	Arena *caller = arena_switch(arena_create("paimon file keys"));
	KeyReader reader = open_keys(layout, file, layout->version->schema->key_type);

	while (next_keys(&reader))
		hashes_of_keys(&reader.keys, hashes + reader.done);
	arena_delete(arena_switch(caller));
}

void
file_key_buckets(const WriteLayout *layout, const DataFile *file, int total_buckets,
				 int32_t *buckets)
{
	Arena *caller = arena_switch(arena_create("paimon file keys"));
	KeyReader reader = open_keys(layout, file, bucket_key_type(layout->bucket_function));

	while (next_keys(&reader))
		buckets_of_keys(layout->bucket_function, &reader.keys, total_buckets,
						buckets + reader.done);
	arena_delete(arena_switch(caller));
}

/* The least bucket in the array that is above that one, or -1. */
static int
next_bucket(const int32_t *buckets, int64_t count, int after)
{
	int least = -1;

	check_interrupts();
	for (int64_t i = 0; i < count; i++)
	{
		if (buckets[i] > after && (least < 0 || buckets[i] < least))
			least = buckets[i];
	}
	return least;
}

static void
copy_records(const WriteLayout *layout, const DataFile *file, const int32_t *buckets,
			 const Target *targets, int ntargets)
{
	Arena *caller = arena_switch(arena_create("paimon relocation"));
	BatchReader *reader = data_file_read(layout, file);
	uint16_t *rows = mem_new_array(uint16_t, BATCH_ROWS);

	for (int64_t done = 0; next_batch(reader, file, done); done += reader->nrows)
	{
		/* A column is decoded once, and only for the rows that are selected by then. */
		for (int i = 0; i < layout->file_type->nfields; i++)
			batch_column(reader, i);
		for (const Target *target = targets; target < targets + ntargets; target++)
		{
			reader->selection = (Selection){rows, 0};
			for (int row = 0; row < reader->nrows; row++)
			{
				if (buckets[done + row] == target->bucket)
					rows[reader->selection.count++] = (uint16_t) row;
			}
			rolling_writer_append(target->writer, reader);
		}
	}
	arena_delete(arena_switch(caller));
}

void
relocate_records(const WriteLayout *layout, const DataFile *file, bool is_changelog,
				 const int32_t *buckets, Leftovers *leftovers, Relocation *relocation)
{
	uint64_t digest = XXH64(buckets, file->row_count * sizeof(int32_t), 0);
	int bucket = next_bucket(buckets, file->row_count, -1);
	DataFileList copies = {0};

	if (relocation->copies.count > 0 && relocation->digest == digest)
		return;
	*relocation = (Relocation){0};
	if (bucket == file->bucket && next_bucket(buckets, file->row_count, bucket) < 0)
		return;

	Arena *caller = arena_switch(leftovers->arena);
	RollingTarget where = {.layout = layout,
						   .partition = file->partition,
						   .source = FILE_FROM_APPEND,
						   .is_changelog = is_changelog,
						   .expected_rows = file->row_count,
						   .leftovers = leftovers};

	while (bucket >= 0)
	{
		Target targets[TARGETS_AT_ONCE];
		int ntargets = 0;

		for (; bucket >= 0 && ntargets < TARGETS_AT_ONCE;
			 bucket = next_bucket(buckets, file->row_count, bucket))
		{
			where.bucket = bucket;
			targets[ntargets++] = (Target){bucket, rolling_writer_open(&where, layout->file_type)};
		}
		copy_records(layout, file, buckets, targets, ntargets);
		for (int i = 0; i < ntargets; i++)
			data_file_list_add_all(&copies, rolling_writer_finish(targets[i].writer));
	}
	arena_switch(caller);
	*relocation = (Relocation){copies, digest};
}
