/*
 * resource_content.h
 *	  The files that resources point to.
 *
 * They are reached with the server's and the mapping's own storage options.  No
 * catalog lends credentials for a resource, and a table's are never asked for.
 */
#ifndef PAIMON_RESOURCE_CONTENT_H
#define PAIMON_RESOURCE_CONTENT_H

#include "catalog/resource/resource.h"

/* These see the transaction's changes.  A missing resource is FAIL_NOT_FOUND. */
extern const Resource *resource_require(Catalog *catalog, ResourceName id);
extern InputFile *resource_open(Catalog *catalog, const Resource *resource);

/*
 * The part of the range that lies inside the file.  One too large for a single
 * value is FAIL_LIMIT, before any of it is fetched.
 */
extern ByteRange resource_clip_range(const InputFile *file, const Resource *resource,
									 ByteRange range);

/*
 * Stores the bytes as a new file under resource_location, and then creates the
 * resource, whose URI is ignored, or if replace is set points it there.
 */
extern void resource_put(Catalog *catalog, const Resource *resource, Bytes content, bool replace);

/* As resource_drop(), and deletes the file if it is under resource_location. */
extern bool resource_purge(Catalog *catalog, ResourceName id);

/* Where resource_put() stores files; NULL if the server has no such place. */
extern const char *resource_storage_location(const Catalog *catalog);

#endif /* PAIMON_RESOURCE_CONTENT_H */
