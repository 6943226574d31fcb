/*
 * small_files.c
 *	  Merging the small files of a transaction that reads between its writes.
 *
 * Each read ends a file, and every later read must look at it.  So a bucket's
 * newest files are merged whenever none of them outweighs those after it.  Their
 * number then grows with the logarithm of the rows, as does the number of times
 * that a row is written.
 */
#include "table/write/small_files.h"

#include "base/bounds.h"
#include "table/write/buffered_file.h"
#include "table/write/data_file.h"
#include "table/write/folding.h"

#define MIN_PARTS 4

/* What it costs to open a file at all, in bytes of rows. */
#define MIN_WEIGHT (2 * KIB)

/* The rows are merged in memory. */
#define MAX_MERGED_WEIGHT (8 * MIB)

/* How many of the newest files of a chain to merge. */
static int
count_parts(const PendingFile *pending, int level, MergeGuard guard)
{
	int64_t total = 0;
	int count = 0;

	for (; pending && pending->stamp.level == level; pending = pending->previous)
	{
		int64_t weight = GREATER(pending->plain_size, MIN_WEIGHT);

		/* The second may be a little larger than the first, or equal files would never merge. */
		if (total + weight > MAX_MERGED_WEIGHT || (count > 0 && weight > total + total / 4))
			break;
		if (guard.allows && !guard.allows(guard.arg, pending))
			break;
		total += weight;
		count++;
	}
	return count;
}

/* The file is in no chain yet. */
static PendingFile *
write_run(PendingFiles *files, Sequences *sequences, const RowBuffer *buffer, const BucketRows *run,
		  const PendingFile *model, DataFileList older)
{
	const WriteLayout *layout = buffer->layout;
	DataFile *file =
		data_file_create(layout, model->file->partition, model->file->bucket, files->arena);
	PendingFile *merged = pending_files_add(files, file, model->stamp);

	merged->last_command = model->last_command;
	merged->plain_size = write_buffered_file(file, buffer, run, sequences, older, files->arena);
	return merged;
}

/* The newest file, as if it had the rows of them all. */
static PendingFile
unite_stamps(const PendingFile *part, int nparts)
{
	PendingFile all = *part;

	for (int i = 0; i < nparts; i++, part = part->previous)
	{
		all.stamp.command = LESSER(all.stamp.command, part->stamp.command);
		all.last_command = GREATER(all.last_command, part->last_command);
	}
	return all;
}

static void
merge_newest(const WriteLayout *layout, PendingFiles *files, Sequences *sequences,
			 const PendingFile *newest, int nparts)
{
	DataFileList chain = pending_chain_records(newest);
	DataFileList older = {chain.items, chain.count - nparts};
	RowBuffer *buffer = row_buffer_create(layout);

	for (int i = older.count; i < chain.count; i++)
		load_buffered_file(buffer, chain.items[i]);

	BucketRows all = all_buffered_rows(buffer);
	BucketRows *rows = &all;
	BucketRowsList runs = {.items = &rows, .count = 1};

	if (layout->is_keyed)
	{
		row_buffer_order(buffer, rows);
		runs = fold_rows(buffer, rows);
	}
	if (runs.count > nparts / 2)
		return;

	PendingFile model = unite_stamps(newest, nparts);
	PendingFile **merged = mem_new_array(PendingFile *, runs.count);

	for (int i = 0; i < runs.count; i++)
	{
		merged[i] = write_run(files, sequences, buffer, runs.items[i], &model, older);
		older.items[older.count++] = merged[i]->file;
	}

	/* A query that sees only some of the parts finds them through each of the runs in turn. */
	pending_file_link(merged[0], nparts);
	for (int i = 1; i < runs.count; i++)
	{
		pending_file_link(merged[i], 0);
		merged[i]->newest_part = merged[i - 1];
	}
}

void
small_files_merge(const WriteLayout *layout, PendingFiles *files, Sequences *sequences)
{
	for (int i = 0; i < files->nbuckets && files->all.count > 0; i++)
	{
		const PendingFile *newest = files->buckets[i]->newest;

		/* The merged file goes at the end of the list, so it cannot be of an outer level. */
		int nparts =
			count_parts(newest, files->all.items[files->all.count - 1]->stamp.level, files->guard);

		if (nparts < MIN_PARTS)
			continue;

		Arena *caller = arena_switch(arena_create("paimon file merge"));

		merge_newest(layout, files, sequences, newest, nparts);
		arena_delete(arena_switch(caller));
	}
}

void
small_files_remove_parts(const WriteLayout *layout, const PendingFiles *files)
{
	Arena *caller = arena_switch(arena_create("paimon file removal"));
	StringList uris = {0};

	for (int i = 0; i < files->all.count; i++)
	{
		if (files->all.items[i]->is_superseded)
			data_file_add_uris(layout, files->all.items[i]->file, &uris);
	}
	remove_unused_files(layout->version->table->dir.io, uris);
	arena_delete(arena_switch(caller));
}
