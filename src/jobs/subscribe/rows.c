/*
 * rows.c
 *	  Converted rows of a source, and sets of them that SQL can read.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/tuplestore.h"

#include "bridge/trust.h"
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

	for (int i = 0; i < mapping->ncolumns; i++)
	{
		if (column_is_in(&mapping->columns[i], columns))
			binding_convert_column(mapping->binding, reader, i);
	}
	role_restore(previous);
	return (RowSlice){mapping, columns, 0, reader->selection.count};
}

EphemeralNamedRelation
row_set_create(const Mapping *mapping, const char *name)
{
	EphemeralNamedRelation set = mem_new(EphemeralNamedRelationData);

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
row_set_add(EphemeralNamedRelation set, RowSlice rows)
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
row_set_end(EphemeralNamedRelation set)
{
	tuplestore_end(set->reldata);
}
