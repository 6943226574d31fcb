/*
 * resource_drop.h
 *	  Dropping a resource with its history, and on request its files.
 */
#ifndef PAIMON_RESOURCE_DROP_H
#define PAIMON_RESOURCE_DROP_H

#include "catalog/resource/resource.h"

/*
 * False if there is none.  If seen is set, the resource must still point where
 * that did, or FAIL_CONFLICT; otherwise even a damaged entry can be dropped.
 */
extern bool resource_drop(Catalog *catalog, ResourceName id, const Resource *seen);

/* The same, and deletes the files of its versions that are under resource_location. */
extern bool resource_purge(Catalog *catalog, ResourceName id);

#endif /* PAIMON_RESOURCE_DROP_H */
