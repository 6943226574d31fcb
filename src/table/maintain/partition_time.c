/*
 * partition_time.c
 *	  The time that a partition's values stand for.
 *
 * The values are put into a pattern, and the text is parsed.  Of the formats of
 * java.time, those with numeric fields are understood.  Java finds no time in a
 * DATE, which it spells as a number, and seldom in a timestamp.  We do.
 */
#include "table/maintain/partition_time.h"

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"
#include "spec/binary_row.h"
#include "vector/value_text.h"

#define FORMATTER_OPTION "partition.timestamp-formatter"
#define DEFAULT_DATE_FORMAT "u-M-d"

/* Any more would make a time that is nowhere near the present. */
#define MAX_YEAR 999999
#define MAX_DIGITS 9

/* A format's letters for them are in FIELD_LETTERS. */
typedef enum TimeField
{
	FIELD_YEAR,
	FIELD_MONTH,
	FIELD_DAY,
	FIELD_HOUR,
	FIELD_MINUTE,
	FIELD_SECOND,
	FIELD_FRACTION,
	FIELD_LITERAL,
} TimeField;

#define FIELD_LETTERS "uMdHmsS"
#define NOT_GIVEN (-1)

typedef struct FormatItem
{
	TimeField field;
	char literal;
	int min_digits;
	int max_digits;
} FormatItem;

typedef struct TimeFormat
{
	FormatItem *items;
	int count;
} TimeFormat;

typedef struct TimeParser
{
	TimeFormat formats[3]; /* the first that fits is taken */
	int nformats;
	bool is_lenient; /* the 13th month is next year's first, and so on */
} TimeParser;

struct PartitionClock
{
	const DataType *partition_type;
	const char *pattern;
	TimeZone zone;
	TimeParser standard;
	TimeParser given; /* by the table's formatter, or else the same */
};

static NORETURN void
refuse_format(const char *format)
{
	fail_with(
		FAIL_UNSUPPORTED,
		"Only the numeric fields y, u, M, d, H, m, s and S, and literal text, are understood.",
		NULL, "table option \"%s\" = \"%s\" is not supported", FORMATTER_OPTION, format);
}

static FormatItem
numeric_item(const char *format, char letter, int repeats, int max_digits)
{
	const char *found = strchr(FIELD_LETTERS, letter == 'y' ? 'u' : letter);
	TimeField field = found ? (TimeField) (found - FIELD_LETTERS) : FIELD_LITERAL;

	if (!found || repeats > (field == FIELD_FRACTION ? MAX_DIGITS : field == FIELD_YEAR ? 4 : 2))
		refuse_format(format);
	if (field == FIELD_YEAR && repeats % 2 == 1)
		max_digits = MAX_DIGITS;
	else if (repeats > 1 || field == FIELD_FRACTION)
		max_digits = repeats;
	return (FormatItem){field, .min_digits = repeats, .max_digits = max_digits};
}

/* A field that is given by one letter has up to so many digits. */
static TimeFormat
compile_format(const char *text, int max_digits)
{
	TimeFormat format = {0};
	bool is_quoted = false;

	for (const char *at = text; *at; at++)
	{
		FormatItem item = {FIELD_LITERAL, .literal = *at};

		if (*at == '\'' && at[1] != '\'')
		{
			is_quoted = !is_quoted;
			continue;
		}
		if (*at == '\'')
			at++;
		else if (!is_quoted && (ascii_is_letter(*at) || strchr("[]{}#", *at)))
		{
			int repeats = (int) strspn(at, (char[]){*at, '\0'});

			item = numeric_item(text, *at, repeats, max_digits);
			at += repeats - 1;
		}
		*array_push(format.items, format.count) = item;
	}
	if (is_quoted)
		refuse_format(text);
	return format;
}

static TimeParser
standard_parser(void)
{
	TimeFormat with_fraction = compile_format(DEFAULT_DATE_FORMAT " H:m:s.S", 2);

	with_fraction.items[with_fraction.count - 1].max_digits = MAX_DIGITS;
	return (TimeParser){{compile_format(DEFAULT_DATE_FORMAT, 2),
						 compile_format(DEFAULT_DATE_FORMAT " H:m:s", 2), with_fraction},
						.nformats = 3,
						.is_lenient = true};
}

const PartitionClock *
partition_clock_of(const TableSchema *schema, TimeZone zone)
{
	const char *formatter = properties_get(&schema->options, FORMATTER_OPTION, NULL);
	PartitionClock *clock = mem_new(PartitionClock);

	clock->partition_type = schema->partition_type;
	clock->pattern = properties_get(&schema->options, "partition.timestamp-pattern",
									string_format("$%s", schema->partition_type->fields[0].name));
	clock->zone = zone;
	clock->given = clock->standard = standard_parser();
	if (formatter)
		clock->given = (TimeParser){{compile_format(formatter, MAX_DIGITS)}, .nformats = 1};
	return clock;
}

/* The column with the longest name that the text begins with, or -1. */
static int
column_named_at(const DataType *type, const char *text)
{
	int found = -1;

	for (int i = 0; i < type->nfields; i++)
	{
		if (string_after(text, type->fields[i].name) &&
			(found < 0 || strlen(type->fields[i].name) > strlen(type->fields[found].name)))
			found = i;
	}
	return found;
}

typedef enum Spelling
{
	SPELL_AS_JAVA,
	SPELL_TIMES, /* dates and timestamps as SQL does */
} Spelling;

