/*
 * page.h
 *	  Walking through the pages of a column chunk.
 *
 * A page costs one small read until its body is asked for.
 */
#ifndef PAIMON_PAGE_H
#define PAIMON_PAGE_H

#include "base/bounds.h"
#include "format/parquet/footer.h"
#include "format/parquet/page_buffer.h"

/* What is read at a header: enough for it, and often for a few small pages after it. */
#define PAGE_WINDOW_SIZE (4 * KIB)

typedef struct Page
{
	int32_t type;	/* a PageType, or one that we pass over */
	ByteRange body; /* inside the chunk */
	int32_t uncompressed_size;
	bool has_checksum;
	uint32_t checksum;

	int32_t nvalues;
	int32_t encoding;
	Statistics statistics; /* valid until the reader next moves */

	/* Version 1 only. */
	int32_t repetition_encoding;
	int32_t definition_encoding;

	/* Version 2 only, whose levels come first and are never compressed. */
	int32_t repetition_size;
	int32_t definition_size;
	bool stored_raw;
} Page;

typedef struct PageReader
{
	InputFile *file;
	int32_t codec;
	int64_t next; /* offset of the next header */
	int64_t end;
	ByteBuffer window; /* a copy of a little of the file */
	int64_t window_offset;
} PageReader;

extern PageReader page_reader_create(InputFile *file);
extern void page_reader_start(PageReader *reader, const ColumnChunk *chunk);

/* Reads the next header; false at the end of the chunk. */
extern bool page_reader_next(PageReader *reader, Page *page);

/* Replaces the buffer's contents with the page's, verified and decompressed. */
extern Bytes page_reader_load(PageReader *reader, const Page *page, PageBuffer *buffer);

static inline bool
page_holds_data(const Page *page)
{
	return page->type == PAGE_DATA || page->type == PAGE_DATA_V2;
}

#endif /* PAIMON_PAGE_H */
