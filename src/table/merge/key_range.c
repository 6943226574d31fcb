/*
 * key_range.c
 *	  Dividing a merge into pieces, by its first key column.
 *
 * The cuts are spread evenly between the least and the greatest key.  Where
 * they fall decides only the balance: every process computes the same cuts,
 * and the first and last pieces are open-ended.
 */
#include "table/merge/key_range.h"

#include "base/cursor.h"
#include "base/memory.h"
#include "spec/binary_row.h"

bool
key_range_divisible(const TableSchema *schema)
{
	const DataType *type = schema->key_type->nfields > 0 ? schema->key_type->fields[0].type : NULL;

	return type && (type->storage == STORAGE_INT32 || type->storage == STORAGE_INT64 ||
					(type->storage == STORAGE_BYTES && type->kind != TYPE_CHAR));
}

/* Eight bytes from the offset on, as a number. */
static Int128
digits_at(Bytes bytes, size_t offset)
{
	uint8_t digits[8] = {0};

	if (offset < bytes.length)
		memcpy(digits, bytes.data + offset, LESSER(bytes.length - offset, sizeof(digits)));
	return load_be64(digits);
}

static Value
cut_between(const DataType *type, Value low, Value high, int piece, int npieces)
{
	if (type->storage != STORAGE_BYTES)
		return value_of_integer(low.integer + (high.integer - low.integer) * piece / npieces);

	size_t shared = 0;

	while (shared < low.bytes.length && shared < high.bytes.length &&
		   low.bytes.data[shared] == high.bytes.data[shared])
		shared++;

	Int128 from = digits_at(low.bytes, shared);
	uint8_t *cut = mem_alloc(shared + 8);

	if (shared > 0)
		memcpy(cut, low.bytes.data, shared);
	store_be64(cut + shared,
			   (uint64_t) (from + (digits_at(high.bytes, shared) - from) * piece / npieces));
	return value_of_bytes(bytes_of(cut, shared + 8));
}

static const Predicate *
compare_with(PredicateKind kind, int column, const DataType *type, Value cut)
{
	return predicate_leaf(kind, column, type, mem_copy(&cut, sizeof(cut)), 1);
}

const Predicate *
key_range_of_piece(const TableSchema *schema, const Split *split, int column)
{
	if (split->npieces == 1)
		return NULL;

	const DataType *type = schema->key_type->fields[0].type;
	Value low = NULL_VALUE;
	Value high = NULL_VALUE;

	for (int i = 0; i < split->nfiles; i++)
	{
		Value first = binary_row_get(split->files[i].file->min_key, 0, type);
		Value last = binary_row_get(split->files[i].file->max_key, 0, type);

		if (!first.is_null && (low.is_null || value_compare(type, first, low) < 0))
			low = first;
		if (value_compare(type, last, high) > 0)
			high = last;
	}
	if (low.is_null || value_compare(type, low, high) >= 0)
		return split->piece == 0 ? NULL : predicate_false();

	const Predicate *range = NULL;

	if (split->piece + 1 < split->npieces)
		range = compare_with(PREDICATE_LESS, column, type,
							 cut_between(type, low, high, split->piece + 1, split->npieces));
	if (split->piece == 0)
		return predicate_combine(PREDICATE_OR, range,
								 predicate_leaf(PREDICATE_IS_NULL, column, type, NULL, 0));
	return predicate_combine(
		PREDICATE_AND, range,
		compare_with(PREDICATE_GREATER_EQUAL, column, type,
					 cut_between(type, low, high, split->piece, split->npieces)));
}
