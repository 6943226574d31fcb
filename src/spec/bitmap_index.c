/*
 * bitmap_index.c
 *	  Building the bitmap index of one column of a data file.
 *
 * This is version 2 of the format: a header, a directory of blocks, the blocks of
 * sorted keys, and the bitmaps of the rows that have each key.  A key that only
 * one row has needs no bitmap, for its offset holds the row's number.
 */
#include "spec/bitmap_index.h"

#include "base/hash_map.h"
#include "base/sort.h"
#include "spec/file_index_format.h"
#include "spec/roaring.h"

#define BITMAP_VERSION 2
#define BLOCK_BYTES (16 * KIB)
#define MAX_ARRAY_VALUES 4096

/* The rows that have one key. */
typedef struct Posting
{
	Bytes text;		 /* the key, if it is a string */
	int64_t integer; /* if not */
	int32_t count;
	int32_t last_row;
	Roaring bitmap;	 /* of the chunks before that of last_row */
	ByteBuffer open; /* the low halves of the rows in that chunk, once there are two rows */

	/* Of its bitmap, among the others. */
	int32_t offset;
	int32_t length;
} Posting;

typedef struct Builder
{
	const DataType *type;
	HashMap *by_key;
	Posting **postings;
	int npostings;
	Posting nulls;
	int32_t row_count;
} Builder;

static void
close_chunk(Posting *posting)
{
	Bytes values = buffer_bytes(&posting->open);
	RoaringChunk chunk = {posting->last_row >> ROARING_CHUNK_BITS, CHUNK_ARRAY,
						  (int) (values.length / 2), values};

	if (chunk.cardinality > MAX_ARRAY_VALUES)
	{
		uint8_t *bits = mem_alloc_zero(ROARING_CHUNK_VALUES / 8);

		for (size_t i = 0; i < values.length; i += 2)
			bits[load_le16(values.data + i) / 8] |= 1 << (load_le16(values.data + i) % 8);
		chunk.form = CHUNK_BITSET;
		chunk.data = bytes_of(bits, ROARING_CHUNK_VALUES / 8);
	}
	else
		chunk.data = bytes_copy(values);
	roaring_add_chunk(&posting->bitmap, chunk);
	posting->open.length = 0;
}

static void
add_row(Posting *posting, int32_t row)
{
	if (posting->count == 1)
		store_le16(buffer_extend(&posting->open, 2), (uint16_t) posting->last_row);
	if (posting->count >= 1)
	{
		if (row >> ROARING_CHUNK_BITS != posting->last_row >> ROARING_CHUNK_BITS)
			close_chunk(posting);
		store_le16(buffer_extend(&posting->open, 2), (uint16_t) row);
	}
	posting->last_row = row;
	posting->count++;
}

static Posting *
posting_of(Builder *builder, Value value)
{
	if (value.is_null)
		return &builder->nulls;

	bool is_string = type_is_string(builder->type);
	int64_t integer = is_string ? 0 : indexed_integer(builder->type, value);
	void **slot = hash_map_slot(builder->by_key,
								is_string ? value.bytes : bytes_of(&integer, sizeof(integer)));

	if (!*slot)
	{
		Posting *posting = mem_new(Posting);

		posting->integer = integer;
		if (is_string)
			posting->text = bytes_copy(value.bytes);
		*slot = *array_push(builder->postings, builder->npostings) = posting;
	}
	return *slot;
}

/* Java orders floats by their bits, as sign and magnitude: -0 before 0, and NaN last. */
static int64_t
rank_of(const DataType *type, int64_t integer)
{
	return type_is_floating(type) && integer < 0 ? integer ^ INT64_MAX : integer;
}

static int
compare_postings(const void *first, const void *second, void *arg)
{
	const DataType *type = ((const Builder *) arg)->type;
	const Posting *a = *(Posting *const *) first;
	const Posting *b = *(Posting *const *) second;

	if (type_is_string(type))
		return bytes_compare(a->text, b->text);
	return THREE_WAY(rank_of(type, a->integer), rank_of(type, b->integer));
}

