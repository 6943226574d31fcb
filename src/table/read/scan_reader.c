/*
 * scan_reader.c
 *	  The rows of a sequence of splits.
 *
 * On a remote store the next splits are started early, in two stages: first
 * their files' metadata is requested, and later they are opened, which requests
 * their first rows.  The look-ahead starts small and doubles with each
 * split, so that a query with a LIMIT wastes little.
 */
#include "base/bounds.h"
#include "table/merge/merge.h"
#include "table/read/prune.h"
#include "table/read/slices.h"
#include "table/read/table_format.h"

#define FIRST_SPLITS_AHEAD 8
#define MAX_SPLITS_AHEAD 32
#define MAX_BYTES_AHEAD (64 * MIB)

/* Of one split; a long run's later files wait for their turn. */
#define MAX_FILES_PREFETCHED 32

typedef struct StartedSplit
{
	Arena *arena;
	const Split *split;
	FileHandle *handles;
	BatchReader *reader; /* NULL until it is opened */
} StartedSplit;

typedef struct ScanReader
{
	BatchReader reader;
	TableScan *scan;
	SplitSource source;
	void *source_arg;
	bool source_ended;

	StartedSplit queue[MAX_SPLITS_AHEAD]; /* the first is being read */
	int nqueued;
	int window; /* how many should be */
	bool is_remote;
} ScanReader;

const Split *
split_list_next(void *list)
{
	SplitList *splits = list;

	if (splits->count == 0)
		return NULL;
	splits->count--;
	return splits->items++;
}

static bool
is_worth_reading(const BranchScan *scan, const Split *split)
{
	/* The split may have been planned without conditions that are known only now. */
	if (split_may_match(scan, split) &&
		(split->kind != SPLIT_FILE ||
		 file_index_allows(scan, split->files[0].file, scan->skip.predicate)))
		return true;
	scan->request.counters->files_skipped += split->piece == 0 ? split->nfiles : 0;
	return false;
}

static void
start_next_split(ScanReader *self)
{
	Arena *caller = arena_switch(self->reader.arena);
	Arena *arena = arena_create("paimon split");

	arena_switch(arena);

	const Split *split = self->source(self->source_arg);
	const BranchScan *scan = split ? &self->scan->branches[split->branch] : NULL;

	self->source_ended = !split;
	if (split && is_worth_reading(scan, split))
	{
		FileHandle *handles = mem_new_array(FileHandle, split->nfiles);

		for (int i = 0; i < split->nfiles; i++)
		{
			handles[i].member = &split->files[i];
			if (split->kind != SPLIT_SLICES && i < MAX_FILES_PREFETCHED &&
				file_may_match(scan, split->files[i].file, scan->key_skip.predicate))
				self->is_remote = file_handle_prefetch(scan, &handles[i]);
		}
		self->queue[self->nqueued++] = (StartedSplit){arena, split, handles, NULL};
		arena = NULL;
	}
	arena_switch(caller);
	if (arena)
		arena_delete(arena);
}

static BatchReader *
open_single_file(BranchScan *scan, const Split *split, FileHandle *handle)
{
	const TableFormat *format = scan->request.version->format;
	const DataFile *file = split->files[0].file;
	FileRequest request = {
		.row_type = scan->request.row_type,
		.predicate = scan->request.predicate,
		.skip = &scan->skip,
		.drops_retractions = scan->rules.engine != ENGINE_NONE && file->retraction_count != 0 &&
							 scan->request.view != VIEW_AUDIT_LOG,
	};

	if (split->npieces > 1)
	{
		int64_t length = file->size / split->npieces + 1;

		request.portion = (ByteRange){length * split->piece, length};
	}
	return (format ? format->open_file : file_reader_open)(scan, handle, &request);
}

static void
open_split(const ScanReader *self, StartedSplit *started)
{
	const Split *split = started->split;
	BranchScan *scan = &self->scan->branches[split->branch];
	Arena *caller = arena_switch(started->arena);

	if (split->kind == SPLIT_FILE)
		started->reader = open_single_file(scan, split, started->handles);
	else if (split->kind == SPLIT_MERGE)
		started->reader = merge_reader_open(scan, split, started->handles);
	else
		started->reader = slices_reader_open(scan, split, started->handles);
	arena_switch(caller);
}

static int64_t
bytes_ahead(const ScanReader *self, int nsplits)
{
	int64_t bytes = 0;

	for (int i = 1; i < nsplits; i++)
		bytes += split_size(self->queue[i].split);
	return bytes;
}

static void
fill_queue(ScanReader *self)
{
	while (!self->source_ended && self->nqueued < (self->is_remote ? self->window : 1) &&
		   bytes_ahead(self, self->nqueued) < MAX_BYTES_AHEAD)
	{
		check_interrupts();
		start_next_split(self);
	}

	/* The nearer half has had time to receive its metadata, so opening it will not wait. */
	for (int i = 0; i < (self->nqueued + 1) / 2 && bytes_ahead(self, i + 1) < MAX_BYTES_AHEAD; i++)
	{
		if (!self->queue[i].reader)
			open_split(self, &self->queue[i]);
	}
	self->window = LESSER(self->window * 2, MAX_SPLITS_AHEAD);
}

static bool
scan_advance(BatchReader *reader)
{
	ScanReader *self = (ScanReader *) reader;

	if (self->nqueued == 0)
		fill_queue(self);
	while (self->nqueued > 0 && !batch_follow(reader, self->queue[0].reader))
	{
		arena_delete(self->queue[0].arena);
		memmove(self->queue, self->queue + 1, --self->nqueued * sizeof(StartedSplit));
		fill_queue(self);
	}
	return self->nqueued > 0;
}

static const Vector *
scan_column(BatchReader *reader, int column)
{
	return batch_source_column(reader, ((ScanReader *) reader)->queue[0].reader, column);
}

static const Vector *
scan_field(BatchReader *reader, int column, int field)
{
	return batch_field(((ScanReader *) reader)->queue[0].reader, column, field);
}

BatchReader *
table_scan_open(TableScan *scan, SplitSource source, void *arg)
{
	static const BatchReaderOps ops = {scan_advance, scan_column};
	ScanReader *self = mem_new(ScanReader);

	batch_reader_init(&self->reader, &ops, scan->branches[0].request.row_type);
	self->reader.field = scan_field;
	self->scan = scan;
	self->source = source;
	self->source_arg = arg;
	self->window = FIRST_SPLITS_AHEAD;
	return &self->reader;
}

const Split *
table_scan_current_split(const BatchReader *reader)
{
	return ((const ScanReader *) reader)->queue[0].split;
}
