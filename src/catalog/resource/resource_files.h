/*
 * resource_files.h
 *	  The files that we store for resources: where they lie and what they are called.
 *
 * They are reached with the server's and the mapping's own storage options.  No
 * catalog lends credentials for a resource, and a table's are never asked for.
 */
#ifndef PAIMON_RESOURCE_FILES_H
#define PAIMON_RESOURCE_FILES_H

#include "base/error.h"
#include "catalog/resource/resource.h"

/* The server's resource_location.  If it has none, the first gives NULL and the second raises. */
extern const char *resource_location(const Catalog *catalog);
extern const char *resource_require_location(const Catalog *catalog);

/* Holds the files of a database's resources. */
extern const char *stored_files_directory(const Catalog *catalog, const char *database);
extern const char *stored_file_new_uri(const Catalog *catalog, ResourceName id);

typedef enum StoredFileKind
{
	STORED_BY_OTHERS,
	STORED_UNVERSIONED, /* by release 0.1.0, which kept no history */
	STORED_VERSIONED,
} StoredFileKind;

/* What a file's name says of who stored it, and with a resource's name, whether for that one. */
extern StoredFileKind stored_file_kind(const char *file_name, const char *resource_name);

/* Whether it lies under resource_location, once ".." and links are resolved. */
extern bool stored_file_is_ours(const Catalog *catalog, const char *uri);

/* Whether it is also named as ours are, so that it is not a file that somebody put there. */
extern bool stored_file_is_deletable(const Catalog *catalog, const char *uri);

/* Raises a failure to reach a file, and says so if the cause may be a mapping without keys. */
extern NORETURN void fail_at_resource_file(const Catalog *catalog, const char *uri,
										   Failure failure);

#endif /* PAIMON_RESOURCE_FILES_H */
