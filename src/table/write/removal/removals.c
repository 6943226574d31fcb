/*
 * removals.c
 *	  The rows and partitions that a transaction has taken out of a table.
 *
 * A file's removals are kept apart by statement, as marks, so that a savepoint
 * can take them back and an earlier query does not see them.  They take about a
 * bit for each of the file's rows, or two bytes for each removed one if that is less.
 */
#include "table/write/removal/removals.h"

#include "base/bounds.h"
#include "base/error.h"
#include "table/read/split.h"

typedef struct Mark
{
	AddressedFile *file;
	uint32_t command;
	int level;
	bool is_whole;
	Roaring rows;
	struct Mark *previous; /* of any file */
	struct Mark *older;	   /* of this one */
} Mark;

Removals *
removals_create(void)
{
	Removals *removals = mem_new(Removals);

	*removals = (Removals){
		.arena = arena_current(), .by_key = hash_map_create(), .earliest_read = NOTHING_READ};
	return removals;
}

bool
removals_are_empty(const Removals *removals)
{
	return !removals->newest;
}

AddressedFile *
removals_find_file(const Removals *removals, const DataFile *file)
{
	return hash_map_get(removals->by_key, data_file_id(file));
}

static AddressedFile *
add_file(Removals *removals, const DataFile *file)
{
	Bytes key = data_file_id(file);
	Arena *caller = arena_switch(removals->arena);
	AddressedFile *added = mem_new(AddressedFile);

	if ((uint64_t) file->row_count >= (UINT64_C(1) << ROW_ADDRESS_BITS) - removals->next_address)
		fail(FAIL_LIMIT, "data file \"%s\" has too many rows to tell apart", file->name);
	*added = (AddressedFile){
		.file = split_copy(&(Split){.files = &(SplitFile){.file = file}, .nfiles = 1})->files->file,
		.first_address = removals->next_address,
		.stored_deletions = INT64_MAX,
	};
	*array_push(removals->files, removals->nfiles) = added;
	removals->next_address += file->row_count;
	*hash_map_slot(removals->by_key, key) = added;
	arena_switch(caller);
	return added;
}

AddressedFile *
removals_address_file(Removals *removals, const TableVersion *version, const DataFile *file)
{
	AddressedFile *found = removals_find_file(removals, file);
	const IndexManifest *index = version_index_manifest(version);
	const DeletionRef *stored = index ? index_manifest_find(index, file) : NULL;

	if (!found)
		found = add_file(removals, file);
	found->stored_deletions = LESSER(found->stored_deletions, stored ? stored->cardinality : 0);
	removals->earliest_read = read_point_earlier(removals->earliest_read, read_point_of(version));
	return found;
}

AddressedFile *
removals_file_at(const Removals *removals, uint64_t address)
{
	int low = 0;
	int high = removals->nfiles;

	if (address >= removals->next_address)
		fail(FAIL_BAD_VALUE, "a row to be changed has no known position");
	while (high - low > 1)
	{
		int middle = low + (high - low) / 2;

		if (removals->files[middle]->first_address <= address)
			low = middle;
		else
			high = middle;
	}
	return removals->files[low];
}

static Roaring
rows_before(const AddressedFile *file, uint32_t command)
{
	Roaring rows = {0};

	for (const Mark *mark = file->newest; mark; mark = mark->older)
	{
		if (mark->command < command)
			roaring_add_all(&rows, &mark->rows);
	}
	return rows;
}

static void
free_rows(Roaring *rows)
{
	for (int i = 0; i < rows->count; i++)
		mem_free((void *) rows->chunks[i].data.data);
	mem_free(rows->chunks);
	*rows = (Roaring){0};
}

static const Roaring *
all_rows(Removals *removals, AddressedFile *file)
{
	if (file->is_stale)
	{
		Arena *caller = arena_switch(removals->arena);

		file->rows = rows_before(file, UINT32_MAX);
		file->is_stale = false;
		arena_switch(caller);
	}
	return &file->rows;
}

