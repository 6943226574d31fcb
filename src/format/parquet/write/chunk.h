/*
 * chunk.h
 *	  One column of the row group that is being written.
 *
 * A chunk keeps its pages, compressed, in the arena where it was created.  What
 * its functions allocate in the current arena is not needed afterwards.
 */
#ifndef PAIMON_CHUNK_H
#define PAIMON_CHUNK_H

#include "format/parquet/footer.h"
#include "format/parquet/write/dictionary.h"
#include "format/parquet/write/extremes.h"
#include "format/writer.h"

#define NO_VALUE (-1)

/* What whole rows have for one node of the layout: values, NULLs and empty lists. */
typedef struct Entries
{
	int count;
	const int32_t *rows;		/* of the node's vector, or NO_VALUE */
	const uint8_t *definitions; /* matter only where there is NO_VALUE; NULL if that is nowhere */
	const uint8_t *repetitions; /* NULL outside lists */
} Entries;

typedef struct PageBytes
{
	Bytes header;
	Bytes contents; /* compressed */
} PageBytes;

typedef struct StoredPage
{
	PageBytes bytes;
	int64_t first_row;
	int64_t null_count;
	bool all_null;
	bool has_bounds;
	StoredBounds bounds;
} StoredPage;

typedef struct OpenPage
{
	int nrows;
	int nentries;
	int null_count;
	size_t plain_size; /* that the values have, or would have without a dictionary */
	ByteBuffer definitions;
	ByteBuffer repetitions;
	ByteBuffer values; /* uint32_t codes; or PLAIN, but with a byte for each boolean */
	Bytes long_value;  /* borrowed, if it follows those and so ends the page */
	Extremes extremes;
} OpenPage;

typedef struct ChunkWriter
{
	const LayoutNode *column;
	Arena *arena;
	int zstd_level;
	int page_rows;

	Dictionary *dictionary; /* NULL if no page uses one */
	bool is_coding;			/* the open page uses it */
	OpenPage page;

	/* The rest is about finished pages.  Those that use the dictionary come first. */
	PageBytes dictionary_page;
	StoredPage *pages;
	int npages;
	int ncoded_pages;
	int64_t nrows;
	int64_t nentries;
	int64_t null_count;
	int64_t stored_size;
	int64_t uncompressed_size;
	Extremes extremes;
} ChunkWriter;

static inline size_t
page_length(PageBytes page)
{
	return page.header.length + page.contents.length;
}

extern ChunkWriter *chunk_create(const LayoutNode *column, const WriteOptions *options);
extern void chunk_append(ChunkWriter *chunk, const Vector *vector, Entries entries);

/* Counts what is not yet compressed at its full size. */
extern int64_t chunk_size(const ChunkWriter *chunk);

/* Ends the last page, and makes the dictionary's. */
extern void chunk_finish(ChunkWriter *chunk);

/*
 * Thrift structs that describe a finished chunk at that offset of its file, in
 * the current arena.  The column index is empty if a page has no bounds.
 */
extern Bytes chunk_metadata(const ChunkWriter *chunk, int64_t offset);
extern Bytes chunk_offset_index(const ChunkWriter *chunk, int64_t offset);
extern Bytes chunk_column_index(const ChunkWriter *chunk);

#endif /* PAIMON_CHUNK_H */
