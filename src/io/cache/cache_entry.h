/*
 * cache_entry.h
 *	  The cached blocks of one file, on disk.  Private to io/cache/.
 *
 * No function here fails because of the disk: that is a miss, or a write that is not made.
 */
#ifndef PAIMON_CACHE_ENTRY_H
#define PAIMON_CACHE_ENTRY_H

#include "base/bounds.h"
#include "io/file_io.h"

/* The unit that is checked, and so the least that is fetched or read. */
#define CACHE_BLOCK_BYTES (16 * KIB)

/* An entry holds blocks from one such stretch of a file, and is evicted as a whole. */
#define CACHE_ENTRY_BLOCKS 256
#define CACHE_ENTRY_BYTES (CACHE_ENTRY_BLOCKS * CACHE_BLOCK_BYTES)

typedef struct CacheKey
{
	const char *directory;
	const char *name;
	uint64_t seed;
	int64_t file_size;
} CacheKey;

/* The identity is everything that decides which bytes are meant, and who may see them. */
extern CacheKey cache_key(const char *directory, const char *identity, int64_t file_size);

/* Which blocks of an entry seem to be there.  Only reading them tells for sure. */
extern void cache_entry_blocks(const CacheKey *key, int64_t entry,
							   bool is_present[CACHE_ENTRY_BLOCKS]);

/* Reads a range within one entry.  After a miss, the target may hold anything. */
extern bool cache_entry_read(const CacheKey *key, ByteRange range, uint8_t *target, bool mark_used);

/* Adds whole blocks to one entry.  The last block of a file may be short. */
extern bool cache_entry_write(const CacheKey *key, int64_t offset, Bytes blocks);

#endif /* PAIMON_CACHE_ENTRY_H */
