/*
 * orc_column.c
 *	  Matching ORC columns with wanted types, and moving about in their streams.
 */
#include "format/orc/orc_column.h"

#include "base/hash_map.h"

#define INDEX_ENTRY_POSITIONS 1

/* Rows that are skipped at a time. */
#define SKIP_ROWS 512

static bool
can_hold(OrcKind stored, const DataType *type)
{
	switch (stored)
	{
		case ORC_BOOLEAN:
			return type->kind == TYPE_BOOLEAN;
		case ORC_BYTE:
		case ORC_SHORT:
		case ORC_INT:
		case ORC_LONG:
			return type_is_integer(type) || type->kind == TYPE_TIME ||
				   (type->kind == TYPE_MICRO_TIME && stored == ORC_LONG);
		case ORC_DATE:
			return type->kind == TYPE_DATE;
		case ORC_FLOAT:
			return type->kind == TYPE_FLOAT;
		case ORC_DOUBLE:
			return type->kind == TYPE_DOUBLE;
		case ORC_DECIMAL:
			return type->kind == TYPE_DECIMAL;
		case ORC_TIMESTAMP:
		case ORC_INSTANT:
			return type_is_timestamp(type);
		case ORC_LIST:
			return type->storage == STORAGE_LIST && !type_is_map(type);
		case ORC_MAP:
			return type_is_map(type);
		case ORC_STRUCT:
			return type->storage == STORAGE_STRUCT;
		case ORC_UNION:
			fail(FAIL_UNSUPPORTED, "ORC type uniontype is not supported");
		default:
			return type->storage == STORAGE_BYTES;
	}
}

static void plan_column(OrcColumn *column, const OrcType *stored, const DataType *type,
						const char *name);

static void
plan_fields(OrcColumn *column)
{
	HashMap *by_name = hash_map_create();

	for (int i = 0; i < column->stored->nchildren; i++)
	{
		OrcType *field = &column->stored->children[i];

		*hash_map_slot(by_name, bytes_of_string(field->name)) = field;
	}
	for (int i = 0; i < column->nchildren; i++)
	{
		const Field *field = &column->type->fields[i];

		plan_column(&column->children[i], hash_map_get(by_name, bytes_of_string(field->name)),
					field->type, field->name);
	}
}

/* A map's children are its keys and values, with no column for the pair. */
static void
plan_column(OrcColumn *column, const OrcType *stored, const DataType *type, const char *name)
{
	bool is_list = type->storage == STORAGE_LIST;

	require_intact(!stored || can_hold(stored->kind, type),
				   "field \"%s\" of type %s is stored as ORC %s", name, type_name(type),
				   orc_kind_name(stored->kind));
	column->type = type;
	column->stored = stored;
	if (!stored || !type_is_nested(type))
		return;

	column->nchildren = type_is_map(type) ? 2 : is_list ? 1 : type->nfields;
	column->children = mem_new_array(OrcColumn, column->nchildren);
	for (int i = 0; is_list && i < column->nchildren; i++)
		plan_column(&column->children[i], &stored->children[i],
					type_is_map(type) ? type->element->fields[i].type : type->element, name);
	if (!is_list)
		plan_fields(column);
}

OrcColumn *
orc_column_plan(const OrcFile *file, const DataType *row_type)
{
	OrcColumn *root = mem_new(OrcColumn);

	plan_column(root, &file->root, row_type, "");
	return root;
}

static OrcDecoder *
open_stream(const OrcColumn *column, OrcStreamKind kind, OrcCoding coding, bool is_signed)
{
	return orc_decoder_create(&column->stripe->file->source,
							  orc_column_layout(column)->streams[kind], coding, is_signed);
}

OrcDecoder *
orc_column_open_integers(const OrcColumn *column, OrcStreamKind kind, bool is_signed)
{
	bool version_2 = orc_column_layout(column)->uses_version_2;

	return open_stream(column, kind, version_2 ? CODING_INTEGERS_V2 : CODING_INTEGERS_V1,
					   is_signed);
}

static void
open_value_streams(OrcColumn *column, const ReadRequest *request)
{
	bool has_dictionary = orc_column_layout(column)->has_dictionary;

	require_intact(!has_dictionary || column->type->storage == STORAGE_BYTES,
				   "an ORC %s column has a dictionary", orc_kind_name(column->stored->kind));
	switch (column->stored->kind)
	{
		case ORC_BOOLEAN:
			column->data = open_stream(column, STREAM_DATA, CODING_BITS, false);
			break;
		case ORC_BYTE:
			column->data = open_stream(column, STREAM_DATA, CODING_BYTES, true);
			break;
		case ORC_SHORT:
		case ORC_INT:
		case ORC_LONG:
		case ORC_DATE:
			column->data = orc_column_open_integers(column, STREAM_DATA, true);
			break;
		case ORC_FLOAT:
		case ORC_DOUBLE:
			column->data = open_stream(column, STREAM_DATA, CODING_RAW, false);
			break;
		case ORC_DECIMAL:
			column->data = open_stream(column, STREAM_DATA, CODING_RAW, false);
			column->extra = orc_column_open_integers(column, STREAM_SECONDARY, true);
			break;
		case ORC_TIMESTAMP:
		case ORC_INSTANT:
			column->data = orc_column_open_integers(column, STREAM_DATA, true);
			column->extra = orc_column_open_integers(column, STREAM_SECONDARY, false);
			column->clock = orc_clock_create(column->stripe, column->stored, column->type, request);
			break;
		case ORC_LIST:
		case ORC_MAP:
			column->data = orc_column_open_integers(column, STREAM_LENGTH, false);
			break;
		case ORC_STRUCT:
			break;
		default:
			column->data = has_dictionary ? orc_column_open_integers(column, STREAM_DATA, false)
										  : open_stream(column, STREAM_DATA, CODING_RAW, false);
			column->extra =
				has_dictionary ? NULL : orc_column_open_integers(column, STREAM_LENGTH, false);
			break;
	}
}

