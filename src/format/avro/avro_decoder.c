/*
 * avro_decoder.c
 *	  Decoding Avro values into vectors.
 *
 * The file's schema and the wanted type are matched once, into a tree with a
 * step for each stored field, so that decoding a value takes no decisions.
 *
 * Every value that Paimon writes takes at least a byte, so no count may exceed
 * the bytes that are left.
 */
#include "format/avro/avro_decoder.h"

#include "base/calendar.h"
#include "base/hash_map.h"
#include "base/memory.h"
#include "base/text.h"
#include "vector/decimal.h"

/* Values of a larger type can take long to decode, even where they take few bytes. */
#define HEAVY_TYPE_WEIGHT 1000

typedef enum Step
{
	STEP_SKIP,
	STEP_NULL,
	STEP_BOOLEAN,
	STEP_INT32,
	STEP_INT64,
	STEP_FLOAT,
	STEP_DOUBLE,
	STEP_BYTES,
	STEP_DECIMAL,
	STEP_TIME,
	STEP_LIST,
	STEP_STRUCT,
} Step;

struct AvroDecoder
{
	Step step;
	int nbranches; /* of the union around the value, or 0 */
	int null_branch;
	const AvroType *stored;
	Vector *target;

	int64_t stored_unit; /* of a time or timestamp, in nanoseconds */
	int64_t target_unit;

	AvroDecoder *children; /* a list's item; or the stored fields, and then the absent ones */
	int nchildren;
};

static ALWAYS_INLINE int64_t
read_long(ByteCursor *input)
{
	if (input->next < input->end && *input->next < 0x80)
		return zigzag_decode(*input->next++);
	return cursor_zigzag(input);
}

static ALWAYS_INLINE Bytes
read_bytes(const AvroType *stored, ByteCursor *input)
{
	return cursor_take(input, stored->kind == AVRO_FIXED ? stored->size : read_long(input));
}

static ALWAYS_INLINE int
read_branch(ByteCursor *input, int nbranches)
{
	int64_t branch = read_long(input);

	require_intact(branch >= 0 && branch < nbranches, "an Avro union has no such branch");
	return (int) branch;
}

/* Arrays and maps come in runs of items, ending with an empty one. */
static int
read_run_length(ByteCursor *input)
{
	int64_t count = read_long(input);
	uint64_t magnitude = count < 0 ? -(uint64_t) count : (uint64_t) count;

	/* A negative count is followed by the run's size in bytes. */
	if (count < 0)
		read_long(input);
	require_intact(magnitude <= cursor_remaining(input), "an Avro list has an invalid length");
	return (int) magnitude;
}

static ALWAYS_INLINE void
check_before_item(const AvroType *type, int index)
{
	check_interrupts_at(type->weight > HEAVY_TYPE_WEIGHT ? 0 : index);
}

static void
skip_value(const AvroType *type, ByteCursor *input)
{
	switch (type->kind)
	{
		case AVRO_NULL:
			break;
		case AVRO_BOOLEAN:
			cursor_take(input, 1);
			break;
		case AVRO_INT:
		case AVRO_LONG:
		case AVRO_ENUM:
			read_long(input);
			break;
		case AVRO_FLOAT:
			cursor_take(input, sizeof(float));
			break;
		case AVRO_DOUBLE:
			cursor_take(input, sizeof(double));
			break;
		case AVRO_BYTES:
		case AVRO_STRING:
		case AVRO_FIXED:
			read_bytes(type, input);
			break;
		case AVRO_RECORD:
			for (int i = 0; i < type->nmembers; i++)
				skip_value(type->members[i].type, input);
			break;
		case AVRO_ARRAY:
		case AVRO_MAP:
			for (int count; (count = read_run_length(input)) > 0;)
			{
				for (int i = 0; i < count; i++)
				{
					check_before_item(type, i);
					skip_value(type->members[0].type, input);
				}
			}
			break;
		case AVRO_UNION:
			skip_value(type->members[read_branch(input, type->nmembers)].type, input);
			break;
	}
}

/* vector_extend() by one row, without the call. */
static ALWAYS_INLINE void *
next_slot(Vector *vector, size_t width)
{
	if (UNLIKELY(vector->length == vector->capacity))
		return vector_extend(vector, 1);
	if (vector->nulls)
		vector->nulls[vector->length] = 0;
	return (char *) vector->values + width * vector->length++;
}

