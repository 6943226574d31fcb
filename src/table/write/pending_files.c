/*
 * pending_files.c
 *	  The data files that a transaction has written to a table and not yet committed.
 */
#include "table/write/pending_files.h"

#include "table/live_files.h"

PendingFiles *
pending_files_create(void)
{
	PendingFiles *files = mem_new(PendingFiles);

	files->arena = arena_current();
	files->by_identity = hash_map_create();
	return files;
}

PendingFile *
pending_files_add(PendingFiles *files, DataFile *file, WriteStamp stamp)
{
	void **slot = hash_map_slot(files->by_identity, bucket_identity(file->partition, file->bucket));
	Arena *caller = arena_switch(files->arena);
	PendingFile *pending = mem_new(PendingFile);

	if (!*slot)
	{
		PendingBucket *bucket = mem_new(PendingBucket);

		*array_push(files->buckets, files->nbuckets) = bucket;
		*slot = bucket;
	}
	*pending = (PendingFile){file, stamp, stamp.command, .bucket = *slot, .is_superseded = true};
	*array_push(files->all.items, files->all.count) = pending;
	arena_switch(caller);
	return pending;
}

void
pending_files_add_copy(PendingFiles *files, const DataFile *file)
{
	PendingFile *copy = pending_files_add(files, (DataFile *) file, (WriteStamp){.level = 1});
	PendingFile **items = files->all.items;

	/* It outlasts savepoints, as a cursor that reads it may. */
	memmove(items + 1, items, (files->all.count - 1) * sizeof(PendingFile *));
	items[0] = copy;
	files->ncopies++;
}

void
pending_file_link(PendingFile *pending, int nparts)
{
	pending->previous = pending->bucket->newest;
	pending->newest_part = nparts > 0 ? pending->previous : NULL;
	for (int i = 0; i < nparts; i++)
	{
		pending->previous->is_superseded = true;
		pending->previous = pending->previous->previous;
	}
	pending->is_superseded = false;
	pending->bucket->newest = pending;
}

static PendingFileList
chain_oldest_first(PendingFile *newest)
{
	PendingFileList chain = {0};

	for (const PendingFile *pending = newest; pending; pending = pending->previous)
		chain.count++;
	chain.items = mem_new_array(PendingFile *, chain.count);
	for (int i = chain.count; newest; newest = newest->previous)
		chain.items[--i] = newest;
	return chain;
}

DataFileList
pending_chain_records(const PendingFile *newest)
{
	PendingFileList chain = chain_oldest_first((PendingFile *) newest);
	DataFileList records = {mem_new_array(const DataFile *, chain.count), chain.count};

	for (int i = 0; i < chain.count; i++)
		records.items[i] = chain.items[i]->file;
	return records;
}

DataFileList
pending_records_with(DataFileList older, DataFileList newer)
{
	DataFileList records = {0};

	for (int i = 0; i < older.count + newer.count; i++)
	{
		DataFile *file = mem_copy(i < older.count ? older.items[i] : newer.items[i - older.count],
								  sizeof(DataFile));

		file->is_pending = true;
		file->min_sequence = file->max_sequence = PENDING_SEQUENCE_BASE + i;
		*array_push(records.items, records.count) = file;
	}
	return records;
}

bool
pending_files_visible(const PendingFiles *files, uint32_t command, DataFileList *visible)
{
	DataFileList newest_first = {0};

	for (int i = files->nbuckets - 1; i >= 0; i--)
	{
		for (const PendingFile *pending = files->buckets[i]->newest; pending;)
		{
			bool is_straddled =
				pending->stamp.command < command && pending->last_command >= command;

			if (is_straddled && !pending->newest_part)
				return false;
			if (pending->last_command < command)
				*array_push(newest_first.items, newest_first.count) = pending->file;
			pending = is_straddled ? pending->newest_part : pending->previous;
		}
	}

	DataFileList oldest_first = {0};

	for (int i = newest_first.count - 1; i >= 0; i--)
		*array_push(oldest_first.items, oldest_first.count) = newest_first.items[i];
	*visible = pending_records_with(oldest_first, (DataFileList){0});
	return true;
}

PendingFileList
pending_files_current(const PendingFiles *files)
{
	PendingFileList current = {0};

	for (int i = 0; i < files->nbuckets; i++)
	{
		PendingFileList chain = chain_oldest_first(files->buckets[i]->newest);

		for (int j = 0; j < chain.count; j++)
			*array_push(current.items, current.count) = chain.items[j];
	}
	for (int i = 0; i < files->all.count; i++)
	{
		if (files->all.items[i]->is_changelog)
			*array_push(current.items, current.count) = files->all.items[i];
	}
	return current;
}

void
pending_files_release(PendingFiles *files, int level)
{
	for (int i = files->all.count - 1; i >= 0 && files->all.items[i]->stamp.level >= level; i--)
		files->all.items[i]->stamp.level = level - 1;
}

PendingFileList
pending_files_roll_back(PendingFiles *files, int level)
{
	PendingFileList *all = &files->all;
	int old_count = all->count;

	/* A merged file has the level of its parts, so they all go together. */
	while (all->count > 0 && all->items[all->count - 1]->stamp.level >= level)
	{
		const PendingFile *pending = all->items[--all->count];

		if (pending->bucket->newest == pending)
			pending->bucket->newest = pending->previous;
	}
	files->ncopies = LESSER(files->ncopies, all->count);
	return (PendingFileList){old_count > 0 ? all->items + all->count : NULL,
							 old_count - all->count};
}
