/*
 * row_sort.c
 *	  Sorting rows that may not fit in memory.
 *
 * An external merge sort.  A run is stored in chunks, of a size that lets a merge
 * hold one of each of its runs.
 */
#include "table/maintain/row_sort.h"

#include "base/error.h"
#include "base/sort.h"
#include "base/temp_file.h"
#include "compute/column_store.h"
#include "compute/spill_format.h"
#include "vector/gather.h"

#define MERGE_WIDTH 64

/* A store's vectors double as they grow, and have a limit of their own. */
#define MIN_STORE_BYTES ((size_t) (256 * KIB))
#define MAX_STORE_BYTES ((size_t) (32 * MIB))

typedef struct StoredRun
{
	int64_t next; /* the offset of its first chunk that was not read */
	int64_t end;
} StoredRun;

typedef struct Sorter
{
	const DataType *row_type;
	SortOrder order;
	Arena *arena;
	int chunk_rows;
	TempFile *file; /* NULL until the first run */
	StoredRun *runs;
	int nruns;
} Sorter;

typedef struct SortedStore
{
	BatchReader reader;
	const Sorter *sorter;
	ColumnStore *store;
	Value *keys;	/* of each row, one after another */
	uint32_t *rows; /* in order */
	int next;
} SortedStore;

typedef struct RunCursor
{
	StoredRun run;
	Arena *arena;
	ChunkBatch chunk;
	int row;
	Value *key; /* of that row */
} RunCursor;

typedef struct RunMerge
{
	BatchReader reader;
	const Sorter *sorter;
	RunCursor cursors[MERGE_WIDTH];
	int ncursors;
	int queue[MERGE_WIDTH]; /* the cursors that have rows, the one with the least key last */
	int nqueued;
	RunCursor *exhausted; /* its chunk ended the current batch; or NULL */
	RowOrigin origins[BATCH_ROWS];
} RunMerge;

static void
load_key(const Sorter *sorter, Vector *const *columns, int row, Value *key)
{
	for (int i = 0; i < sorter->order.count; i++)
		key[i] = vector_get(columns[sorter->order.columns[i]], row);
}

static int
compare_keys(const Sorter *sorter, const Value *a, const Value *b)
{
	int order = 0;

	for (int i = 0; i < sorter->order.count && order == 0; i++)
		order = value_compare(sorter->row_type->fields[sorter->order.columns[i]].type, a[i], b[i]);
	return order;
}

static int
compare_stored_rows(const void *a, const void *b, void *arg)
{
	const SortedStore *self = arg;
	size_t width = self->sorter->order.count;

	return compare_keys(self->sorter, &self->keys[*(const uint32_t *) a * width],
						&self->keys[*(const uint32_t *) b * width]);
}

static bool
advance_store(BatchReader *reader)
{
	SortedStore *self = (SortedStore *) reader;

	reader->position = self->next;
	reader->nrows = LESSER(self->store->count - self->next, self->sorter->chunk_rows);
	self->next += reader->nrows;
	return reader->nrows > 0;
}

static const Vector *
store_column(BatchReader *reader, int column)
{
	const SortedStore *self = (SortedStore *) reader;

	return vector_take(self->store->columns[column], self->rows + reader->position, reader->nrows,
					   reader->selection);
}

static BatchReader *
sort_store(const Sorter *sorter, ColumnStore *store)
{
	static const BatchReaderOps ops = {advance_store, store_column};
	size_t width = sorter->order.count;
	SortedStore *self = mem_new(SortedStore);

	self->sorter = sorter;
	self->store = store;
	self->keys = mem_new_array(Value, store->count * width);
	self->rows = mem_new_array(uint32_t, store->count);
	for (int row = 0; row < store->count; row++)
	{
		check_interrupts_at(row);
		self->rows[row] = row;
		load_key(sorter, store->columns, row, &self->keys[row * width]);
	}
	sort_stably(self->rows, store->count, sizeof(uint32_t), compare_stored_rows, self);
	batch_reader_init(&self->reader, &ops, sorter->row_type);
	return &self->reader;
}

/* Each chunk follows its length. */
static StoredRun
write_run(Sorter *sorter, BatchReader *rows)
{
	ByteBuffer chunk = buffer_create(0);
	StoredRun run = {-1, -1};

	while (batch_next(rows))
	{
		Arena *caller = arena_switch(rows->batch_arena);

		chunk.length = 0;
		buffer_extend(&chunk, sizeof(uint64_t));
		chunk_write(sorter->row_type, batch_all_columns(rows), rows->selection, &chunk);
		store_le64(chunk.data, chunk.length - sizeof(uint64_t));
		arena_switch(caller);

		int64_t offset = temp_file_append(sorter->file, buffer_bytes(&chunk));

		run = (StoredRun){run.next < 0 ? offset : run.next, offset + (int64_t) chunk.length};
	}
	return run;
}

static bool
load_chunk(const Sorter *sorter, RunCursor *cursor)
{
	uint8_t header[sizeof(uint64_t)];

	arena_reset(cursor->arena);
	cursor->chunk = (ChunkBatch){0};
	if (cursor->run.next == cursor->run.end)
		return false;
	temp_file_read(sorter->file, cursor->run.next, header, sizeof(header));

	Arena *caller = arena_switch(cursor->arena);
	size_t length = load_le64(header);
	uint8_t *data = mem_alloc(length);
	ByteCursor in = cursor_over(bytes_of(data, length));

	temp_file_read(sorter->file, cursor->run.next + (int64_t) sizeof(header), data, length);
	cursor->run.next += (int64_t) (sizeof(header) + length);
	cursor->chunk.columns = mem_new_array(Vector *, sorter->row_type->nfields);
	for (int i = 0; i < sorter->row_type->nfields; i++)
		cursor->chunk.columns[i] = vector_create(sorter->row_type->fields[i].type, 0);
	if (!chunk_read(sorter->row_type, &in, &cursor->chunk))
		fail(FAIL_IO, "could not read back the rows of a sort");
	mem_free(data);
	cursor->row = 0;
	arena_switch(caller);
	return true;
}