/* NULL if it needs a value that has no text, or if it is to spell times and meets none. */
static const char *
fill_pattern(const PartitionClock *clock, Bytes partition, Spelling spelling)
{
	const DataType *type = clock->partition_type;
	bool has_time = false;
	ByteBuffer text = {0};

	for (const char *at = clock->pattern; *at; at++)
	{
		int column = *at == '$' ? column_named_at(type, at + 1) : -1;

		if (column < 0)
		{
			buffer_append_byte(&text, *at);
			continue;
		}

		const Field *field = &type->fields[column];
		Value value = binary_row_get(partition, column, field->type);
		bool is_time = field->type->kind == TYPE_DATE ||
					   (spelling == SPELL_TIMES && type_is_timestamp(field->type));

		if (value.is_null || type_is_binary(field->type))
			return NULL;
		buffer_append(&text, is_time ? value_text(field->type, value, clock->zone)
									 : value_legacy_text(field->type, value));
		has_time |= is_time;
		at += strlen(field->name);
	}
	if (spelling == SPELL_TIMES && !has_time)
		return NULL;
	return strlen(buffer_string(&text)) == text.length ? buffer_string(&text) : NULL;
}

/* The digits that the fixed-width fields right after that one need. */
static int
digits_reserved(TimeFormat format, int item)
{
	int count = 0;

	while (++item < format.count && format.items[item].field != FIELD_LITERAL &&
		   format.items[item].min_digits == format.items[item].max_digits)
		count += format.items[item].min_digits;
	return count;
}

static bool
parse_fields(TimeFormat format, const char *text, int64_t *fields)
{
	for (int i = 0; i < FIELD_LITERAL; i++)
		fields[i] = NOT_GIVEN;
	for (int i = 0; i < format.count; i++)
	{
		const FormatItem *item = &format.items[i];

		if (item->field == FIELD_LITERAL)
		{
			if (*text++ != item->literal)
				return false;
			continue;
		}

		int available = (int) strspn(text, "0123456789") - digits_reserved(format, i);
		int ndigits = LESSER(available, item->max_digits);
		int64_t value = 0;

		if (ndigits < item->min_digits)
			return false;
		for (int digit = 0; digit < ndigits; digit++)
			value = value * 10 + (*text++ - '0');
		if (item->field == FIELD_YEAR && item->max_digits == 2)
			value += 2000;
		if (fields[item->field] != NOT_GIVEN && fields[item->field] != value)
			return false;
		fields[item->field] = value;
	}
	return *text == '\0';
}

static bool
fields_are_in_range(const int64_t *fields)
{
	bool is_day_end = fields[FIELD_HOUR] == 24 && fields[FIELD_MINUTE] <= 0 &&
					  fields[FIELD_SECOND] <= 0 && fields[FIELD_FRACTION] <= 0;

	return fields[FIELD_YEAR] >= 1 && fields[FIELD_MONTH] >= 1 && fields[FIELD_MONTH] <= 12 &&
		   fields[FIELD_DAY] >= 1 && fields[FIELD_DAY] <= 31 &&
		   (fields[FIELD_HOUR] < 24 || is_day_end) && fields[FIELD_MINUTE] < 60 &&
		   fields[FIELD_SECOND] < 60;
}

/* A time of day counts only if its fields run from the hour down without a gap. */
static int64_t
seconds_of_day(const int64_t *fields)
{
	int64_t seconds = 0;

	for (int field = FIELD_HOUR; field <= FIELD_SECOND; field++)
	{
		if (fields[field] == NOT_GIVEN && fields[field + 1] != NOT_GIVEN)
			return 0;
		seconds = seconds * 60 + GREATER(fields[field], 0);
	}
	return seconds;
}

static int64_t
first_of_month(int64_t year, int64_t month)
{
	int64_t months = year * 12 + month - 1;

	return civil_to_days((CivilDate){floor_div(months, 12), (int) ((months + 12) % 12) + 1, 1});
}

/* The text may be NULL. */
static bool
parse_time(const TimeParser *parser, const char *text, int64_t *millis)
{
	int64_t fields[FIELD_LITERAL];
	bool fits = false;

	for (int i = 0; text && !fits && i < parser->nformats; i++)
		fits = parse_fields(parser->formats[i], text, fields);
	if (!fits || fields[FIELD_YEAR] > MAX_YEAR ||
		!(parser->is_lenient || fields_are_in_range(fields)))
		return false;

	int64_t day = first_of_month(fields[FIELD_YEAR], fields[FIELD_MONTH]) + fields[FIELD_DAY] - 1;

	/* There, the 31st of a shorter month is its last day. */
	if (!parser->is_lenient)
		day = LESSER(day, first_of_month(fields[FIELD_YEAR], fields[FIELD_MONTH] + 1) - 1);

	/* A fraction is rounded up, so that nothing expires early. */
	*millis = day * MILLIS_PER_DAY +
			  (seconds_of_day(fields) + (fields[FIELD_FRACTION] > 0)) * MILLIS_PER_SECOND;
	return true;
}

bool
partition_time(const PartitionClock *clock, Bytes partition, int64_t *millis)
{
	return parse_time(&clock->given, fill_pattern(clock, partition, SPELL_AS_JAVA), millis) ||
		   parse_time(&clock->standard, fill_pattern(clock, partition, SPELL_TIMES), millis);
}
