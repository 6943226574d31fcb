/*
 * resource_content.h
 *	  Reading the files that resources point to.
 *
 * A name may be NAME@VERSION or NAME@ALIAS.  A plain one sees the transaction's
 * changes.  A missing resource, version or alias is FAIL_NOT_FOUND.
 */
#ifndef PAIMON_RESOURCE_CONTENT_H
#define PAIMON_RESOURCE_CONTENT_H

#include "catalog/resource/resource_history.h"
#include "io/file_stream.h"

/* The entry, with the URI, size and time of the version that the name selects. */
extern const Resource *resource_require(Catalog *catalog, ResourceName id);

/* Whether the name is of that form, and the version or alias exists. */
extern bool resource_selects_version(Catalog *catalog, ResourceName id);

/* The entry as it would be if it pointed to that version. */
extern Resource *resource_at_version(const Resource *resource, const ResourceVersion *version);

typedef struct ResourceContent
{
	const Resource *resource;
	const char *sha256; /* as recorded when the file was stored; or NULL */
	InputFile *file;	/* of the recorded size, if there is a checksum */
} ResourceContent;

/*
 * Opens the file in the current arena, and passes it to read.  If the file
 * turns out to have expired since the name was resolved, starts again with the
 * version that the name now selects.  False if there is no such resource.
 */
extern bool resource_try_read(Catalog *catalog, ResourceName id,
							  void (*read)(const ResourceContent *content, void *arg), void *arg);

/* The same, but raises if there is none. */
extern void resource_read(Catalog *catalog, ResourceName id,
						  void (*read)(const ResourceContent *content, void *arg), void *arg);

/* The file in chunks.  One that does not match its checksum is FAIL_DAMAGED before the last. */
extern FileStream *resource_stream(Catalog *catalog, ResourceName id, int64_t chunk_size);

/*
 * The part of the range that lies inside the file.  One too large for a single
 * value is FAIL_LIMIT, before any of it is fetched.
 */
extern ByteRange content_clip_range(const ResourceContent *content, ByteRange range);

/* If the bytes are the whole file, raises FAIL_DAMAGED unless they match its checksum. */
extern void content_verify(const ResourceContent *content, Bytes bytes);

#endif /* PAIMON_RESOURCE_CONTENT_H */
