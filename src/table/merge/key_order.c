/*
 * key_order.c
 *	  Putting a window's records in key order.
 *
 * Each segment is in order already, so they are merged in pairs.  A window spans
 * a narrow range of keys, and the first eight bytes in which those differ decide
 * nearly every comparison.  They are copied out, which keeps the loop free of
 * pointers to follow and of branches to mispredict.
 */
#include "table/merge/key_order.h"

typedef struct Entry
{
	int64_t prefix;
	RecordId id;
} Entry;

/* Where the window's keys begin to differ. */
typedef struct PrefixStart
{
	int column;
	size_t offset; /* within a string */
} PrefixStart;

static bool
is_null_at(const ComparableColumn *column, int index)
{
	return column->nulls && column->nulls[index];
}

static int
compare_records(Record a, Record b)
{
	return key_compare(&a.run->keys, a.index, &b.run->keys, b.index);
}

static PrefixStart
first_difference(Record a, Record b)
{
	int last = a.run->keys.ncolumns - 1;

	for (int i = 0;; i++)
	{
		const ComparableColumn *x = &a.run->keys.columns[i];
		const ComparableColumn *y = &b.run->keys.columns[i];
		bool differs = is_null_at(x, a.index) != is_null_at(y, b.index);
		size_t shared = 0;

		if (x->numbers)
			differs |= x->numbers[a.index] != y->numbers[b.index];
		else
		{
			Bytes s = x->strings[a.index];
			Bytes t = y->strings[b.index];

			while (shared < s.length && shared < t.length && s.data[shared] == t.data[shared])
				shared++;
			differs |= shared < s.length || shared < t.length;
		}
		if (differs || i == last)
			return (PrefixStart){i, shared};
	}
}

/* What the least and the greatest key share, all those between them share too. */
static PrefixStart
find_prefix_start(const KeyWindow *window)
{
	Record least = record_of(window->segments[0].run, window->segments[0].start);
	Record greatest = least;

	for (int i = 0; i < window->nsegments; i++)
	{
		Segment segment = window->segments[i];
		Record first = record_of(segment.run, segment.start);
		Record last = record_of(segment.run, segment.end - 1);

		least = compare_records(first, least) < 0 ? first : least;
		greatest = compare_records(last, greatest) > 0 ? last : greatest;
	}
	return first_difference(least, greatest);
}

static inline int64_t
prefix_of(const ComparableColumn *column, int index, size_t offset)
{
	if (UNLIKELY(is_null_at(column, index)))
		return INT64_MIN;
	if (column->numbers)
		return column->numbers[index];

	Bytes string = column->strings[index];
	uint8_t digits[8] = {0};

	if (string.length >= offset + sizeof(digits))
		memcpy(digits, string.data + offset, sizeof(digits));
	else if (string.length > offset)
		memcpy(digits, string.data + offset, string.length - offset);
	return (int64_t) (load_be64(digits) ^ (UINT64_C(1) << 63));
}

static NOINLINE bool
key_precedes(const KeyWindow *window, RecordId a, RecordId b)
{
	return compare_records(key_window_record(window, a), key_window_record(window, b)) < 0;
}

/* Merges the entries from start to middle with those from there to end. */
static void
merge_pair(const KeyWindow *window, const Entry *source, Entry *target, int start, int middle,
		   int end)
{
	int left = start;
	int right = middle;

	target += start;
	while (left < middle && right < end)
	{
		bool takes_right = source[right].prefix < source[left].prefix;

		if (UNLIKELY(source[right].prefix == source[left].prefix))
			takes_right = key_precedes(window, source[right].id, source[left].id);
		*target++ = source[left + ((right - left) & -(int) takes_right)];
		right += takes_right;
		left += !takes_right;
	}
	memcpy(target, source + left, (middle - left) * sizeof(Entry));
	memcpy(target + (middle - left), source + right, (end - right) * sizeof(Entry));
}

/* The starts are those of the sorted parts, and one more for the end. */
static const Entry *
merge_parts(const KeyWindow *window, Entry *entries, const int *starts, int nparts)
{
	Entry *spare = nparts > 1 ? mem_alloc(starts[nparts] * sizeof(Entry)) : NULL;

	for (int width = 1; width < nparts; width *= 2)
	{
		Entry *merged = spare;

		for (int i = 0; i < nparts; i += 2 * width)
		{
			check_interrupts();
			merge_pair(window, entries, merged, starts[i], starts[LESSER(i + width, nparts)],
					   starts[LESSER(i + 2 * width, nparts)]);
		}
		spare = entries;
		entries = merged;
	}
	return entries;
}

RecordIds
window_ordered_survivors(const KeyWindow *window)
{
	PrefixStart prefix = find_prefix_start(window);
	Entry *entries = mem_alloc(size_of_array(window->nrecords, sizeof(Entry)));
	int *starts = mem_new_array(int, window->nsegments + 1);
	int nparts = 0;
	int count = 0;

	for (int number = 0; number < window->nsegments; number++)
	{
		Segment segment = window->segments[number];
		const ComparableColumn *column = &segment.run->keys.columns[prefix.column];
		const uint8_t *is_replaced = segment.run->is_replaced;

		for (int i = segment.start; i < segment.end; i++)
		{
			entries[count] = (Entry){prefix_of(column, i, prefix.offset), record_id(number, i)};
			count += !is_replaced[i];
		}
		if (count > starts[nparts])
			starts[++nparts] = count;
	}

	const Entry *sorted = merge_parts(window, entries, starts, nparts);
	RecordIds ids = {mem_alloc(count * sizeof(RecordId)), count};

	for (int i = 0; i < count; i++)
		ids.items[i] = sorted[i].id;
	return ids;
}
