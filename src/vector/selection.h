/*
 * selection.h
 *	  Looping over the selected rows of a batch, and making selections from others.
 *
 * New selections are allocated in the current arena.
 */
#ifndef PAIMON_SELECTION_H
#define PAIMON_SELECTION_H

#include "base/memory.h"
#include "vector/vector.h"

#define NO_ROWS ((Selection){NULL, 0})

/* Runs the statement with row set to each selected row. Without a list, it can be vectorised. */
#define FOR_EACH_ROW(selection, ...) \
	do \
	{ \
		const uint16_t *listed_ = (selection).rows; \
		int count_ = (selection).count; \
		if (listed_) \
			for (int index_ = 0; index_ < count_; index_++) \
			{ \
				int row = listed_[index_]; \
				__VA_ARGS__; \
			} \
		else \
			for (int row = 0; row < count_; row++) \
			{ \
				__VA_ARGS__; \
			} \
	} while (0)

/* The rows whose verdict is 1. There is one verdict, 0 or 1, for each row of the selection. */
extern Selection selection_keep(Selection selection, const uint8_t *verdicts);

/*
 * Returns the rows of the selection for which the condition, which uses row, is 1.
 * Judging all the rows first leaves no turn of the loop waiting for the one before.
 */
#define RETURN_ROWS_WHERE(selection, condition) \
	do \
	{ \
		uint8_t verdicts_[BATCH_ROWS]; \
		uint8_t *next_ = verdicts_; \
		FOR_EACH_ROW(selection, *next_++ = (condition)); \
		return selection_keep(selection, verdicts_); \
	} while (0)

/* The rows whose byte in marks equals mark. */
extern Selection selection_marked(Selection selection, const uint8_t *marks, uint8_t mark);

extern Selection selection_not_null(Selection selection, const Vector *vector);

/* The rows of the whole that are not in the part, which must be a subset of it. */
extern Selection selection_without(Selection whole, Selection part);

extern bool selection_contains(Selection whole, Selection part);

#endif /* PAIMON_SELECTION_H */
