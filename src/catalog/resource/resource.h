/*
 * resource.h
 *	  Resources: named pointers to files, which a catalog keeps beside its tables.
 *
 * These functions act on the catalog at once, and know nothing of the changes
 * that a transaction has yet to publish; for those, see resource_changes.h.
 * To change a resource, see resource_versions.h and resource_drop.h.
 */
#ifndef PAIMON_RESOURCE_H
#define PAIMON_RESOURCE_H

#include "catalog/catalog.h"

typedef struct ResourceName
{
	const char *database;
	const char *name;
} ResourceName;

typedef struct Resource
{
	ResourceName id;
	const char *type; /* file, jar, py or archive */
	const char *uri;
	const char *comment;	 /* may be NULL */
	int64_t size;			 /* of the file, or UNKNOWN_SIZE */
	int64_t modified_millis; /* of the file, or 0 */
	Audit audit;
	Properties properties;
} Resource;

/* A zeroed one changes nothing. */
typedef struct ResourceUpdate
{
	const char *uri;
	int64_t size; /* this and the time are known if the time is not 0 */
	int64_t modified_millis;
	bool sets_comment;
	const char *comment;
	Properties properties; /* applied in order; a NULL value removes the key */

	/* If set, whatever is changed must still be as it is here, or FAIL_CONFLICT. */
	const Resource *seen;
} ResourceUpdate;

typedef enum ChangeOutcome
{
	CHANGE_NO_TARGET,
	CHANGE_NEEDLESS,
	CHANGE_MADE,
} ChangeOutcome;

/* NULL if there is none. */
extern Resource *resource_load(Catalog *catalog, ResourceName id);

extern NORETURN void fail_no_resource(ResourceName id);
extern NORETURN void fail_resource_exists(ResourceName id);

/* Checks a new resource against Paimon's rules, and returns it as it would be stored. */
extern Resource *resource_prepare(const Catalog *catalog, const Resource *resource);

/* The resource as the update would leave it, with the same checks as resource_alter(). */
extern Resource *resource_apply(const Catalog *catalog, const Resource *current,
								const ResourceUpdate *update);

/* The update that turns one into the other, provided nobody else changed the same things. */
extern ResourceUpdate resource_difference(const Resource *before, const Resource *after);

/* Raises FAIL_CONFLICT unless the two point to the same place. */
extern void resource_require_same_uri(const Resource *current, const Resource *seen);

extern Resource *resource_copy(const Resource *resource);

/* As a JSON object; NULL if it has none. */
extern const char *resource_properties_json(const Resource *resource);

typedef struct ResourceQuery
{
	NameFilter database;
	NameFilter name;
	bool names_only; /* all but a resource's id may be left empty */
} ResourceQuery;

extern bool resource_query_accepts(const ResourceQuery *query, ResourceName id);

typedef struct ResourceCursor ResourceCursor;

/*
 * Makes no request until a resource is asked for.  A missing database has no
 * resources.  A malformed entry draws a warning.
 */
extern ResourceCursor *resource_cursor_open(Catalog *catalog, ResourceQuery query);

/* Valid until the next call, or the end of the current arena.  NULL at the end. */
extern const Resource *resource_cursor_next(ResourceCursor *cursor);

#endif /* PAIMON_RESOURCE_H */
