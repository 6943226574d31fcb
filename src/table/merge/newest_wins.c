/*
 * newest_wins.c
 *	  The commonest merge: a few runs, an integer key, and the newest record wins.
 *
 * Files of different commits seldom share a range of sequence numbers, and then
 * the manifest says which record is newer without that column being read.
 * Which runs hold a key is as good as random, so a heap would spend its time on
 * mispredicted branches; here every run is looked at for every key, without any.
 */
#include "table/merge/newest_wins.h"

#define MAX_RUNS 16

/* Oldest first.  False if some ranges overlap, or keys need more than their prefixes. */
static bool
order_by_age(SortedRun *const *runs, int nruns, SortedRun **ordered)
{
	for (int i = 0; i < nruns; i++)
	{
		int at = i;

		if (!runs[i]->prefixes_exact)
			return false;
		for (; at > 0 && ordered[at - 1]->file->min_sequence > runs[i]->file->min_sequence; at--)
			ordered[at] = ordered[at - 1];
		ordered[at] = runs[i];
	}
	for (int i = 0; i < nruns; i++)
	{
		const DataFile *file = ordered[i]->file;

		if (file->min_sequence > file->max_sequence ||
			(i > 0 && ordered[i - 1]->file->max_sequence >= file->min_sequence))
			return false;
	}
	return true;
}

int
merge_newest_wins(SortedRun *const *runs, int nruns, const SortedRun *first_run, RowOrigin *origins)
{
	SortedRun *ordered[MAX_RUNS];
	const uint64_t *heads[MAX_RUNS];
	const uint64_t *ends[MAX_RUNS];
	bool is_spent = false;
	int count = 0;

	if (nruns > MAX_RUNS || !order_by_age(runs, nruns, ordered))
		return 0;
	for (int i = 0; i < nruns; i++)
	{
		heads[i] = ordered[i]->prefixes + ordered[i]->index;
		ends[i] = ordered[i]->prefixes + ordered[i]->count;
	}

	while (!is_spent && count < BATCH_ROWS)
	{
		uint64_t least = UINT64_MAX;
		unsigned holders = 0;

		for (int i = 0; i < nruns; i++)
			least = LESSER(least, *heads[i]);
		for (int i = 0; i < nruns; i++)
		{
			unsigned holds = *heads[i] == least;

			holders |= holds << i;
			heads[i] += holds;
			is_spent |= heads[i] == ends[i];
		}

		int newest = 31 - __builtin_clz(holders);
		const SortedRun *run = ordered[newest];

		/* NOLINTNEXTLINE(clang-analyzer-core.*): some run holds the least key */
		int index = (int) (heads[newest] - run->prefixes) - 1;

		origins[count++] =
			(RowOrigin){(int32_t) (run - first_run), selection_row(run->reader->selection, index)};
	}

	for (int i = 0; i < nruns; i++)
		ordered[i]->index = (int) (heads[i] - ordered[i]->prefixes);
	return count;
}
