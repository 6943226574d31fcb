/*
 * index_manifest.h
 *	  Index manifests: which deletion vectors, hash indexes and other indexes a snapshot has.
 *
 * Unlike a manifest, one is a complete listing.
 */
#ifndef PAIMON_INDEX_MANIFEST_H
#define PAIMON_INDEX_MANIFEST_H

#include "spec/manifest.h"

/* Values of IndexFile.type.  There are others. */
#define HASH_INDEX "HASH"
#define DELETION_VECTOR_INDEX "DELETION_VECTORS"

/* One deletion vector of an index file.  Its range is as the manifest states it. */
typedef struct DeletionRange
{
	const char *data_file;
	ByteRange range;
	int64_t cardinality; /* may be NOT_RECORDED */
} DeletionRange;

typedef struct IndexFile
{
	Bytes partition;
	int32_t bucket;
	const char *type;
	const char *name;
	int64_t size;
	int64_t row_count;		   /* of hashes or of vectors */
	const char *external_path; /* may be NULL */
	DeletionRange *ranges;
	int nranges;

	/* Set by index_manifest_read_whole(), if the record uses fields that we do not know. */
	const DataType *whole_type;
	Value *whole_record;
} IndexFile;

typedef struct IndexFileList
{
	const IndexFile **items;
	int count;
} IndexFileList;

/* Where a data file's deletion vector is. */
typedef struct DeletionRef
{
	const char *index_name;	   /* NULL if there are only pending deletions */
	const char *external_path; /* may be NULL */
	int64_t index_size;
	ByteRange range;
	int64_t cardinality; /* with those */
	Bytes pending; /* a vector of the rows that the reader's transaction has deleted; or empty */
} DeletionRef;

typedef struct IndexManifest IndexManifest;

/* Each puts its result, and nothing else, in the current arena, which becomes bounded. */
extern IndexManifest *index_manifest_read(InputFile *file);
extern IndexManifest *index_manifest_read_whole(InputFile *file);

/* Whether rewriting it takes index_manifest_read_whole(). */
extern bool index_manifest_has_unknown_fields(const IndexManifest *index);

/* None for NULL. */
extern IndexFileList index_manifest_files(const IndexManifest *index);

/* NULL if none of the file's rows are deleted. */
extern const DeletionRef *index_manifest_find(const IndexManifest *index, const DataFile *file);

extern ManifestRef index_manifest_write(FileIO *io, const char *uri, IndexFileList files);

#endif /* PAIMON_INDEX_MANIFEST_H */