/* With so few runs, a sorted array does as well as a heap.  Of equal keys, the earlier run's wins.
 */
static void
enqueue(RunMerge *self, RunCursor *cursor)
{
	int index = (int) (cursor - self->cursors);
	int low = 0;
	int high = self->nqueued;

	load_key(self->sorter, cursor->chunk.columns, cursor->row, cursor->key);
	while (low < high)
	{
		int middle = low + (high - low) / 2;
		int other = self->queue[middle];
		int order = compare_keys(self->sorter, self->cursors[other].key, cursor->key);

		if (order > 0 || (order == 0 && other > index))
			low = middle + 1;
		else
			high = middle;
	}
	memmove(&self->queue[low + 1], &self->queue[low], (self->nqueued++ - low) * sizeof(int));
	self->queue[low] = index;
}

static bool
advance_merge(BatchReader *reader)
{
	RunMerge *self = (RunMerge *) reader;

	if (self->exhausted && load_chunk(self->sorter, self->exhausted))
		enqueue(self, self->exhausted);
	self->exhausted = NULL;
	reader->nrows = 0;
	while (self->nqueued > 0 && !self->exhausted && reader->nrows < self->sorter->chunk_rows)
	{
		int least = self->queue[--self->nqueued];
		RunCursor *cursor = &self->cursors[least];

		self->origins[reader->nrows++] = (RowOrigin){least, cursor->row++};
		if (cursor->row < cursor->chunk.nrows)
			enqueue(self, cursor);
		else
			self->exhausted = cursor;
	}
	return reader->nrows > 0;
}

static const Vector *
merge_column(BatchReader *reader, int column)
{
	const RunMerge *self = (RunMerge *) reader;
	const Vector *sources[MERGE_WIDTH] = {0};

	for (int i = 0; i < self->ncursors; i++)
	{
		if (self->cursors[i].chunk.columns)
			sources[i] = self->cursors[i].chunk.columns[column];
	}
	return vector_gather(reader->row_type->fields[column].type, sources, self->origins,
						 reader->nrows, reader->selection);
}

/* Of as many runs as it can take, from that one on. */
static BatchReader *
merge_runs(const Sorter *sorter, int first)
{
	static const BatchReaderOps ops = {advance_merge, merge_column};
	RunMerge *self = mem_new(RunMerge);

	self->sorter = sorter;
	self->ncursors = LESSER(sorter->nruns - first, MERGE_WIDTH);
	for (int i = 0; i < self->ncursors; i++)
	{
		self->cursors[i] = (RunCursor){sorter->runs[first + i], arena_create("paimon sorted run"),
									   .key = mem_new_array(Value, sorter->order.count)};
		if (load_chunk(sorter, &self->cursors[i]))
			enqueue(self, &self->cursors[i]);
	}
	batch_reader_init(&self->reader, &ops, sorter->row_type);
	return &self->reader;
}

static void
reduce_runs(Sorter *sorter)
{
	int nmerged = 0;

	for (int first = 0; first < sorter->nruns; first += MERGE_WIDTH)
	{
		Arena *caller = arena_switch(arena_create("paimon sort merge"));
		StoredRun merged = write_run(sorter, merge_runs(sorter, first));

		sorter->runs[nmerged++] = merged;
		arena_delete(arena_switch(caller));
	}
	sorter->nruns = nmerged;
}

/* False if the source has ended. */
static bool
fill_store(const Sorter *sorter, ColumnStore *store, BatchReader *source, size_t budget)
{
	size_t key_size = sorter->order.count * sizeof(Value) + 2 * sizeof(uint32_t);

	while (arena_size(store->arena) + store->count * key_size < budget || store->count == 0)
	{
		if (!batch_next(source))
			return false;

		Arena *caller = arena_switch(source->batch_arena);

		column_store_append(store, batch_all_columns(source), source->selection);
		arena_switch(caller);
	}
	return true;
}

BatchReader *
row_sort_open(BatchReader *source, SortOrder order, size_t memory)
{
	size_t budget = GREATER(LESSER(memory / 2, MAX_STORE_BYTES), MIN_STORE_BYTES);
	Sorter *sorter = mem_new(Sorter);

	*sorter = (Sorter){source->row_type, order, arena_current(), .chunk_rows = BATCH_ROWS};
	for (bool has_more = true; has_more;)
	{
		Arena *run_arena = arena_create("paimon sort");

		arena_switch(run_arena);

		ColumnStore *store = column_store_create(sorter->row_type);

		has_more = fill_store(sorter, store, source, budget);
		if (has_more)
			sorter->chunk_rows = GREATER(LESSER(store->count / MERGE_WIDTH, sorter->chunk_rows), 1);

		BatchReader *sorted = sort_store(sorter, store);

		arena_switch(sorter->arena);
		if (!has_more && sorter->nruns == 0)
			return sorted;
		if (!sorter->file)
			sorter->file = temp_file_create_in_arena();

		StoredRun *run = array_push(sorter->runs, sorter->nruns);

		arena_switch(run_arena);
		*run = write_run(sorter, sorted);
		arena_delete(arena_switch(sorter->arena));
	}
	while (sorter->nruns > MERGE_WIDTH)
		reduce_runs(sorter);
	return merge_runs(sorter, 0);
}
