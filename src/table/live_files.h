/*
 * live_files.h
 *	  The data files of a table version: finding them, and where they are.
 */
#ifndef PAIMON_LIVE_FILES_H
#define PAIMON_LIVE_FILES_H

#include "base/buffer.h"
#include "spec/index_manifest.h"
#include "table/version.h"

/* Pending files are numbered from here, above any committed record. */
#define PENDING_SEQUENCE_BASE (INT64_MAX / 4 * 3)

/* The live files of one bucket, in the order in which they were added. */
typedef struct BucketFiles
{
	Bytes partition;
	int bucket;
	const DataFile **files;
	int nfiles;
} BucketFiles;

typedef struct BucketList
{
	BucketFiles **items; /* in order of first appearance */
	int count;
} BucketList;

/* Results may point into the metadata cache, and stay valid as long as the current arena. */
extern const ManifestList *version_manifest_list(const TableVersion *version, ManifestRef list);
extern const IndexManifest *version_index_manifest(const TableVersion *version); /* or NULL */
extern DataFileList version_manifest_records(const TableVersion *version, ManifestRef manifest);

/* A name found in metadata must be that of a file in the directory where it is looked for. */
extern void require_file_name(const char *name);

extern const char *version_manifest_uri(const TableVersion *version, ManifestRef ref);

/*
 * Files at every level and of every bucket, visible to a read or not.  If there
 * is a predicate, over the columns of row_type, partitions that cannot match it
 * are left out.
 */
extern BucketList version_live_files(const TableVersion *version, const DataType *row_type,
									 const Predicate *predicate);

/* All of those, but for what the version's own transaction has added. */
extern BucketList version_committed_files(const TableVersion *version);

/* Those of the files that the version's own transaction has not emptied. */
extern DataFileList version_remaining_files(const TableVersion *version, DataFileList files);

/*
 * The rows of a live file that are deleted, in that index, which may be NULL, or by the
 * version's own transaction.  NULL if there are none.
 */
extern const DeletionRef *version_deletions(const TableVersion *version, const IndexManifest *index,
											const DataFile *file);
extern const DeletionRef *deletions_with_pending(const DeletionRef *stored,
												 const RemovedRows *removed);

/* The files that the manifest lists add and do not delete again; and those that one deletes. */
extern BucketList version_added_files(const TableVersion *version, const ManifestRef *lists,
									  int nlists);
extern BucketList version_deleted_files(const TableVersion *version, ManifestRef list);

/* Bytes that tell a bucket of a partition from all others. */
extern Bytes bucket_identity(Bytes partition, int32_t bucket);

/* Bytes that tell a data file from all others, whatever its level. */
extern Bytes data_file_id(const DataFile *file);

/* Bytes, in that buffer, by which a deletion is matched with the addition that it undoes. */
extern Bytes data_file_identity(ByteBuffer *key, const DataFile *file);

/*
 * The URIs that a file in a data file's directory may have, Java's first.  There
 * is at least one; they differ in how the partition is spelled.
 */
extern StringList data_file_locations(const TableVersion *version, const DataFile *file,
									  const char *name);

/* Where an index file is, or is to be written.  Only its partition, bucket and names count. */
extern const char *index_file_uri(const TableVersion *version, const IndexFile *file);

/* Opens a data file, or an index of it, for a read that may use the disk cache. */
extern InputFile *table_file_open(const TableVersion *version, const DataFile *file,
								  const char *uri, int64_t size);

/* The index file with a data file's stored deletion vector. */
extern InputFile *deletion_file_open(const TableVersion *version, const DataFile *file,
									 const DeletionRef *deletions);

#endif /* PAIMON_LIVE_FILES_H */