static void
append_bitmap(ByteBuffer *bitmaps, Posting *posting)
{
	posting->offset = -1 - posting->last_row;
	posting->length = -1;
	if (posting->count < 2)
		return;
	close_chunk(posting);

	Arena *caller = arena_switch(arena_create("paimon bitmap"));
	Bytes bitmap = roaring32_serialize(&posting->bitmap);

	posting->offset = (int32_t) bitmaps->length;
	posting->length = (int32_t) bitmap.length;
	buffer_append(bitmaps, bitmap);
	arena_delete(arena_switch(caller));
}

static void
append_key(ByteBuffer *output, const DataType *type, const Posting *posting)
{
	if (type_is_string(type))
	{
		append_be32(output, (int64_t) posting->text.length);
		buffer_append(output, posting->text);
	}
	else if (type->kind == TYPE_BOOLEAN || type->kind == TYPE_TINYINT)
		buffer_append_byte(output, (uint8_t) posting->integer);
	else if (type->kind == TYPE_SMALLINT)
		store_be16(buffer_extend(output, 2), (uint16_t) posting->integer);
	else if (type->storage == STORAGE_INT32 || type->storage == STORAGE_FLOAT)
		append_be32(output, posting->integer);
	else
		store_be64(buffer_extend(output, 8), (uint64_t) posting->integer);
}

/* Appends the directory, and then the blocks. */
static void
append_dictionary(ByteBuffer *output, const Builder *builder)
{
	ByteBuffer directory = {0};
	ByteBuffer blocks = {0};
	int nblocks = 0;

	for (int i = 0; i < builder->npostings; nblocks++)
	{
		size_t start = blocks.length;
		int first = i;

		check_interrupts();
		append_key(&directory, builder->type, builder->postings[first]);
		append_be32(&directory, (int64_t) start);
		buffer_extend(&blocks, 4);
		for (; i < builder->npostings && blocks.length - start < BLOCK_BYTES; i++)
		{
			append_key(&blocks, builder->type, builder->postings[i]);
			append_be32(&blocks, builder->postings[i]->offset);
			append_be32(&blocks, builder->postings[i]->length);
		}
		store_be32(blocks.data + start, i - first);
	}
	append_be32(output, nblocks);
	buffer_append(output, buffer_bytes(&directory));
	append_be32(output, (int64_t) blocks.length);
	buffer_append(output, buffer_bytes(&blocks));
}

static Bytes
serialize(Builder *builder)
{
	ByteBuffer output = {0};
	ByteBuffer bitmaps = buffer_create(BLOCK_BYTES);

	sort_stably((void *) builder->postings, builder->npostings, sizeof(Posting *), compare_postings,
				builder);
	append_bitmap(&bitmaps, &builder->nulls);
	for (int i = 0; i < builder->npostings; i++)
	{
		check_interrupts();
		append_bitmap(&bitmaps, builder->postings[i]);
	}

	buffer_append_byte(&output, BITMAP_VERSION);
	append_be32(&output, builder->row_count);
	append_be32(&output, builder->npostings);
	buffer_append_byte(&output, builder->nulls.count > 0);
	if (builder->nulls.count > 0)
	{
		append_be32(&output, builder->nulls.offset);
		append_be32(&output, builder->nulls.length);
	}
	append_dictionary(&output, builder);
	buffer_append(&output, buffer_bytes(&bitmaps));
	return buffer_bytes(&output);
}

Bytes
bitmap_index_build(BatchReader *rows)
{
	Arena *arena = arena_create("paimon bitmap index");
	Arena *caller = arena_switch(arena);
	Builder builder = {.type = rows->row_type->fields[0].type, .by_key = hash_map_create()};
	bool fits = true;

	while (fits && batch_next(rows))
	{
		const Vector *column = batch_column(rows, 0);

		for (int i = 0; i < rows->nrows; i++)
			add_row(posting_of(&builder, vector_get(column, i)), builder.row_count++);

		fits = arena_size(arena) <= MAX_INDEX_BYTES && builder.row_count <= INT32_MAX - BATCH_ROWS;
	}

	Bytes index = fits ? serialize(&builder) : bytes_of_string("");

	arena_switch(caller);
	return index;
}
