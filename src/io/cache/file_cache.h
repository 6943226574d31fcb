/*
 * file_cache.h
 *	  The disk cache of remote files, which all backends share.
 */
#ifndef PAIMON_FILE_CACHE_H
#define PAIMON_FILE_CACHE_H

#include "io/file_io.h"

/*
 * As file_open(), for a file that is never changed, and through the cache if the
 * file is remote and has a UUID in its name.  The edition is whatever else the
 * caller knows that would tell two files of that name apart; it may be "".
 */
extern InputFile *file_open_cached(FileIO *io, const char *uri, int64_t size, const char *edition);

/* Counted since the server started. */
typedef enum CacheCounter
{
	CACHE_HITS,
	CACHE_MISSES,
	CACHE_HIT_BYTES,
	CACHE_MISSED_BYTES,
	CACHE_EVICTIONS,
	CACHE_FAILED_WRITES,
	CACHE_COUNTERS
} CacheCounter;

typedef struct CacheStatus
{
	int64_t size_limit; /* 0 if the cache is off */
	int64_t size;
	int64_t entries;
	int64_t counters[CACHE_COUNTERS];
} CacheStatus;

extern CacheStatus file_cache_status(void);

/* Removes every entry, and returns the bytes that this freed. */
extern int64_t file_cache_clear(void);

/* Defines paimon_fdw.file_cache_size and paimon_fdw.file_cache_directory. */
extern void file_cache_define_settings(void);

#endif /* PAIMON_FILE_CACHE_H */
