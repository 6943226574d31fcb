/*
 * rival_rows.h
 *	  Rows that others have given our keys elsewhere, where keys move between partitions.
 */
#ifndef PAIMON_RIVAL_ROWS_H
#define PAIMON_RIVAL_ROWS_H

#include "table/commit/manifests.h"
#include "table/write/write_layout.h"

/* The files are not numbered yet. */
typedef struct RivalDeletions
{
	Leftovers *leftovers; /* the records go to its arena */
	bool needs_changelog;
	DataFileList files;
	DataFileList changelog;
} RivalDeletions;

/*
 * Looks for keys of these pending files that the view has in a second bucket.  Under
 * deduplicate ours is the later row, so this writes deletions of the others.  Under
 * any other engine, the row should have been merged into theirs: FAIL_CONFLICT.
 */
extern void delete_rival_rows(const WriteLayout *layout, DataFileList files,
							  const TableVersion *view, RivalDeletions *deletions);

#endif /* PAIMON_RIVAL_ROWS_H */
