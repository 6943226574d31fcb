/*
 * slab.h
 *	  Many small objects side by side, without a header or rounding for each.
 *
 * They cannot be freed or resized singly.  A zeroed Slab is empty, and takes
 * its blocks from whichever arena is current.
 */
#ifndef PAIMON_SLAB_H
#define PAIMON_SLAB_H

#include "base/memory.h"

#define SLAB_FIRST_BLOCK ((size_t) 512)
#define SLAB_LARGEST_BLOCK ((size_t) 32 * 1024)
#define SLAB_ALIGN(size) (((size) + 7) & ~(size_t) 7)

typedef struct Slab
{
	char *next;
	size_t remaining;
	size_t block_size;
} Slab;

/* Where the next object will be, with room for at least that size. */
static inline void *
slab_reserve(Slab *slab, size_t size)
{
	if (UNLIKELY(size >= slab->remaining))
	{
		slab->block_size =
			LESSER(GREATER(slab->block_size * 2, SLAB_FIRST_BLOCK), SLAB_LARGEST_BLOCK);
		slab->remaining = GREATER(SLAB_ALIGN(size), slab->block_size);
		slab->next = mem_alloc(slab->remaining);
	}
	return slab->next;
}

static inline void *
slab_alloc(Slab *slab, size_t size)
{
	void *object = slab_reserve(slab, size);

	slab->next += SLAB_ALIGN(size);
	slab->remaining -= SLAB_ALIGN(size);
	return object;
}

static inline void *
slab_copy(Slab *slab, const void *source, size_t size)
{
	void *copy = slab_alloc(slab, size);

	return size == 0 ? copy : memcpy(copy, source, size);
}

/* A large run gets a chunk of its own, so that it does not strand the rest of a block. */
static inline Bytes
slab_copy_bytes(Slab *slab, Bytes bytes)
{
	if (bytes.length > SLAB_LARGEST_BLOCK / 8)
		return bytes_copy(bytes);
	return bytes_of(slab_copy(slab, bytes.data, bytes.length), bytes.length);
}

#endif /* PAIMON_SLAB_H */
