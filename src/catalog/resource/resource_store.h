/*
 * resource_store.h
 *	  How each kind of catalog keeps resources.  For files in catalog/ only.
 */
#ifndef PAIMON_RESOURCE_STORE_H
#define PAIMON_RESOURCE_STORE_H

#include "base/memory.h"
#include "catalog/catalog_impl.h"
#include "catalog/resource/resource.h"

/* A store's own cursor starts with this. */
struct ResourceCursor
{
	Catalog *catalog;
	ResourceQuery query;
	Arena *arena; /* lasts as long as the cursor */
	bool is_exhausted;
	bool has_met_malformed; /* an entry was skipped, or shown by its name alone */
};

struct ResourceStore
{
	bool has_properties;

	/* These return NULL or false if the resource does not exist; create, if it does. */
	Resource *(*load)(Catalog *catalog, ResourceName id);
	bool (*create)(Catalog *catalog, const Resource *resource);
	bool (*replace)(Catalog *catalog, const Resource *before, const Resource *after);
	bool (*drop)(Catalog *catalog, ResourceName id);

	/* Optional.  Runs the action, if the resource exists, while others cannot change it. */
	void (*exclusively)(Catalog *catalog, ResourceName id, void (*action)(void *), void *arg);

	/* The cursor starts zeroed. */
	size_t cursor_size;
	const Resource *(*next)(ResourceCursor *cursor);
};

extern const ResourceStore filesystem_resources;
extern const ResourceStore rest_resources;

/* As resource_create(), resource_alter() and resource_drop(), but of the entry alone. */
extern bool entry_create(Catalog *catalog, const Resource *resource);
extern ChangeOutcome entry_alter(Catalog *catalog, ResourceName id, const ResourceUpdate *update);
extern bool entry_drop(Catalog *catalog, ResourceName id, const Resource *seen);

/* For a caller that holds the store's lock, if it has one. */
extern ChangeOutcome entry_replace(Catalog *catalog, const Resource *current,
								   const Resource *after);

extern void resource_check_id(ResourceName id);

/* Reads an entry in the shape of the REST reply.  A malformed one is FAIL_DAMAGED. */
extern Resource *resource_from_json(ResourceName id, const Json *json);

#endif /* PAIMON_RESOURCE_STORE_H */
