/*
 * resource_references.h
 *	  Everything that points to a file, and so keeps it from being deleted.
 */
#ifndef PAIMON_RESOURCE_REFERENCES_H
#define PAIMON_RESOURCE_REFERENCES_H

#include "catalog/resource/resource_history.h"

typedef struct FileReferences FileReferences;

/*
 * Reads the catalog's entries and functions, the histories, and this
 * transaction's changes.  Raises if any of them cannot be read or understood.
 */
extern FileReferences *references_collect(Catalog *catalog);

/* Names one thing that points to the file or to a directory above it, in any spelling; or NULL. */
extern const char *references_find(const FileReferences *references, const char *uri);

/* The same, of functions alone. */
extern const char *references_find_function(const FileReferences *references, const char *uri);

#endif /* PAIMON_RESOURCE_REFERENCES_H */
