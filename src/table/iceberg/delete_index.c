/*
 * delete_index.c
 *	  Which of an Iceberg snapshot's delete files apply to a data file.
 *
 * Position deletes apply to files of their own sequence number or a lower one,
 * and equality deletes only to lower ones.  Both stay within their partition,
 * but for equality deletes without one, which apply to the whole table.
 */
#include "table/iceberg/delete_index.h"

#include "base/buffer.h"

/* The delete files of one data file, of one partition, or of the whole table. */
typedef struct DeleteScope
{
	LiveEntryList vectors;
	LiveEntryList positions;
	EqualityGroup **groups;
	int ngroups;
} DeleteScope;

struct DeleteIndex
{
	HashMap *by_path;
	HashMap *by_partition;
	DeleteScope whole_table;
};

static Bytes
partition_key(int32_t spec_id, Bytes partition)
{
	ByteBuffer key = buffer_create(sizeof(spec_id) + partition.length);

	buffer_append(&key, bytes_of(&spec_id, sizeof(spec_id)));
	buffer_append(&key, partition);
	return buffer_bytes(&key);
}

static DeleteScope *
scope_for(HashMap *scopes, Bytes key)
{
	void **slot = hash_map_slot(scopes, key);

	if (!*slot)
		*slot = mem_new(DeleteScope);
	return *slot;
}

static Bytes
equality_columns(const IcebergEntry *entry)
{
	return bytes_of(entry->equality_ids, entry->nequality_ids * sizeof(int32_t));
}

static void
add_equality_file(DeleteIndex *index, const LiveEntry *live)
{
	bool is_global = partition_spec_is_void(live->spec);
	DeleteScope *scope =
		is_global
			? &index->whole_table
			: scope_for(index->by_partition, partition_key(live->spec->id, live->entry->partition));
	EqualityGroup *group = NULL;

	for (int i = 0; i < scope->ngroups && !group; i++)
	{
		if (bytes_equal(equality_columns(scope->groups[i]->files.items[0].entry),
						equality_columns(live->entry)))
			group = scope->groups[i];
	}
	if (!group)
	{
		group = *array_push(scope->groups, scope->ngroups) = mem_new(EqualityGroup);
		group->partition = is_global ? NULL : scope;
	}
	*array_push(group->files.items, group->files.count) = *live;
	group->last_sequence = GREATER(group->last_sequence, live->sequence);
}

/* The one data file that a position delete file is about; no data if there may be several. */
static Bytes
only_path(const IcebergEntry *entry)
{
	const ColumnMetrics *paths = iceberg_entry_metrics(entry, FIELD_ID_DELETED_PATH);

	if (entry->referenced_path)
		return bytes_of_string(entry->referenced_path);
	return paths && paths->upper.data && bytes_equal(paths->lower, paths->upper) ? paths->lower
																				 : (Bytes){0};
}

static void
add_position_file(DeleteIndex *index, const LiveEntry *live)
{
	const IcebergEntry *entry = live->entry;
	bool is_vector = string_equal(entry->format, "puffin");
	Bytes path = only_path(entry);
	DeleteScope *scope =
		path.data ? scope_for(index->by_path, path)
				  : scope_for(index->by_partition, partition_key(live->spec->id, entry->partition));
	LiveEntryList *list = is_vector ? &scope->vectors : &scope->positions;

	require_intact(!is_vector || (entry->referenced_path && list->count == 0),
				   "a deletion vector in \"%s\" names no data file, or one that has another",
				   entry->path);
	*array_push(list->items, list->count) = *live;
}

DeleteIndex *
delete_index_load(const ScanRequest *request)
{
	LiveEntryList files = iceberg_live_entries(request, true);

	if (files.count == 0)
		return NULL;

	DeleteIndex *index = mem_new(DeleteIndex);

	index->by_path = hash_map_create();
	index->by_partition = hash_map_create();
	for (int i = 0; i < files.count; i++)
	{
		check_interrupts();
		if (files.items[i].entry->content == CONTENT_EQUALITY_DELETES)
			add_equality_file(index, &files.items[i]);
		else
			add_position_file(index, &files.items[i]);
	}
	return index;
}

static bool
may_name(const IcebergEntry *entry, Bytes path)
{
	const ColumnMetrics *paths = iceberg_entry_metrics(entry, FIELD_ID_DELETED_PATH);

	return !paths || ((!paths->lower.data || bytes_compare(paths->lower, path) <= 0) &&
					  (!paths->upper.data || bytes_compare(path, paths->upper) <= 0));
}

static void
collect(FileDeletes *deletes, const DeleteScope *scope, const DataFile *file, int most_positions)
{
	LiveEntryList *positions = &deletes->positions;

	if (!scope)
		return;
	if (scope->vectors.count > 0 && scope->vectors.items[0].sequence >= file->min_sequence)
		deletes->vector = &scope->vectors.items[0];
	for (int i = 0;
		 i < scope->positions.count && !deletes->vector && positions->count < most_positions; i++)
	{
		const LiveEntry *live = &scope->positions.items[i];

		check_interrupts_at(i);
		if (live->sequence >= file->min_sequence &&
			may_name(live->entry, bytes_of_string(file->external_path)))
			*array_push(positions->items, positions->count) = *live;
	}
	for (int i = 0; i < scope->ngroups; i++)
	{
		if (scope->groups[i]->last_sequence > file->min_sequence)
			*array_push(deletes->groups, deletes->ngroups) = scope->groups[i];
	}
}

FileDeletes
delete_index_find(const DeleteIndex *index, const DataFile *file, int most_positions)
{
	FileDeletes deletes = {0};

	if (!index)
		return deletes;
	collect(&deletes, hash_map_get(index->by_path, bytes_of_string(file->external_path)), file,
			most_positions);
	collect(&deletes,
			hash_map_get(index->by_partition, partition_key(file->bucket, file->partition)), file,
			most_positions);
	collect(&deletes, &index->whole_table, file, most_positions);
	return deletes;
}
