/*
 * cached_input.c
 *	  A remote file that is read through the disk cache.
 *
 * A prefetch passes on to the store only the blocks that the cache lacks.  They are
 * added to it when one of them is read, or else when they are discarded, so that
 * the same prefetch finds nothing missing the next time.
 *
 * Nothing is invalidated.  A file's key holds its random name and its size, so other
 * bytes have another key.  It also holds all options of the server and the user
 * mapping, so a reader is served only what the store gave to the same credentials.
 */
#include "base/buffer.h"
#include "base/error.h"
#include "io/cache/cache_entry.h"
#include "io/cache/cache_space.h"
#include "io/store.h"

/* Bounds the array of block states, whatever size a manifest claims. */
#define MAX_CACHED_FILE_BYTES (MIB * 64 * 1024)

typedef enum BlockState
{
	BLOCK_IDLE,		 /* to be looked for in the cache */
	BLOCK_REQUESTED, /* prefetched from the store, and not added to the cache yet */
	BLOCK_FETCHED,	 /* still held in memory by the remote file */
} BlockState;

typedef struct CachedInput
{
	InputFile file;
	const Location *location;
	Arena *arena;
	CacheKey key;
	InputFile *remote; /* NULL until something is missed */
	uint8_t *states;   /* a BlockState for each block */
	int64_t nblocks;
	int64_t first_busy;	 /* all blocks before it are idle */
	bool *is_marked;	 /* for each entry: its use has been recorded */
	bool cannot_be_kept; /* a write to the cache has failed, so no more are tried */
} CachedInput;

static InputFile *
remote_of(CachedInput *input)
{
	if (input->remote == NULL)
	{
		Arena *outer = arena_switch(input->arena);

		input->remote = store_of(input->location)->open(input->location, input->file.size);
		arena_switch(outer);
	}
	return input->remote;
}

static int64_t
blocks_covering(int64_t bytes)
{
	return (bytes + CACHE_BLOCK_BYTES - 1) / CACHE_BLOCK_BYTES;
}

static ByteRange
range_of_blocks(const CachedInput *input, int64_t first, int64_t end)
{
	int64_t offset = first * CACHE_BLOCK_BYTES;

	return (ByteRange){offset, LESSER(end * CACHE_BLOCK_BYTES, input->file.size) - offset};
}

/* The end of the blocks from this one on that have its state, within its entry and the limit. */
static int64_t
end_of_run(const CachedInput *input, int64_t block, int64_t limit)
{
	int64_t end = block + 1;

	while (end < limit && end % CACHE_ENTRY_BLOCKS != 0 &&
		   input->states[end] == input->states[block])
		end++;
	return end;
}

/* Copies blocks of one entry from the store to the cache. */
static void
keep_blocks(CachedInput *input, int64_t first, int64_t end)
{
	if (input->cannot_be_kept)
		return;

	ByteRange range = range_of_blocks(input, first, end);
	InputFile *remote = remote_of(input);
	Arena *outer = arena_switch(arena_create("paimon_fdw cached blocks"));

	input->cannot_be_kept = !cache_entry_write(&input->key, range.offset,
											   file_read(remote, range.offset, range.length));
	arena_delete(arena_switch(outer));
}

/* Keeps the whole run of requested blocks that this one belongs to. */
static void
keep_requested(CachedInput *input, int64_t block)
{
	int64_t end = end_of_run(input, block, input->nblocks);

	while (block % CACHE_ENTRY_BLOCKS != 0 && input->states[block - 1] == BLOCK_REQUESTED)
		block--;
	keep_blocks(input, block, end);
	memset(input->states + block, BLOCK_FETCHED, end - block);
}

static bool
read_from_cache(CachedInput *input, ByteRange range, uint8_t *target)
{
	bool *is_marked = &input->is_marked[range.offset / CACHE_ENTRY_BYTES];

	if (!cache_entry_read(&input->key, range, target, !*is_marked))
		return false;
	*is_marked = true;
	io_counters.cache_hits++;
	io_counters.cache_bytes += range.length;
	cache_count(CACHE_HITS, 1);
	cache_count(CACHE_HIT_BYTES, range.length);
	return true;
}

/* The range's blocks have one state, and lie in one entry. */
static void
read_run(CachedInput *input, ByteRange range, uint8_t *target)
{
	int64_t block = range.offset / CACHE_BLOCK_BYTES;

	if (input->states[block] == BLOCK_REQUESTED)
		keep_requested(input, block);
	else if (input->states[block] == BLOCK_IDLE)
	{
		if (read_from_cache(input, range, target))
			return;
		keep_blocks(input, block, blocks_covering(range.offset + range.length));
	}
	file_read_into(remote_of(input), range.offset, range.length, target);
	io_counters.cache_misses++;
	cache_count(CACHE_MISSES, 1);
	cache_count(CACHE_MISSED_BYTES, range.length);
}

static void
read_range(InputFile *file, ByteRange range, uint8_t *target)
{
	CachedInput *input = (CachedInput *) file;
	int64_t end = range.offset + range.length;

	for (int64_t offset = range.offset; offset < end;)
	{
		int64_t run_end = end_of_run(input, offset / CACHE_BLOCK_BYTES, blocks_covering(end));
		int64_t length = LESSER(run_end * CACHE_BLOCK_BYTES, end) - offset;

		check_interrupts();
		read_run(input, (ByteRange){offset, length}, target + (offset - range.offset));
		offset += length;
	}

	/* Other files' prefetches must move on while this one is all hits. */
	http_advance();
}