#define APPEND(Type, vector, value) (*(Type *) next_slot((vector), sizeof(Type)) = (Type) (value))

static int32_t
narrow_to_int32(int64_t value)
{
	require_intact(value == (int32_t) value, "an Avro int is out of range");
	return (int32_t) value;
}

static void
decode_decimal(const AvroDecoder *decoder, ByteCursor *input)
{
	const DataType *type = decoder->target->type;
	Int128 value = decimal_from_big_endian(read_bytes(decoder->stored, input));

	require_intact(decimal_rescale(value, decoder->stored->scale, type->scale, &value) &&
					   decimal_fits(value, type->precision),
				   "a stored value does not fit %s", type_name(type));
	vector_append(decoder->target, value_of_integer(value));
}

static void
decode_time(const AvroDecoder *decoder, ByteCursor *input)
{
	Vector *target = decoder->target;
	int64_t stored = read_long(input);
	Int128 value = decoder->stored_unit >= decoder->target_unit
					   ? (Int128) stored * (decoder->stored_unit / decoder->target_unit)
					   : floor_div(stored, decoder->target_unit / decoder->stored_unit);

	if (target->type->storage == STORAGE_INT128)
		APPEND(Int128, target, value);
	else if (value != (int64_t) value)
		fail(FAIL_OUT_OF_RANGE, "timestamp out of range");
	else if (target->type->storage == STORAGE_INT64)
		APPEND(int64_t, target, value);
	else
		APPEND(int32_t, target, narrow_to_int32((int64_t) value));
}

static void decode_list(const AvroDecoder *decoder, ByteCursor *input);
static void decode_struct(const AvroDecoder *decoder, ByteCursor *input);

static ALWAYS_INLINE void
decode_value(const AvroDecoder *decoder, ByteCursor *input)
{
	Vector *target = decoder->target;
	Step step = decoder->step;

	if (decoder->nbranches > 0 && read_branch(input, decoder->nbranches) == decoder->null_branch)
		step = STEP_NULL;

	switch (step)
	{
		case STEP_SKIP:
			skip_value(decoder->stored, input);
			break;
		case STEP_NULL:
			vector_append_null(target);
			break;
		case STEP_BOOLEAN:
			APPEND(uint8_t, target, cursor_byte(input) == 1);
			break;
		case STEP_INT32:
			APPEND(int32_t, target, narrow_to_int32(read_long(input)));
			break;
		case STEP_INT64:
			APPEND(int64_t, target, read_long(input));
			break;
		case STEP_FLOAT:
			store_le32(next_slot(target, sizeof(float)), cursor_le32(input));
			break;
		case STEP_DOUBLE:
			store_le64(next_slot(target, sizeof(double)), cursor_le64(input));
			break;
		case STEP_BYTES:
			*(Bytes *) next_slot(target, sizeof(Bytes)) = read_bytes(decoder->stored, input);
			break;
		case STEP_DECIMAL:
			decode_decimal(decoder, input);
			break;
		case STEP_TIME:
			decode_time(decoder, input);
			break;
		case STEP_LIST:
			decode_list(decoder, input);
			break;
		case STEP_STRUCT:
			decode_struct(decoder, input);
			break;
	}
}

void
avro_decode(const AvroDecoder *decoder, ByteCursor *input, int count)
{
	for (int i = 0; i < count; i++)
	{
		check_before_item(decoder->stored, i);
		decode_value(decoder, input);
	}
}

static void
decode_list(const AvroDecoder *decoder, ByteCursor *input)
{
	const Vector *items = decoder->target->children[0];
	int start = items->length;

	for (int count; (count = read_run_length(input)) > 0;)
		avro_decode(decoder->children, input, count);
	*(ListSpan *) next_slot(decoder->target, sizeof(ListSpan)) =
		(ListSpan){start, items->length - start};
}

static void
decode_struct(const AvroDecoder *decoder, ByteCursor *input)
{
	next_slot(decoder->target, 0);
	for (int i = 0; i < decoder->nchildren; i++)
		decode_value(&decoder->children[i], input);
}

