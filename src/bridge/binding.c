/*
 * binding.c
 *	  A foreign table's attributes, tied to the columns of its source.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "utils/rel.h"

#include "base/pg_encoding.h"
#include "bridge/binding.h"
#include "bridge/options.h"
#include "table/read/table_format.h"

const char *
relation_label(Relation relation)
{
	return string_from_server(RelationGetRelationName(relation));
}

Bitmapset *
relation_attributes(Relation relation)
{
	TupleDesc desc = RelationGetDescr(relation);
	Bitmapset *attnums = NULL;

	for (int i = 0; i < desc->natts; i++)
	{
		if (!TupleDescAttr(desc, i)->attisdropped)
			attnums = bms_add_member(attnums, i + 1);
	}
	return attnums;
}

int
binding_find_column(const Source *source, Relation relation, AttrNumber attnum)
{
	const char *name = source_column_name(RelationGetRelid(relation), attnum);
	int position = source_find_column(source, name);

	if (position < 0)
		fail_with(
			FAIL_UNDEFINED_COLUMN, NULL,
			string_format("If it was renamed, call paimon.refresh_table, or set the column option "
						  "\"column_name\" of foreign table \"%s\".%s",
						  relation_label(relation),
						  source->name.iceberg_location
							  ? ""
							  : " To add it to the Paimon table, call paimon.add_column."),
			"column \"%s\" does not exist in %s table \"%s\"", name,
			format_name_of(source->version), source_label(&source->name));
	return position;
}

InvalidText
invalid_text_of(Relation relation, AttrNumber attnum)
{
	Properties options = options_of_column(RelationGetRelid(relation), attnum);

	return string_equal(properties_get(&options, "invalid_text", NULL), "replace")
			   ? INVALID_TEXT_REPLACE
			   : INVALID_TEXT_ERROR;
}

Binding *
binding_create(const Source *source, Relation relation, const Bitmapset *attnums)
{
	TupleDesc desc = RelationGetDescr(relation);
	Binding *binding = mem_new(Binding);
	Field *fields = mem_new_array(Field, bms_num_members(attnums));

	binding->source = source;
	binding->columns = mem_new_array(BoundColumn, bms_num_members(attnums));
	binding->column_of = mem_new_array(int, desc->natts + 1);
	memset(binding->column_of, -1, (desc->natts + 1) * sizeof(int));

	for (int attnum = -1; (attnum = bms_next_member(attnums, attnum)) >= 0;)
	{
		Form_pg_attribute attribute = TupleDescAttr(desc, attnum - 1);
		SqlType declared = {attribute->atttypid, attribute->atttypmod};
		int column = binding->ncolumns++;

		fields[column] =
			source_field(source, binding_find_column(source, relation, attribute->attnum));
		binding->columns[column].attribute = attnum - 1;
		binding->columns[column].converter = datum_converter_create(
			&fields[column], declared, invalid_text_of(relation, attribute->attnum));
		binding->column_of[attnum] = column;
	}
	binding->row_type = type_row(fields, binding->ncolumns);
	return binding;
}

void
binding_require_exact_keys(Binding *binding, Relation relation)
{
	/* A listing, such as sys.resources, is no Paimon table. */
	if (!binding->source->version)
		return;

	StringList keys = binding->source->version->schema->primary_keys;

	for (int i = 0; i < binding->ncolumns; i++)
	{
		BoundColumn *column = &binding->columns[i];
		const Field *field = &binding->row_type->fields[i];
		Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(relation), column->attribute);

		if (string_list_find(keys, field->name) >= 0 &&
			!datum_converter_is_faithful(column->converter))
			column->key_check =
				value_converter_create(field, (SqlType){attribute->atttypid, attribute->atttypmod});
	}
}

ScanRequest
binding_request(const Binding *binding, const Predicate *predicate, ScanCounters *counters)
{
	const Source *source = binding->source;

	return (ScanRequest){
		.version = source->version,
		.view = source->name.view,
		.row_type = binding->row_type,
		.predicate = predicate,
		.shard = source->name.shard,
		.nshards = source->name.nshards,
		.counters = counters,
	};
}

