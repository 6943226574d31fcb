/*
 * store.h
 *	  What the kinds of storage implement, and share.  Private to io/.
 */
#ifndef PAIMON_STORE_H
#define PAIMON_STORE_H

#include "base/memory.h"
#include "io/access.h"
#include "io/uri.h"

typedef struct UriList
{
	Uri *items;
	int count;
} UriList;

struct FileIO
{
	Arena *arena;
	Properties options;
	AccessPolicy policy;
	HttpSettings http;
	UriList roots;			/* the warehouse and allowed_locations */
	UriList resolved_roots; /* the local ones, without symbolic links; filled on first use */
	bool confines_buckets;	/* allowed_locations is set */
	TokenSource token_source;
	void *token_arg;
};

/* A location that the FileIO's policy allows. */
typedef struct Location
{
	FileIO *io;
	Uri uri;		  /* a local path holds no symbolic link */
	const char *text; /* as the caller spelled it, fit for messages */
} Location;

typedef enum Intent
{
	INTENT_READ,
	INTENT_WRITE, /* concerns a symbolic link itself, not its target */
} Intent;

/* The only way to get a Location.  Raises if the policy forbids it. */
extern Location *location_admit(FileIO *io, const char *text, Intent intent);

/* An entry of a directory, by a name that its listing gave. */
extern const Location *location_child(const Location *directory, const char *name);

/* Whether a local path, once its links are followed, lies inside the allowed locations. */
extern bool local_path_is_allowed(FileIO *io, const char *path);

typedef struct OutputFileOps
{
	void (*write)(OutputFile *file, Bytes bytes);
	bool (*finish)(OutputFile *file);
} OutputFileOps;

struct OutputFile
{
	const OutputFileOps *ops;
	InputFile *source; /* may be NULL */
};

/* The most that a store's remove_group is given. */
#define DELETIONS_AT_ONCE 64

/* As in file_io.h, but that the caller sorts a listing and fills in what follows from names. */
typedef struct Store
{
	bool is_local;
	bool creates_atomically; /* WRITE_NEW can be relied on, without a probe */

	InputFile *(*open)(const Location *location, int64_t size);
	bool (*try_load)(const Location *location, Bytes *contents);
	bool (*stat)(const Location *location, FileStatus *status);
	FileList (*list)(const Location *location);
	OutputFile *(*create)(const Location *location, WriteMode mode);
	bool (*remove)(const Location *location, bool at_most_once);
	void (*remove_group)(const Location **locations, int count);
	bool (*create_directory)(const Location *location);
	void (*remove_tree)(const Location *location, StringList spared);

	/* These may be NULL.  The last three are as in access.h. */
	bool (*rename_directory)(const Location *location, const Location *target);
	const char *(*endpoint)(const FileIO *io, Uri uri);
	const char *(*credential_source)(const Location *location);
	const char *(*missing_keys)(const Location *location);
} Store;

extern const Store local_store;
extern const Store object_store;
extern const Store hdfs_store;
extern const Store web_store; /* cannot create or remove */

extern const Store *store_of(const Location *location);
extern const Store *store_of_scheme(UriScheme scheme);

/* In local_tree.c and object_tree.c. */
extern void local_remove_tree(const Location *location, StringList spared);
extern bool object_create_directory(const Location *location);
extern void object_remove_group(const Location **locations, int count);
extern void object_remove_tree(const Location *location, StringList spared);

typedef struct LocalDirectory
{
	int descriptor; /* which the current arena closes */
	StringList names;
} LocalDirectory;

/* False if the parent has no directory of that name.  A symbolic link is none. */
extern bool local_read_directory(const Location *location, const char *action, int parent,
								 const char *name, LocalDirectory *directory);

/* Directories below one that is being removed. */
#define MAX_TREE_DEPTH 64

/* Reports errno, as in "could not <action> <location>". */
extern NORETURN void local_fail(const char *action, const Location *location);

extern NORETURN void fail_missing_file(const Location *location);

/* All of a file; FAIL_LIMIT above MAX_METADATA_BYTES. */
extern Bytes read_small_file(InputFile *file);

/* Raises if a size was expected, and the store reports another. */
extern void require_expected_size(const Location *location, int64_t expected, int64_t actual);

#endif /* PAIMON_STORE_H */
