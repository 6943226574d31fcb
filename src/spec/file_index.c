/*
 * file_index.c
 *	  The optional bloom filter and bitmap indexes of a data file.
 *
 * Both answer only whether a value occurs in the file: of a bitmap index, just
 * the dictionary is consulted.  Other kinds and versions of index are passed
 * over, which is always correct.  Everything here is big-endian.
 */
#include "spec/file_index.h"

#include <math.h>

#include "base/bounds.h"
#include "base/cursor.h"
#include "base/memory.h"
#include "spec/file_index_format.h"

/* The start of an index to which no value was ever written. */
#define EMPTY_INDEX (-1)

typedef struct IndexEntry
{
	Bytes column;
	Bytes kind;
	ByteRange range;
	Bytes contents; /* once read */
} IndexEntry;

typedef struct FileIndex
{
	InputFile *file;
	const DataType *row_type;
	IndexEntry *entries;
	int nentries;
} FileIndex;

static Bytes
take_name(ByteCursor *cursor)
{
	return cursor_take(cursor, cursor_be16(cursor));
}

static void
read_header(FileIndex *index)
{
	ByteCursor preamble = cursor_over(file_read(index->file, 0, PREAMBLE_SIZE));

	require_intact(cursor_be64(&preamble) == INDEX_MAGIC, "not a file index");
	if (cursor_be32(&preamble) != INDEX_VERSION)
		return;

	int64_t size = (int64_t) cursor_be32(&preamble) - PREAMBLE_SIZE;

	check_metadata_size(size, "the header of a file index");

	ByteCursor header = cursor_over(file_read(index->file, PREAMBLE_SIZE, size));

	for (uint32_t columns = cursor_be32(&header); columns > 0; columns--)
	{
		Bytes column = take_name(&header);

		for (uint32_t kinds = cursor_be32(&header); kinds > 0; kinds--)
		{
			IndexEntry *entry = array_push(index->entries, index->nentries);

			entry->column = column;
			entry->kind = take_name(&header);
			entry->range.offset = (int32_t) cursor_be32(&header);
			entry->range.length = (int32_t) cursor_be32(&header);
		}
	}
}

/* Zeros and NaNs have several forms, which are equal to a predicate but not to an index. */
static bool
has_one_form(const DataType *type, Value value)
{
	return !type_is_floating(type) || (value.real != 0 && !isnan(value.real));
}

static bool
bloom_may_hold(Bytes filter, const DataType *type, Value value)
{
	ByteCursor cursor = cursor_over(filter);
	uint32_t hashes = cursor_be32(&cursor);
	Bytes bits = cursor_take_rest(&cursor);
	uint64_t hash = bloom_hash(type, value);

	require_intact(bits.length > 0 && hashes <= MAX_BLOOM_HASHES, "a bloom filter has a bad size");
	for (uint32_t i = 1; i <= hashes; i++)
	{
		size_t bit = bloom_bit(hash, i, bits.length);

		if (!(bits.data[bit / 8] >> (bit % 8) & 1))
			return false;
	}
	return true;
}

static bool
bloom_may_match(Bytes filter, const Predicate *leaf)
{
	for (int i = 0; i < leaf->nliterals; i++)
	{
		if (!has_one_form(leaf->type, leaf->literals[i]) ||
			bloom_may_hold(filter, leaf->type, leaf->literals[i]))
			return true;
	}
	return false;
}

/* A key of a bitmap index's dictionary, as the value that it stands for. */
static Value
take_key(ByteCursor *cursor, const DataType *type)
{
	if (type->storage == STORAGE_BYTES)
		return value_of_bytes(cursor_take(cursor, cursor_be32(cursor)));
	if (type->kind == TYPE_BOOLEAN || type->kind == TYPE_TINYINT)
		return value_of_integer((int8_t) cursor_byte(cursor));
	if (type->kind == TYPE_SMALLINT)
		return value_of_integer((int16_t) cursor_be16(cursor));
	if (type->storage == STORAGE_INT32)
		return value_of_integer((int32_t) cursor_be32(cursor));
	if (type->kind == TYPE_FLOAT)
	{
		float real;

		store_le32(&real, cursor_be32(cursor));
		return value_of_real(real);
	}
	if (type->kind == TYPE_DOUBLE)
	{
		double real;

		store_le64(&real, cursor_be64(cursor));
		return value_of_real(real);
	}

	int unit = type_is_timestamp(type) && type->precision <= 3 ? 1000 : 1;

	return value_of_integer((Int128) (int64_t) cursor_be64(cursor) * unit);
}