BatchReader *
binding_open_all(const Binding *binding)
{
	const Source *source = binding->source;

	if (source->name.listing)
		return listing_open(source->name.listing, source->catalog, &source->context,
							source->version, binding->row_type, NULL);

	ScanRequest request = binding_request(binding, NULL, mem_new(ScanCounters));
	TableScan *scan = table_scan_create(&request);
	SplitList splits = table_scan_plan(scan);

	return table_scan_open(scan, split_list_next, mem_copy(&splits, sizeof(splits)));
}

/* Names the column, and its file if that is known, in errors.  Leave the first scope only. */
static void
enter_column(const Binding *binding, const char *file, int column, ErrorScope scopes[2])
{
	bool is_paimon = !binding->source->name.iceberg_location;

	if (file)
		error_scope_enter(&scopes[0], is_paimon ? "Paimon data file" : "Iceberg data file", file);
	else
		error_scope_enter(&scopes[0], is_paimon ? "Paimon table" : "Iceberg table",
						  source_label(&binding->source->name));
	error_scope_enter(&scopes[1], "column", binding->row_type->fields[column].name);
}

void
binding_check_text(const Binding *binding, const char *file, int column, Bytes text)
{
	ErrorScope scopes[2];

	if (text_fits_server(text))
		return;
	enter_column(binding, file, column, scopes);
	text_to_server(text, INVALID_TEXT_ERROR);
	error_scope_leave(&scopes[0]);
}

static void
check_keys(const BoundColumn *column, const Field *field, const Vector *vector, Selection selection)
{
	for (int i = 0; i < selection.count; i++)
	{
		Value written = NULL_VALUE;

		if (!column->nulls[i])
			value_converter_convert(column->key_check, column->values[i], &written);
		if (value_compare(field->type, written, vector_get(vector, selection_row(selection, i))) !=
			0)
			fail_with(FAIL_BAD_VALUE,
					  "The declared type would store it in another form, which is another key.",
					  "Declare the column with the type that IMPORT FOREIGN SCHEMA gives it.",
					  "a value of key column \"%s\" is changed by its declared type", field->name);
	}
}

void
binding_convert_column(Binding *binding, BatchReader *reader, int column)
{
	BoundColumn *bound = &binding->columns[column];
	const Vector *vector = batch_column(reader, column);
	Arena *caller = arena_switch(reader->batch_arena);
	ErrorScope scopes[2];

	enter_column(binding, reader->origin, column, scopes);
	bound->values = palloc(reader->selection.count * sizeof(Datum));
	bound->nulls = palloc(reader->selection.count * sizeof(bool));
	datum_converter_convert(bound->converter, vector, reader->selection, bound->values,
							bound->nulls);
	if (bound->key_check)
		check_keys(bound, &binding->row_type->fields[column], vector, reader->selection);
	error_scope_leave(&scopes[0]);
	arena_switch(caller);
}

void
binding_convert(Binding *binding, BatchReader *reader)
{
	for (int i = 0; i < binding->ncolumns; i++)
		binding_convert_column(binding, reader, i);
}

RowCursor *
row_cursor_create(Binding *binding, TupleDesc desc, BatchReader *reader)
{
	RowCursor *cursor = mem_new(RowCursor);

	*cursor = (RowCursor){
		.binding = binding,
		.reader = reader,
		.desc = CreateTupleDescCopy(desc),
		.values = mem_new_array(Datum, desc->natts),
		.nulls = memset(mem_new_array(bool, desc->natts), true, desc->natts),
	};
	return cursor;
}

HeapTuple
row_cursor_next(RowCursor *cursor)
{
	if (++cursor->index >= cursor->reader->selection.count)
	{
		if (!batch_next(cursor->reader))
			return NULL;
		binding_convert(cursor->binding, cursor->reader);
		cursor->index = 0;
	}
	binding_get_row(cursor->binding, cursor->index, cursor->values, cursor->nulls);
	return heap_form_tuple(cursor->desc, cursor->values, cursor->nulls);
}
