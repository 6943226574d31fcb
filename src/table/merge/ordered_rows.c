/*
 * ordered_rows.c
 *	  The rows of a window, copied into one batch in key order.
 */
#include "table/merge/ordered_rows.h"

#include "table/merge/key_order.h"

OrderedRows
ordered_rows_take(const KeyWindow *window, RowBuilder *builder, int nbuilt, bool keeps_retractions)
{
	/* A built row is ordered by one of its records, whose link leads back to it. */
	for (int row = 0; row < nbuilt; row++)
	{
		Record record = row_builder_record(builder, row);

		record.run->is_replaced[record.index] = 0;
		record.run->links[record.index] = row + 1;
	}

	RecordIds ordered = window_ordered_survivors(window);
	RowOrigin *origins = mem_alloc(ordered.count * sizeof(RowOrigin));
	int count = 0;

	for (int i = 0; i < ordered.count; i++)
	{
		Record record = key_window_record(window, ordered.items[i]);
		uint32_t link = nbuilt > 0 && record.run->links ? record.run->links[record.index] : 0;

		record.run->is_replaced[record.index] = 1;
		if (link != 0)
			origins[count++] = (RowOrigin){window->nsegments, (int32_t) link - 1};
		else if (keeps_retractions || !record_retracts(&record))
			origins[count++] = (RowOrigin){record_id_segment(ordered.items[i]), record.row};
	}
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
