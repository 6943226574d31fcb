/*
 * open_files.h
 *	  The data files that a transaction's writer has begun and not finished.
 */
#ifndef PAIMON_OPEN_FILES_H
#define PAIMON_OPEN_FILES_H

#include "table/write/pending_files.h"
#include "table/write/row_buffer.h"
#include "table/write/sequences.h"

#define MAX_OPEN_FILES 32

typedef struct OpenFile
{
	PendingFile *pending;
	Arena *arena;
	FileWriter *encoder;
} OpenFile;

/* To be made with only the first two members. */
typedef struct OpenFiles
{
	const WriteLayout *layout;
	PendingFiles *pending; /* has the open ones too */
	OpenFile items[MAX_OPEN_FILES + 1];
	int count;
} OpenFiles;

/* Where the rows for open_files_write() come from. */
typedef struct RowSource
{
	const RowBuffer *buffer;
	Sequences *sequences;
	WriteStamp stamp;
	uint32_t last_command;
} RowSource;

/* Adds the rows to their bucket's open file, or to new ones, each up to the target size. */
extern void open_files_write(OpenFiles *files, const RowSource *source, const BucketRows *bucket,
							 bool may_stay_open);

/* Ends row groups early, the largest first, while the files hold more than so many bytes. */
extern void open_files_relieve(const OpenFiles *files, size_t budget);

/* Both move the last file to its place.  The second abandons it, and does not fail. */
extern void open_files_close(OpenFiles *files, OpenFile *open);
extern void open_files_forget(OpenFiles *files, OpenFile *open);

#endif /* PAIMON_OPEN_FILES_H */