/* STEP_SKIP if the stored type cannot hold the wanted one. */
static Step
choose_step(const AvroType *stored, const DataType *type)
{
	switch (stored->kind)
	{
		case AVRO_NULL:
			return STEP_NULL;
		case AVRO_BOOLEAN:
			return type->kind == TYPE_BOOLEAN ? STEP_BOOLEAN : STEP_SKIP;
		case AVRO_INT:
		case AVRO_LONG:
			if (type->kind == TYPE_TIME || type->kind == TYPE_MICRO_TIME || type_is_timestamp(type))
				return STEP_TIME;
			if (type->kind == TYPE_BIGINT)
				return STEP_INT64;
			return type->storage == STORAGE_INT32 ? STEP_INT32 : STEP_SKIP;
		case AVRO_FLOAT:
			return type->kind == TYPE_FLOAT ? STEP_FLOAT : STEP_SKIP;
		case AVRO_DOUBLE:
			return type->kind == TYPE_DOUBLE ? STEP_DOUBLE : STEP_SKIP;
		case AVRO_BYTES:
		case AVRO_STRING:
		case AVRO_FIXED:
			if (string_equal(stored->logical, "decimal"))
				return type->kind == TYPE_DECIMAL ? STEP_DECIMAL : STEP_SKIP;
			return type->storage == STORAGE_BYTES ? STEP_BYTES : STEP_SKIP;
		case AVRO_RECORD:
			return type->storage == STORAGE_STRUCT ? STEP_STRUCT : STEP_SKIP;
		case AVRO_ARRAY:
		case AVRO_MAP:
			return type->storage == STORAGE_LIST ? STEP_LIST : STEP_SKIP;
		default:
			fail(FAIL_UNSUPPORTED, "Avro type \"%s\" is not supported",
				 avro_kind_name(stored->kind));
	}
}

static void
plan_units(AvroDecoder *decoder)
{
	const DataType *type = decoder->target->type;
	bool is_time = type->kind == TYPE_TIME;

	decoder->target_unit = is_time ? NANOS_PER_MILLI : type_timestamp_unit(type);
	decoder->stored_unit = avro_type_time_unit(decoder->stored);
	if (decoder->stored_unit == 0)
		decoder->stored_unit = type->precision <= 3 ? NANOS_PER_MILLI : decoder->target_unit;
}

static void plan_value(AvroDecoder *decoder, const AvroType *stored, Vector *target,
					   const char *name);

static void
plan_fields(AvroDecoder *decoder)
{
	const AvroType *record = decoder->stored;
	const DataType *row = decoder->target->type;
	HashMap *by_name = hash_map_create();

	decoder->children = mem_new_array(AvroDecoder, record->nmembers + row->nfields);
	for (int i = 0; i < record->nmembers; i++)
	{
		AvroDecoder *child = &decoder->children[decoder->nchildren++];

		*child = (AvroDecoder){.step = STEP_SKIP, .stored = record->members[i].type};
		*hash_map_slot(by_name, bytes_of_string(record->members[i].name)) = child;
	}
	for (int i = 0; i < row->nfields; i++)
	{
		const char *name = row->fields[i].name;
		AvroDecoder *child = hash_map_get(by_name, bytes_of_string(name));
		Vector *target = decoder->target->children[i];

		if (!child)
			decoder->children[decoder->nchildren++] =
				(AvroDecoder){.step = STEP_NULL, .target = target};
		else if (!child->target)
			plan_value(child, child->stored, target, name);
		else
			fail(FAIL_DAMAGED, "there are two fields named \"%s\"", name);
	}
}

static void
plan_value(AvroDecoder *decoder, const AvroType *stored, Vector *target, const char *name)
{
	decoder->nbranches = stored->kind == AVRO_UNION ? stored->nmembers : 0;
	decoder->stored = avro_type_unwrap(stored, &decoder->null_branch);
	decoder->target = target;
	decoder->step = choose_step(decoder->stored, target->type);
	require_intact(decoder->step != STEP_SKIP, "field \"%s\" of type %s is stored as Avro %s", name,
				   type_name(target->type), avro_kind_name(decoder->stored->kind));

	if (decoder->step == STEP_TIME)
		plan_units(decoder);
	else if (decoder->step == STEP_STRUCT)
		plan_fields(decoder);
	else if (decoder->step == STEP_LIST)
	{
		decoder->children = mem_new(AvroDecoder);
		plan_value(decoder->children, decoder->stored->members[0].type, target->children[0], name);
	}
}

const AvroDecoder *
avro_decoder_create(const AvroType *stored, Vector *target)
{
	AvroDecoder *decoder = mem_new(AvroDecoder);

	plan_value(decoder, stored, target, "");
	return decoder;
}
