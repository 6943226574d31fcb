/*
 * local_store.c
 *	  Files on the database server's own file system.
 *
 * Files are held by the server's virtual descriptors, so any number may be
 * open, and they outlive the rollback of a savepoint as a cursor does.  A file
 * is written under a hidden name and then linked or renamed into place.
 */
#include "postgres.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "storage/fd.h"
#include "utils/wait_event.h"

#include "base/bounds.h"
#include "base/calendar.h"
#include "base/error.h"
#include "base/random.h"
#include "base/text.h"
#include "io/store.h"

/* The most that is moved between two checks for cancellation. */
#define MAX_SYSTEM_CALL_BYTES (8 * MIB)

#define CLOSED (-1)

typedef struct LocalInput
{
	InputFile file;
	const Location *location;
	File descriptor;
} LocalInput;

typedef struct LocalOutput
{
	OutputFile file;
	const Location *location;
	WriteMode mode;
	const char *directory;
	const char *temporary_path;
	File descriptor;
	int64_t size;
} LocalOutput;

void
local_fail(const char *action, const Location *location)
{
	int error = errno;
	bool is_denied = error == EACCES || error == EPERM || error == EROFS;
	FailureKind kind = error == ENOENT ? FAIL_MISSING_FILE : is_denied ? FAIL_FORBIDDEN : FAIL_IO;

	fail_with(kind, NULL,
			  is_denied ? "The operating system's user that runs PostgreSQL needs access." : NULL,
			  "could not %s \"%s\": %s", action, location->text, strerror(error));
}

static bool
errno_says_absent(void)
{
	return errno == ENOENT || errno == ENOTDIR;
}

static void
close_descriptor(void *arg)
{
	File *descriptor = arg;

	if (*descriptor != CLOSED)
		FileClose(*descriptor);
	*descriptor = CLOSED;
}

static void
read_range(InputFile *file, ByteRange range, uint8_t *target)
{
	LocalInput *input = (LocalInput *) file;

	io_counters.requests++;
	for (int64_t done = 0; done < range.length;)
	{
		int wanted = (int) LESSER(range.length - done, MAX_SYSTEM_CALL_BYTES);
		int64_t got = FileRead(input->descriptor, (char *) target + done, wanted,
							   range.offset + done, PG_WAIT_EXTENSION);

		if (got < 0)
			local_fail("read file", input->location);
		require_intact(got > 0, "file \"%s\" became shorter while it was read", file->uri);
		io_counters.bytes_read += got;
		done += got;
		check_interrupts();
	}
}

