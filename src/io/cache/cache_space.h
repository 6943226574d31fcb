/*
 * cache_space.h
 *	  The cache's directory, and keeping it within its size.  Private to io/cache/.
 */
#ifndef PAIMON_CACHE_SPACE_H
#define PAIMON_CACHE_SPACE_H

#include "io/cache/file_cache.h"

/* An entry's name is this many hexadecimal digits, a hyphen and a number. */
#define CACHE_KEY_DIGITS 40

/* The directory, which is made if need be; NULL if the cache is off or cannot be used. */
extern const char *cache_directory(void);

/*
 * Makes room for up to that many bytes and calls write(arg), which returns by how
 * many the directory has grown.  False, without the call, if there is no room.
 */
extern bool cache_grow(const char *directory, int64_t bytes, int64_t (*write)(void *arg),
					   void *arg);

extern void cache_count(CacheCounter counter, int64_t amount);

/* Counts a failed write, and logs errno if it is this process's first. */
extern void cache_note_failure(const char *path);

#endif /* PAIMON_CACHE_SPACE_H */
