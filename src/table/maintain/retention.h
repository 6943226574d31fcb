/*
 * retention.h
 *	  Which of a branch's snapshots, long-lived changelogs, tags and consumers have expired.
 */
#ifndef PAIMON_RETENTION_H
#define PAIMON_RETENTION_H

#include "table/maintain/roots.h"
#include "table/version.h"

/* NOT_RECORDED stands for the table's option. */
typedef struct ExpiryLimits
{
	int64_t retain_max;
	int64_t retain_min;
	int64_t older_than_millis;
	int64_t max_deletes;

	/* The first snapshot that a subscription needs, or INT64_MAX. */
	int64_t (*first_needed)(const TableVersion *latest);
} ExpiryLimits;

#define EXPIRY_BY_OPTIONS \
	((ExpiryLimits){NOT_RECORDED, NOT_RECORDED, NOT_RECORDED, NOT_RECORDED, NULL})

typedef struct Expired
{
	FileList consumers;
	RootList tags;
	RootList snapshots;
	RootList changelogs;
	RootList new_changelogs; /* the last of the snapshots, whose changes are to outlive them */

	const Root *first_kept;	 /* NULL if there is no snapshot */
	int64_t first_changelog; /* of those that there will be, or 0 */
	int64_t last_changelog;
	const char *held_by; /* what keeps the first snapshot in spite of the limits, or NULL */
} Expired;

/* Limits that contradict each other are FAIL_BAD_ARGUMENT, or FAIL_BAD_OPTION if the table's. */
extern Expired retention_apply(const TableVersion *latest, ExpiryLimits limits, int64_t now_millis);

#endif /* PAIMON_RETENTION_H */
