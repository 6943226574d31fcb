/*
 * table_dir.h
 *	  The metadata files in a table's directory.
 *
 * Schemas, snapshots, tags and consumers belong to a branch.  Manifests and
 * data are shared by all branches, under the root.
 */
#ifndef PAIMON_TABLE_DIR_H
#define PAIMON_TABLE_DIR_H

#include "io/file_io.h"
#include "spec/schema.h"
#include "spec/snapshot.h"

typedef struct TableDir
{
	FileIO *io;
	const char *root;	/* no trailing slash */
	const char *branch; /* NULL for main */
} TableDir;

typedef struct IdList
{
	int64_t *items; /* ascending */
	int count;
} IdList;

/* Text that tells the branch from any other, even from one with its location in another store. */
extern const char *table_dir_identity(const TableDir *dir);

/* NULL for any spelling of the main branch, else the name. */
extern const char *branch_normalize(const char *branch);

/* Where the branch's files of one kind are. */
extern const char *table_dir_directory(const TableDir *dir, const char *kind);

/* The branch's file KIND/KIND-NAME, such as tag/tag-v1.  NAME must be one path segment. */
extern const char *table_dir_path(const TableDir *dir, const char *kind, const char *name);

/* That file's contents, or NULL if it does not exist. */
extern const Json *table_dir_read(const TableDir *dir, const char *kind, const char *name);

/* The files of one kind, each named by its NAME alone. */
extern FileList table_dir_list(const TableDir *dir, const char *kind);
extern IdList table_dir_list_ids(const TableDir *dir, const char *kind);

/* A missing schema is FAIL_MISSING_FILE; the others return NULL if there is none. */
extern TableSchema *table_dir_schema(const TableDir *dir, int64_t id);
extern TableSchema *table_dir_latest_schema(const TableDir *dir);
extern TableSnapshot *table_dir_snapshot(const TableDir *dir, int64_t id);
extern TableSnapshot *table_dir_latest_snapshot(const TableDir *dir);
extern TableSnapshot *table_dir_earliest_snapshot(const TableDir *dir);
extern TableSnapshot *table_dir_tag(const TableDir *dir, const char *name);

/* A consumer's next snapshot; false if there is no such consumer. */
extern bool table_dir_consumer(const TableDir *dir, const char *name, int64_t *next_snapshot);

/* Writes LATEST or EARLIEST among the files of that kind. */
extern void table_dir_write_hint(const TableDir *dir, const char *kind, const char *name,
								 int64_t id);

#endif /* PAIMON_TABLE_DIR_H */
