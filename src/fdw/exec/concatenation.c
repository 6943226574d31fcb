/*
 * concatenation.c
 *	  The batches of an Append's children, one child after another.
 */
#include "postgres.h"

#include "executor/executor.h"

#include "bridge/convert/datum_vector.h"
#include "fdw/exec/concatenation.h"
#include "fdw/exec/reshape.h"
#include "fdw/translate/server_call.h"

typedef struct Concatenation
{
	BatchReader reader;
	Instrumentation *instrument;
	BatchReader **members;
	int nmembers;
	int current;
} Concatenation;

static const DataType *
common_type(BatchReader **members, int nmembers, int column, Oid sql_type)
{
	const DataType *first = members[0]->row_type->fields[column].type;
	const DataType *decimal = NULL;
	bool all_equal = true;
	bool scales_agree = true;

	for (int i = 0; i < nmembers; i++)
	{
		const DataType *type = members[i]->row_type->fields[column].type;

		all_equal &= type_equal(type, first);
		if (type->kind != TYPE_DECIMAL)
			continue;
		scales_agree &= !decimal || decimal->scale == type->scale;
		decimal = type;
	}
	if (all_equal)
		return first;

	/* A local partition's Datums need not slow down the lake's decimals. */
	return decimal && scales_agree ? varying_decimal(decimal->scale) : vector_type_of(sql_type);
}

static bool
advance_members(BatchReader *reader)
{
	Concatenation *self = (Concatenation *) reader;

	if (self->instrument)
		InstrStartNode(self->instrument);
	while (self->current < self->nmembers && !batch_follow(reader, self->members[self->current]))
		self->current++;

	bool found = self->current < self->nmembers;

	if (self->instrument)
		InstrStopNode(self->instrument, found ? reader->selection.count : 0);
	return found;
}

static const Vector *
member_column(BatchReader *reader, int column)
{
	const Concatenation *self = (Concatenation *) reader;
	const DataType *type = reader->row_type->fields[column].type;
	const Vector *vector = batch_source_column(reader, self->members[self->current], column);

	return type_is_varying(type) || type_equal(vector->type, type)
			   ? vector
			   : vector_convert(vector, type, reader->selection, reader->nrows);
}

BatchReader *
concatenation_open(PlanState *append, BatchReader **members, int nmembers)
{
	static const BatchReaderOps ops = {advance_members, member_column};
	Concatenation *self = mem_new(Concatenation);
	TupleDesc desc = ExecGetResultType(append);
	Field *fields = mem_new_array(Field, desc->natts);

	for (int i = 0; i < desc->natts; i++)
		fields[i] =
			(Field){.id = NO_FIELD_ID,
					.name = "",
					.type = common_type(members, nmembers, i, TupleDescAttr(desc, i)->atttypid)};
	batch_reader_init(&self->reader, &ops, type_row(fields, desc->natts));
	self->instrument = append->instrument;
	self->members = members;
	self->nmembers = nmembers;
	return &self->reader;
}
