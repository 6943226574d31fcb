/*
 * vector.h
 *	  A column of values.
 *
 * Row i is at values[i], or at values[codes[i]] in a dictionary vector.  Only
 * scalar types use dictionaries.  The slot of a NULL row exists but holds
 * anything: kernels may compute on it, but must not follow its pointer.
 *
 * A vector borrows the bytes of its strings.  Decoders may fill the fields in
 * directly; one from vector_create() owns its arrays and can be appended to.
 */
#ifndef PAIMON_VECTOR_H
#define PAIMON_VECTOR_H

#include "vector/value.h"

/* The most rows in a batch: a few columns of it stay in the processor's cache. */
#define BATCH_ROWS 2048

/* The rows of the child vector that make one list. */
typedef struct ListSpan
{
	int32_t start;
	int32_t count;
} ListSpan;

typedef struct Vector
{
	const DataType *type;
	int length;
	uint8_t *nulls;			  /* 1 for each NULL row, else 0; or NULL if there are none */
	void *values;			  /* as type->storage says */
	struct Vector **children; /* a list's one; a struct's, each of its own length */

	const uint32_t *codes;	/* NULL unless this is a dictionary vector */
	int dictionary_size;	/* at least 1 */
	uint64_t dictionary_id; /* equal ids mean equal dictionaries, so work on one can be kept */

	/*
	 * SQL's numerics each have a scale of their own, as in CASE ... THEN 1.50 ELSE 0. So a vector
	 * of a varying DECIMAL may say for each row how many of the type's decimals it shows; the
	 * others are zeros. NULL if every row shows all.
	 */
	const uint8_t *scales;

	int capacity;		   /* for appending */
	uint8_t *null_storage; /* what nulls points at once there is one */
} Vector;

/* Some rows of a batch, in ascending order. */
typedef struct Selection
{
	const uint16_t *rows; /* NULL means the rows 0 to count - 1 */
	int count;
} Selection;

static inline int
selection_row(Selection selection, int index)
{
	return selection.rows ? selection.rows[index] : index;
}

static inline bool
vector_is_null(const Vector *vector, int row)
{
	return vector->nulls && vector->nulls[row];
}

/* Where in values the row is. */
static inline uint32_t
vector_slot(const Vector *vector, int row)
{
	return vector->codes ? vector->codes[row] : (uint32_t) row;
}

#define VECTOR_AT(Type, vector, row) \
	(((const Type *) (vector)->values)[vector_slot((vector), (row))])

/* An id that no other dictionary in this process has. */
extern uint64_t dictionary_new_id(void);

/* An empty vector that grows in the current arena. */
extern Vector *vector_create(const DataType *type, int capacity);
extern void vector_clear(Vector *vector);

/*
 * Adds rows that are not NULL and returns the first one's slot, to be filled
 * in.  The children of a list or struct are the caller's to append to.
 */
extern void *vector_extend(Vector *vector, int count);
extern void vector_set_null(Vector *vector, int row);

/* These append to the children too. */
extern void vector_append_null(Vector *vector);
extern void vector_pad(Vector *vector, int length); /* with NULLs */
extern void vector_append(Vector *vector, Value value);
extern void vector_append_row(Vector *vector, const Vector *source, int row);

/* The items of a nested value are allocated in the current arena. */
extern Value vector_get(const Vector *vector, int row);

/* A vector whose values are yet to be written, and that has no NULLs. Not for nested types. */
extern Vector *vector_allocate(const DataType *type, int length);

/* A view of the rows from that one on. */
extern Vector *vector_slice(const Vector *vector, int start);

/* For a field that a file lacks. */
extern Vector *vector_of_nulls(const DataType *type, int length);

/* BATCH_ROWS copies of one value, good for a batch of any size. */
extern Vector *vector_constant(const DataType *type, Value value);

#endif /* PAIMON_VECTOR_H */
