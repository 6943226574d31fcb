/*
 * kernel.h
 *	  The inside of an Expression, for the kernels and for the compiler.
 *
 * Every vector has a slot for each row of the batch, but only the rows that were
 * asked for hold values. Evaluation runs in the reader's batch arena.
 */
#ifndef PAIMON_KERNEL_H
#define PAIMON_KERNEL_H

#include "compute/expression.h"
#include "vector/selection.h"

/* Some rows of the reader's current batch: at least one, and all in its selection. */
typedef struct Rows
{
	BatchReader *reader;
	Selection selection;
} Rows;

/*
 * Computes a call from its arguments' vectors. A kernel raises no SQL error: it
 * returns NULL if it cannot give the exact result for every row.
 */
typedef const Vector *(*Kernel)(Expression *call, const Vector *const *args, Rows rows);

/* A vector of integers or decimals, prepared for arithmetic; see numbers.h. */
typedef struct Numbers Numbers;

typedef struct EntryCache EntryCache;

struct Expression
{
	const DataType *type;
	const Vector *(*evaluate)(Expression *expression, Rows rows);

	/* The rows for which it is true, if there is a faster way to them than its vector; or NULL. */
	Selection (*select)(Expression *expression, Rows rows);

	Expression **args;
	int nargs;
	int column;		  /* see expression_column() */
	bool is_constant; /* every row has the same value, in every batch */
	int operation;	  /* these two are for evaluate or the kernel to interpret */
	void *state;
	Arena *arena; /* that it was compiled in */

	/* For a call, whose arguments are all evaluated first. */
	Kernel kernel;	 /* may be NULL */
	Kernel fallback; /* the server's implementation, which never returns NULL */
	void *fallback_state;
	bool is_strict; /* a NULL argument gives NULL */
	bool is_costly; /* worth computing only once for each entry of a dictionary */
	EntryCache *entries;

	/* The last result, which serves again for any subset of its rows. */
	uint64_t batch_id;
	Selection computed;
	const Vector *result;
	const Numbers *numbers; /* the same result, or NULL if arithmetic has not needed it */
};

/* The arguments are left for the caller to fill in. */
extern Expression *expression_create(const DataType *type,
									 const Vector *(*evaluate)(Expression *, Rows), int nargs);
extern Expression *column_create(const DataType *type, int column);

/* The evaluate function of a call. */
extern const Vector *call_evaluate(Expression *call, Rows rows);

extern const Vector *expression_values(Expression *expression, Rows rows);
extern Selection expression_true_rows(Expression *condition, Rows rows);

static inline Rows
rows_narrowed(Rows rows, Selection selection)
{
	return (Rows){rows.reader, selection};
}

/* Uninitialised room for a value of each row of the batch. */
#define NEW_ROW_ARRAY(Type, rows) ((Type *) mem_alloc((rows).reader->nrows * sizeof(Type)))

#endif /* PAIMON_KERNEL_H */
