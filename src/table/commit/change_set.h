/*
 * change_set.h
 *	  What one snapshot changes in a table.
 */
#ifndef PAIMON_CHANGE_SET_H
#define PAIMON_CHANGE_SET_H

#include "spec/index_manifest.h"
#include "table/version.h"

typedef enum SnapshotKind
{
	SNAPSHOT_APPEND,
	SNAPSHOT_COMPACT,	/* leaves the rows as they were */
	SNAPSHOT_OVERWRITE, /* removes rows otherwise than by a record that retracts them */
} SnapshotKind;

/*
 * What is removed is given by its record, as that was read.  To move a file to
 * another level, remove it and add a copy of its record.  Retire only the deletion
 * vectors that were applied or carried forward: any other is a conflict.
 */
typedef struct ChangeSet
{
	SnapshotKind kind;
	DataFileList added;
	DataFileList removed;
	DataFileList changelog;
	IndexFileList added_indexes;
	IndexFileList removed_indexes;
	bool rewrites_manifests; /* it is worth a snapshot even if nothing else changes */
} ChangeSet;

/* As a snapshot spells it. */
extern const char *snapshot_kind_name(SnapshotKind kind);

extern bool change_set_is_empty(const ChangeSet *changes);

/* The records of its manifest.  Deletions come first, or expiry would erase a moved file. */
extern DataFileList change_set_records(const ChangeSet *changes);

/* Those of the index files that it does not remove, and then those that it adds. */
extern IndexFileList change_set_apply_to_indexes(const ChangeSet *changes, IndexFileList current);

/* Raises FAIL_CONFLICT if the files or indexes that it builds on are no longer that version's. */
extern void change_set_check(const ChangeSet *changes, const TableVersion *latest);

#endif /* PAIMON_CHANGE_SET_H */