/* Each key is followed by that many bytes, which locate its bitmap. */
static bool
any_key_matches(ByteCursor *cursor, uint32_t count, int trailer_size, const Predicate *leaf)
{
	for (; count > 0; count--)
	{
		Value key = take_key(cursor, leaf->type);

		check_interrupts();
		cursor_take(cursor, trailer_size);
		if (predicate_leaf_may_match(leaf, (ColumnStats){key, key, 0, 1}))
			return true;
	}
	return false;
}

/* Version 2 has the dictionary in blocks, after a directory of their first keys. */
static bool
any_block_matches(ByteCursor *cursor, const Predicate *leaf)
{
	uint32_t blocks = cursor_be32(cursor);

	for (uint32_t i = 0; i < blocks; i++)
	{
		take_key(cursor, leaf->type);
		cursor_take(cursor, 4);
	}
	cursor_take(cursor, 4);
	for (uint32_t i = 0; i < blocks; i++)
	{
		if (any_key_matches(cursor, cursor_be32(cursor), 8, leaf))
			return true;
	}
	return false;
}

static bool
bitmap_may_match(Bytes contents, const Predicate *leaf)
{
	ByteCursor cursor = cursor_over(contents);
	int version = cursor_byte(&cursor);

	if (version != 1 && version != 2)
		return true;
	cursor_take(&cursor, 4); /* the row count */

	uint32_t keys = cursor_be32(&cursor);
	bool has_null = cursor_byte(&cursor) != 0;

	if (leaf->kind == PREDICATE_IS_NULL)
		return has_null;
	if (has_null)
		cursor_take(&cursor, version == 1 ? 4 : 8);
	return version == 1 ? any_key_matches(&cursor, keys, 4, leaf)
						: any_block_matches(&cursor, leaf);
}

static bool
entry_may_match(const FileIndex *index, IndexEntry *entry, const Predicate *leaf)
{
	const DataType *type = leaf->type;
	bool is_bloom = bytes_equal(entry->kind, bytes_of_string(BLOOM_INDEX));
	bool is_bitmap = bytes_equal(entry->kind, bytes_of_string(BITMAP_INDEX));

	/* A bitmap's keys are too coarse to stand for timestamps finer than a microsecond. */
	if (is_bloom ? leaf->kind != PREDICATE_IN : !is_bitmap || type->storage == STORAGE_INT128)
		return true;
	if (type_is_nested(type) || type->kind == TYPE_DECIMAL || entry->range.length > MAX_INDEX_BYTES)
		return true;
	if (entry->range.offset == EMPTY_INDEX)
		return leaf->kind == PREDICATE_IS_NULL;
	if (!entry->contents.data)
		entry->contents = file_read(index->file, entry->range.offset, entry->range.length);
	return is_bloom ? bloom_may_match(entry->contents, leaf)
					: bitmap_may_match(entry->contents, leaf);
}

static bool
leaf_may_match(const Predicate *leaf, const void *arg)
{
	const FileIndex *index = arg;
	const Field *column = &index->row_type->fields[leaf->column];

	for (int i = 0; i < index->nentries && type_equal(column->type, leaf->type); i++)
	{
		check_interrupts();
		if (bytes_equal(index->entries[i].column, bytes_of_string(column->name)) &&
			!entry_may_match(index, &index->entries[i], leaf))
			return false;
	}
	return true;
}

bool
file_index_may_match(InputFile *file, const DataType *row_type, const Predicate *predicate)
{
	if (!predicate)
		return true;

	FileIndex index = {.file = file, .row_type = row_type};
	ErrorScope scope;

	error_scope_enter(&scope, "file index", file->uri);
	read_header(&index);

	bool may_match = predicate_holds(predicate, leaf_may_match, &index);

	error_scope_leave(&scope);
	return may_match;
}