/* NULL if there is no such file. */
static LocalInput *
try_open(const Location *location)
{
	static const InputFileOps ops = {.read = read_range};
	LocalInput *input = mem_new(LocalInput);
	struct stat entry;

	*input = (LocalInput){{&ops, location->text, 0}, location, CLOSED};
	arena_on_release(close_descriptor, &input->descriptor);

	/* Without O_NONBLOCK, opening a FIFO would wait for a writer. */
	input->descriptor =
		PathNameOpenFile(location->uri.path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
	if (input->descriptor == CLOSED && errno_says_absent())
		return NULL;
	if (input->descriptor == CLOSED || fstat(FileGetRawDesc(input->descriptor), &entry) != 0)
		local_fail("open file", location);
	if (!S_ISREG(entry.st_mode))
		fail(FAIL_IO, "\"%s\" is %s", location->text,
			 S_ISDIR(entry.st_mode) ? "a directory" : "not a regular file");
	input->file.size = entry.st_size;
	return input;
}

static InputFile *
local_open(const Location *location, int64_t size)
{
	LocalInput *input = try_open(location);

	if (input == NULL)
		fail_missing_file(location);
	require_expected_size(location, size, input->file.size);
	return &input->file;
}

static bool
local_try_load(const Location *location, Bytes *contents)
{
	LocalInput *input = try_open(location);

	if (input == NULL)
	{
		io_counters.requests++;
		return false;
	}
	*contents = read_small_file(&input->file);
	close_descriptor(&input->descriptor);
	return true;
}

static void
describe(const struct stat *entry, FileStatus *status)
{
#ifdef __APPLE__
	struct timespec modified = entry->st_mtimespec;
#else
	struct timespec modified = entry->st_mtim;
#endif

	status->is_directory = S_ISDIR(entry->st_mode);
	status->size = S_ISREG(entry->st_mode) ? entry->st_size : 0;
	status->modified_millis =
		modified.tv_sec * MILLIS_PER_SECOND + modified.tv_nsec / NANOS_PER_MILLI;
}

static bool
local_stat(const Location *location, FileStatus *status)
{
	struct stat entry;

	io_counters.requests++;
	if (lstat(location->uri.path, &entry) != 0)
	{
		if (errno_says_absent())
			return false;
		local_fail("examine", location);
	}
	describe(&entry, status);
	return true;
}

static void
list_entry(const Location *location, int directory, const char *name, FileList *list)
{
	struct stat entry;

	if (fstatat(directory, name, &entry, AT_SYMLINK_NOFOLLOW) != 0)
	{
		if (errno == ENOENT)
			return; /* removed just now */
		local_fail("list directory", location);
	}

	/* A link that leads outside is listed, but tells nothing of its target. */
	if (S_ISLNK(entry.st_mode) &&
		local_path_is_allowed(location->io, uri_join(location->uri.path, name)) &&
		fstatat(directory, name, &entry, 0) != 0)
		local_fail("list directory", location);

	FileStatus *status = array_push(list->items, list->count);

	status->name = string_copy(name);
	describe(&entry, status);
}

static FileList
local_list(const Location *location)
{
	Arena *scratch = arena_create("paimon_fdw directory listing");
	Arena *outer = arena_switch(scratch);
	LocalDirectory directory = {0};
	FileList list = {0};

	io_counters.requests++;
	local_read_directory(location, "list directory", AT_FDCWD, location->uri.path, &directory);
	arena_switch(outer);
	for (int i = 0; i < directory.names.count; i++)
	{
		check_interrupts();
		list_entry(location, directory.descriptor, directory.names.items[i], &list);
	}
	arena_delete(scratch);
	return list;
}

static char *
parent_of(const char *path)
{
	return string_of_bytes(bytes_of(path, GREATER(strrchr(path, '/') - path, 1)));
}

static void
sync_directory(const Location *location, const char *path)
{
	File directory = PathNameOpenFile(path, O_RDONLY);
	bool is_synced = directory != CLOSED && FileSync(directory, PG_WAIT_EXTENSION) == 0;
	int error = errno;

	close_descriptor(&directory);
	errno = error;

	/* Not every file system can. */
	if (!is_synced && error != EINVAL && error != EBADF)
		local_fail("synchronize the directory of", location);
}

/*
 * Makes sure that a directory exists, and returns its mode.  The server's umask
 * would lock other engines out, so what we create gets its parent's mode.
 */
static mode_t
ensure_directory(const Location *location, const char *path)
{
	struct stat entry;

	if (stat(path, &entry) == 0)
		return entry.st_mode & 07777;
	if (errno != ENOENT)
		local_fail("create the directory of", location);

	const char *parent = parent_of(path);
	mode_t mode = ensure_directory(location, parent);

	if (mkdir(path, mode) == 0 ? chmod(path, mode) != 0 : errno != EEXIST)
		local_fail("create the directory of", location);
	sync_directory(location, parent);
	return mode;
}

static void
remove_temporary(void *arg)
{
	LocalOutput *output = arg;

	if (output->descriptor != CLOSED)
		unlink(output->temporary_path);
	close_descriptor(&output->descriptor);
}

static void
write_bytes(OutputFile *file, Bytes bytes)
{
	LocalOutput *output = (LocalOutput *) file;

	for (size_t done = 0; done < bytes.length;)
	{
		int wanted = (int) LESSER(bytes.length - done, (size_t) MAX_SYSTEM_CALL_BYTES);
		int64_t written = FileWrite(output->descriptor, (char *) bytes.data + done, wanted,
									output->size, PG_WAIT_EXTENSION);

		if (written <= 0)
			local_fail("write file", output->location);
		output->size += written;
		done += written;
		check_interrupts();
	}
}

static bool
finish_output(OutputFile *file)
{
	LocalOutput *output = (LocalOutput *) file;
	const Location *location = output->location;

	io_counters.requests++;
	if (FileSync(output->descriptor, PG_WAIT_EXTENSION) != 0)
		local_fail("synchronize file", location);

	/* Unlike rename(), link() never replaces its target. */
	bool is_placed = (output->mode == WRITE_REPLACE ? rename : link)(output->temporary_path,
																	 location->uri.path) == 0;

	if (!is_placed && (output->mode == WRITE_REPLACE || errno != EEXIST))
		local_fail("create file", location);
	remove_temporary(output);
	if (is_placed)
		sync_directory(location, output->directory);
	return is_placed;
}

static OutputFile *
local_create(const Location *location, WriteMode mode)
{
	static const OutputFileOps ops = {write_bytes, finish_output};
	LocalOutput *output = mem_new(LocalOutput);
	const char *directory = parent_of(location->uri.path);
	mode_t permissions = ensure_directory(location, directory) & 0666;

	*output = (LocalOutput){
		.file = {.ops = &ops},
		.location = location,
		.mode = mode,
		.directory = directory,
		.temporary_path = uri_join(directory, string_format(".%s.tmp", random_uuid())),
		.descriptor = CLOSED,
	};
	arena_on_release(remove_temporary, output);
	output->descriptor =
		PathNameOpenFile(output->temporary_path, O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW);
	if (output->descriptor == CLOSED ||
		fchmod(FileGetRawDesc(output->descriptor), permissions) != 0)
		local_fail("create file", location);
	return &output->file;
}

static bool
unlink_file(const Location *location)
{
	io_counters.requests++;
	if (unlink(location->uri.path) != 0)
	{
		if (errno_says_absent())
			return false;
		local_fail("remove file", location);
	}
	return true;
}

static bool
local_remove(const Location *location, bool at_most_once)
{
	if (!unlink_file(location))
		return false;
	sync_directory(location, parent_of(location->uri.path));
	return true;
}

/* A directory is synchronized once for each run of its files. */
static void
local_remove_group(const Location **locations, int count)
{
	bool has_changed = false;

	for (int i = 0; i < count; i++)
	{
		const char *directory = parent_of(locations[i]->uri.path);

		has_changed |= unlink_file(locations[i]);
		if (has_changed &&
			(i + 1 == count || !string_equal(directory, parent_of(locations[i + 1]->uri.path))))
		{
			sync_directory(locations[i], directory);
			has_changed = false;
		}
	}
}

static bool
local_create_directory(const Location *location)
{
	const char *path = location->uri.path;
	mode_t mode = ensure_directory(location, parent_of(path));
	bool is_new = mkdir(path, mode) == 0;

	io_counters.requests++;
	if (is_new ? chmod(path, mode) != 0 : errno != EEXIST)
		local_fail("create directory", location);
	sync_directory(location, parent_of(path));
	return is_new;
}

static bool
local_rename_directory(const Location *location, const Location *target)
{
	io_counters.requests++;
	if (rename(location->uri.path, target->uri.path) != 0)
	{
		if (errno == EEXIST || errno == ENOTEMPTY || errno == ENOTDIR)
			return false;
		local_fail("rename directory", location);
	}
	sync_directory(target, parent_of(target->uri.path));
	return true;
}

const Store local_store = {
	.is_local = true,
	.creates_atomically = true,
	.open = local_open,
	.try_load = local_try_load,
	.stat = local_stat,
	.list = local_list,
	.create = local_create,
	.remove = local_remove,
	.remove_group = local_remove_group,
	.create_directory = local_create_directory,
	.remove_tree = local_remove_tree,
	.rename_directory = local_rename_directory,
};
