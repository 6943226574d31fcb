/*
 * rows.c
 *	  Converted rows of a source, and sets of them that SQL can read.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "miscadmin.h"
#include "utils/tuplestore.h"

#include "bridge/trust.h"
#include "jobs/subscribe/mapped_key.h"
#include "jobs/subscribe/rows.h"

bool
column_is_in(const MappedColumn *column, ColumnSet set)
{
	return set == ALL_COLUMNS || (set == KEY_COLUMNS ? column->is_key : column->is_partition);
}

RowSlice
rows_convert(const Mapping *mapping, BatchReader *reader, ColumnSet columns)
{
	SavedRole previous = role_assume_guarded(mapping->converting_role, SYSTEM_SEARCH_PATH);

	if (mapping->bounds && columns == ALL_COLUMNS &&
		partition_bounds_select(mapping->bounds, mapping->binding, reader).count <
			reader->selection.count)
		fail_with(FAIL_UNSUPPORTED, "A subscription copies the whole table.",
				  "Subscribe to a foreign table that is not a partition.",
				  "Paimon table \"%s\" has rows outside the bounds of the subscribed partition",
				  source_label(&mapping->binding->source->name));
	for (int i = 0; i < mapping->ncolumns; i++)
	{
		if (column_is_in(&mapping->columns[i], columns))
			binding_convert_column(mapping->binding, reader, i);
	}
	role_restore(previous);
	if (columns == ALL_COLUMNS)
		key_check_lengths(mapping, reader->selection.count);
	return (RowSlice){mapping, columns, 0, reader->selection.count};
}

RowSet *
row_set_create(const Mapping *mapping, const char *name)
{
	RowSet *set = mem_new(RowSet);

	set->md.name = pstrdup(name);
	set->md.enrtype = ENR_NAMED_TUPLESTORE;
	set->md.tupdesc = CreateTemplateTupleDesc(mapping->ncolumns);
	for (int i = 0; i < mapping->ncolumns; i++)
		TupleDescInitEntry(set->md.tupdesc, (AttrNumber) (i + 1), psprintf("c%d", i),
						   mapping->columns[i].source_type.oid,
						   mapping->columns[i].source_type.typmod, 0);
	set->reldata = tuplestore_begin_heap(false, false, work_mem);
	return set;
}

void
row_set_add(RowSet *set, RowSlice rows)
{
	const Mapping *mapping = rows.mapping;
	Datum *values = mem_new_array(Datum, mapping->ncolumns);
	bool *nulls = mem_new_array(bool, mapping->ncolumns);

	for (int row = rows.start; row < rows.start + rows.count; row++)
	{
		for (int i = 0; i < mapping->ncolumns; i++)
		{
			const BoundColumn *column = &mapping->binding->columns[i];

			nulls[i] = !column_is_in(&mapping->columns[i], rows.columns) || column->nulls[row];
			values[i] = nulls[i] ? (Datum) 0 : column->values[row];
		}
		tuplestore_putvalues(set->reldata, set->md.tupdesc, values, nulls);
	}
	set->md.enrtuples += rows.count;
	mem_free(values);
	mem_free(nulls);
}

void
row_set_end(RowSet *set)
{
	if (set)
		tuplestore_end(set->reldata);
}

void
row_set_rewind(RowSet *set)
{
	/* Each statement that has read the set has left a pointer of its own selected. */
	tuplestore_select_read_pointer(set->reldata, 0);
	tuplestore_rescan(set->reldata);
}

RowSlice
row_set_fetch(RowSet *set, const Mapping *mapping)
{
	TupleTableSlot *slot = MakeSingleTupleTableSlot(set->md.tupdesc, &TTSOpsMinimalTuple);
	BoundColumn *columns = mapping->binding->columns;
	Datum *values = mem_new_array(Datum, mapping->ncolumns);
	bool *nulls = mem_new_array(bool, mapping->ncolumns);
	size_t size = 0;
	int count = 0;

	for (int i = 0; i < mapping->ncolumns; i++)
	{
		columns[i].values = mem_new_array(Datum, BATCH_ROWS);
		columns[i].nulls = mem_new_array(bool, BATCH_ROWS);
	}
	while (count < BATCH_ROWS && size / 1024 < (size_t) work_mem &&
		   tuplestore_gettupleslot(set->reldata, true, false, slot))
	{
		HeapTuple tuple = ExecCopySlotHeapTuple(slot);

		heap_deform_tuple(tuple, set->md.tupdesc, values, nulls);
		for (int i = 0; i < mapping->ncolumns; i++)
		{
			columns[i].values[count] = values[i];
			columns[i].nulls[count] = nulls[i];
		}
		size += tuple->t_len;
		count++;
	}
	ExecDropSingleTupleTableSlot(slot);
	return (RowSlice){mapping, ALL_COLUMNS, 0, count};
}
