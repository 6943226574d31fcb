/*
 * key_batch.h
 *	  The primary keys of a batch of records, in a form that is quick to compare.
 *
 * Whatever its type, a key column becomes an array of numbers or of strings
 * that sort as its values do, with an element for each selected row.
 */
#ifndef PAIMON_KEY_BATCH_H
#define PAIMON_KEY_BATCH_H

#include "base/cursor.h"
#include "vector/vector.h"

typedef struct ComparableColumn
{
	const int64_t *numbers; /* one of these two is NULL */
	const Bytes *strings;
	const uint8_t *nulls; /* may be NULL; a NULL's element is zero or empty */
} ComparableColumn;

typedef struct KeyBatch
{
	ComparableColumn *columns;
	int ncolumns;
	int count;
} KeyBatch;

/* The result may borrow from the vector, which must not be nested. */
extern ComparableColumn key_column_of(const Vector *vector, Selection selection);

/* A batch of just that key, which borrows nothing. */
extern KeyBatch key_batch_copy_one(const KeyBatch *keys, int index);

/* Whether each key is greater than the one before. */
extern bool key_batch_ascends(const KeyBatch *keys);

/* A hash of each key, whose high bits are the best mixed. */
extern const uint32_t *key_batch_hashes(const KeyBatch *keys);

/* The end of the keys, from the start on, that are no greater than the bound's key. */
extern int key_batch_search(const KeyBatch *keys, int start, const KeyBatch *bound,
							int bound_index);

/* As bytes_compare(), but keys are mostly short, and a call would cost more than comparing. */
static inline int
key_string_compare(Bytes a, Bytes b)
{
	size_t common = LESSER(a.length, b.length);

	if (common < 8 || common > 64)
		return bytes_compare(a, b);

	size_t at = 0;

	while (at + 8 < common && load_le64(a.data + at) == load_le64(b.data + at))
		at += 8;
	at = LESSER(at, common - 8);

	uint64_t x = load_be64(a.data + at);
	uint64_t y = load_be64(b.data + at);

	return x != y ? THREE_WAY(x, y) : THREE_WAY(a.length, b.length);
}

/* In the order of value_compare(). */
static inline int
key_compare(const KeyBatch *a, int a_index, const KeyBatch *b, int b_index)
{
	for (int i = 0; i < a->ncolumns; i++)
	{
		const ComparableColumn *x = &a->columns[i];
		const ComparableColumn *y = &b->columns[i];
		int order = 0;

		if (UNLIKELY(x->nulls || y->nulls))
			order = (y->nulls && y->nulls[b_index]) - (x->nulls && x->nulls[a_index]);
		if (order == 0)
			order = x->numbers ? THREE_WAY(x->numbers[a_index], y->numbers[b_index])
							   : key_string_compare(x->strings[a_index], y->strings[b_index]);
		if (order != 0)
			return order;
	}
	return 0;
}

#endif /* PAIMON_KEY_BATCH_H */
