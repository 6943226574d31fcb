/*
 * split.h
 *	  The unit of a scan: files that can be read without regard to any others.
 */
#ifndef PAIMON_SPLIT_H
#define PAIMON_SPLIT_H

#include "base/buffer.h"
#include "spec/index_manifest.h"

typedef enum SplitKind
{
	SPLIT_FILE,	  /* one file, whose rows stand as they are */
	SPLIT_MERGE,  /* files whose keys overlap */
	SPLIT_SLICES, /* files that hold different columns of the same rows, newest first */
} SplitKind;

typedef struct SplitFile
{
	const DataFile *file;
	const DeletionRef
		*deletions; /* may be NULL; has no index_name if only the table's format knows them */
	int run;		/* in a merge, files of one run are in key order and do not overlap */
} SplitFile;

typedef struct Split
{
	SplitKind kind;
	int branch; /* which of the scan's */
	SplitFile *files;
	int nfiles;
	int nruns;

	/* A large split is read in pieces: of its bytes if one file, else of its keys. */
	int piece;
	int npieces;
} Split;

typedef struct SplitList
{
	Split *items;
	int count;
} SplitList;

/* Bytes and records in this piece, about. */
extern int64_t split_size(const Split *split);
extern double split_record_count(const Split *split);

/* A copy that does not depend on the manifests staying in memory. */
extern Split *split_copy(const Split *split);

/* For another process of the same build. */
extern void split_serialize(const Split *split, ByteBuffer *buffer);
extern Split *split_deserialize(Bytes bytes);

#endif /* PAIMON_SPLIT_H */
