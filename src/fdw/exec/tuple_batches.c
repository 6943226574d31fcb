/*
 * tuple_batches.c
 *	  Any plan's tuples, gathered into batches.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "utils/datum.h"

#include "base/bounds.h"
#include "base/compat.h"
#include "base/slab.h"
#include "bridge/convert/datum_vector.h"
#include "fdw/exec/tuple_batches.h"

/* Wide rows come in shorter batches. */
#define MAX_BATCH_BYTES ((size_t) MIB)

/* A plan that is run again and again often has few rows, so the first batch has little room. */
#define FIRST_BATCH_ROWS 64

typedef struct TupleBatches
{
	BatchReader reader;
	PlanState *plan;
	bool has_ended;
	int capacity;
	Datum *values; /* column after column */
	bool *nulls;
} TupleBatches;

static Datum
copy_datum(Datum datum, Form_pg_attribute attribute, Slab *slab, size_t *total)
{
	if (attribute->attlen == -1)
		datum = PointerGetDatum(PG_DETOAST_DATUM(datum));

	size_t size = datumGetSize(datum, false, attribute->attlen);

	*total += size;
	return PointerGetDatum(slab_copy_bytes(slab, bytes_of(DatumGetPointer(datum), size)).data);
}

static TupleTableSlot *
next_tuple(TupleBatches *self)
{
	Arena *caller = arena_switch(self->plan->state->es_query_cxt);
	TupleTableSlot *slot = self->has_ended ? NULL : ExecProcNode(self->plan);

	self->has_ended = TupIsNull(slot);
	if (!self->has_ended)
		slot_getallattrs(slot);
	arena_switch(caller);
	return self->has_ended ? NULL : slot;
}

static bool
advance_tuples(BatchReader *reader)
{
	TupleBatches *self = (TupleBatches *) reader;
	int ncolumns = reader->row_type->nfields;
	TupleTableSlot *slot;
	Slab slab = {0};
	size_t size = 0;
	int row = 0;

	self->capacity = self->capacity == 0 ? FIRST_BATCH_ROWS : BATCH_ROWS;
	self->values = mem_alloc((size_t) ncolumns * self->capacity * sizeof(Datum));
	self->nulls = mem_alloc((size_t) ncolumns * self->capacity);
	for (; row < self->capacity && size < MAX_BATCH_BYTES && (slot = next_tuple(self)); row++)
	{
		for (int i = 0; i < ncolumns; i++)
		{
			Form_pg_attribute attribute = TupleDescAttr(slot->tts_tupleDescriptor, i);

			self->nulls[i * self->capacity + row] = slot->tts_isnull[i];
			self->values[i * self->capacity + row] =
				slot->tts_isnull[i] || attribute->attbyval
					? slot->tts_values[i]
					: copy_datum(slot->tts_values[i], attribute, &slab, &size);
		}
	}
	reader->nrows = row;
	return row > 0;
}

static const Vector *
tuple_column(BatchReader *reader, int column)
{
	const TupleBatches *self = (TupleBatches *) reader;
	size_t start = (size_t) column * self->capacity;

	return vector_from_datums(reader->row_type->fields[column].type, self->values + start,
							  self->nulls + start, (Selection){NULL, reader->nrows}, reader->nrows);
}

BatchReader *
tuple_batches_open(PlanState *plan)
{
	static const BatchReaderOps ops = {advance_tuples, tuple_column};
	TupleBatches *self = mem_new(TupleBatches);
	TupleDesc desc = ExecGetResultType(plan);
	Field *fields = mem_new_array(Field, desc->natts);

	for (int i = 0; i < desc->natts; i++)
		fields[i] = (Field){.id = NO_FIELD_ID,
							.name = "",
							.type = vector_type_of(TupleDescAttr(desc, i)->atttypid)};
	batch_reader_init(&self->reader, &ops, type_row(fields, desc->natts));
	self->plan = plan;
	return &self->reader;
}
