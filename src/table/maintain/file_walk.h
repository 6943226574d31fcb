/*
 * file_walk.h
 *	  The files that snapshots, tags and long-lived changelogs refer to.
 *
 * A walk goes through any number of them, and reports each of their files at
 * least once.  It is quickest if each is much like the one before.
 */
#ifndef PAIMON_FILE_WALK_H
#define PAIMON_FILE_WALK_H

#include "spec/index_manifest.h"
#include "table/maintain/roots.h"
#include "table/version.h"

typedef enum WalkMode
{
	WALK_NEEDED,	/* what their readers need */
	WALK_MENTIONED, /* also the files that their manifests name as deleted */
	WALK_DISCARDED, /* all that they may have been the last to need; any of it may be missing */
} WalkMode;

typedef enum FileRole
{
	ROLE_DATA, /* also a changelog file, or an extra file of either */
	ROLE_INDEX,
	ROLE_STATISTICS,
	ROLE_MANIFEST, /* also a sidecar, or an index manifest */
	ROLE_LIST,
} FileRole;

typedef struct TableFile
{
	FileRole role;
	const char *name;
	const char *external_path; /* of it, or of the file that it is an extra of; may be NULL */
	const DataFile *record;	   /* for ROLE_DATA */
	const IndexFile *index;	   /* for ROLE_INDEX */
} TableFile;

/* It runs in a short-lived arena, and may not keep the file. */
typedef void (*FileVisitor)(void *arg, const TableFile *file);

typedef struct FileWalk FileWalk;

/* The version stands for the table, in any of its branches. */
extern FileWalk *file_walk_create(const TableVersion *version, WalkMode mode, FileVisitor visit,
								  void *arg);

/* Says which will be added next.  Some may be NULL. */
extern void file_walk_prefetch(FileWalk *walk, const TableSnapshot *const *snapshots, int count);

/*
 * Raises unless all that could name a file was read and understood.  After
 * FAIL_MISSING_FILE, the walk can go on with another.
 */
extern void file_walk_add(FileWalk *walk, RootKind kind, const TableDir *dir,
						  const TableSnapshot *snapshot);

/* The URIs that the file may have. */
extern StringList table_file_locations(const TableVersion *version, const TableFile *file);

#endif /* PAIMON_FILE_WALK_H */
