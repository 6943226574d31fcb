/*
 * append_compaction.c
 *	  Compacting one bucket of an append table.
 *
 * Small files are joined, and deleted rows left out.  Rows keep their order; with
 * buckets that order is promised to readers, so only neighbours are joined.  Exactly
 * the files that were read are replaced, so rows that arrive meanwhile are safe.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/bounds.h"
#include "base/error.h"
#include "base/sort.h"
#include "table/write/data_file.h"
#include "table/compact/compaction_rules.h"
#include "table/maintain/append_compaction.h"
#include "table/maintain/row_sort.h"
#include "table/write/removal/deletion_index.h"
#include "table/write/removal/file_rewrite.h"
#include "vector/value_parse.h"

#define DEFAULT_MIN_FILES 5

/* A piece ends once its input would fill this many files. */
#define FILES_IN_PIECE 4

/* A file up to this size is joined with any others, however small they are. */
#define CHEAP_FILE_SIZE (4 * MIB)

typedef struct Picker
{
	const WriteLayout *layout;
	const IndexManifest *index; /* may be NULL */
	bool is_full;
	int64_t small_file_size;
	int64_t min_files;
	double max_deleted_share;
} Picker;

/* Each group of files is rewritten as one. */
typedef struct Piece
{
	DataFileList *groups;
	int ngroups;
	double size;
	bool is_cut; /* there are files that it had no room for */
} Piece;

static Picker
picker_of(const CompactionRequest *request, const WriteLayout *layout)
{
	const TableVersion *version = layout->version;
	const Properties *options = &version->schema->options;
	const char *text = properties_get(options, "compaction.delete-ratio-threshold", "0.2");
	bool is_full = request->strategy == COMPACT_FULL;
	Value share;

	if (!value_parse(type_scalar(TYPE_DOUBLE), bytes_of_string(text), (TimeZone){0}, &share))
		fail(FAIL_BAD_OPTION,
			 "invalid value \"%s\" for option \"compaction.delete-ratio-threshold\"", text);
	return (Picker){
		.layout = layout,
		.index = version_index_manifest(version),
		.is_full = is_full,
		.small_file_size = small_file_size_of(layout),
		.min_files =
			is_full ? 2
					: properties_get_integer(options, "compaction.min.file-num", DEFAULT_MIN_FILES),
		.max_deleted_share = is_full ? -1 : share.real,
	};
}

static const DeletionRef *
deletions_of(const Picker *picker, const DataFile *file)
{
	return picker->index ? index_manifest_find(picker->index, file) : NULL;
}

static bool
has_too_many_deletions(const Picker *picker, const DataFile *file)
{
	const DeletionRef *deletions = deletions_of(picker, file);

	return deletions &&
		   (deletions->cardinality == NOT_RECORDED ||
			(double) deletions->cardinality > picker->max_deleted_share * (double) file->row_count);
}

/* Java's incremental clustering keeps the files that it has sorted above level 0. */
static bool
is_small(const Picker *picker, const DataFile *file)
{
	return file->size < picker->small_file_size && file->level == 0;
}

static int
compare_sizes(const void *a, const void *b, void *arg)
{
	return THREE_WAY(*(const int64_t *) a, *(const int64_t *) b);
}

/*
 * The largest file that is worth joining.  One that outweighs all the lesser ones
 * waits for more of them, or a trickle of rows would have it rewritten without end.
 */
static int64_t
size_limit(const Picker *picker, const BucketFiles *bucket)
{
	int64_t *sizes = mem_new_array(int64_t, bucket->nfiles);
	int count = 0;
	double lesser = 0;
	int64_t limit = CHEAP_FILE_SIZE;

	if (picker->is_full)
		return INT64_MAX;
	for (int i = 0; i < bucket->nfiles; i++)
	{
		if (is_small(picker, bucket->files[i]))
			sizes[count++] = bucket->files[i]->size;
	}
	sort_stably(sizes, count, sizeof(int64_t), compare_sizes, NULL);
	for (int i = 0; i < count; lesser += (double) sizes[i++])
	{
		if ((double) sizes[i] <= 2 * lesser)
			limit = GREATER(limit, sizes[i]);
	}
	return limit;
}

static int
compare_sequences(const void *a, const void *b, void *arg)
{
	return THREE_WAY((*(const DataFile *const *) a)->min_sequence,
					 (*(const DataFile *const *) b)->min_sequence);
}

static double
total_size(DataFileList files)
{
	double size = 0;

	for (int i = 0; i < files.count; i++)
		size += (double) files.items[i]->size;
	return size;
}

/* Adds the group to the piece, if that gains enough. */
static void
offer_group(const Picker *picker, DataFileList group, Piece *piece)
{
	double size = total_size(group);
	bool is_worth = group.count > 1 && (group.count >= picker->min_files ||
										size >= 2 * (double) picker->layout->target_file_size);

	for (int i = 0; i < group.count; i++)
		is_worth |= has_too_many_deletions(picker, group.items[i]);
	if (!is_worth)
		return;
	*array_push(piece->groups, piece->ngroups) = group;
	piece->size += size;
}

