/*
 * pg_memory.c
 *	  Arenas, as the server's memory contexts.
 */
#include "postgres.h"

#include <sys/mman.h>
#include <unistd.h>

#include "miscadmin.h"
#include "utils/memutils.h"

#include "base/bounds.h"
#include "base/error.h"
#include "base/memory.h"

#ifdef __SANITIZE_ADDRESS__
/* With blocks so small, every chunk above 128 bytes is a block, whose ends the sanitizer guards. */
#define ARENA_SIZES 0, 1024, 1024
#else
/* Starts small, because a merge keeps several arenas for each open file. */
#define ARENA_SIZES ALLOCSET_START_SMALL_SIZES
#endif

/* Adding up a tree of arenas is too slow for every allocation, so it waits for this many bytes. */
#define CHECK_INTERVAL ((size_t) (16 * MIB))

#define HUGE_PAGE_SIZE ((size_t) (2 * MIB))

/* The identifier of a bounded arena, which is recognised by its address. */
static const char bounded_mark[] = "bounded";

static size_t unchecked_bytes = 0;

static Arena *
create_under(MemoryContext parent, const char *name)
{
	return AllocSetContextCreateInternal(parent, name, ARENA_SIZES);
}

Arena *
arena_create(const char *name)
{
	return create_under(CurrentMemoryContext, name);
}

Arena *
arena_create_lasting(const char *name)
{
	return create_under(TopMemoryContext, name);
}

Arena *
arena_current(void)
{
	return CurrentMemoryContext;
}

Arena *
arena_switch(Arena *arena)
{
	return MemoryContextSwitchTo(arena);
}

void
arena_reset(Arena *arena)
{
	MemoryContextReset(arena);
}

void
arena_delete(Arena *arena)
{
	MemoryContextDelete(arena);
}

void
arena_set_parent(Arena *arena, Arena *parent)
{
	MemoryContextSetParent(arena, parent);
}

size_t
arena_size(Arena *arena)
{
	return MemoryContextMemAllocated(arena, true);
}

void
arena_set_bounded(Arena *arena)
{
	MemoryContextSetIdentifier(arena, bounded_mark);
}

void
arena_on_release(void (*release)(void *), void *arg)
{
	MemoryContextCallback *callback = palloc(sizeof(MemoryContextCallback));

	callback->func = release;
	callback->arg = arg;
	MemoryContextRegisterResetCallback(CurrentMemoryContext, callback);
}

static Arena *
outermost_bounded(Arena *arena)
{
	Arena *found = NULL;

	for (; arena; arena = MemoryContextGetParent(arena))
	{
		if (arena->ident == bounded_mark)
			found = arena;
	}
	return found;
}

/* The chunk is the one that would be resized, or NULL. */
static pg_noinline void
check_limits(void *chunk, size_t size)
{
	Arena *bounded = outermost_bounded(chunk ? GetMemoryChunkContext(chunk) : CurrentMemoryContext);
	size_t limit = Max(MAX_BOUNDED_ARENA, work_mem * KIB);

	unchecked_bytes = 0;
	if (size > (size_t) MAX_ALLOCATION)
		fail(FAIL_LIMIT, "cannot hold %zu bytes in one piece; the limit is 1 GB", size);
	if (!bounded)
		return;
	CHECK_FOR_INTERRUPTS();
	if (arena_size(bounded) + size <= limit + (chunk ? GetMemoryChunkSpace(chunk) : 0))
		return;

	/* Not fail(), which would allocate and so come back here. */
	char message[80];

	snprintf(message, sizeof(message), "reading needs more than %zu MB of memory", limit / MIB);
	failure_raise(&(Failure){FAIL_LIMIT, message, NULL,
							 "If the data is sound, set \"work_mem\" to more than that."});
}

static inline size_t
checked_size(void *chunk, size_t size)
{
	/* The server's functions allocate without being counted, so a large arena is always suspect. */
	if (unlikely(size > CHECK_INTERVAL - unchecked_bytes ||
				 CurrentMemoryContext->mem_allocated > (size_t) MAX_BOUNDED_ARENA / 2))
		check_limits(chunk, size);
	else
		unchecked_bytes += size;
	return size;
}

/*
 * Page faults can cost a large hash table more than its lookups do. The system's own
 * setting of transparent huge pages decides whether this advice is taken.
 */
static inline void *
with_huge_pages(void *chunk, size_t size)
{
#ifdef MADV_HUGEPAGE
	/* All of it, since a mapping that is advised in part can no longer be resized in place. */
	if (unlikely(size >= HUGE_PAGE_SIZE))
	{
		size_t before = (uintptr_t) chunk % (size_t) getpagesize();

		(void) madvise((char *) chunk - before, before + size, MADV_HUGEPAGE);
	}
#endif
	return chunk;
}

void *
mem_alloc(size_t size)
{
	return with_huge_pages(palloc(checked_size(NULL, size)), size);
}

void *
mem_alloc_zero(size_t size)
{
	return memset(mem_alloc(size), 0, size);
}

void *
mem_resize(void *pointer, size_t size)
{
	return pointer ? with_huge_pages(repalloc(pointer, checked_size(pointer, size)), size)
				   : mem_alloc(size);
}

void
mem_free(void *pointer)
{
	if (pointer)
		pfree(pointer);
}
