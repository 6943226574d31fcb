/*
 * row_loops.h
 *	  Loops over the selected rows of a vector, in a form that compilers optimise well.
 */
#ifndef PAIMON_ROW_LOOPS_H
#define PAIMON_ROW_LOOPS_H

#include "vector/selection.h"

#define FOR_EACH_SLOT_AT(count, slot_of_i, statement) \
	for (int i = 0; i < (count); i++) \
	{ \
		size_t slot = (slot_of_i); \
		statement; \
	}

/*
 * Runs the statement for each selected row, with "i" its place in the selection
 * and "slot" its place in the vector's values.
 */
#define FOR_EACH_SELECTED_SLOT(vector, selection, statement) \
	do \
	{ \
		const uint32_t *codes_ = (vector)->codes; \
		const uint16_t *rows_ = (selection).rows; \
		if (codes_ && rows_) \
			FOR_EACH_SLOT_AT((selection).count, codes_[rows_[i]], statement) \
		else if (codes_) \
			FOR_EACH_SLOT_AT((selection).count, codes_[i], statement) \
		else if (rows_) \
			FOR_EACH_SLOT_AT((selection).count, rows_[i], statement) \
		else \
			FOR_EACH_SLOT_AT((selection).count, i, statement) \
	} while (0)

/* An array that is not zeroed, with an element to spare for loops that write before they test. */
#define scratch_array(Type, count) ((Type *) mem_alloc(((size_t) (count) + 1) * sizeof(Type)))

static inline const Vector *
vector_of_one(const DataType *type, Value value)
{
	Vector *vector = vector_create(type, 1);

	vector_append(vector, value);
	return vector;
}

#endif /* PAIMON_ROW_LOOPS_H */
