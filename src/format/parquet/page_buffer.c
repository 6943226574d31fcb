/*
 * page_buffer.c
 *	  Room for a page, recycled from one reader to the next when it is large.
 */
#include "format/parquet/page_buffer.h"

#include "base/bounds.h"

#define POOL_SLOTS 16
#define MIN_RECYCLED_SIZE ((size_t) (128 * KIB))

/* Writers aim for pages of 1 MB, and a buffer that outgrows one doubles. */
#define MAX_KEPT_CAPACITY ((size_t) (5 * MIB / 2))

typedef struct Slot
{
	ByteBuffer buffer;
	bool taken;
} Slot;

static Slot pool[POOL_SLOTS];

PageBuffer
page_buffer_create(void)
{
	return (PageBuffer){.arena = arena_current(), .own = buffer_create(0)};
}

static void
release_slot(void *arg)
{
	Slot *slot = arg;

	slot->taken = false;
	if (slot->buffer.capacity > MAX_KEPT_CAPACITY)
	{
		mem_free(slot->buffer.data);
		slot->buffer = (ByteBuffer){0};
	}
}

/* NULL if all are taken. */
static ByteBuffer *
take_slot(Arena *owner)
{
	static Arena *pool_arena = NULL;
	Slot *slot = pool;

	while (slot->taken)
	{
		if (++slot == pool + POOL_SLOTS)
			return NULL;
	}
	if (!pool_arena)
		pool_arena = arena_create_lasting("paimon parquet pages");

	Arena *caller = arena_switch(pool_arena);

	buffer_reserve(&slot->buffer, 0);
	arena_switch(owner);
	arena_on_release(release_slot, slot);
	arena_switch(caller);
	slot->taken = true;
	return &slot->buffer;
}

ByteBuffer *
page_buffer_reset(PageBuffer *buffer, size_t expected)
{
	/* The pool is outside the reader's bounded arena, so it gets no very large page. */
	bool suits_pool = expected <= MAX_KEPT_CAPACITY;

	if (suits_pool && !buffer->recycled && expected >= MIN_RECYCLED_SIZE &&
		expected > buffer->own.capacity)
		buffer->recycled = take_slot(buffer->arena);

	ByteBuffer *chosen = suits_pool && buffer->recycled ? buffer->recycled : &buffer->own;

	chosen->length = 0;
	return chosen;
}
