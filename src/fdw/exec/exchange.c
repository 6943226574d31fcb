/*
 * exchange.c
 *	  Rows that the processes of a parallel plan hand to each other.
 *
 * Each partition is a list of blocks in the query's shared memory. Once a sender
 * has used its share of that, its blocks only point into a file of its own.
 *
 * A process waits only for others that are sending, and those return no tuples
 * meanwhile. So none can be blocked on its queue to the leader, which rules out
 * the deadlock that nodeHashjoin.c describes. One that comes late need not wait.
 */
#include "postgres.h"

#include <fcntl.h>

#include "storage/barrier.h"
#include "storage/buffile.h"
#include "storage/spin.h"
#include "utils/wait_event.h"

#include "base/buffer.h"
#include "base/compat.h"
#include "compute/row_loops.h"
#include "fdw/exec/exchange.h"

/* The first phase of both barriers. A process that attaches in a later one has no work left. */
#define PHASE_RUNNING 0

/* Spills begin at seed 0, and must be able to divide a partition further. */
#define PARTITION_SEED UINT64_MAX

#define IN_MEMORY (-1)
#define MARKS_PER_WORD 32

typedef struct Block
{
	dsa_pointer next;
	size_t length;
	int sender; /* whose file it is in, or IN_MEMORY */
	int file_segment;
	off_t file_offset;
	char data[FLEXIBLE_ARRAY_MEMBER];
} Block;

typedef struct SharedExchange
{
	dsm_handle segment;
	int nprocesses;
	SharedFileSet files;

	Barrier sending;
	Barrier marking; /* never waited for, since its processes return tuples */
	pg_atomic_uint32 nsenders;
	pg_atomic_uint32 next_partition; /* for exchange_take_partition() */
	pg_atomic_uint64 nrows;
	dsa_pointer_atomic marks; /* a bit for each row; allocated when first needed */

	slock_t lock; /* protects the lists until all rows have been sent */
	dsa_pointer partitions[PARTITION_COUNT];
} SharedExchange;

struct Exchange
{
	SharedExchange *shared;
	dsa_area *area;
	Workspace *workspace;
	BufFile **files; /* for each sender, NULL unless it is open */

	int sender;				/* this process's number among the senders */
	size_t bytes_in_memory; /* of the blocks that it has sent */
};

typedef struct BlockCursor
{
	Exchange *exchange;
	int partition;
	bool has_begun;
	dsa_pointer next;
	ByteBuffer copy; /* of a block that is in a file */
} BlockCursor;

Size
exchange_shared_size(void)
{
	return sizeof(SharedExchange);
}

static void
init_shared_state(SharedExchange *shared)
{
	BarrierInit(&shared->sending, 0);
	BarrierInit(&shared->marking, 0);
	pg_atomic_init_u32(&shared->nsenders, 0);
	pg_atomic_init_u32(&shared->next_partition, 0);
	pg_atomic_init_u64(&shared->nrows, 0);
	dsa_pointer_atomic_init(&shared->marks, InvalidDsaPointer);
	SpinLockInit(&shared->lock);
	for (int i = 0; i < PARTITION_COUNT; i++)
		shared->partitions[i] = InvalidDsaPointer;
}

static Exchange *
create_local_state(SharedExchange *shared, const EState *estate, Workspace *workspace)
{
	Arena *caller = arena_switch(workspace->arena);
	Exchange *exchange = mem_new(Exchange);

	*exchange = (Exchange){shared, estate->es_query_dsa, workspace,
						   .files = mem_new_array(BufFile *, shared->nprocesses)};
	arena_switch(caller);
	return exchange;
}

Exchange *
exchange_create(void *memory, const ParallelContext *context, const EState *estate,
				Workspace *workspace)
{
	SharedExchange *shared = memory;

	if (!context->seg)
		return NULL;
	shared->segment = dsm_segment_handle(context->seg);
	shared->nprocesses = context->nworkers + 1;
	SharedFileSetInit(&shared->files, context->seg);
	init_shared_state(shared);
	return create_local_state(shared, estate, workspace);
}

Exchange *
exchange_attach(void *memory, const EState *estate, Workspace *workspace)
{
	SharedExchange *shared = memory;

	SharedFileSetAttach(&shared->files, dsm_find_mapping(shared->segment));
	return create_local_state(shared, estate, workspace);
}

