/*
 * parallel.c
 *	  Parallel scans, whose processes take splits from one queue.
 *
 * The leader plans the splits once and shares them, with its pins and the AWS
 * credentials that it has got.  A worker loads the table itself, but reads no manifest.
 */
#include "postgres.h"

#include "access/parallel.h"

#include "fdw/exec/parallel.h"
#include "io/s3/aws_cache.h"

static void
build_handover(BatchScan *scan, int nprocesses)
{
	ByteBuffer *image = &scan->handover;
	SplitList splits = batch_scan_plan_for(scan, nprocesses);
	size_t header_size = offsetof(SharedScan, offsets) + (splits.count + 1) * sizeof(size_t);

	memset(buffer_extend(image, header_size), 0, header_size);
	((SharedScan *) image->data)->nsplits = splits.count;
	for (int i = 0; i <= splits.count; i++)
	{
		((SharedScan *) image->data)->offsets[i] = image->length;
		if (i < splits.count)
			split_serialize(&splits.items[i], image);
	}
	buffer_append_string(image, pins_export(scan->node.binding->source->context.pins));
	buffer_append_byte(image, '\0');
	aws_cache_export(image);
}

Size
fdw_estimate_dsm(ForeignScanState *node, ParallelContext *context)
{
	BatchScan *scan = node->fdw_state;
	Arena *caller = arena_switch(scan->node.arena);
	Arena *scratch = arena_create("paimon parallel planning");

	scan->handover = buffer_create(0);
	arena_switch(scratch);
	build_handover(scan, context->nworkers + 1);
	arena_switch(caller);
	arena_delete(scratch);
	return scan->handover.length;
}

void
fdw_initialize_dsm(ForeignScanState *node, ParallelContext *context, void *memory)
{
	BatchScan *scan = node->fdw_state;

	scan->shared = memcpy(memory, scan->handover.data, scan->handover.length);
	mem_free(scan->handover.data);
	pg_atomic_init_u32(&scan->shared->next_split, 0);
	SpinLockInit(&scan->shared->lock);
}

void
fdw_reinitialize_dsm(ForeignScanState *node, ParallelContext *context, void *memory)
{
	pg_atomic_write_u32(&((SharedScan *) memory)->next_split, 0);
}

void
fdw_initialize_worker(ForeignScanState *node, shm_toc *toc, void *memory)
{
	BatchScan *scan = node->fdw_state;
	Arena *caller = arena_switch(scan->node.arena);

	scan->shared = memory;

	const char *pins = (char *) memory + scan->shared->offsets[scan->shared->nsplits];

	aws_cache_import(pins + strlen(pins) + 1);
	batch_scan_bind(scan, pins_import(pins));
	arena_switch(caller);
}

static void
move_statistics(ScanStatistics *to, ScanStatistics *from)
{
	to->files.files_read += from->files.files_read;
	to->files.files_skipped += from->files.files_skipped;
	to->files.files_summarized += from->files.files_summarized;
	to->files.row_groups.read += from->files.row_groups.read;
	to->files.row_groups.skipped += from->files.row_groups.skipped;
	io_counters_add(&to->io, (IoCounters){0}, from->io);
	*from = (ScanStatistics){0};
}

void
fdw_shutdown_scan(ForeignScanState *node)
{
	BatchScan *scan = node->fdw_state;
	SharedScan *shared = scan ? scan->shared : NULL;

	if (!shared)
		return;
	SpinLockAcquire(&shared->lock);
	if (IsParallelWorker())
		move_statistics(&shared->statistics, &scan->statistics);
	else
		move_statistics(&scan->statistics, &shared->statistics);
	SpinLockRelease(&shared->lock);

	/* The shared memory is about to go. */
	scan->shared = NULL;
}
