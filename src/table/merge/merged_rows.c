/*
 * merged_rows.c
 *	  Some records of an ordered merge's current keys, as batches.
 */
#include "table/merge/merged_rows.h"

#include "spec/row_kind.h"

typedef struct GatheredRows
{
	BatchReader reader;
	OrderedMerge *merge;
	const RowOrigin *records;
	const int32_t *kinds;
	int count;
	int end; /* of the current batch */
} GatheredRows;

static bool
gathered_advance(BatchReader *reader)
{
	GatheredRows *self = (GatheredRows *) reader;

	reader->nrows = LESSER(self->count - self->end, BATCH_ROWS);
	self->end += reader->nrows;
	return reader->nrows > 0;
}

static const Vector *
gathered_column(BatchReader *reader, int column)
{
	const GatheredRows *self = (GatheredRows *) reader;
	const Field *field = &reader->row_type->fields[column];
	int start = self->end - reader->nrows;

	if (self->kinds && field->id == FIELD_ID_VALUE_KIND)
	{
		Vector *kinds = vector_allocate(field->type, reader->nrows);

		memcpy(kinds->values, self->kinds + start, reader->nrows * sizeof(int32_t));
		return kinds;
	}

	return ordered_merge_gather(self->merge, self->records + start, reader->nrows, column);
}

BatchReader *
merged_rows_open(OrderedMerge *merge, const RowOrigin *records, const int32_t *kinds, int count)
{
	static const BatchReaderOps ops = {gathered_advance, gathered_column};
	GatheredRows *self = mem_new(GatheredRows);

	*self = (GatheredRows){.merge = merge, .records = records, .kinds = kinds, .count = count};
	batch_reader_init(&self->reader, &ops, ordered_merge_row_type(merge));
	return &self->reader;
}

BatchReader *
merged_results_open(OrderedMerge *merge, MergedKeys keys, bool keeps_retractions)
{
	RowOrigin *results = mem_alloc(keys.count * sizeof(RowOrigin));
	int count = 0;

	for (int i = 0; i < keys.count; i++)
	{
		results[count] = keys.items[i].result;
		count += keeps_retractions | !keys.items[i].retracts;
	}
	return merged_rows_open(merge, results, NULL, count);
}