void
exchange_close(Exchange *exchange)
{
	for (int i = 0; i < exchange->shared->nprocesses; i++)
	{
		if (exchange->files[i])
			BufFileClose(exchange->files[i]);
		exchange->files[i] = NULL;
	}
}

void
exchange_reset(Exchange *exchange)
{
	SharedExchange *shared = exchange->shared;
	dsa_pointer marks = dsa_pointer_atomic_read(&shared->marks);

	for (int i = 0; i < PARTITION_COUNT; i++)
	{
		for (dsa_pointer block = shared->partitions[i], next; DsaPointerIsValid(block);
			 block = next)
		{
			next = ((const Block *) dsa_get_address(exchange->area, block))->next;
			dsa_free(exchange->area, block);
		}
	}
	if (DsaPointerIsValid(marks))
		dsa_free(exchange->area, marks);
	exchange_close(exchange);
	SharedFileSetDeleteAll(&shared->files);
	init_shared_state(shared);
}

/* On first use, creates the sender's file for writing or opens it for reading. */
static BufFile *
sender_file(Exchange *exchange, int sender, bool for_writing)
{
	if (!exchange->files[sender])
	{
		FileSet *files = &exchange->shared->files.fs;
		const char *name = psprintf("sender%d", sender);
		Arena *caller = arena_switch(exchange->workspace->arena);

		exchange->files[sender] = for_writing ? BufFileCreateFileSet(files, name)
											  : BufFileOpenFileSet(files, name, O_RDONLY, false);
		arena_switch(caller);
	}
	return exchange->files[sender];
}

/* The third of its memory that an operator's table leaves; see workspace_is_full(). */
static size_t
memory_share(const Exchange *exchange)
{
	return exchange->workspace->memory_limit / 3;
}

static void
store_block(void *arg, int partition, Bytes bytes)
{
	Exchange *exchange = arg;
	SharedExchange *shared = exchange->shared;
	bool fits = exchange->bytes_in_memory + bytes.length <= memory_share(exchange);
	dsa_pointer pointer = dsa_allocate_extended(
		exchange->area, offsetof(Block, data) + (fits ? bytes.length : 0), DSA_ALLOC_HUGE);
	Block *block = dsa_get_address(exchange->area, pointer);

	block->length = bytes.length;
	block->sender = fits ? IN_MEMORY : exchange->sender;
	if (fits)
	{
		memcpy(block->data, bytes.data, bytes.length);
		exchange->bytes_in_memory += bytes.length;
	}
	else
	{
		BufFile *file = sender_file(exchange, exchange->sender, true);

		BufFileTell(file, &block->file_segment, &block->file_offset);
		BufFileWrite(file, (void *) bytes.data, bytes.length);
		exchange->workspace->spilled_bytes += (int64) bytes.length;
	}
	SpinLockAcquire(&shared->lock);
	block->next = shared->partitions[partition];
	shared->partitions[partition] = pointer;
	SpinLockRelease(&shared->lock);
}

static void
send_rows(Exchange *exchange, BatchReader *input, KeyList keys)
{
	Arena *caller = arena_switch(arena_create("paimon exchange"));
	Partitioner *partitioner = partitioner_create(&(Partitioning){
		input->row_type, keys, PARTITION_SEED, memory_share(exchange), store_block, exchange});

	exchange->bytes_in_memory = 0;
	pg_atomic_fetch_add_u64(&exchange->shared->nrows, partitioner_add_all(partitioner, input));
	partitioner_finish(partitioner);

	/* Others may open a file only once it is closed. */
	exchange_close(exchange);
	arena_delete(arena_switch(caller));
}

void
exchange_send(Exchange *exchange, BatchReader *input, bool is_partial, KeyList keys)
{
	SharedExchange *shared = exchange->shared;

	if (BarrierAttach(&shared->sending) == PHASE_RUNNING)
	{
		exchange->sender = (int) pg_atomic_fetch_add_u32(&shared->nsenders, 1);
		Assert(exchange->sender < shared->nprocesses);
		if (is_partial || exchange->sender == 0)
			send_rows(exchange, input, keys);
		BarrierArriveAndWait(&shared->sending, PG_WAIT_EXTENSION);
	}
	BarrierDetach(&shared->sending);
}

