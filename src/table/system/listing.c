/*
 * listing.c
 *	  Listings as batch readers.
 *
 * Each batch is one row, so that a listing makes no request until the query
 * wants another row.
 */
#include "table/system/listing.h"

#include "spec/type_parser.h"
#include "vector/filter.h"

typedef struct ListingReader
{
	BatchReader reader;
	const Listing *listing;
	ListingScan scan;
	const int *positions; /* of the reader's columns among the listing's */
	Filter *filter;
	Value *row;
} ListingReader;

static const DataType *
column_type(const char *name)
{
	if (string_equal(name, LISTING_STRINGS))
		return type_array(type_scalar(TYPE_VARCHAR));
	return string_equal(name, LISTING_JSON) ? type_scalar(TYPE_JSON) : type_parse_scalar(name);
}

const DataType *
listing_row_type(const Listing *listing)
{
	Field *fields = mem_new_array(Field, listing->ncolumns);

	for (int i = 0; i < listing->ncolumns; i++)
	{
		const ListingColumn *column = &listing->columns[i];

		fields[i].id = i;
		fields[i].name = column->name;
		fields[i].type = column_type(column->type);
	}
	return type_row(fields, listing->ncolumns);
}

static bool
listing_advance(BatchReader *reader)
{
	ListingReader *self = (ListingReader *) reader;

	for (int i = 0; i < self->listing->ncolumns; i++)
		self->row[i] = NULL_VALUE;
	if (!self->listing->next(&self->scan, self->row))
		return false;
	reader->nrows = 1;
	reader->selection = (Selection){NULL, 1};
	filter_apply(self->filter, reader);
	return true;
}

static const Vector *
listing_column(BatchReader *reader, int column)
{
	ListingReader *self = (ListingReader *) reader;
	const Listing *listing = self->listing;
	int position = self->positions[column];
	bool deferred = listing->fetch_last && position == listing->ncolumns - 1;
	Vector *vector = vector_create(reader->row_type->fields[column].type, 1);

	vector_append(vector,
				  deferred ? listing->fetch_last(&self->scan, self->row) : self->row[position]);
	return vector;
}

BatchReader *
listing_open(const Listing *listing, Catalog *catalog, const ReadContext *context,
			 const TableVersion *version, const DataType *row_type, const Predicate *predicate)
{
	static const BatchReaderOps ops = {listing_advance, listing_column};
	ListingReader *self = mem_new(ListingReader);
	const DataType *all_columns = listing_row_type(listing);
	bool *wanted = mem_new_array(bool, listing->ncolumns);

	batch_reader_init(&self->reader, &ops, row_type);
	self->listing = listing;
	self->positions = type_positions(row_type, all_columns);
	self->filter = filter_create(predicate);
	self->row = mem_new_array(Value, listing->ncolumns);
	for (int i = 0; i < row_type->nfields; i++)
		wanted[self->positions[i]] = true;
	self->scan = (ListingScan){
		.catalog = catalog,
		.context = context,
		.version = version,
		.row_type = all_columns,
		.predicate = predicate_relocate(predicate, self->positions),
		.wanted = wanted,
		.arena = arena_current(),
	};
	listing->begin(&self->scan);
	return &self->reader;
}

/* Tightens inclusive and exclusive bounds on the column by the conjuncts of the predicate. */
static void
find_bounds(const Predicate *predicate, int column, Value *lower, Value *upper)
{
	if (predicate->kind == PREDICATE_AND)
	{
		for (int i = 0; i < predicate->nchildren; i++)
			find_bounds(predicate->children[i], column, lower, upper);
	}
	else if (predicate->kind == PREDICATE_GREATER_EQUAL && predicate->column == column)
		*lower = predicate->literals[0];
	else if (predicate->kind == PREDICATE_LESS && predicate->column == column)
		*upper = predicate->literals[0];
}

/* What all strings between the two start with, in whole characters. */
static const char *
shared_prefix(Bytes lower, Bytes upper, bool upper_excluded)
{
	size_t length = 0;

	while (length < lower.length && length < upper.length &&
		   lower.data[length] == upper.data[length])
		length++;

	/* LIKE 'ab%' arrives as >= 'ab' and < 'ac'. */
	if (upper_excluded && length < lower.length && length + 1 == upper.length &&
		lower.data[length] + 1 == upper.data[length])
		length++;
	return string_of_bytes(bytes_of(lower.data, utf8_valid_length(bytes_of(lower.data, length))));
}

NameFilter
listing_name_filter(const ListingScan *scan, int column)
{
	const Predicate *list = predicate_find_list(scan->predicate, column);
	Value lower = NULL_VALUE;
	Value upper = NULL_VALUE;

	if (list && list->nliterals > 0)
		return (NameFilter){shared_prefix(list->literals[0].bytes,
										  list->literals[list->nliterals - 1].bytes, false),
							list->nliterals == 1};
	if (scan->predicate)
		find_bounds(scan->predicate, column, &lower, &upper);
	if (lower.is_null || upper.is_null)
		return (NameFilter){"", false};
	return (NameFilter){shared_prefix(lower.bytes, upper.bytes, true), false};
}

Value
listing_time(int64_t millis)
{
	int64_t micros;

	if (millis == 0 || __builtin_mul_overflow(millis, 1000, &micros))
		return NULL_VALUE;
	return value_of_integer(micros);
}

void
listing_fill_audit(Value *columns, const Audit *audit)
{
	columns[0] = value_of_string(audit->owner);
	columns[1] = listing_time(audit->created_millis);
	columns[2] = value_of_string(audit->created_by);
	columns[3] = listing_time(audit->updated_millis);
	columns[4] = value_of_string(audit->updated_by);
}
