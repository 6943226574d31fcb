/*
 * orc_stats.c
 *	  What can be believed of the statistics in an ORC file.
 *
 * Bounds are taken only from the Java and C++ writers, and only from those of
 * their versions that are not known to get them wrong.
 */
#include "format/orc/orc_stats.h"

#include <math.h>

#include "base/text.h"
#include "vector/decimal.h"

/* Versions of the Java writer.  The C++ writer began at 6, with none of these faults. */
#define VERSION_SOUND_MAXIMUMS 1
#define VERSION_UTC_TIMESTAMPS 6
#define VERSION_FAULTY_SHORT_DECIMALS 6

/* Field numbers, by message. */
enum
{
	STRIPE_COLUMNS = 1,
	INDEX_ENTRY_STATS = 2,

	STATS_VALUE_COUNT = 1,
	STATS_INTEGERS = 2,
	STATS_REALS = 3,
	STATS_STRINGS = 4,
	STATS_BOOLEANS = 5,
	STATS_DECIMALS = 6,
	STATS_DATES = 7,
	STATS_BINARIES = 8,
	STATS_TIMESTAMPS = 9,
	STATS_HAS_NULL = 10,

	BOUNDS_MIN = 1,
	BOUNDS_MAX = 2,
	BOUNDS_SUM = 3,
	STRINGS_LOWER_BOUND = 4,
	STRINGS_UPPER_BOUND = 5,
	BOOLEANS_TRUE_COUNT = 1,
	BINARIES_SUM = 1,
	TIMESTAMPS_UTC_MIN = 3,
	TIMESTAMPS_UTC_MAX = 4,
};

/* A stripe, or a group of rows in one. */
typedef struct Rows
{
	const OrcFile *file;
	const OrcColumn *root;
	const ReadRequest *request;
	int64_t count;
	ProtoList column_stats; /* of a stripe */
	OrcStripe *stripe;		/* of a group; else NULL */
	int64_t group;
} Rows;

static Value
integer_bound(Bytes bounds, int number)
{
	if (!proto_has(bounds, number))
		return NULL_VALUE;
	return value_of_integer(zigzag_decode(proto_integer(bounds, number)));
}

static double
real_field(Bytes bounds, int number)
{
	uint64_t bits = proto_integer(bounds, number);
	double real;

	memcpy(&real, &bits, sizeof(real));
	return proto_has(bounds, number) ? real : NAN;
}

/* A group that starts with NaN is left out when bounds are merged, and only the sum shows it. */
static Value
real_bound(Bytes bounds, int number)
{
	return isnan(real_field(bounds, BOUNDS_SUM)) ? NULL_VALUE
												 : value_of_real(real_field(bounds, number));
}

/* Java puts U+FFFD for bytes that are not UTF-8, after which a bound may not be one. */
static bool
has_replacement_character(Bytes text)
{
	for (size_t i = 0; i + 3 <= text.length; i++)
	{
		if (memcmp(text.data + i, "\xEF\xBF\xBD", 3) == 0)
			return true;
	}
	return false;
}

/* A long string is replaced by a shorter bound, in a field of its own. */
static Value
string_bound(Bytes bounds, bool upper)
{
	int exact = upper ? BOUNDS_MAX : BOUNDS_MIN;
	int shortened = upper ? STRINGS_UPPER_BOUND : STRINGS_LOWER_BOUND;
	int number = proto_has(bounds, exact) ? exact : shortened;
	Bytes text = proto_bytes(bounds, number);

	if (!proto_has(bounds, number) || has_replacement_character(text))
		return NULL_VALUE;
	return value_of_bytes(text);
}

static Value
decimal_bound(Bytes text, const DataType *type)
{
	bool negative = bytes_start_with(text, bytes_of_string("-"));
	bool after_point = false;
	int ndigits = 0;
	int scale = 0;
	Int128 value = 0;

	for (size_t i = negative; i < text.length; i++)
	{
		if (text.data[i] == '.' && !after_point)
			after_point = true;
		else if (ascii_is_digit(text.data[i]) && ndigits++ < MAX_DECIMAL_PRECISION)
		{
			value = value * 10 + (text.data[i] - '0');
			scale += after_point;
		}
		else
			return NULL_VALUE;
	}
	if (ndigits == 0 || !decimal_rescale(negative ? -value : value, scale, type->scale, &value))
		return NULL_VALUE;
	return value_of_integer(value);
}

/*
 * Bounds are in milliseconds, and writers differ on how to round them.  They
 * also differ on the offsets of zones in the past, and a legacy instant has an
 * offset that its bounds know nothing of.
 */
static Value
timestamp_bound(const Rows *rows, const OrcColumn *column, Bytes bounds, bool upper)
{
	Value bound = integer_bound(bounds, upper ? TIMESTAMPS_UTC_MAX : TIMESTAMPS_UTC_MIN);
	TimeZone zone = orc_instant_zone(column->type, rows->request);
	bool is_shifted = zone.rules || zone.fixed_offset != 0;
	int64_t margin = is_shifted || bound.integer < MILLIS_PER_DAY ? 2 * MILLIS_PER_DAY : 1;

	if (bound.is_null || rows->file->writer_version < VERSION_UTC_TIMESTAMPS)
		return NULL_VALUE;
	return value_of_integer((bound.integer + (upper ? margin : -margin)) *
							(NANOS_PER_MILLI / type_timestamp_unit(column->type)));
}

static Value
boolean_bound(Bytes stats, bool upper)
{
	ProtoIntegers trues = proto_integers(proto_bytes(stats, STATS_BOOLEANS), BOOLEANS_TRUE_COUNT);

	if (trues.count != 1 || !proto_has(stats, STATS_VALUE_COUNT))
		return NULL_VALUE;
	return value_of_integer(upper ? trues.items[0] > 0
								  : trues.items[0] == proto_integer(stats, STATS_VALUE_COUNT));
}

