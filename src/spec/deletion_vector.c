/*
 * deletion_vector.c
 *	  The positions of a data file's deleted rows.
 *
 * A vector is stored as a size, that many bytes of magic number and bitmap,
 * and their CRC-32.  The manifest's length counts the size and checksum for a
 * 64-bit vector but not for a 32-bit one, and only the magic tells them apart.
 */
#include "spec/deletion_vector.h"

#include "base/memory.h"
#include "format/codec.h"

#define MAGIC_32_BIT 1581511376 /* big-endian */
#define MAGIC_64_BIT 1681511377 /* little-endian */
#define FRAME_SIZE 8

/* A file is read in order, so one chunk at a time is kept as plain bits. */
typedef struct ExpandedChunk
{
	const RoaringChunk *chunk;
	uint64_t words[ROARING_CHUNK_WORDS];
} ExpandedChunk;

struct DeletionVector
{
	Roaring bitmap;
	ExpandedChunk *expanded;
};

ByteRange
deletion_vector_extent(const InputFile *index_file, ByteRange recorded)
{
	require_intact(recorded.offset >= 0 && recorded.offset <= index_file->size &&
					   recorded.length >= 0 &&
					   recorded.length <= index_file->size - recorded.offset,
				   "a deletion vector lies outside its index file \"%s\"", index_file->uri);

	int64_t spare = index_file->size - recorded.offset - recorded.length;

	return (ByteRange){recorded.offset, recorded.length + LESSER(spare, FRAME_SIZE)};
}

static Roaring
parse_vector(Bytes stored, int64_t recorded_length)
{
	ByteCursor frame = cursor_over(stored);
	Bytes body = cursor_take(&frame, cursor_be32(&frame));

	require_intact(cursor_be32(&frame) == crc32_update(0, body),
				   "a deletion vector fails its checksum");

	ByteCursor cursor = cursor_over(body);
	const uint8_t *magic = cursor_take(&cursor, 4).data;
	bool is_wide = load_le32(magic) == MAGIC_64_BIT;
	Roaring bitmap = {0};

	if (!is_wide && load_be32(magic) != MAGIC_32_BIT)
		fail(FAIL_UNSUPPORTED, "deletion vectors with the magic number %u are not supported",
			 load_be32(magic));
	require_intact((int64_t) body.length + (is_wide ? FRAME_SIZE : 0) == recorded_length,
				   "a deletion vector does not have the size that its manifest gives");
	for (uint64_t parts = is_wide ? cursor_le64(&cursor) : 1; parts > 0; parts--)
		roaring_read(&bitmap, &cursor, is_wide ? cursor_le32(&cursor) : 0);
	return bitmap;
}

static DeletionVector *
deletion_vector_of(Roaring positions)
{
	DeletionVector *deletions = mem_new(DeletionVector);

	*deletions = (DeletionVector){positions, mem_new(ExpandedChunk)};
	return deletions;
}

DeletionVector *
deletion_vector_unite(const DeletionVector *deletions, Bytes other)
{
	Roaring more = parse_vector(other, (int64_t) other.length);

	return deletion_vector_of(deletions ? roaring_union(&deletions->bitmap, &more) : more);
}

const Roaring *
deletion_vector_positions(const DeletionVector *deletions)
{
	return &deletions->bitmap;
}

DeletionVector *
deletion_vector_read(InputFile *index_file, ByteRange recorded)
{
	ByteRange extent = deletion_vector_extent(index_file, recorded);
	ErrorScope scope;

	error_scope_enter(&scope, "index file", index_file->uri);

	Roaring positions =
		parse_vector(file_read(index_file, extent.offset, extent.length), recorded.length);

	error_scope_leave(&scope);
	return deletion_vector_of(positions);
}

/* A count, and then a 32-bit bitmap for each upper half that occurs. */
static void
write_wide_bitmap(ByteBuffer *output, const Roaring *bitmap)
{
	size_t count_offset = output->length;
	uint64_t count = 0;

	buffer_extend(output, 8);
	for (int start = 0, end = 0; start < bitmap->count; start = end, count++)
	{
		uint64_t upper_half = bitmap->chunks[start].key >> 16;

		while (end < bitmap->count && bitmap->chunks[end].key >> 16 == upper_half)
			end++;
		store_le32(buffer_extend(output, 4), (uint32_t) upper_half);
		buffer_append(output, roaring32_serialize(&(Roaring){bitmap->chunks + start, end - start}));
	}
	store_le64(output->data + count_offset, count);
}

ByteRange
deletion_vector_write(ByteBuffer *index_file, const Roaring *positions, bool is_wide)
{
	size_t start = index_file->length;

	if (!is_wide && positions->count > 0 &&
		positions->chunks[positions->count - 1].key > INT32_MAX >> ROARING_CHUNK_BITS)
		fail_with(FAIL_LIMIT, NULL, "Set the table option \"deletion-vectors.bitmap64\".",
				  "a data file has too many rows for a 32-bit deletion vector");
	buffer_extend(index_file, 4);
	if (is_wide)
	{
		store_le32(buffer_extend(index_file, 4), MAGIC_64_BIT);
		write_wide_bitmap(index_file, positions);
	}
	else
	{
		store_be32(buffer_extend(index_file, 4), MAGIC_32_BIT);
		buffer_append(index_file, roaring32_serialize(positions));
	}

	size_t size = index_file->length - start - 4;
	uint32_t checksum = crc32_update(0, bytes_of(index_file->data + start + 4, size));

	store_be32(index_file->data + start, (uint32_t) size);
	store_be32(buffer_extend(index_file, 4), checksum);
	return (ByteRange){(int64_t) start, (int64_t) size + (is_wide ? FRAME_SIZE : 0)};
}

/* The bits of the chunk that holds the position, or NULL if none of them is set. */
static const uint64_t *
bits_around(const DeletionVector *deletions, int64_t position)
{
	const RoaringChunk *chunk =
		roaring_find_chunk(&deletions->bitmap, position >> ROARING_CHUNK_BITS);
	ExpandedChunk *expanded = deletions->expanded;

	if (!chunk)
		return NULL;
	if (expanded->chunk != chunk)
	{
		memset(expanded->words, 0, sizeof(expanded->words));
		roaring_chunk_expand(chunk, expanded->words);
		expanded->chunk = chunk;
	}
	return expanded->words;
}

Selection
deletion_vector_apply(const DeletionVector *deletions, int64_t position, Selection selection)
{
	uint16_t *kept = mem_alloc(selection.count * sizeof(uint16_t));
	int count = 0;
	int64_t chunk_end = 0;
	const uint64_t *words = NULL;

	for (int i = 0; i < selection.count; i++)
	{
		int row = selection_row(selection, i);
		int64_t at = position + row;

		if (UNLIKELY(at >= chunk_end))
		{
			words = bits_around(deletions, at);
			chunk_end = (at | (ROARING_CHUNK_VALUES - 1)) + 1;
		}
		kept[count] = (uint16_t) row;
		count += !words || !(words[(uint16_t) at / 64] >> (at & 63) & 1);
	}
	return count == selection.count ? selection : (Selection){kept, count};
}
