/*
 * row_buffer.h
 *	  Rows that wait in memory for their files, in order of arrival.
 */
#ifndef PAIMON_ROW_BUFFER_H
#define PAIMON_ROW_BUFFER_H

#include "base/slab.h"
#include "spec/row_kind.h"
#include "table/write/record_rules.h"
#include "table/write/write_layout.h"

typedef struct RowBuffer
{
	const WriteLayout *layout;
	const RecordRules *rules;
	const int *key_columns; /* those by which files are sorted */
	Arena *arena;
	int nrows;
	Vector **columns; /* the table's */
	Vector *kinds;
	Vector *row_ids; /* NULL unless the layout has a column for them */
	Slab strings;	 /* the bytes that the columns point to */
} RowBuffer;

/* Some of a buffer's rows, which all belong to one bucket. */
typedef struct BucketRows
{
	Bytes partition;
	int bucket;
	int32_t *rows;
	int nrows;
} BucketRows;

typedef struct BucketRowsList
{
	BucketRows **items;
	int count;
	HashMap *by_identity;
} BucketRowsList;

extern RowBuffer *row_buffer_create(const WriteLayout *layout);
extern void row_buffer_clear(RowBuffer *buffer);

/* Copies a value for each of the table's columns.  After an error, it can only be cleared. */
extern void row_buffer_add(RowBuffer *buffer, RowKind kind, const Value *values);

/* The same, but the row's strings stay the caller's, and must last until the rows are written. */
extern void row_buffer_borrow(RowBuffer *buffer, RowKind kind, const Value *values);

/* Must follow either of those if the layout has a column for row ids. */
extern void row_buffer_add_row_id(RowBuffer *buffer, Value row_id);

/* Puts the rows in the order in which they apply: by key, then sequence.field, then arrival. */
extern void row_buffer_order(const RowBuffer *buffer, BucketRows *bucket);

/* Where, among ordered rows, those end that have the key of the start-th. */
extern int row_buffer_end_of_key(const RowBuffer *buffer, const BucketRows *ordered, int start);

/* Compares two rows by sequence.field alone. */
extern int row_buffer_compare_sequence(const RowBuffer *buffer, int32_t a, int32_t b);

extern RowKind row_buffer_kind(const RowBuffer *buffer, int row);

/* Whether it is a DELETE's record under remove-record-on-*, and not an INSERT marked as -D. */
extern bool row_buffer_is_removal(const RowBuffer *buffer, int row);

/* As a binary row. */
extern Bytes row_buffer_key(const RowBuffer *buffer, int row);

/* At most BATCH_ROWS rows as columns of the file type, which all get that sequence number. */
extern const Vector *const *row_buffer_batch(const RowBuffer *buffer, const int32_t *rows,
											 int count, int64_t sequence);

#endif /* PAIMON_ROW_BUFFER_H */