static Value
read_bound(const Rows *rows, const OrcColumn *column, Bytes stats, bool upper)
{
	const OrcFile *file = rows->file;
	int number = upper ? BOUNDS_MAX : BOUNDS_MIN;

	if (file->writer > WRITER_CPP || file->writer_version < VERSION_SOUND_MAXIMUMS)
		return NULL_VALUE;

	switch (column->stored->kind)
	{
		case ORC_BOOLEAN:
			return boolean_bound(stats, upper);
		case ORC_BYTE:
		case ORC_SHORT:
		case ORC_INT:
		case ORC_LONG:
			return integer_bound(proto_bytes(stats, STATS_INTEGERS), number);
		case ORC_DATE:
			return integer_bound(proto_bytes(stats, STATS_DATES), number);
		case ORC_FLOAT:
		case ORC_DOUBLE:
			return real_bound(proto_bytes(stats, STATS_REALS), number);
		case ORC_STRING:
		case ORC_VARCHAR:
			/* The bounds of a CHAR have the spaces that its values lose. */
			if (column->type->kind == TYPE_CHAR)
				return NULL_VALUE;
			return string_bound(proto_bytes(stats, STATS_STRINGS), upper);
		case ORC_DECIMAL:
			if (file->writer == WRITER_JAVA &&
				file->writer_version == VERSION_FAULTY_SHORT_DECIMALS)
				return NULL_VALUE;
			return decimal_bound(proto_bytes(proto_bytes(stats, STATS_DECIMALS), number),
								 column->type);
		case ORC_TIMESTAMP:
		case ORC_INSTANT:
			return timestamp_bound(rows, column, proto_bytes(stats, STATS_TIMESTAMPS), upper);
		default:
			return NULL_VALUE;
	}
}

/* Some writers leave zeros in place of statistics, so the count and the flag must agree. */
static int64_t
read_null_count(Bytes stats, int64_t nrows)
{
	uint64_t nvalues = proto_integer(stats, STATS_VALUE_COUNT);
	bool has_null = proto_integer(stats, STATS_HAS_NULL) != 0;

	if (!proto_has(stats, STATS_VALUE_COUNT) || nvalues > (uint64_t) nrows ||
		has_null != (nvalues < (uint64_t) nrows))
		return UNKNOWN_COUNT;
	return nrows - (int64_t) nvalues;
}

static Bytes
find_stats(const Rows *rows, int column)
{
	if (rows->stripe)
		return proto_bytes(orc_stripe_index_entry(rows->stripe, column, rows->group),
						   INDEX_ENTRY_STATS);
	return column >= 0 && column < rows->column_stats.count ? rows->column_stats.items[column]
															: bytes_of_string("");
}

static ColumnStats
read_stats(void *arg, int field)
{
	const Rows *rows = arg;
	const OrcColumn *column = &rows->root->children[field];

	if (!column->stored)
		return (ColumnStats){NULL_VALUE, NULL_VALUE, rows->count, rows->count};

	Bytes stats = find_stats(rows, column->stored->column);
	ColumnStats known = {NULL_VALUE, NULL_VALUE, read_null_count(stats, rows->count), rows->count};

	if (proto_integer(stats, STATS_VALUE_COUNT) > 0)
	{
		known.min = read_bound(rows, column, stats, false);
		known.max = read_bound(rows, column, stats, true);
	}
	return known;
}

bool
orc_stripe_may_match(const OrcFile *file, const OrcColumn *root, const ReadRequest *request,
					 Bytes stripe_stats, int64_t nrows)
{
	Rows rows = {file, root, request, nrows, proto_list(stripe_stats, STRIPE_COLUMNS), NULL, 0};
	bool may_match = predicate_may_match(request->predicate, read_stats, &rows);

	mem_free(rows.column_stats.items);
	return may_match;
}

bool
orc_group_may_match(OrcStripe *stripe, const OrcColumn *root, const ReadRequest *request,
					int64_t group)
{
	int64_t group_rows = stripe->file->group_rows;
	int64_t nrows = LESSER(group_rows, stripe->info->nrows - group * group_rows);
	Rows rows = {stripe->file, root, request, nrows, {0}, stripe, group};

	return predicate_may_match(request->predicate, read_stats, &rows);
}

/* By the statistics of the file or, given a stripe, of a group in it. */
static double
estimate_bytes(const Rows *rows, const OrcColumn *column)
{
	if (!column->stored)
		return 0;

	Bytes stats = find_stats(rows, column->stored->column);
	uint64_t nvalues = proto_integer(stats, STATS_VALUE_COUNT);

	/* Sums of lengths are never negative, so halving undoes their zigzag. */
	uint64_t text = proto_integer(proto_bytes(stats, STATS_STRINGS), BOUNDS_SUM) / 2 +
					proto_integer(proto_bytes(stats, STATS_BINARIES), BINARIES_SUM) / 2;
	double bytes = (double) nvalues * storage_width(column->type->storage) + (double) text;

	for (int i = 0; i < column->nchildren; i++)
		bytes += estimate_bytes(rows, &column->children[i]);
	return bytes;
}

double
orc_estimate_file_bytes(const OrcFile *file, const OrcColumn *column)
{
	return estimate_bytes(&(Rows){.file = file, .column_stats = file->column_stats}, column);
}

double
orc_estimate_group_bytes(OrcStripe *stripe, const OrcColumn *column, int64_t group)
{
	return estimate_bytes(&(Rows){.file = stripe->file, .stripe = stripe, .group = group}, column);
}
