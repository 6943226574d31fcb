/*
 * roaring.h
 *	  Roaring bitmaps in their portable serialised form.
 *
 * A bitmap is cut into chunks of 65536 values that share their upper bits.
 * CRoaring is not used because the releases that distributions ship trust the
 * contents of a chunk, and these come from outside.
 */
#ifndef PAIMON_ROARING_H
#define PAIMON_ROARING_H

#include "base/buffer.h"
#include "base/cursor.h"

#define ROARING_CHUNK_BITS 16
#define ROARING_CHUNK_VALUES (1 << ROARING_CHUNK_BITS)
#define ROARING_CHUNK_WORDS (ROARING_CHUNK_VALUES / 64)

typedef enum ChunkForm
{
	CHUNK_ARRAY,  /* 16-bit values */
	CHUNK_BITSET, /* ROARING_CHUNK_WORDS words */
	CHUNK_RUNS,	  /* pairs of a 16-bit start and a length less one */
} ChunkForm;

typedef struct RoaringChunk
{
	uint64_t key; /* the values' upper bits */
	ChunkForm form;
	int cardinality;
	Bytes data;
} RoaringChunk;

/* A zeroed Roaring is empty.  Its chunks borrow the bytes they were read from. */
typedef struct Roaring
{
	RoaringChunk *chunks; /* by key */
	int count;
} Roaring;

/* Adds a 32-bit bitmap whose values have that upper half, which must exceed earlier ones. */
extern void roaring_read(Roaring *bitmap, ByteCursor *cursor, uint32_t upper_half);
extern void roaring_add_chunk(Roaring *bitmap, RoaringChunk chunk);

/* A chunk's contents as they are serialised, without its key. */
extern RoaringChunk roaring_chunk_take(ByteCursor *cursor, ChunkForm form, int cardinality);
extern void roaring_chunk_append(ByteBuffer *output, const RoaringChunk *chunk);

/* NULL if no value has those upper bits. */
extern const RoaringChunk *roaring_find_chunk(const Roaring *bitmap, uint64_t key);

extern bool roaring_contains(const Roaring *bitmap, uint64_t value);
extern bool roaring_intersects(const Roaring *a, const Roaring *b);
extern int64_t roaring_cardinality(const Roaring *bitmap);

/* For a bitmap that began empty and has grown only by these two.  Values may come in any order. */
extern void roaring_add(Roaring *bitmap, uint64_t value);
extern void roaring_add_all(Roaring *bitmap, const Roaring *values);

/* Sets the chunk's bits in ROARING_CHUNK_WORDS words, and leaves the others. */
extern void roaring_chunk_expand(const RoaringChunk *chunk, uint64_t *words);

/* Each chunk of the result has the form that Java's would after runOptimize(). */
extern Roaring roaring_union(const Roaring *a, const Roaring *b);

/* Of a bitmap whose values have 32 bits. */
extern Bytes roaring32_serialize(const Roaring *bitmap);

/* A union of serialised 32-bit bitmaps. */
extern Bytes roaring32_union(Bytes a, Bytes b);

#endif /* PAIMON_ROARING_H */
