/*
 * row_tracking.c
 *	  The row ids of new files.
 *
 * A row's id is its file's first id plus its position, and its sequence number is
 * the id of the snapshot that adds it.  Both are only in the manifest, so a commit
 * that loses a race takes new ones without rewriting its files.  An updated row has
 * its old id in the file, which overrides the one that its position would give it.
 */
#include "table/commit/row_tracking.h"

#include "base/error.h"
#include "base/memory.h"

DataFileList
row_tracking_assign(const TableVersion *latest, DataFileList files, int64_t *next_row_id)
{
	const TableSnapshot *previous = latest->snapshot;
	DataFileList assigned = {0};

	*next_row_id = previous && previous->next_row_id != NOT_RECORDED ? previous->next_row_id : 0;
	for (int i = 0; i < files.count; i++)
	{
		DataFile *file = mem_copy(files.items[i], sizeof(DataFile));

		*array_push(assigned.items, assigned.count) = file;
		if (file->source != FILE_FROM_APPEND || file->first_row_id != NOT_RECORDED)
			continue;
		file->min_sequence = file->max_sequence = previous ? previous->id + 1 : 1;
		if (file->written_columns && string_list_find(*file->written_columns, "_ROW_ID") >= 0)
			continue;
		file->first_row_id = *next_row_id;
		require_intact(*next_row_id >= 0 &&
						   !__builtin_add_overflow(*next_row_id, file->row_count, next_row_id),
					   "the table has no row ids left");
	}
	return assigned;
}
