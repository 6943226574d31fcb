/*
 * insert_defaults.c
 *	  Paimon's column defaults, which replace the NULLs of an inserted row.
 *
 * Like Paimon's own writers, we cannot tell a NULL that was asked for from a
 * column that was left out.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "utils/rel.h"

#include "base/error.h"
#include "bridge/binding.h"
#include "fdw/modify/insert_defaults.h"
#include "table/column_default.h"

typedef struct ColumnDefault
{
	Value value;
	int attnum; /* 0 if there is no default, or the foreign table omits the column */
	Datum datum;
	bool is_taken;
} ColumnDefault;

struct InsertDefaults
{
	ColumnDefault *columns;
	int ncolumns;
};

static Datum
datum_of(const Field *field, Value value, Relation relation, int attnum)
{
	Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(relation), attnum - 1);
	DatumConverter *converter =
		datum_converter_create(field, (SqlType){attribute->atttypid, attribute->atttypmod},
							   invalid_text_of(relation, attribute->attnum));
	Vector *vector = vector_create(field->type, 1);
	Datum datum;
	bool is_null;

	vector_append(vector, value);
	datum_converter_convert(converter, vector, (Selection){.count = 1}, &datum, &is_null);
	if (is_null)
		fail(FAIL_TYPE_MISMATCH, "foreign table \"%s\" cannot show the default of column \"%s\"",
			 relation_label(relation), field->name);
	return datum;
}

InsertDefaults *
insert_defaults_create(const Source *source, Relation relation)
{
	const DataType *row_type = source->named_type;
	ColumnDefault *columns = mem_new_array(ColumnDefault, row_type->nfields);
	const Bitmapset *attnums = relation_attributes(relation);
	bool has_any = false;

	for (int i = 0; i < row_type->nfields; i++)
	{
		columns[i].value = column_default(&row_type->fields[i], source->context.writer_zone);
		columns[i].is_taken = !columns[i].value.is_null;
		has_any |= columns[i].is_taken;
	}
	if (!has_any)
		return NULL;
	for (int attnum = -1; (attnum = bms_next_member(attnums, attnum)) >= 0;)
	{
		int i = binding_find_column(source, relation, (AttrNumber) attnum);

		if (columns[i].value.is_null)
			continue;
		columns[i].attnum = attnum;
		columns[i].datum = datum_of(&row_type->fields[i], columns[i].value, relation, attnum);
	}
	return mem_copy(&(InsertDefaults){columns, row_type->nfields}, sizeof(InsertDefaults));
}

bool
insert_defaults_apply(InsertDefaults *defaults, TupleTableSlot *row)
{
	TupleDesc descriptor = row->tts_tupleDescriptor;
	Datum *values = NULL;
	bool *nulls = NULL;

	slot_getallattrs(row);
	for (int i = 0; i < defaults->ncolumns; i++)
	{
		ColumnDefault *column = &defaults->columns[i];

		if (column->attnum == 0)
			continue;
		column->is_taken = row->tts_isnull[column->attnum - 1];
		if (!column->is_taken)
			continue;
		if (!values)
		{
			values = mem_copy(row->tts_values, descriptor->natts * sizeof(Datum));
			nulls = mem_copy(row->tts_isnull, descriptor->natts * sizeof(bool));
		}
		values[column->attnum - 1] = column->datum;
		nulls[column->attnum - 1] = false;
	}
	if (values)
		ExecForceStoreHeapTuple(heap_form_tuple(descriptor, values, nulls), row, false);
	return values != NULL;
}

const Value *
insert_defaults_value(const InsertDefaults *defaults, int column)
{
	return defaults->columns[column].is_taken ? &defaults->columns[column].value : NULL;
}
