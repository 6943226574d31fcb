/*
 * expiry.h
 *	  Expiring a branch's snapshots, long-lived changelogs, tags and consumers.
 *
 * To remove anything, the caller must hold LAKE_HISTORY.
 */
#ifndef PAIMON_EXPIRY_H
#define PAIMON_EXPIRY_H

#include "table/maintain/retention.h"

typedef struct ExpiryResult
{
	int64_t snapshots;
	int64_t files; /* of every kind, the snapshots' own included */
	int64_t bytes;
	const char *obstacle; /* a sentence, if more snapshots would have gone but for a reader */
} ExpiryResult;

/* Whether expiry_run() has anything to do.  This reads no manifest. */
extern bool expiry_is_due(const TableVersion *latest, ExpiryLimits limits);

/* Whether it would remove at least as many snapshots as it keeps.  This is as cheap. */
extern bool expiry_would_halve_history(const TableVersion *latest, ExpiryLimits limits);

/* Commits nothing, and takes effect at once.  A dry run gives the same result. */
extern ExpiryResult expiry_run(const TableVersion *latest, ExpiryLimits limits, bool is_dry_run);

/* Like catalog_drop_tag(), and removes the files that only the tag needed. */
extern bool expiry_drop_tag(const TableVersion *latest, const char *tag, bool if_exists);

#endif /* PAIMON_EXPIRY_H */
