/*
 * manifest_merge.h
 *	  Which of a snapshot's manifests to rewrite, and what remains of their records.
 */
#ifndef PAIMON_MANIFEST_MERGE_H
#define PAIMON_MANIFEST_MERGE_H

#include "table/version.h"

/* A manifest of the new list: one that stays as it is, or the records of a new one. */
typedef struct MergePart
{
	const ManifestMeta *kept;
	DataFileList records;
} MergePart;

/* The parts replace the list's manifests from start on. */
typedef struct ManifestMerge
{
	int start;
	MergePart *parts;
	int nparts;
} ManifestMerge;

/* The list must have been read whole, if it has unknown fields. */
extern ManifestMerge manifest_merge_plan(const TableVersion *version, ManifestList list);

/* Whether so many of its records cancel out that the next merge will drop them all. */
extern bool manifest_list_is_wasteful(const TableVersion *version, ManifestList list);

#endif /* PAIMON_MANIFEST_MERGE_H */
