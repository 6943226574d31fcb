/*
 * page_buffer.h
 *	  Room for a page, recycled from one reader to the next when it is large.
 *
 * The C library hands large blocks back to the kernel, and faulting them in
 * again takes as long as decompressing into them.  So the process keeps a few.
 */
#ifndef PAIMON_PAGE_BUFFER_H
#define PAIMON_PAGE_BUFFER_H

#include "base/buffer.h"
#include "base/memory.h"

typedef struct PageBuffer
{
	Arena *arena;
	ByteBuffer own;
	ByteBuffer *recycled; /* if not NULL, used instead until that arena ends */
} PageBuffer;

extern PageBuffer page_buffer_create(void);

/* An empty buffer that suits at most that many bytes.  Earlier contents are lost. */
extern ByteBuffer *page_buffer_reset(PageBuffer *buffer, size_t expected);

#endif /* PAIMON_PAGE_BUFFER_H */
