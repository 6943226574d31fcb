/*
 * resource_versions.h
 *	  Changes that make a new version of a resource, and aliases.
 *
 * Like those of resource.h, they act on the catalog at once.
 */
#ifndef PAIMON_RESOURCE_VERSIONS_H
#define PAIMON_RESOURCE_VERSIONS_H

#include "catalog/resource/resource_history.h"

/* False if there is one of that name already. */
extern bool resource_create(Catalog *catalog, const Resource *resource);
extern ChangeOutcome resource_alter(Catalog *catalog, ResourceName id,
									const ResourceUpdate *update);

/* A file that has just been stored for a resource. */
typedef struct NewFile
{
	const Resource *resource; /* with the file's URI, size and time */
	const char *sha256;
	bool may_be_in_use; /* set once the catalog was asked to point to it */
} NewFile;

/* False if there is such a resource already, or in the second case, if there is none. */
extern bool resource_create_with_file(Catalog *catalog, NewFile *file);
extern bool resource_switch_to_file(Catalog *catalog, NewFile *file);

/* Returns the new version, which has the same file as the old. */
extern ResourceVersion resource_restore(Catalog *catalog, ResourceName id, int version);

/* Removes the alias if the version is NULL. */
extern void resource_set_alias(Catalog *catalog, ResourceName id, const char *alias,
							   const int *version);

/* Has edit change the history under the resource's lock.  False if there is no such resource. */
extern bool resource_edit_history(Catalog *catalog, ResourceName id,
								  void (*edit)(ResourceHistory *history, void *arg), void *arg);

#endif /* PAIMON_RESOURCE_VERSIONS_H */
