/*
 * rival_rows.c
 *	  Rows that others have given our keys elsewhere, where keys move between partitions.
 */
#include "table/write/buckets/rival_rows.h"

#include "base/bounds.h"
#include "table/commit/commit_checks.h"
#include "table/write/buckets/key_set.h"
#include "table/write/buffered_file.h"
#include "table/write/data_file.h"
#include "table/write/pending_files.h"

#define MAX_BUFFERED_BYTES ((size_t) (16 * MIB))

typedef struct Search
{
	const WriteLayout *layout;
	RivalDeletions *deletions;

	/* By the key's number. */
	bool *is_seen;
	const DataFile **own_bucket; /* NULL if we leave the key no row */
	bool has_duplicate;

	RowBuffer *buffer; /* deletions for one bucket */
	const DataFile *buffered_bucket;
} Search;

static void
add_keys_of_file(KeySet *set, const WriteLayout *layout, const DataFile *file)
{
	const DataType *type = key_set_type(set);
	Arena *caller = arena_switch(arena_create("paimon file keys"));
	const int *positions = type_positions(type, layout->file_type);
	const Vector **columns = mem_new_array(const Vector *, type->nfields);
	uint32_t *numbers = mem_new_array(uint32_t, BATCH_ROWS);
	BatchReader *reader = data_file_read(layout, file);

	while (batch_next(reader))
	{
		for (int i = 0; i < type->nfields; i++)
			columns[i] = batch_column(reader, positions[i]);
		key_set_add(set, columns, reader->nrows, numbers);
	}
	arena_delete(arena_switch(caller));
}

static void
note_duplicates(void *arg, const KeyMatches *matches)
{
	Search *search = arg;

	for (int i = 0; i < matches->reader->selection.count; i++)
	{
		search->has_duplicate |= search->is_seen[matches->numbers[i]];
		search->is_seen[matches->numbers[i]] = true;
	}
}

static void
note_own_buckets(void *arg, const KeyMatches *matches)
{
	const Search *search = arg;

	for (int i = 0; i < matches->reader->selection.count; i++)
		search->own_bucket[matches->numbers[i]] = matches->bucket;
}

static void
write_file(const Search *search, DataFile *file, const BucketRows *rows, DataFileList *list)
{
	Leftovers *leftovers = search->deletions->leftovers;

	leftovers_add_data_file(leftovers, search->layout, file);
	write_buffered_file(file, search->buffer, rows, NULL, (DataFileList){0}, leftovers->arena);

	Arena *caller = arena_switch(leftovers->arena);

	*array_push(list->items, list->count) = file;
	arena_switch(caller);
}

static void
flush_deletions(const Search *search)
{
	RivalDeletions *deletions = search->deletions;
	const DataFile *bucket = search->buffered_bucket;
	Arena *arena = deletions->leftovers->arena;

	if (search->buffer->nrows == 0)
		return;

	Arena *caller = arena_switch(search->buffer->arena);
	BucketRows rows = all_buffered_rows(search->buffer);

	row_buffer_order(search->buffer, &rows);
	write_file(search, data_file_create(search->layout, bucket->partition, bucket->bucket, arena),
			   &rows, &deletions->files);
	if (deletions->needs_changelog)
		write_file(search,
				   changelog_file_create(search->layout, bucket->partition, bucket->bucket, arena),
				   &rows, &deletions->changelog);
	arena_switch(caller);
	row_buffer_clear(search->buffer);
}

static void
delete_rivals(void *arg, const KeyMatches *matches)
{
	Search *search = arg;
	BatchReader *reader = matches->reader;
	Arena *caller = arena_switch(reader->batch_arena);
	Value *values = mem_new_array(Value, reader->row_type->nfields);

	if (search->buffer->nrows > 0 &&
		(compare_file_buckets(search->buffered_bucket, matches->bucket) != 0 ||
		 arena_size(search->buffer->arena) > MAX_BUFFERED_BYTES))
		flush_deletions(search);
	search->buffered_bucket = matches->bucket;
	for (int i = 0; i < reader->selection.count; i++)
	{
		const DataFile *own = search->own_bucket[matches->numbers[i]];

		if (!own || compare_file_buckets(own, matches->bucket) == 0)
			continue;
		for (int column = 0; column < reader->row_type->nfields; column++)
			values[column] =
				vector_get(batch_column(reader, column), selection_row(reader->selection, i));
		row_buffer_add(search->buffer, ROW_DELETE, values);
	}
	arena_switch(caller);
}

/* A key may be in several sets, and its rival must be deleted once. */
static const TableVersion *
view_with_deletions(const TableVersion *view, DataFileList deletions)
{
	TableVersion *amended = version_at(view, view->snapshot);

	amended->pending = pending_records_with(view->pending, deletions);
	return amended;
}

static void
delete_rivals_of_keys(const WriteLayout *layout, const KeySet *set, const TableVersion *view,
					  RivalDeletions *deletions)
{
	Search search = {layout, deletions, .is_seen = mem_new_array(bool, key_set_count(set))};

	key_set_search(set, view, key_set_type(set), note_duplicates, &search);
	if (!search.has_duplicate)
		return;
	if (layout->rules.engine != ENGINE_DEDUPLICATE || layout->rules.ignore_delete)
		report_conflict(
			view, "Another transaction has put one of its keys in another partition or bucket.");
	search.own_bucket = mem_new_array(const DataFile *, key_set_count(set));
	search.buffer = row_buffer_create(layout);
	key_set_search(set, version_at(view, NULL), key_set_type(set), note_own_buckets, &search);
	key_set_search(set, view, layout->version->schema->row_type, delete_rivals, &search);
	flush_deletions(&search);
}

void
delete_rival_rows(const WriteLayout *layout, DataFileList files, const TableVersion *view,
				  RivalDeletions *deletions)
{
	for (int next = 0; next < files.count;)
	{
		Arena *caller = arena_switch(arena_create("paimon key check"));
		KeySet *set = key_set_create(layout->version);

		while (next < files.count && key_set_count(set) < MAX_SET_KEYS)
			add_keys_of_file(set, layout, files.items[next++]);
		delete_rivals_of_keys(layout, set, view_with_deletions(view, deletions->files), deletions);
		arena_delete(arena_switch(caller));
	}
}