static Piece
pick_piece(const Picker *picker, const BucketFiles *bucket)
{
	const DataFile **files = mem_copy(bucket->files, bucket->nfiles * sizeof(DataFile *));
	bool is_ordered = picker->layout->bucket_mode != BUCKETS_UNAWARE;
	double room = FILES_IN_PIECE * (double) picker->layout->target_file_size;
	int64_t limit = size_limit(picker, bucket);
	DataFileList group = {0};
	double group_size = 0;
	Piece piece = {0};

	if (is_ordered)
		sort_stably(files, bucket->nfiles, sizeof(DataFile *), compare_sequences, NULL);
	for (int i = 0; i < bucket->nfiles && !piece.is_cut; i++)
	{
		const DataFile *file = files[i];

		check_interrupts_at(i);
		if ((is_small(picker, file) && file->size <= limit) || has_too_many_deletions(picker, file))
		{
			*array_push(group.items, group.count) = file;
			group_size += (double) file->size;
		}
		else if (is_ordered)
		{
			offer_group(picker, group, &piece);
			group = (DataFileList){0};
			group_size = 0;
		}
		piece.is_cut = GREATER(piece.size, group_size) >= room && i + 1 < bucket->nfiles;
	}
	offer_group(picker, group, &piece);
	return piece;
}

static SortOrder
order_of(const CompactionRequest *request, const WriteLayout *layout)
{
	const DataType *row_type = layout->version->schema->row_type;
	int *columns = mem_new_array(int, request->order_by.count);

	for (int i = 0; i < request->order_by.count; i++)
	{
		const char *name = request->order_by.items[i];

		if (layout->bucket_mode != BUCKETS_UNAWARE)
			fail_with(FAIL_UNSUPPORTED,
					  "The rows of its buckets keep the order in which they came.",
					  "Leave out the argument \"order_by\".",
					  "cannot sort Paimon table \"%s\", which has option \"bucket\"",
					  version_label(layout->version));

		/* It may have been dropped or renamed since the request was made. */
		columns[i] = type_find_field(row_type, name);
		if (columns[i] < 0)
			fail(FAIL_UNDEFINED_COLUMN, "column \"%s\" of Paimon table \"%s\" does not exist", name,
				 version_label(layout->version));
		if (type_is_nested(row_type->fields[columns[i]].type))
			fail(FAIL_UNSUPPORTED, "cannot sort by column \"%s\", which has type %s", name,
				 type_name(row_type->fields[columns[i]].type));
	}
	return (SortOrder){columns, request->order_by.count};
}

bool
append_compaction_is_due(const CompactionRequest *request, const WriteLayout *layout,
						 const BucketFiles *bucket)
{
	if (order_of(request, layout).count > 0)
		return true;

	Arena *caller = arena_switch(arena_create("paimon file picking"));
	Picker picker = picker_of(request, layout);
	bool is_due = pick_piece(&picker, bucket).ngroups > 0;

	arena_delete(arena_switch(caller));
	return is_due;
}

static DataFileList
rewrite_sorted(const RewriteInput *input, SortOrder order, Leftovers *leftovers)
{
	Arena *sorting = arena_create("paimon sorted rewrite");
	Arena *caller = arena_switch(sorting);
	BatchReader *rows = row_sort_open(rewrite_input_open(input, rewrite_row_type(input)), order,
									  (size_t) maintenance_work_mem * 1024);

	arena_switch(caller);

	DataFileList written = rewrite_rows(input, rows, leftovers);

	arena_delete(sorting);
	return written;
}

ChangeSet
append_compact_bucket(const CompactionRequest *request, const WriteLayout *layout,
					  const BucketFiles *bucket, Leftovers *leftovers, bool *has_more)
{
	Picker picker = picker_of(request, layout);
	SortOrder order = order_of(request, layout);
	DataFileList all = {bucket->files, bucket->nfiles};
	Piece piece = order.count > 0 ? (Piece){&all, .ngroups = 1} : pick_piece(&picker, bucket);
	DeletionIndex *vectors = deletion_index_begin(layout->version);
	ChangeSet changes = {.kind = SNAPSHOT_COMPACT};

	for (int i = 0; i < piece.ngroups; i++)
	{
		DataFileList group = piece.groups[i];
		RewriteInput input = {.layout = layout};

		for (int j = 0; j < group.count; j++)
		{
			rewrite_input_add(&input, group.items[j], deletions_of(&picker, group.items[j]), NULL);
			deletion_index_forget(vectors, group.items[j]);
		}
		data_file_list_add_all(&changes.removed, group);
		data_file_list_add_all(&changes.added, order.count > 0
												   ? rewrite_sorted(&input, order, leftovers)
												   : rewrite_files(&input, leftovers));
	}
	deletion_index_write(vectors, &changes, leftovers);

	/* A piece that gained nothing would be picked again for ever. */
	*has_more = piece.is_cut &&
				(changes.added.count < changes.removed.count || changes.removed_indexes.count > 0);
	return changes;
}
