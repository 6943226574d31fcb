/*
 * memory.h
 *	  Allocation from arenas, which in the server are memory contexts.
 *
 * Objects have no destructors.  Whatever a function returns lives in the arena
 * that was current, and ends with it.  Descriptors and library handles are
 * tied to an arena with arena_on_release(), so an error releases them too.
 */
#ifndef PAIMON_MEMORY_H
#define PAIMON_MEMORY_H

#include "base/base.h"

typedef struct MemoryContextData Arena;

/* A child of the current arena.  The name must be a literal. */
extern Arena *arena_create(const char *name);

/* An arena that lasts until it is deleted or the process ends. */
extern Arena *arena_create_lasting(const char *name);

extern Arena *arena_current(void);
extern Arena *arena_switch(Arena *arena); /* returns the previous one */
extern void arena_reset(Arena *arena);	  /* also deletes its children */
extern void arena_delete(Arena *arena);
extern void arena_set_parent(Arena *arena, Arena *parent);
extern size_t arena_size(Arena *arena); /* bytes held, with its children */

/*
 * For an arena that bytes from outside expand into.  An allocation in it, or in
 * one under it, is FAIL_LIMIT once together they hold MAX_BOUNDED_ARENA, and may
 * also notice that the query was cancelled.
 */
extern void arena_set_bounded(Arena *arena);

/*
 * Calls release(arg) when the current arena is reset or deleted.  Register
 * before acquiring.  release must not fail, nor read from a child arena.
 */
extern void arena_on_release(void (*release)(void *), void *arg);

/* These raise FAIL_LIMIT above MAX_ALLOCATION and never return NULL. */
extern void *mem_alloc(size_t size);
extern void *mem_alloc_zero(size_t size);
extern void *mem_resize(void *pointer, size_t size); /* stays in its arena; NULL allocates */
extern void mem_free(void *pointer);				 /* accepts NULL */

/* count * size, saturating so that an overflow ends in FAIL_LIMIT. */
static inline size_t
size_of_array(size_t count, size_t size)
{
	size_t total;

	return __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total;
}

/* Zeroed objects. */
#define mem_new(Type) ((Type *) mem_alloc_zero(sizeof(Type)))
#define mem_new_array(Type, count) \
	((Type *) mem_alloc_zero(size_of_array((size_t) (count), sizeof(Type))))

static inline void *
mem_copy(const void *source, size_t size)
{
	void *copy = mem_alloc(size);

	return size == 0 ? copy : memcpy(copy, source, size);
}

static inline Bytes
bytes_copy(Bytes bytes)
{
	return bytes_of(mem_copy(bytes.data, bytes.length), bytes.length);
}

/* The capacity is implied by the count: it doubles at each power of two. */
static inline void *
array_make_room(void *items, size_t count, size_t size)
{
	if ((count & (count - 1)) == 0)
		items = mem_resize(items, size_of_array(count == 0 ? 1 : count * 2, size));
	memset((char *) items + count * size, 0, size);
	return items;
}

/*
 * Adds a zeroed element to an array that began as NULL and was grown only by
 * this macro, and yields a pointer to it.  Earlier pointers become invalid.
 */
/* NOLINTBEGIN(bugprone-sizeof-expression) */
#define array_push(items, count) \
	((items) = array_make_room((items), (count), sizeof(*(items))), &(items)[(count)++])
/* NOLINTEND(bugprone-sizeof-expression) */

#endif /* PAIMON_MEMORY_H */
