/*
 * file_io.h
 *	  Files, wherever they are stored.
 *
 * A FileIO picks the store by a URI's scheme, holds the credentials for it,
 * and confines every location to what the server's owner allowed.  The path in
 * a URI is literal, as in Paimon: nothing in it is percent-decoded.
 *
 * Handles live in the current arena, which releases their descriptors and
 * abandons their requests.  Errors name the URI.
 */
#ifndef PAIMON_FILE_IO_H
#define PAIMON_FILE_IO_H

#include "base/text.h"

#define UNKNOWN_SIZE (-1)

typedef struct FileIO FileIO;

typedef struct FileStatus
{
	const char *uri;
	const char *name; /* the last segment */
	bool is_directory;
	int64_t size;
	int64_t modified_millis; /* 0 if the store does not know */
} FileStatus;

typedef struct FileList
{
	FileStatus *items; /* by name */
	int count;
} FileList;

typedef struct ByteRange
{
	int64_t offset;
	int64_t length;
} ByteRange;

typedef struct InputFile InputFile;

typedef struct InputFileOps
{
	/* Ranges were checked against the size.  The last two may be NULL. */
	void (*read)(InputFile *file, ByteRange range, uint8_t *target);
	void (*prefetch)(InputFile *file, const ByteRange *ranges, int count);
	void (*discard)(InputFile *file, int64_t before);
} InputFileOps;

struct InputFile
{
	const InputFileOps *ops;
	const char *uri;
	int64_t size;
};

/* Whether it is on this machine's disks, where nothing is gained by fetching ahead. */
extern bool file_is_local(const char *uri);

/* Whether its store is sure to honour WRITE_NEW.  Some that speak S3 do not. */
extern bool file_creation_is_atomic(const char *uri);

/*
 * Passing the size, where a manifest gives it, saves a request.  A missing
 * file is FAIL_MISSING_FILE, here or at the first read.
 */
extern InputFile *file_open(FileIO *io, const char *uri, int64_t size);

/* A file whose contents are already in memory. */
extern InputFile *file_of_bytes(const char *uri, Bytes contents);

/* Reads exactly that range; one outside the file is FAIL_DAMAGED. */
extern void file_read_into(InputFile *file, int64_t offset, int64_t length, uint8_t *target);

/* The same, into the current arena, followed by BUFFER_PADDING readable bytes. */
extern Bytes file_read(InputFile *file, int64_t offset, int64_t length);

/*
 * Says that these ranges will be read.  A remote store starts fetching them,
 * without waiting, and serves later reads from them until they are discarded.
 */
extern void file_prefetch(InputFile *file, const ByteRange *ranges, int count);

/* Frees prefetched ranges that end at or before the offset. */
extern void file_discard(InputFile *file, int64_t before);

/* A whole small file, in one request; false if it does not exist. */
extern bool file_try_load(FileIO *io, const char *uri, Bytes *contents);

/* False if there is no such file or directory. */
extern bool file_stat(FileIO *io, const char *uri, FileStatus *status);

/* What is directly inside a directory; nothing if it does not exist. */
extern FileList file_list(FileIO *io, const char *directory);

typedef enum WriteMode
{
	WRITE_NEW,	   /* atomic create: of several writers, exactly one succeeds */
	WRITE_UNIQUE,  /* the name is random, so a store need not check that it is free */
	WRITE_REPLACE, /* readers see the old contents or the new */
} WriteMode;

typedef struct OutputFile OutputFile;

/*
 * Creates parent directories as needed.  The file appears, whole and durable,
 * at file_finish(), which returns false if WRITE_NEW found one there already.
 */
extern OutputFile *file_create(FileIO *io, const char *uri, WriteMode mode);
extern void file_write(OutputFile *file, Bytes bytes);
extern bool file_finish(OutputFile *file);

/*
 * Says, before the first write, that the file is to be a copy of the source, if that
 * is not NULL.  An object store then sizes its parts to suit, and can begin anew.
 */
extern void file_set_source(OutputFile *file, InputFile *source);

/* Creates, writes and finishes a file. */
extern bool file_store(FileIO *io, const char *uri, Bytes contents, WriteMode mode);

/* False if the store knows that there was no such file. */
extern bool file_delete(FileIO *io, const char *uri);

/* For a name that another may take at once: a request whose reply is lost is not repeated. */
extern bool file_delete_once(FileIO *io, const char *uri);

/* The files need not exist.  A remote store gets several requests side by side. */
extern void file_delete_group(FileIO *io, StringList uris);

/* The same, but raises FAIL_UNREACHABLE if some are left once clock_millis() passes the deadline.
 */
extern void file_delete_group_by(FileIO *io, StringList uris, int64_t deadline);

/* With its parents; false if it exists.  An object store gets an empty marker object. */
extern bool file_create_directory(FileIO *io, const char *uri);

/*
 * Removes a directory with all that is in it; or, if some of its entries are to
 * be spared, only the others.  A symbolic link is removed and never followed,
 * be it the directory itself.
 */
extern void file_delete_tree(FileIO *io, const char *uri, StringList spared);

/*
 * Gives a directory another name in the same parent, atomically; false if a
 * file, or a directory that is not empty, has that name.  An object store cannot.
 */
extern bool file_rename_directory(FileIO *io, const char *uri, const char *new_uri);

/* Running totals for this process; EXPLAIN shows their growth. */
typedef struct IoCounters
{
	int64_t requests;
	int64_t bytes_read;
	int64_t cache_hits; /* reads that the disk cache served, which the two above leave out */
	int64_t cache_misses;
	int64_t cache_bytes;
} IoCounters;

/* Adds the growth from one reading of the counters to another. */
extern void io_counters_add(IoCounters *sum, IoCounters from, IoCounters to);

extern IoCounters io_counters;

#endif /* PAIMON_FILE_IO_H */
