/*
 * extremes.h
 *	  The least and greatest values of a page, a column chunk or a file.
 */
#ifndef PAIMON_EXTREMES_H
#define PAIMON_EXTREMES_H

#include "base/memory.h"
#include "format/parquet/write/column_tree.h"
#include "vector/predicate.h"

typedef struct Extremes
{
	const DataType *type;
	Arena *arena; /* holds their bytes, but at most LONGEST_BOUND of each */
	Value min;	  /* both NULL until there is a value; a zero covers both signs */
	Value max;
	bool has_nan;
} Extremes;

extern Extremes extremes_create(const DataType *type);
extern void extremes_clear(Extremes *extremes);

/* Takes an array in the type's storage, without NULLs. */
extern void extremes_add(Extremes *extremes, const void *values, int count);
extern void extremes_merge(Extremes *extremes, const Extremes *other);

/*
 * Java sorts NaN last, and would skip it on the word of bounds that leave it
 * out; other readers refuse bounds that include it.  So then there are none.
 */
static inline bool
extremes_are_known(const Extremes *extremes)
{
	return !extremes->min.is_null && !extremes->has_nan;
}

/* The bounds of WrittenFile, in the current arena.  The counts are left unknown. */
extern ColumnStats extremes_to_stats(const Extremes *extremes);

typedef struct StoredBounds
{
	Bytes min;
	Bytes max;
} StoredBounds;

/* As statistics hold them, shortened, in the current arena.  False if there are none. */
extern bool extremes_to_bounds(const Extremes *extremes, const LayoutNode *column,
							   StoredBounds *bounds);

#endif /* PAIMON_EXTREMES_H */
