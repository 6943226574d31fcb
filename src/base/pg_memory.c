/*
 * pg_memory.c
 *	  Arenas, as the server's memory contexts.
 */
#include "postgres.h"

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
arena_on_release(void (*release)(void *), void *arg)
{
	MemoryContextCallback *callback = palloc(sizeof(MemoryContextCallback));

	callback->func = release;
	callback->arg = arg;
	MemoryContextRegisterResetCallback(CurrentMemoryContext, callback);
}

static inline size_t
checked_size(size_t size)
{
	if (unlikely(size > (size_t) MAX_ALLOCATION))
		fail(FAIL_LIMIT, "cannot hold %zu bytes in one piece; the limit is 1 GB", size);
	return size;
}

void *
mem_alloc(size_t size)
{
	return palloc(checked_size(size));
}

void *
mem_alloc_zero(size_t size)
{
	return palloc0(checked_size(size));
}

void *
mem_resize(void *pointer, size_t size)
{
	return pointer ? repalloc(pointer, checked_size(size)) : mem_alloc(size);
}

void
mem_free(void *pointer)
{
	if (pointer)
		pfree(pointer);
}
