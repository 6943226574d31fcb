/*
 * resource_history.h
 *	  The versions and aliases of a resource, which a file under resource_location holds.
 *
 * The catalog's entry says what is current.  If it points elsewhere than the
 * file's last version, or there is no file, it counts as one more version.
 */
#ifndef PAIMON_RESOURCE_HISTORY_H
#define PAIMON_RESOURCE_HISTORY_H

#include "base/error.h"
#include "catalog/resource/resource.h"

typedef struct ResourceVersion
{
	int number;
	const char *uri;
	int64_t size;			/* or UNKNOWN_SIZE */
	const char *sha256;		/* in hex, of a file that we stored; else NULL */
	int64_t created_millis; /* or 0 */
	const char *created_by; /* may be NULL */
} ResourceVersion;

typedef struct ResourceAlias
{
	const char *name;
	int version;
} ResourceAlias;

typedef struct ResourceHistory
{
	const Resource *resource;
	const char *uri;		   /* of the file; NULL if the server has no resource_location */
	Bytes text;				   /* as it was read; empty if there was no file */
	ResourceName stored_id;	   /* as the file gives it */
	ResourceVersion *versions; /* oldest first, and the last is current */
	int nversions;
	ResourceAlias *aliases;
	int naliases;

	/* If it has a URI: the version that the entry is about to be switched to. */
	ResourceVersion pending;
} ResourceHistory;

/*
 * The history as of one moment, at which the entry may be a later one than that
 * given.  NULL if the resource has been dropped since.
 */
extern ResourceHistory *history_load(Catalog *catalog, const Resource *resource);

/* Cheaper, but the last version is only right if nobody changed the entry since it was loaded. */
extern ResourceHistory *history_read(Catalog *catalog, const Resource *resource);

/* The history of a resource that has no file for it. */
extern ResourceHistory *history_begin(const Catalog *catalog, const Resource *resource);

/* Replaces the file, under the resource's lock.  The second only creates it, and needs no lock. */
extern void history_store(const ResourceHistory *history);
extern void history_store_first(Catalog *catalog, const ResourceHistory *history);

/* Numbers the version, and makes it the current one. */
extern void history_append(ResourceHistory *history, ResourceVersion version);

static inline const ResourceVersion *
history_current(const ResourceHistory *history)
{
	return &history->versions[history->nversions - 1];
}

/* These raise FAIL_NOT_FOUND.  A selector is a number or an alias. */
extern const ResourceVersion *history_version(const ResourceHistory *history, int64_t number);
extern const ResourceVersion *history_select(const ResourceHistory *history, const char *selector);

/* Gives a version the size and checksum that the history has for its URI, if it has any. */
extern void history_describe_file(const ResourceHistory *history, ResourceVersion *version);

/* In byte order. */
extern StringList history_aliases_of(const ResourceHistory *history, int number);

/* Whether a failure says that this role or server cannot use resource_location at all. */
extern bool history_is_off_limits(const Failure *failure);

/* For a catalog that has no lock of its own for an entry. */
extern const char *history_lock_uri(const Catalog *catalog, ResourceName id);

/* Every URI in every history under resource_location, whichever resource or catalog it is of. */
extern void history_visit_all_files(Catalog *catalog,
									void (*visit)(void *arg, ResourceName id, const char *uri),
									void *arg);

#endif /* PAIMON_RESOURCE_HISTORY_H */
