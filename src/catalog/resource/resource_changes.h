/*
 * resource_changes.h
 *	  Resources as the current transaction sees them, and its unpublished changes.
 *
 * A change is seen from the end of the statement that made it, through the same
 * foreign server.
 */
#ifndef PAIMON_RESOURCE_CHANGES_H
#define PAIMON_RESOURCE_CHANGES_H

#include "catalog/resource/resource.h"

/* NULL if there is none. */
extern const Resource *resource_find(Catalog *catalog, ResourceName id);

/* As a ResourceCursor, with the changes that are visible when it is opened. */
typedef struct ResourceScan ResourceScan;

extern ResourceScan *resource_scan_open(Catalog *catalog, ResourceQuery query);
extern const Resource *resource_scan_next(ResourceScan *scan);

/* Raises if the resource has unpublished changes, which an immediate one would cross. */
extern void resource_require_settled(const Catalog *catalog, ResourceName id);

/* Every state that this transaction has given a resource and may yet publish; NULL for a drop. */
extern int resource_changes_count(void);
extern const Resource *resource_changes_result(int index);

typedef struct ResourceStatement ResourceStatement;

/* The catalog and the current arena must last until resource_changes_forget(). */
extern ResourceStatement *resource_statement_begin(Catalog *catalog, uint32_t command,
												   int nesting_level);
extern void resource_statement_end(ResourceStatement *statement);

/* NULL if there is one of that name already. */
extern const Resource *resource_statement_insert(ResourceStatement *statement,
												 const Resource *resource);

/* NULL or false if it is gone, or this command has changed it.  They raise if a later one has. */
extern const Resource *resource_statement_update(ResourceStatement *statement, ResourceName id,
												 const ResourceUpdate *update);
extern bool resource_statement_delete(ResourceStatement *statement, ResourceName id);

/* These serve as a TransactionParticipant's functions. */
extern bool resource_changes_exist(void);
extern void resource_changes_check(void);
extern void resource_changes_publish(void (*report)(const char *what)); /* after each */
extern void resource_changes_end_level(int nesting_level, bool committed);
extern void resource_changes_forget(void);

#endif /* PAIMON_RESOURCE_CHANGES_H */
