/*
 * metadata_cache.h
 *	  Decoded manifests, kept for the life of the process within a memory bound.
 */
#ifndef PAIMON_METADATA_CACHE_H
#define PAIMON_METADATA_CACHE_H

#include "base/memory.h"
#include "io/file_io.h"

/* The setting paimon_fdw.metadata_cache_size. */
extern int metadata_cache_kilobytes;

/* NULL if absent.  An object that is returned stays as long as the current arena. */
extern const void *metadata_cache_find(const char *key);

/* Takes over the arena that holds the object, which stays at least as long as the current one. */
extern void metadata_cache_add(const char *key, const void *object, Arena *arena);

typedef struct CachedFile
{
	const char *uri;
	int64_t size; /* or UNKNOWN_SIZE */
} CachedFile;

/* Puts its result, and nothing else, in the current arena. */
typedef void *(*Decoder)(InputFile *file);

/* The object for each file.  Those that are not cached yet are fetched side by side. */
extern const void **metadata_cache_load(FileIO *io, const char *scope, const CachedFile *files,
										int count, Decoder decode);

#endif /* PAIMON_METADATA_CACHE_H */
