/*
 * sequences.c
 *	  The next free sequence number of each bucket.
 */
#include "table/write/sequences.h"

#include "base/error.h"
#include "table/live_files.h"

struct Sequences
{
	const WriteLayout *layout;
	Arena *arena;
	HashMap *counters;
	HashMap *misfits; /* for a partition with another bucket count, a file that says so */
};

static int64_t *
counter_of(Sequences *sequences, Bytes partition, int bucket)
{
	void **slot = hash_map_slot(sequences->counters, bucket_identity(partition, bucket));

	if (!*slot)
	{
		Arena *caller = arena_switch(sequences->arena);

		*slot = mem_new(int64_t);
		arena_switch(caller);
	}
	return *slot;
}

Sequences *
sequences_load(const WriteLayout *layout, const TableVersion *version)
{
	Sequences *sequences = mem_new(Sequences);

	*sequences = (Sequences){layout, arena_current(), hash_map_create(), hash_map_create()};

	/* Without buckets the numbers mean nothing, and every writer starts at 0. */
	if (!layout->bucket_function)
		return sequences;

	BucketList buckets = version_live_files(version, NULL, NULL);

	for (int i = 0; i < buckets.count; i++)
	{
		const BucketFiles *bucket = buckets.items[i];
		int64_t *counter = counter_of(sequences, bucket->partition, bucket->bucket);

		check_interrupts();
		for (int j = 0; j < bucket->nfiles; j++)
		{
			const DataFile *file = bucket->files[j];

			if (file->max_sequence >= PENDING_SEQUENCE_BASE)
				fail(FAIL_LIMIT, "data file \"%s\" leaves too few sequence numbers", file->name);
			*counter = GREATER(*counter, file->max_sequence + 1);
			if (file->total_buckets > 0 && file->total_buckets != layout->total_buckets)
				*hash_map_slot(sequences->misfits, file->partition) = (void *) file;
		}
	}
	return sequences;
}

int64_t *
sequences_counter(Sequences *sequences, const DataFile *file)
{
	const DataFile *misfit = hash_map_get(sequences->misfits, file->partition);

	if (misfit)
		fail_with(FAIL_UNSUPPORTED,
				  string_format("The option is %d, but the partition was written with %d.",
								file->total_buckets, misfit->total_buckets),
				  "Rescale the partition with INSERT OVERWRITE in Flink or Spark.",
				  "cannot write to Paimon table \"%s\", whose option \"bucket\" has changed",
				  version_label(sequences->layout->version));
	return counter_of(sequences, file->partition, file->bucket);
}
