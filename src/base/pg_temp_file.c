/*
 * pg_temp_file.c
 *	  Temporary files, as the server provides them.
 */
#include "postgres.h"

#include "commands/tablespace.h"
#include "storage/fd.h"
#include "utils/wait_event.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/temp_file.h"

struct TempFile
{
	File file;
	int64_t size;
};

TempFile *
temp_file_create(void)
{
	TempFile *file = mem_new(TempFile);

	PrepareTempTablespaces();
	file->file = OpenTemporaryFile(false);
	return file;
}

static void
close_if_open(void *file)
{
	if (((TempFile *) file)->file > 0)
		temp_file_close(file);
}

TempFile *
temp_file_create_in_arena(void)
{
	TempFile *file = mem_new(TempFile);

	arena_on_release(close_if_open, file);
	file->file = OpenTemporaryFile(true);
	return file;
}

int64_t
temp_file_append(TempFile *file, Bytes bytes)
{
	int64_t offset = file->size;

	if (FileWrite(file->file, (void *) bytes.data, (int) bytes.length, offset,
				  WAIT_EVENT_BUFFILE_WRITE) != (int) bytes.length)
		fail(FAIL_IO, "could not write to a temporary file: %s", strerror(errno));
	file->size += (int64_t) bytes.length;
	return offset;
}

void
temp_file_read(TempFile *file, int64_t offset, void *target, size_t length)
{
	if (FileRead(file->file, target, (int) length, offset, WAIT_EVENT_BUFFILE_READ) != (int) length)
		fail(FAIL_IO, "could not read from a temporary file: %s", strerror(errno));
}

const char *
temp_file_path(const TempFile *file)
{
	return FilePathName(file->file);
}

void
temp_file_close(TempFile *file)
{
	FileClose(file->file);
}
