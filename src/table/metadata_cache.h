/*
 * metadata_cache.h
 *	  Decoded manifests, kept for the life of the process within a memory bound.
 */
#ifndef PAIMON_METADATA_CACHE_H
#define PAIMON_METADATA_CACHE_H

#include "base/memory.h"

/* The setting paimon_fdw.metadata_cache_size. */
extern int metadata_cache_kilobytes;

/* NULL if absent.  An object that is returned stays as long as the current arena. */
extern const void *metadata_cache_find(const char *key);

/* Takes over the arena that holds the object, which stays at least as long as the current one. */
extern void metadata_cache_add(const char *key, const void *object, Arena *arena);

#endif /* PAIMON_METADATA_CACHE_H */
