/*
 * sequences.c
 *	  The sequence numbers of new files.
 */
#include "table/write/sequences.h"

#include "base/error.h"
#include "spec/binary_row.h"
#include "spec/bucket.h"
#include "table/commit/commit_checks.h"
#include "table/write/data_file.h"
#include "table/write/placement.h"

/* Files may share a number, but each new one must then be compared with them all. */
#define MAX_SHARERS 16

/* A bucket's highest number, and the files that have it. */
typedef struct Highest
{
	int64_t number; /* -1 if there is no file */
	const DataFile *files[MAX_SHARERS];
	int nfiles;
} Highest;

typedef struct CommittedBucket
{
	DataFileList files;
	Highest highest;
	struct CommittedBucket *next; /* of its partition */
} CommittedBucket;

typedef struct CommittedPartition
{
	CommittedBucket *buckets;
	bool is_checked;
} CommittedPartition;

struct Sequences
{
	const WriteLayout *layout;
	HashMap *buckets;
	HashMap *partitions;
};

static void
note_numbers(Highest *highest, DataFileList files)
{
	for (int i = 0; i < files.count; i++)
	{
		const DataFile *file = files.items[i];

		if (file->max_sequence >= PENDING_SEQUENCE_BASE)
			fail(FAIL_LIMIT, "data file \"%s\" leaves too few sequence numbers", file->name);
		if (file->max_sequence > highest->number)
		{
			highest->number = file->max_sequence;
			highest->nfiles = 0;
		}
		if (file->max_sequence == highest->number && highest->nfiles < MAX_SHARERS)
			highest->files[highest->nfiles++] = file;
	}
}

Sequences *
sequences_load(const WriteLayout *layout, const TableVersion *version,
			   const PartitionSet *partitions)
{
	Sequences *sequences = mem_new(Sequences);

	*sequences = (Sequences){layout, hash_map_create(), hash_map_create()};

	/* Without buckets the numbers mean nothing, and every writer starts at 0. */
	if (layout->bucket_mode == BUCKETS_UNAWARE)
		return sequences;

	BucketList live = partitions ? partition_set_committed_files(partitions, version)
								 : version_committed_files(version);

	for (int i = 0; i < live.count; i++)
	{
		const BucketFiles *files = live.items[i];
		void **slot = hash_map_slot(sequences->partitions, files->partition);
		CommittedPartition *partition = *slot ? *slot : mem_new(CommittedPartition);
		CommittedBucket *bucket = mem_new(CommittedBucket);

		check_interrupts();
		*bucket =
			(CommittedBucket){{files->files, files->nfiles}, {.number = -1}, partition->buckets};
		note_numbers(&bucket->highest, bucket->files);
		partition->buckets = bucket;
		*slot = partition;
		*hash_map_slot(sequences->buckets, bucket_identity(files->partition, files->bucket)) =
			bucket;
	}
	return sequences;
}

static NORETURN void
fail_other_bucket_count(const WriteLayout *layout, const DataFile *file)
{
	/* If the table was rescaled after the layout was made, a retry is all that it takes. */
	require_same_table(layout, version_reload(layout->version));
	fail_with(FAIL_UNSUPPORTED,
			  string_format("The option is %d, but the partition was written with %d.",
							layout->total_buckets, file->total_buckets),
			  "Rewrite the partition with paimon.rescale().",
			  "cannot write to Paimon table \"%s\", whose option \"bucket\" has changed",
			  version_label(layout->version));
}

static void
require_same_buckets(const WriteLayout *layout, DataFileList files)
{
	const TableSchema *schema = layout->version->schema;

	for (int i = 0; i < files.count; i++)
	{
		const DataFile *file = files.items[i];

		if (layout->total_buckets > 0 && file->total_buckets > 0 &&
			file->total_buckets != layout->total_buckets)
			fail_other_bucket_count(layout, file);

		/* A writer with another hash gets most keys wrong, so a sample will show it. */
		if ((i == 0 || i == files.count - 1) &&
			file_is_misplaced(bucket_function_of_file(schema, file), schema, file))
			fail_misplaced(layout->version, file);
	}
}

static const CommittedBucket *
bucket_of(Sequences *sequences, const DataFile *file)
{
	static const CommittedBucket empty = {.highest.number = -1};
	CommittedPartition *partition = hash_map_get(sequences->partitions, file->partition);
	const CommittedBucket *found =
		hash_map_get(sequences->buckets, bucket_identity(file->partition, file->bucket));

	if (partition && !partition->is_checked)
	{
		for (const CommittedBucket *bucket = partition->buckets; bucket; bucket = bucket->next)
			require_same_buckets(sequences->layout, bucket->files);
		partition->is_checked = true;
	}
	return found ? found : &empty;
}

/* Whether one of the others has that number or a higher one, and must come before the file. */
static bool
has_rival(const WriteLayout *layout, const DataFile *file, int64_t number, DataFileList others)
{
	const DataType *key_type = layout->version->schema->key_type;

	for (int i = 0; i < others.count; i++)
	{
		const DataFile *other = others.items[i];

		if (other->max_sequence >= number &&
			(!layout->is_keyed || data_files_overlap(key_type, file, other)))
			return true;
	}
	return false;
}

int64_t
sequences_next(Sequences *sequences, const DataFile *file, DataFileList earlier)
{
	Highest highest = bucket_of(sequences, file)->highest;

	note_numbers(&highest, earlier);

	bool may_share = highest.number >= 0 && highest.nfiles < MAX_SHARERS &&
					 !has_rival(sequences->layout, file, highest.number,
								(DataFileList){highest.files, highest.nfiles});

	return may_share ? highest.number : highest.number + 1;
}

bool
sequences_allow(Sequences *sequences, const DataFile *file, DataFileList earlier)
{
	const WriteLayout *layout = sequences->layout;

	return !has_rival(layout, file, file->min_sequence, bucket_of(sequences, file)->files) &&
		   !has_rival(layout, file, file->min_sequence, earlier);
}