static Mark *
mark_for(Removals *removals, AddressedFile *file, WriteStamp stamp)
{
	Mark *mark = file->newest;

	if (mark && mark->command == stamp.command && mark->level == stamp.level)
		return mark;
	mark = mem_new(Mark);
	*mark = (Mark){file, stamp.command, stamp.level, .previous = removals->newest,
				   .older = file->newest};
	return removals->newest = file->newest = mark;
}

RowFate
removals_remove_row(Removals *removals, uint64_t address, WriteStamp stamp)
{
	AddressedFile *file = removals_file_at(removals, address);
	uint64_t position = address - file->first_address;

	if (roaring_contains(all_rows(removals, file), position))
	{
		const Mark *mark = file->newest;

		while (!roaring_contains(&mark->rows, position))
			mark = mark->older;
		return mark->command == stamp.command ? FATE_CHANGED_BY_SAME : FATE_CHANGED_BY_LATER;
	}

	Arena *caller = arena_switch(removals->arena);

	roaring_add(&mark_for(removals, file, stamp)->rows, position);
	roaring_add(&file->rows, position);
	arena_switch(caller);
	return FATE_UNCHANGED;
}

static void
remove_file(Removals *removals, const TableVersion *version, const DataFile *file, WriteStamp stamp)
{
	AddressedFile *addressed = removals_address_file(removals, version, file);
	Arena *caller = arena_switch(removals->arena);

	mark_for(removals, addressed, stamp)->is_whole = true;
	arena_switch(caller);
	check_interrupts();
}

static void
note_partition(Removals *removals, const TableVersion *version, Bytes partition, WriteStamp stamp)
{
	Arena *caller = arena_switch(removals->arena);
	DroppedPartition dropped = {bytes_copy(partition), stamp, read_point_of(version)};

	*array_push(removals->dropped, removals->ndropped) = dropped;
	arena_switch(caller);
}

void
removals_drop_partitions(Removals *removals, const TableVersion *version, BucketList buckets,
						 DataFileList own_files, WriteStamp stamp)
{
	HashMap *partitions = hash_map_create();

	for (int i = 0; i < buckets.count; i++)
	{
		const BucketFiles *bucket = buckets.items[i];

		if (!hash_map_get(partitions, bucket->partition))
			note_partition(removals, version, bucket->partition, stamp);
		*hash_map_slot(partitions, bucket->partition) = partitions;
		for (int j = 0; j < bucket->nfiles; j++)
			remove_file(removals, version, bucket->files[j], stamp);
	}
	for (int i = 0; i < own_files.count; i++)
	{
		if (hash_map_get(partitions, own_files.items[i]->partition))
			remove_file(removals, version, own_files.items[i], stamp);
	}
}

FileRemoval
removals_of_file(Removals *removals, AddressedFile *file, uint32_t command)
{
	FileRemoval removal = {.file = file->file};
	bool sees_all = true;

	for (const Mark *mark = file->newest; mark; mark = mark->older)
	{
		removal.is_whole |= mark->is_whole && mark->command < command;
		sees_all &= mark->command < command;
	}
	removal.rows = sees_all ? *all_rows(removals, file) : rows_before(file, command);
	return removal;
}

void
removals_end_level(Removals *removals, int level, bool committed)
{
	for (Mark *mark = removals->newest; mark && mark->level >= level; mark = mark->previous)
	{
		mark->level = level - 1;
		if (committed)
			continue;
		removals->newest = mark->previous;
		mark->file->newest = mark->older;
		mark->file->is_stale = true;
		free_rows(&mark->file->rows);
		free_rows(&mark->rows);
	}
	for (int i = removals->ndropped - 1; i >= 0 && removals->dropped[i].stamp.level >= level; i--)
	{
		removals->dropped[i].stamp.level = level - 1;
		removals->ndropped -= !committed;
	}
}