void
orc_column_start(OrcColumn *column, OrcStripe *stripe, const ReadRequest *request)
{
	if (!column->stored)
		return;

	Arena *caller = arena_switch(stripe->arena);

	column->stripe = stripe;
	column->dictionary = NULL;
	column->present = NULL;
	if (orc_column_layout(column)->streams[STREAM_PRESENT].length > 0)
		column->present = open_stream(column, STREAM_PRESENT, CODING_BITS, false);
	open_value_streams(column, request);
	for (int i = 0; i < column->nchildren; i++)
		orc_column_start(&column->children[i], stripe, request);
	arena_switch(caller);
}

static int
skip_presence(OrcColumn *column, int count)
{
	uint8_t bits[SKIP_ROWS];
	int npresent = 0;

	if (!column->present)
		return count;
	orc_decoder_read_bits(column->present, bits, count);
	for (int i = 0; i < count; i++)
		npresent += bits[i];
	return npresent;
}

int64_t
orc_sum_lengths(const int64_t *lengths, int count)
{
	uint64_t sum = 0;
	uint64_t bits = 0;

	for (int i = 0; i < count; i++)
	{
		sum += lengths[i];
		bits |= lengths[i];
	}
	require_intact(bits <= INT32_MAX, "an ORC value has an invalid length");
	return (int64_t) sum;
}

/* Returns their sum. */
static int64_t
skip_lengths(OrcDecoder *decoder, int count)
{
	int64_t lengths[SKIP_ROWS];

	orc_decoder_read(decoder, lengths, count);
	return orc_sum_lengths(lengths, count);
}

/* Returns the number of rows that the children have for these values. */
static int64_t
skip_values(OrcColumn *column, int count)
{
	const DataType *type = column->type;

	if (type->storage == STORAGE_STRUCT)
		return count;
	if (type->storage == STORAGE_LIST)
		return skip_lengths(column->data, count);

	if (type_is_floating(type))
		orc_decoder_skip(column->data, count * storage_width(type->storage));
	else if (type->storage == STORAGE_BYTES && column->extra)
		orc_decoder_skip(column->data, skip_lengths(column->extra, count));
	else if (type->kind == TYPE_DECIMAL)
	{
		for (int ended = 0; ended < count;)
			ended += orc_stream_byte(&column->data->stream) < 0x80;
		orc_decoder_skip(column->extra, count);
	}
	else
	{
		orc_decoder_skip(column->data, count);
		if (column->extra)
			orc_decoder_skip(column->extra, count);
	}
	return 0;
}

void
orc_column_skip(OrcColumn *column, int64_t count)
{
	while (column->stored && count > 0)
	{
		/* A struct with no stream of its own could stand for any number of rows. */
		bool has_streams = column->present || column->data;
		int64_t nrows = has_streams ? LESSER(count, SKIP_ROWS) : count;
		int64_t child_rows =
			has_streams ? skip_values(column, skip_presence(column, (int) nrows)) : nrows;

		check_interrupts();
		for (int i = 0; i < column->nchildren; i++)
			orc_column_skip(&column->children[i], child_rows);
		count -= nrows;
	}
}

/* An entry lists the positions of each stream in turn.  Without move, only checks their number. */
static bool
follow_index(OrcColumn *column, int64_t group, bool move)
{
	if (!column->stored)
		return true;

	OrcDecoder *decoders[] = {column->present, column->data, column->extra};
	Bytes entry = orc_stripe_index_entry(column->stripe, column->stored->column, group);
	ProtoIntegers positions = proto_integers(entry, INDEX_ENTRY_POSITIONS);
	int used = 0;

	for (int i = 0; i < COUNT_OF(decoders); i++)
	{
		if (decoders[i] && move)
			orc_decoder_seek(decoders[i], positions.items + used);
		if (decoders[i])
			used += orc_decoder_position_count(decoders[i]);
	}
	for (int i = 0; i < column->nchildren; i++)
	{
		if (!follow_index(&column->children[i], group, move))
			return false;
	}
	return used == positions.count;
}

bool
orc_column_seek(OrcColumn *column, int64_t group)
{
	return follow_index(column, group, false) && follow_index(column, group, true);
}
