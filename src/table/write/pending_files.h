/*
 * pending_files.h
 *	  The data files that a transaction has written to a table and not yet committed.
 *
 * A bucket's files form a chain from the newest to the oldest.  A file that was
 * merged from several takes their place in it, but they stay until the commit:
 * a query that began earlier may be reading them, or may see only some of them.
 */
#ifndef PAIMON_PENDING_FILES_H
#define PAIMON_PENDING_FILES_H

#include "table/version.h"

typedef struct WriteStamp
{
	uint32_t command; /* rises from statement to statement */
	int level;		  /* of subtransaction nesting */
} WriteStamp;

typedef struct PendingFile
{
	DataFile *file;
	WriteStamp stamp; /* the least of each member among its rows */
	uint32_t last_command;
	int64_t plain_size; /* of its rows, in memory */

	struct PendingBucket *bucket;
	struct PendingFile *previous;	 /* in the chain */
	struct PendingFile *newest_part; /* of a merged file; the chain from there has the others */
	bool is_superseded;
	bool is_changelog; /* then it is in no chain */
} PendingFile;

typedef struct PendingFileList
{
	PendingFile **items; /* oldest first */
	int count;
} PendingFileList;

typedef struct PendingBucket
{
	PendingFile *newest; /* NULL if all were rolled back */
} PendingBucket;

/* Says whether a file's rows may move to a merged file.  If it is zeroed, any may. */
typedef struct MergeGuard
{
	bool (*allows)(const void *arg, const PendingFile *pending);
	const void *arg;
} MergeGuard;

/* Levels never fall along the list of all files, so a subtransaction's are at its end. */
typedef struct PendingFiles
{
	Arena *arena;
	PendingFileList all;
	int ncopies; /* the first of them, which only queries read */
	PendingBucket **buckets;
	int nbuckets;
	HashMap *by_identity;
	MergeGuard guard;
} PendingFiles;

/* Some order in which each bucket's files are together. */
static inline int
compare_file_buckets(const DataFile *a, const DataFile *b)
{
	int order = bytes_compare(a->partition, b->partition);

	return order != 0 ? order : THREE_WAY(a->bucket, b->bucket);
}

/* It lives in the arena that is current now. */
extern PendingFiles *pending_files_create(void);

/* Adds a file to be written, whose record must last as long.  It is in no chain yet. */
extern PendingFile *pending_files_add(PendingFiles *files, DataFile *file, WriteStamp stamp);

/* Adds a finished file that is never committed, and is removed when the transaction ends. */
extern void pending_files_add_copy(PendingFiles *files, const DataFile *file);

/* Makes it its bucket's newest, in the place of so many of those that were. */
extern void pending_file_link(PendingFile *pending, int nparts);

/* The records of a chain, oldest first.  It may be NULL. */
extern DataFileList pending_chain_records(const PendingFile *newest);

/*
 * The files of the commands before that one, with records fit for
 * TableVersion.pending.  False if one has rows of later commands too.
 */
extern bool pending_files_visible(const PendingFiles *files, uint32_t command,
								  DataFileList *visible);

/* Copies of both lists' records, fit for TableVersion.pending.  A bucket's oldest come first. */
extern DataFileList pending_records_with(DataFileList older, DataFileList newer);

/* Those to be committed: the data files bucket by bucket, and then the changelog. */
extern PendingFileList pending_files_current(const PendingFiles *files);

/* As table_writer_release() and table_writer_roll_back(). */
extern void pending_files_release(PendingFiles *files, int level);
extern PendingFileList pending_files_roll_back(PendingFiles *files, int level);

#endif /* PAIMON_PENDING_FILES_H */
