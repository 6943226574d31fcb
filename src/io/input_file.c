/*
 * input_file.c
 *	  Checked reading from an open file of any store.
 */
#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"
#include "io/file_io.h"

typedef struct MemoryFile
{
	InputFile file;
	const uint8_t *contents;
} MemoryFile;

IoCounters io_counters;

void
io_counters_add(IoCounters *sum, IoCounters from, IoCounters to)
{
	sum->requests += to.requests - from.requests;
	sum->bytes_read += to.bytes_read - from.bytes_read;
	sum->cache_hits += to.cache_hits - from.cache_hits;
	sum->cache_misses += to.cache_misses - from.cache_misses;
	sum->cache_bytes += to.cache_bytes - from.cache_bytes;
}

static void
check_range(const InputFile *file, int64_t offset, int64_t length)
{
	require_intact(
		offset >= 0 && length >= 0 && offset <= file->size && length <= file->size - offset,
		"%" PRId64 " bytes at offset %" PRId64 " lie outside file \"%s\" of %" PRId64 " bytes",
		length, offset, file->uri, file->size);
}

void
file_read_into(InputFile *file, int64_t offset, int64_t length, uint8_t *target)
{
	check_range(file, offset, length);
	if (length > 0)
		file->ops->read(file, (ByteRange){offset, length}, target);
}

Bytes
file_read(InputFile *file, int64_t offset, int64_t length)
{
	check_range(file, offset, length);

	ByteBuffer buffer = buffer_create(length);

	file_read_into(file, offset, length, buffer.data);
	return bytes_of(buffer.data, length);
}

void
file_prefetch(InputFile *file, const ByteRange *ranges, int count)
{
	for (int i = 0; i < count; i++)
		check_range(file, ranges[i].offset, ranges[i].length);
	if (file->ops->prefetch)
		file->ops->prefetch(file, ranges, count);
}

void
file_discard(InputFile *file, int64_t before)
{
	if (file->ops->discard)
		file->ops->discard(file, before);
}

static void
read_from_memory(InputFile *file, ByteRange range, uint8_t *target)
{
	memcpy(target, ((MemoryFile *) file)->contents + range.offset, range.length);
}

InputFile *
file_of_bytes(const char *uri, Bytes contents)
{
	static const InputFileOps ops = {.read = read_from_memory};
	MemoryFile *memory = mem_new(MemoryFile);

	memory->file = (InputFile){&ops, uri, (int64_t) contents.length};
	memory->contents = contents.data;
	return &memory->file;
}
