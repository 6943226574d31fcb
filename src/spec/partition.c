/*
 * partition.c
 *	  The directory names of partitions.
 *
 * A manifest gives a partition's values but not its directory, and writers
 * disagree on how to spell one.  pypaimon uses Python's str() of each value,
 * and escapes nothing.
 */
#include "spec/partition.h"

#include <math.h>

#include "base/buffer.h"
#include "base/error.h"
#include "spec/binary_row.h"
#include "vector/decimal.h"
#include "vector/timestamp.h"
#include "vector/value_text.h"

typedef enum Spelling
{
	SPELLING_JAVA,
	SPELLING_PYTHON,
	SPELLING_OLD_PYTHON, /* up to 1.3, which did not use the default partition's name */
} Spelling;

typedef struct NameRules
{
	const char *default_name;
	bool is_legacy;
	TimeZone zone;
} NameRules;

static void
append_escaped(ByteBuffer *path, Bytes text)
{
	for (size_t i = 0; i < text.length; i++)
	{
		uint8_t c = text.data[i];

		if (c < ' ' || c == 0x7f || strchr("\"#%'*/:=?\\{}[]^", c))
			buffer_append_format(path, "%%%02X", c);
		else
			buffer_append_byte(path, c);
	}
}

static Bytes
or_default(const NameRules *rules, Bytes text)
{
	return java_text_is_blank(text) ? bytes_of_string(rules->default_name) : text;
}

static Bytes
java_text(const NameRules *rules, const Field *field, Value value)
{
	if (value.is_null)
		return bytes_of_string(rules->default_name);
	if (!rules->is_legacy)
		return or_default(rules, value_text(field->type, value, rules->zone));
	if (type_is_binary(field->type))
		fail_with(FAIL_UNSUPPORTED, "Paimon names such directories after addresses in memory.",
				  NULL,
				  "binary partition column \"%s\" is not supported under \"partition.legacy-name\"",
				  field->name);
	return or_default(rules, value_legacy_text(field->type, value));
}

static const char *
python_real(double real)
{
	if (isnan(real))
		return "nan";

	const char *sign = signbit(real) ? "-" : "";

	if (isinf(real) || real == 0)
		return string_format("%s%s", sign, real == 0 ? "0.0" : "inf");

	RealDigits number = real_shortest_digits(real, false, 1);

	if (number.exponent >= -4 && number.exponent < 16)
		return string_format("%s%s", sign, real_digits_plain(&number));
	return string_format("%s%c%s%se%+03d", sign, number.digits[0], number.digits[1] ? "." : "",
						 number.digits + 1, number.exponent);
}

static const char *
python_decimal(Int128 unscaled, int scale)
{
	const char *digits = decimal_format(unscaled, 0) + (unscaled < 0);
	int exponent = (int) strlen(digits) - 1 - scale;

	if (exponent >= -6)
		return decimal_format(unscaled, scale);
	return string_format("%s%c%s%sE%d", unscaled < 0 ? "-" : "", digits[0], digits[1] ? "." : "",
						 digits + 1, exponent);
}

static const char *
python_clock(CivilTime time)
{
	return string_format("%02d:%02d:%02d%s", time.hour, time.minute, time.second,
						 time.nanos < 1000 ? "" : string_format(".%06d", time.nanos / 1000));
}

static const char *
python_timestamp(const DataType *type, Value value)
{
	CivilTime time = civil_time_from_nanos(timestamp_to_nanos(type, value));

	return string_format("%04" PRId64 "-%02d-%02d %s%s", time.date.year, time.date.month,
						 time.date.day, python_clock(time),
						 type->kind == TYPE_TIMESTAMP_LTZ ? "+00:00" : "");
}

static Bytes
python_text(const DataType *type, Value value)
{
	if (value.is_null)
		return bytes_of_string("None");
	if (type->kind == TYPE_BOOLEAN)
		return bytes_of_string(value.integer ? "True" : "False");
	if (type_is_floating(type))
		return bytes_of_string(python_real(value.real));
	if (type->kind == TYPE_DECIMAL)
		return bytes_of_string(python_decimal(value.integer, type->scale));
	if (type->kind == TYPE_TIME)
		return bytes_of_string(
			python_clock(civil_time_from_nanos(value.integer * NANOS_PER_MILLI)));
	if (type_is_timestamp(type))
		return bytes_of_string(python_timestamp(type, value));
	return value_text(type, value, (TimeZone){0});
}

static void
append_segment(ByteBuffer *path, const NameRules *rules, Spelling spelling, const Field *field,
			   Value value)
{
	if (spelling == SPELLING_JAVA)
	{
		append_escaped(path, bytes_of_string(field->name));
		buffer_append_byte(path, '=');
		append_escaped(path, java_text(rules, field, value));
		return;
	}

	Bytes text = python_text(field->type, value);

	if (spelling == SPELLING_PYTHON)
		text = value.is_null ? bytes_of_string(rules->default_name) : or_default(rules, text);
	buffer_append_format(path, "%s=", field->name);
	buffer_append(path, text);
}

/* An unescaped value may hold a NUL, or lead out of the table. */
static bool
is_usable(ByteBuffer *path)
{
	const char *text = buffer_string(path);

	return strlen(text) == path->length && !strstr(text, "/../") && !string_ends_with(text, "/..");
}

const char *
partition_default_name(const TableSchema *schema)
{
	return properties_get(&schema->options, "partition.default-name", "__DEFAULT_PARTITION__");
}

StringList
partition_paths(const TableSchema *schema, Bytes partition, TimeZone zone)
{
	const DataType *type = schema->partition_type;
	Value values = binary_row_decode(partition, type);
	NameRules rules = {
		partition_default_name(schema),
		properties_get_boolean(&schema->options, "partition.legacy-name", true),
		zone,
	};
	StringList paths = {0};

	for (Spelling spelling = SPELLING_JAVA; spelling <= SPELLING_OLD_PYTHON; spelling++)
	{
		ByteBuffer path = {0};

		for (int i = 0; i < type->nfields; i++)
		{
			if (i > 0)
				buffer_append_byte(&path, '/');
			append_segment(&path, &rules, spelling, &type->fields[i], values.items[i]);
		}
		if (is_usable(&path) && string_list_find(paths, buffer_string(&path)) < 0)
			string_list_add(&paths, buffer_string(&path));
	}
	return paths;
}
