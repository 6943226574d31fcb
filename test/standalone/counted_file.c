/*
 * counted_file.c
 *	  A local file that counts what reading it from an object store would cost.
 */
#include "counted_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"

typedef struct CountedFile
{
	InputFile file;
	int descriptor;
	Arena *arena;
	ByteRange *fetched; /* discarded ones are empty */
	int nfetched;
	int64_t held_bytes;
	int64_t peak_bytes;
} CountedFile;

static bool
is_fetched(const CountedFile *counted, ByteRange range)
{
	for (int i = 0; i < counted->nfetched; i++)
	{
		int64_t end = counted->fetched[i].offset + counted->fetched[i].length;
		int64_t covered = end - range.offset;

		if (counted->fetched[i].offset <= range.offset && covered > 0)
			return covered >= range.length ||
				   is_fetched(counted, (ByteRange){end, range.length - covered});
	}
	return range.length == 0;
}

static void
counted_read(InputFile *file, ByteRange range, uint8_t *target)
{
	CountedFile *counted = (CountedFile *) file;

	if (!is_fetched(counted, range))
	{
		io_counters.requests++;
		io_counters.bytes_read += range.length;
	}
	if (pread(counted->descriptor, target, range.length, range.offset) != range.length)
		fail(FAIL_IO, "could not read file \"%s\"", file->uri);
}

static void
counted_prefetch(InputFile *file, const ByteRange *ranges, int count)
{
	CountedFile *counted = (CountedFile *) file;
	Arena *caller = arena_switch(counted->arena);
	int nfetched = counted->nfetched;

	for (int i = 0; i < count; i++)
	{
		if (is_fetched(counted, ranges[i]))
			continue;
		io_counters.bytes_read += ranges[i].length;
		*array_push(counted->fetched, counted->nfetched) = ranges[i];
		counted->held_bytes += ranges[i].length;
	}
	io_counters.requests += counted->nfetched > nfetched;
	counted->peak_bytes = GREATER(counted->peak_bytes, counted->held_bytes);
	arena_switch(caller);
}

static void
counted_discard(InputFile *file, int64_t before)
{
	CountedFile *counted = (CountedFile *) file;

	for (int i = 0; i < counted->nfetched; i++)
	{
		ByteRange *range = &counted->fetched[i];

		if (range->offset + range->length <= before)
		{
			counted->held_bytes -= range->length;
			range->length = 0;
		}
	}
}

InputFile *
counted_file_open(const char *path)
{
	static const InputFileOps ops = {counted_read, counted_prefetch, counted_discard};
	CountedFile *counted = mem_new(CountedFile);

	counted->arena = arena_current();
	counted->descriptor = open(path, O_RDONLY);
	if (counted->descriptor < 0)
		fail(FAIL_MISSING_FILE, "could not open file \"%s\"", path);
	counted->file = (InputFile){&ops, path, lseek(counted->descriptor, 0, SEEK_END)};
	return &counted->file;
}

int64_t
counted_file_peak_bytes(const InputFile *file)
{
	return ((const CountedFile *) file)->peak_bytes;
}
