/*
 * split.c
 *	  Measuring splits, and copying them between processes.
 *
 * Each struct travels as it is in memory, followed by what its pointers lead
 * to.  One set of functions walks them for both directions.
 */
#include "table/read/split.h"

#include "base/cursor.h"
#include "base/error.h"
#include "base/memory.h"

/* Has an output when writing, an input when reading, and neither when merely copying. */
typedef struct Channel
{
	ByteBuffer *output;
	ByteCursor *input;
} Channel;

int64_t
split_size(const Split *split)
{
	Int128 size = 0;

	for (int i = 0; i < split->nfiles; i++)
		size += split->files[i].file->size;
	return (int64_t) LESSER(size / split->npieces, INT64_MAX / 1024);
}

double
split_record_count(const Split *split)
{
	double count = 0;

	for (int i = 0; i < split->nfiles; i++)
	{
		const SplitFile *member = &split->files[i];
		double rows = (double) member->file->row_count;

		if (member->deletions && member->deletions->cardinality != NOT_RECORDED)
			rows -= (double) member->deletions->cardinality;
		count = split->kind == SPLIT_SLICES ? GREATER(count, rows) : count + rows;
	}
	return count / split->npieces;
}

/*
 * Returns a private copy of the block, in either direction.  When reading, the
 * pointer is the writer's, and tells only whether there is a block.
 */
static void *
transfer(Channel *channel, const void *block, size_t size)
{
	if (!block)
		return NULL;
	if (channel->input)
		return mem_copy(cursor_take(channel->input, size).data, size);
	if (channel->output)
		buffer_append(channel->output, bytes_of(block, size));
	return mem_copy(block, size);
}

static void
transfer_bytes(Channel *channel, Bytes *bytes)
{
	bytes->data = transfer(channel, bytes->data, bytes->length);
}

static void
transfer_string(Channel *channel, const char **string)
{
	size_t size = *string && !channel->input ? strlen(*string) + 1 : 0;

	size = *(size_t *) transfer(channel, &size, sizeof(size));
	*string = transfer(channel, *string, size);
}

static const StringList *
transfer_strings(Channel *channel, const StringList *source)
{
	StringList *list = transfer(channel, source, sizeof(StringList));

	if (!list)
		return NULL;
	list->items = transfer(channel, list->items, list->count * sizeof(char *));
	for (int i = 0; i < list->count; i++)
		transfer_string(channel, &list->items[i]);
	return list;
}

static void
transfer_stats(Channel *channel, StoredStats *stats)
{
	transfer_bytes(channel, &stats->min_values);
	transfer_bytes(channel, &stats->max_values);
	stats->null_counts =
		transfer(channel, stats->null_counts, stats->nnull_counts * sizeof(int64_t));
}

static void
transfer_member(Channel *channel, SplitFile *member)
{
	DataFile *file = transfer(channel, member->file, sizeof(DataFile));
	DeletionRef *deletions = transfer(channel, member->deletions, sizeof(DeletionRef));

	transfer_bytes(channel, &file->partition);
	transfer_string(channel, &file->name);
	transfer_bytes(channel, &file->min_key);
	transfer_bytes(channel, &file->max_key);
	transfer_stats(channel, &file->key_stats);
	transfer_stats(channel, &file->value_stats);
	file->extra_files = *transfer_strings(channel, &file->extra_files);
	transfer_bytes(channel, &file->embedded_index);
	file->value_stats_columns = transfer_strings(channel, file->value_stats_columns);
	transfer_string(channel, &file->external_path);
	file->written_columns = transfer_strings(channel, file->written_columns);
	if (deletions)
	{
		transfer_string(channel, &deletions->index_name);
		transfer_string(channel, &deletions->external_path);
		transfer_bytes(channel, &deletions->pending);
	}
	member->file = file;
	member->deletions = deletions;
}

static Split *
transfer_split(Channel *channel, const Split *source)
{
	Split *split = transfer(channel, source, sizeof(Split));

	split->files = transfer(channel, split->files, split->nfiles * sizeof(SplitFile));
	for (int i = 0; i < split->nfiles; i++)
	{
		check_interrupts();
		transfer_member(channel, &split->files[i]);
	}
	return split;
}

Split *
split_copy(const Split *split)
{
	return transfer_split(&(Channel){0}, split);
}

void
split_serialize(const Split *split, ByteBuffer *buffer)
{
	Channel channel = {.output = buffer};

	buffer_reserve(buffer, 0);

	Arena *scratch = arena_create("paimon split copy");
	Arena *caller = arena_switch(scratch);

	transfer_split(&channel, split);
	arena_switch(caller);
	arena_delete(scratch);
}

Split *
split_deserialize(Bytes bytes)
{
	ByteCursor input = cursor_over(bytes);
	Channel channel = {.input = &input};
	Split present = {0};

	return transfer_split(&channel, &present);
}
