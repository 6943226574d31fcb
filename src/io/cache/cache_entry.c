/*
 * cache_entry.c
 *	  The cached blocks of one file, on disk.
 *
 * An entry is a sparse file: a checksum for each block, zero if it is absent, and
 * then the blocks in their places.  Every read is checked, and a checksum depends
 * on the key and the block's position, so torn, damaged or misplaced bytes are a
 * miss.  No descriptor is kept between calls, so an evicted entry's space is free.
 */
#include "postgres.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "storage/fd.h"

#include "io/cache/cache_entry.h"
#include "io/cache/cache_space.h"
#include "io/crypto.h"

#define HEADER_BYTES (4 * KIB)

/* What an entry may take beyond its blocks: the header, and the file system's rounding. */
#define OVERHEAD_BYTES (3 * HEADER_BYTES)

typedef struct Addition
{
	const CacheKey *key;
	int64_t offset;
	Bytes blocks;
	uint64_t checksums[CACHE_ENTRY_BLOCKS]; /* of those blocks */
	int nblocks;
	bool is_written;
} Addition;

CacheKey
cache_key(const char *directory, const char *identity, int64_t file_size)
{
	Bytes digest =
		digest_sha256(bytes_of_string(string_format("%" PRId64 " %s", file_size, identity)));
	CacheKey key = {directory, bytes_to_hex(bytes_of(digest.data, CACHE_KEY_DIGITS / 2)),
					.file_size = file_size};

	memcpy(&key.seed, digest.data + digest.length - sizeof(key.seed), sizeof(key.seed));
	return key;
}

static int
open_entry(const CacheKey *key, int64_t offset, int flags)
{
	char path[MAXPGPATH];

	errno = ENAMETOOLONG;
	if (snprintf(path, sizeof(path), "%s/%s-%" PRId64, key->directory, key->name,
				 offset / CACHE_ENTRY_BYTES) >= (int) sizeof(path))
		return -1;
	return BasicOpenFile(path, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
}

static int
slot_of(int64_t offset)
{
	return (int) (offset % CACHE_ENTRY_BYTES / CACHE_BLOCK_BYTES);
}

static off_t
position_of(int64_t offset)
{
	return HEADER_BYTES + offset % CACHE_ENTRY_BYTES;
}

/* Of the block that starts at that offset in the file.  Never zero. */
static uint64_t
checksum_of(const CacheKey *key, int64_t offset, const uint8_t *block)
{
	size_t length = LESSER(CACHE_BLOCK_BYTES, key->file_size - offset);

	return XXH3_64bits_withSeed(block, length, key->seed + offset) | 1;
}

static bool
read_checksums(int descriptor, uint64_t checksums[CACHE_ENTRY_BLOCKS])
{
	ssize_t length = CACHE_ENTRY_BLOCKS * sizeof(uint64_t);

	return pread(descriptor, checksums, length, 0) == length;
}

void
cache_entry_blocks(const CacheKey *key, int64_t entry, bool is_present[CACHE_ENTRY_BLOCKS])
{
	int descriptor = open_entry(key, entry * CACHE_ENTRY_BYTES, O_RDONLY);
	uint64_t checksums[CACHE_ENTRY_BLOCKS];
	bool exists = descriptor >= 0 && read_checksums(descriptor, checksums);

	if (descriptor >= 0)
		close(descriptor);
	for (int i = 0; i < CACHE_ENTRY_BLOCKS; i++)
		is_present[i] = exists && checksums[i] != 0;
}

static bool
read_blocks(const CacheKey *key, int descriptor, const uint64_t *checksums, ByteRange blocks,
			uint8_t *target)
{
	if (checksums[slot_of(blocks.offset)] == 0 ||
		pread(descriptor, target, blocks.length, position_of(blocks.offset)) != blocks.length)
		return false;
	for (int64_t done = 0; done < blocks.length; done += CACHE_BLOCK_BYTES)
	{
		int64_t offset = blocks.offset + done;

		if (checksum_of(key, offset, target + done) != checksums[slot_of(offset)])
			return false;
	}
	return true;
}

/* Whole blocks go straight to the target, and those at the two ends by way of a buffer. */
static bool
read_range(const CacheKey *key, int descriptor, ByteRange range, uint8_t *target)
{
	uint64_t checksums[CACHE_ENTRY_BLOCKS];
	uint8_t buffer[CACHE_BLOCK_BYTES];

	if (!read_checksums(descriptor, checksums))
		return false;
	while (range.length > 0)
	{
		int64_t skipped = range.offset % CACHE_BLOCK_BYTES;
		int64_t start = range.offset - skipped;
		bool is_whole = skipped == 0 && range.length >= CACHE_BLOCK_BYTES;
		ByteRange blocks = {start, is_whole ? range.length - range.length % CACHE_BLOCK_BYTES
											: LESSER(CACHE_BLOCK_BYTES, key->file_size - start)};
		int64_t length = LESSER(range.length, blocks.length - skipped);

		if (!read_blocks(key, descriptor, checksums, blocks, is_whole ? target : buffer))
			return false;
		if (!is_whole)
			memcpy(target, buffer + skipped, length);
		target += length;
		range = (ByteRange){range.offset + length, range.length - length};
	}
	return true;
}

bool
cache_entry_read(const CacheKey *key, ByteRange range, uint8_t *target, bool mark_used)
{
	Assert(range.offset % CACHE_ENTRY_BYTES + range.length <= CACHE_ENTRY_BYTES);

	int descriptor = open_entry(key, range.offset, O_RDONLY);

	if (descriptor < 0)
		return false;

	bool is_hit = read_range(key, descriptor, range, target);

	if (is_hit && mark_used)
		futimens(descriptor, NULL);
	close(descriptor);
	return is_hit;
}

static int64_t
space_of(int descriptor)
{
	struct stat status;

	return fstat(descriptor, &status) == 0 ? status.st_blocks * 512 : 0;
}

static bool
write_at(int descriptor, Bytes bytes, off_t position)
{
	/* A short write sets no errno. */
	errno = ENOSPC;
	return pwrite(descriptor, bytes.data, bytes.length, position) == (ssize_t) bytes.length;
}

static int64_t
write_addition(void *arg)
{
	Addition *addition = arg;
	int descriptor = open_entry(addition->key, addition->offset, O_WRONLY | O_CREAT);
	int64_t growth = 0;
	int problem = errno;

	if (descriptor >= 0)
	{
		growth -= space_of(descriptor);
		addition->is_written =
			write_at(descriptor, addition->blocks, position_of(addition->offset)) &&
			write_at(descriptor,
					 bytes_of(addition->checksums, addition->nblocks * sizeof(uint64_t)),
					 (off_t) (slot_of(addition->offset) * sizeof(uint64_t)));
		problem = errno;
		growth += space_of(descriptor);
		close(descriptor);
	}
	errno = problem;
	if (!addition->is_written)
		cache_note_failure(addition->key->directory);
	return growth;
}

bool
cache_entry_write(const CacheKey *key, int64_t offset, Bytes blocks)
{
	Addition addition = {key, offset, blocks, .is_written = false};
	int64_t length = (int64_t) blocks.length;

	Assert(offset % CACHE_BLOCK_BYTES == 0);
	Assert(offset % CACHE_ENTRY_BYTES + length <= CACHE_ENTRY_BYTES);
	for (int64_t done = 0; done < length; done += CACHE_BLOCK_BYTES)
		addition.checksums[addition.nblocks++] =
			checksum_of(key, offset + done, blocks.data + done);
	return cache_grow(key->directory, length + OVERHEAD_BYTES, write_addition, &addition) &&
		   addition.is_written;
}
