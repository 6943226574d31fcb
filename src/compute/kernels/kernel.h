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
 * returns NULL if it cannot give the exact result for every row. The kernel of a
 * strict call is given only the rows in which no argument is NULL.
 */
typedef const Vector *(*Kernel)(Expression *call, const Vector *const *args, Rows rows);

/* The same for a strict condition. It returns the rows for which that is true, or UNDECIDED. */
typedef Selection (*Selector)(Expression *call, const Vector *const *args, Rows rows);

#define UNDECIDED ((Selection){NULL, -1})

/* A vector of integers or decimals, prepared for arithmetic; see operands.h. */
typedef struct Numbers Numbers;

typedef struct EntryCache EntryCache;
typedef struct Memo Memo;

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
	bool is_safe;	  /* it raises no SQL error, so it does not matter which rows it is spared */
	int operation;	  /* these two are for evaluate or the kernel to interpret */
	void *state;
	Arena *arena; /* that it was compiled in */

	/* For a call, whose arguments are all evaluated first. */
	Kernel kernel;	   /* may be NULL */
	Selector selector; /* in place of a kernel */
	Kernel fallback;   /* the server's implementation, which never returns NULL */
	void *fallback_state;
	bool is_strict; /* a NULL argument gives NULL */
	bool is_costly; /* worth computing only once for each entry of a dictionary */
	EntryCache *entries;
	Memo *memo; /* for the fallback; may be NULL */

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

/* The evaluate function of a call, and the select function of one with a selector. */
extern const Vector *call_evaluate(Expression *call, Rows rows);
extern Selection call_select(Expression *call, Rows rows);

/* An expression of just those columns, computed by their entries where they have dictionaries. */
extern Expression *by_entry_create(Expression *whole, Expression **columns, int ncolumns);

extern const Vector *expression_values(Expression *expression, Rows rows);
extern Selection expression_true_rows(Expression *condition, Rows rows);

/* A vector of NULLs in a form that the expression may return. */
extern const Vector *null_result(const Expression *expression, int nrows);

/* The marks of the rows that are NULL by either's marks. Any of the three may be NULL. */
extern uint8_t *either_null(uint8_t *a, uint8_t *b, Rows rows);

/* The rows in which a boolean vector has that value. */
extern Selection rows_with_truth(const Vector *vector, Selection selection, bool truth);

/* A boolean vector that is true in the selected rows only. */
extern Vector *truth_vector(const DataType *type, Selection true_rows, int nrows);

/* The value of a constant that is known without evaluating anything, or NULL. */
static inline const Vector *
expression_literal(const Expression *expression)
{
	return expression->is_constant ? expression->state : NULL;
}

static inline Rows
rows_narrowed(Rows rows, Selection selection)
{
	return (Rows){rows.reader, selection};
}

/*
 * The selection, or all the rows up to its last if it has most of them. That is
 * quicker for a loop that may compute on anything, since it can be vectorised.
 */
static inline Selection
dense_cover(Selection selection)
{
	int end = selection_row(selection, selection.count - 1) + 1;

	return selection.count * 2 >= end ? (Selection){NULL, end} : selection;
}

/* A vector without NULLs, over an array that has a slot for each row of the batch. */
static inline Vector *
vector_over(const DataType *type, const void *values, Rows rows)
{
	Vector *vector = mem_new(Vector);

	*vector = (Vector){.type = type, .length = rows.reader->nrows, .values = (void *) values};
	return vector;
}

/* Uninitialised room for a value of each row of the batch. */
#define NEW_ROW_ARRAY(Type, rows) ((Type *) mem_alloc((rows).reader->nrows * sizeof(Type)))

#endif /* PAIMON_KERNEL_H */
