/*
 * changelog_files.c
 *	  Joining the small changelog files of a transaction that reads between its writes.
 *
 * No query reads them before the commit, so unlike data files they are joined only then.
 */
#include "table/write/changelog_files.h"

#include "base/bounds.h"
#include "base/sort.h"
#include "table/write/buffered_file.h"
#include "table/write/data_file.h"

/* The rows are sorted in memory. */
#define MAX_JOINED_BYTES (8 * MIB)

static int
compare_buckets(const void *a, const void *b, void *arg)
{
	return compare_file_buckets((*(const PendingFile *const *) a)->file,
								(*(const PendingFile *const *) b)->file);
}

static const DataFile *
join_files(const WriteLayout *layout, PendingFile *const *parts, int count, Leftovers *leftovers)
{
	Arena *caller = arena_current();
	const DataFile *last = parts[count - 1]->file;
	DataFile *file = changelog_file_create(layout, last->partition, last->bucket, caller);

	arena_switch(arena_create("paimon changelog join"));

	RowBuffer *buffer = row_buffer_create(layout);

	for (int i = 0; i < count; i++)
	{
		load_buffered_file(buffer, parts[i]->file);
		file->min_sequence = GREATER(file->min_sequence, parts[i]->file->min_sequence);
	}

	BucketRows rows = all_buffered_rows(buffer);

	row_buffer_order(buffer, &rows);
	leftovers_add_data_file(leftovers, layout, file);
	write_buffered_file(file, buffer, &rows, NULL, (DataFileList){0}, caller);
	arena_delete(arena_switch(caller));
	return file;
}

DataFileList
join_changelog_files(const WriteLayout *layout, PendingFileList files, Leftovers *leftovers,
					 StringList *replaced)
{
	PendingFileList parts = {0};
	DataFileList joined = {0};

	for (int i = 0; i < files.count; i++)
	{
		if (files.items[i]->is_changelog)
			*array_push(parts.items, parts.count) = files.items[i];
	}
	sort_stably(parts.items, parts.count, sizeof(PendingFile *), compare_buckets, NULL);
	for (int first = 0, end; first < parts.count; first = end)
	{
		const DataFile *file = parts.items[first]->file;
		int64_t bytes = parts.items[first]->plain_size;

		for (end = first + 1; end < parts.count; end++)
		{
			bytes += parts.items[end]->plain_size;
			if (bytes > MAX_JOINED_BYTES || compare_file_buckets(file, parts.items[end]->file) != 0)
				break;
		}
		if (end - first > 1)
			file = join_files(layout, parts.items + first, end - first, leftovers);
		for (int i = first; end - first > 1 && i < end; i++)
			data_file_add_uris(layout, parts.items[i]->file, replaced);
		*array_push(joined.items, joined.count) = file;
	}
	return joined;
}