static Bytes
next_block(void *arg)
{
	BlockCursor *cursor = arg;
	Exchange *exchange = cursor->exchange;

	/* The rows may have been sent only after the reader was opened. */
	if (!cursor->has_begun)
		cursor->next = exchange->shared->partitions[cursor->partition];
	cursor->has_begun = true;
	if (!DsaPointerIsValid(cursor->next))
		return bytes_of(NULL, 0);

	const Block *block = dsa_get_address(exchange->area, cursor->next);

	cursor->next = block->next;
	if (block->sender == IN_MEMORY)
		return bytes_of(block->data, block->length);

	BufFile *file = sender_file(exchange, block->sender, false);

	cursor->copy.length = 0;
	if (BufFileSeek(file, block->file_segment, block->file_offset, SEEK_SET) != 0 ||
		BufFileRead(file, buffer_extend(&cursor->copy, block->length), block->length) !=
			block->length)
		ereport(ERROR, (errcode(ERRCODE_IO_ERROR),
						errmsg("could not read the rows of a parallel process from their file")));
	return buffer_bytes(&cursor->copy);
}

static BatchReader *
open_partition(Exchange *exchange, const DataType *row_type, int partition)
{
	BlockCursor *cursor = mem_new(BlockCursor);

	*cursor = (BlockCursor){exchange, partition, .copy = buffer_create(0)};
	return blocks_open(row_type, next_block, cursor);
}

BatchReader *
exchange_open_all(Exchange *exchange, const DataType *row_type)
{
	return open_partition(exchange, row_type, 0);
}

BatchReader *
exchange_take_partition(Exchange *exchange, const DataType *row_type)
{
	uint32 partition = pg_atomic_fetch_add_u32(&exchange->shared->next_partition, 1);

	return partition < PARTITION_COUNT ? open_partition(exchange, row_type, (int) partition) : NULL;
}

/* Only after the rows have been sent. Of processes that race to allocate them, the first wins. */
static pg_atomic_uint32 *
get_marks(Exchange *exchange)
{
	SharedExchange *shared = exchange->shared;
	dsa_pointer marks = dsa_pointer_atomic_read(&shared->marks);

	if (!DsaPointerIsValid(marks))
	{
		size_t nwords = pg_atomic_read_u64(&shared->nrows) / MARKS_PER_WORD + 1;
		dsa_pointer ours = dsa_allocate_extended(exchange->area, nwords * sizeof(pg_atomic_uint32),
												 DSA_ALLOC_HUGE);
		pg_atomic_uint32 *words = dsa_get_address(exchange->area, ours);

		for (size_t i = 0; i < nwords; i++)
			pg_atomic_init_u32(&words[i], 0);
		if (dsa_pointer_atomic_compare_exchange(&shared->marks, &marks, ours))
			return words;
		dsa_free(exchange->area, ours);
	}
	return dsa_get_address(exchange->area, marks);
}

bool
exchange_begin_marking(Exchange *exchange)
{
	if (BarrierAttach(&exchange->shared->marking) == PHASE_RUNNING)
		return true;
	BarrierDetach(&exchange->shared->marking);
	return false;
}

void
exchange_mark(Exchange *exchange, const Vector *positions, Selection rows)
{
	pg_atomic_uint32 *marks = get_marks(exchange);

	for (int i = 0; i < rows.count; i++)
	{
		int64 position = VECTOR_AT(int64_t, positions, selection_row(rows, i));

		pg_atomic_fetch_or_u32(&marks[position / MARKS_PER_WORD],
							   1U << (position % MARKS_PER_WORD));
	}
}

bool
exchange_end_marking(Exchange *exchange)
{
	return BarrierArriveAndDetach(&exchange->shared->marking);
}

Selection
exchange_select(Exchange *exchange, const BatchReader *rows, bool is_marked)
{
	pg_atomic_uint32 *marks = get_marks(exchange);
	uint16_t *selected = scratch_array(uint16_t, rows->nrows);
	int count = 0;

	for (int row = 0; row < rows->nrows; row++)
	{
		int64 position = rows->position + row;
		uint32 word = pg_atomic_read_u32(&marks[position / MARKS_PER_WORD]);

		selected[count] = (uint16_t) row;
		count += (word >> (position % MARKS_PER_WORD) & 1) == is_marked;
	}
	return (Selection){selected, count};
}
