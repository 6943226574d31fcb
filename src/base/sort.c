/*
 * sort.c
 *	  A merge sort.
 *
 * qsort is neither stable nor safe to leave by longjmp, and comparisons here
 * may raise errors.
 */
#include "base/sort.h"

#include "base/error.h"
#include "base/memory.h"

/* One merge of millions of items can miss the cache for seconds. */
#define ITEMS_BETWEEN_CHECKS 65536

typedef struct Sorter
{
	size_t size;
	int (*compare)(const void *, const void *, void *);
	void *arg;
	char *scratch;
} Sorter;

static void
sort_range(const Sorter *sorter, char *items, size_t count)
{
	if (count < 2)
		return;

	size_t size = sorter->size;
	char *right = items + count / 2 * size;
	const char *right_end = items + count * size;

	sort_range(sorter, items, count / 2);
	sort_range(sorter, right, count - count / 2);
	if (sorter->compare(right - size, right, sorter->arg) <= 0)
		return;

	const char *left = memcpy(sorter->scratch, items, right - items);
	const char *left_end = left + (right - items);
	size_t merged = 0;

	for (char *out = items; left < left_end; out += size)
	{
		if (merged++ % ITEMS_BETWEEN_CHECKS == 0)
			check_interrupts();
		if (right < right_end && sorter->compare(right, left, sorter->arg) < 0)
		{
			memcpy(out, right, size);
			right += size;
		}
		else
		{
			memcpy(out, left, size);
			left += size;
		}
	}
}

void
sort_stably(void *items, size_t count, size_t size,
			int (*compare)(const void *, const void *, void *), void *arg)
{
	Sorter sorter = {size, compare, arg, mem_alloc(count / 2 * size)};

	sort_range(&sorter, items, count);
	mem_free(sorter.scratch);
}
