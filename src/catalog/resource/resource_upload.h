/*
 * resource_upload.h
 *	  Storing the content of a resource.
 */
#ifndef PAIMON_RESOURCE_UPLOAD_H
#define PAIMON_RESOURCE_UPLOAD_H

#include "catalog/resource/resource_history.h"
#include "io/file_stream.h"

/*
 * Stores a new file under resource_location, and then creates the resource,
 * whose URI is ignored, or if replace is set makes the file its next version.
 * Returns what it stored, without a number.
 */
extern ResourceVersion resource_put(Catalog *catalog, const Resource *resource, bool replace,
									ByteSource source);

#endif /* PAIMON_RESOURCE_UPLOAD_H */
