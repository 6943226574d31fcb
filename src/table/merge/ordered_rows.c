/*
 * ordered_rows.c
 *	  The rows of a window, copied into one batch in key order.
 */
#include "table/merge/ordered_rows.h"

#include "base/sort.h"

typedef struct Entry
{
	Record record; /* one that has the row's key */
	RowOrigin origin;
} Entry;

static int
compare_entries(const void *a, const void *b, void *arg)
{
	const Record *x = &((const Entry *) a)->record;
	const Record *y = &((const Entry *) b)->record;

	return key_compare(&x->run->keys, x->index, &y->run->keys, y->index);
}

OrderedRows
ordered_rows_take(const KeyWindow *window, RowBuilder *builder, int nbuilt, bool keeps_retractions)
{
	Entry *entries = mem_alloc(window->nrecords * sizeof(Entry));
	int count = 0;

	for (int number = 0; number < window->nsegments; number++)
	{
		Segment segment = window->segments[number];

		for (int i = segment.start; i < segment.end; i++)
		{
			Record record = record_of(segment.run, i);

			if (!segment.run->is_replaced[i] && (keeps_retractions || !record_retracts(&record)))
				entries[count++] = (Entry){record, {number, record.row}};
			segment.run->is_replaced[i] = 1;
		}
	}
	for (int row = 0; row < nbuilt; row++)
		entries[count++] = (Entry){row_builder_record(builder, row), {window->nsegments, row}};
	sort_stably(entries, count, sizeof(Entry), compare_entries, NULL);

	RowOrigin *origins = mem_alloc(count * sizeof(RowOrigin));

	for (int i = 0; i < count; i++)
		origins[i] = entries[i].origin;
	return (OrderedRows){window, builder, nbuilt, origins, count};
}

const Vector *
ordered_rows_column(const OrderedRows *rows, const DataType *type, int column, Selection selection)
{
	const KeyWindow *window = rows->window;
	const Vector **sources = mem_new_array(const Vector *, window->nsegments + 1);

	for (int i = 0; i < selection.count; i++)
	{
		int source = rows->origins[selection_row(selection, i)].source;

		if (sources[source])
			continue;
		if (source < window->nsegments)
			sources[source] = batch_column(window->segments[source].run->reader, column);
		else
			sources[source] =
				row_builder_column(rows->builder, column, (Selection){NULL, rows->nbuilt});
	}
	return vector_gather(type, sources, rows->origins, rows->count, selection);
}
