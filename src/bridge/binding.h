/*
 * binding.h
 *	  A foreign table's attributes, tied to the columns of its source.
 */
#ifndef PAIMON_BINDING_H
#define PAIMON_BINDING_H

#include "executor/tuptable.h"
#include "nodes/bitmapset.h"
#include "utils/relcache.h"

#include "base/error.h"
#include "bridge/convert/converter.h"
#include "bridge/convert/from_datum.h"
#include "bridge/source.h"

typedef struct BoundColumn
{
	int attribute; /* from 0 */
	DatumConverter *converter;
	ValueConverter *key_check; /* NULL but after binding_require_exact_keys() */
	Datum *values;			   /* for each selected row of the batch that was last converted */
	bool *nulls;
} BoundColumn;

typedef struct Binding
{
	const Source *source;
	const DataType *row_type; /* what to read: a field for each column */
	BoundColumn *columns;
	int ncolumns;
	int *column_of; /* for each attribute number, its column or -1 */
} Binding;

/* Its name for messages, in UTF-8. */
extern const char *relation_label(Relation relation);

/* The numbers of the attributes that are not dropped. */
extern Bitmapset *relation_attributes(Relation relation);

/* The attribute's position in the source's named_type.  Raises if it has none. */
extern int binding_find_column(const Source *source, Relation relation, AttrNumber attnum);

/* The attribute's option of that name. */
extern InvalidText invalid_text_of(Relation relation, AttrNumber attnum);

extern Binding *binding_create(const Source *source, Relation relation, const Bitmapset *attnums);

/*
 * For callers that identify rows by their key's Datums.  Converting a key then
 * raises unless writing the Datum would store the same key again.  A uuid in
 * capitals, say, would be written in small letters, and so name another row.
 */
extern void binding_require_exact_keys(Binding *binding, Relation relation);

/* A request for the bound columns; for a table, not a listing. */
extern ScanRequest binding_request(const Binding *binding, const Predicate *predicate,
								   ScanCounters *counters);

/* All of the source's rows, in the simplest way. */
extern BatchReader *binding_open_all(const Binding *binding);

/* Converts a column, or all, for the reader's selected rows.  The Datums last as its batch does. */
extern void binding_convert_column(Binding *binding, BatchReader *reader, int column);
extern void binding_convert(Binding *binding, BatchReader *reader);

/* Raises what converting that string of the column would.  The file may be NULL. */
extern void binding_check_text(const Binding *binding, const char *file, int column, Bytes text);

/* These copy out the index-th converted row.  Other attributes are left alone. */
static inline void
bound_column_get(const BoundColumn *column, int index, Datum *values, bool *nulls)
{
	values[column->attribute] = column->values[index];
	nulls[column->attribute] = column->nulls[index];
}

static inline void
binding_get_row(const Binding *binding, int index, Datum *values, bool *nulls)
{
	for (int i = 0; i < binding->ncolumns; i++)
		bound_column_get(&binding->columns[i], index, values, nulls);
}

/* A reader's rows one at a time, as tuples of the foreign table's row type. */
typedef struct RowCursor
{
	Binding *binding;
	BatchReader *reader;
	TupleDesc desc;
	int index; /* of the current row, among the reader's selected ones */
	Datum *values;
	bool *nulls;
} RowCursor;

extern RowCursor *row_cursor_create(Binding *binding, TupleDesc desc, BatchReader *reader);

/* A tuple in the current arena, or NULL at the end. */
extern HeapTuple row_cursor_next(RowCursor *cursor);

#endif /* PAIMON_BINDING_H */