static void
prefetch_ranges(InputFile *file, const ByteRange *ranges, int count)
{
	CachedInput *input = (CachedInput *) file;
	bool is_present[CACHE_ENTRY_BLOCKS];
	int64_t entry = -1; /* the one that is_present describes */
	ByteRange *missing = NULL;
	int nmissing = 0;

	for (int i = 0; i < count; i++)
	{
		int64_t end = ranges[i].length ? blocks_covering(ranges[i].offset + ranges[i].length) : 0;

		check_interrupts();
		for (int64_t block = ranges[i].offset / CACHE_BLOCK_BYTES; block < end; block++)
		{
			ByteRange range = range_of_blocks(input, block, block + 1);

			if (input->states[block] != BLOCK_IDLE)
				continue;
			if (entry != block / CACHE_ENTRY_BLOCKS)
			{
				entry = block / CACHE_ENTRY_BLOCKS;
				cache_entry_blocks(&input->key, entry, is_present);
			}
			if (is_present[block % CACHE_ENTRY_BLOCKS])
				continue;
			input->states[block] = BLOCK_REQUESTED;
			input->first_busy = LESSER(input->first_busy, block);
			*array_push(missing, nmissing) = range;
		}
	}

	/* The remote file joins ranges that touch. */
	if (nmissing > 0)
		file_prefetch(remote_of(input), missing, nmissing);
	mem_free(missing);
}

static void
discard_before(InputFile *file, int64_t before)
{
	CachedInput *input = (CachedInput *) file;
	int64_t end = before >= file->size ? input->nblocks : before / CACHE_BLOCK_BYTES;

	for (; input->first_busy < end; input->first_busy++)
	{
		if (input->states[input->first_busy] == BLOCK_REQUESTED)
			keep_requested(input, input->first_busy);
		input->states[input->first_busy] = BLOCK_IDLE;
	}
	if (input->remote)
		file_discard(input->remote, end * CACHE_BLOCK_BYTES);
}

static bool
holds_uuid(const char *name)
{
	static const char shape[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";

	for (; *name; name++)
	{
		int i = 0;

		while (shape[i] && name[i] &&
			   strchr(shape[i] == 'x' ? "0123456789abcdefABCDEF" : "-", name[i]))
			i++;
		if (shape[i] == '\0')
			return true;
	}
	return false;
}

/* With its length, so that no two lists of fields give one text. */
static void
add_field(ByteBuffer *identity, const char *field)
{
	buffer_append_format(identity, "%zu:%s", field ? strlen(field) : 0, field ? field : "");
}

static const char *
identity_of(const Location *location, const char *edition)
{
	FileIO *io = location->io;
	const char *uri = uri_format(location->uri);
	ByteBuffer identity = {0};

	/* This raises, as a request would, if the catalog or the host no longer lends credentials. */
	add_field(&identity, file_io_credential_source(io, uri));
	add_field(&identity, uri);
	add_field(&identity, edition);
	add_field(&identity, io->policy.server);
	for (int i = 0; i < io->options.count; i++)
	{
		add_field(&identity, io->options.items[i].key);
		add_field(&identity, io->options.items[i].value);
	}
	return buffer_string(&identity);
}

/* A size that the caller does not know is cached too, as if it were a small file. */
static int64_t
find_size(CachedInput *input, const char *directory, const char *identity)
{
	int64_t size;
	CacheKey key = cache_key(directory, string_format("size of %s", identity), sizeof(size));

	if (cache_entry_read(&key, (ByteRange){0, sizeof(size)}, (uint8_t *) &size, true))
		return size;
	size = remote_of(input)->size;
	cache_entry_write(&key, 0, bytes_of(&size, sizeof(size)));
	return size;
}

InputFile *
file_open_cached(FileIO *io, const char *uri, int64_t size, const char *edition)
{
	static const InputFileOps ops = {read_range, prefetch_ranges, discard_before};
	const char *directory = NULL;

	if (size >= UNKNOWN_SIZE && !file_is_local(uri) &&
		holds_uuid(strrchr(uri_parse(uri).path, '/')))
		directory = cache_directory();
	if (directory == NULL)
		return file_open(io, uri, size);

	CachedInput *input = mem_new(CachedInput);

	input->location = location_admit(io, uri, INTENT_READ);
	input->arena = arena_current();
	input->file = (InputFile){&ops, input->location->text, size};

	const char *identity = identity_of(input->location, edition);

	if (size == UNKNOWN_SIZE)
		input->file.size = size = find_size(input, directory, identity);
	if (size > MAX_CACHED_FILE_BYTES)
		return remote_of(input);
	input->key = cache_key(directory, identity, size);
	input->first_busy = input->nblocks = blocks_covering(size);
	input->states = mem_new_array(uint8_t, input->nblocks);
	input->is_marked = mem_new_array(bool, size / CACHE_ENTRY_BYTES + 1);
	return &input->file;
}
