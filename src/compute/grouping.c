/*
 * grouping.c
 *	  Numbering the distinct keys of rows.
 *
 * While every key is a dictionary vector, the codes index a table of groups
 * directly, and a key is hashed only the first time that its codes occur.
 */
#include "compute/grouping.h"

#include "base/buffer.h"
#include "base/error.h"
#include "base/hash_map.h"

#define MAX_CODE_COMBINATIONS (1 << 18)
#define NO_GROUP UINT32_MAX

#define REMEMBERED_DAYS 4096
#define OFFSET_CHANGES INT32_MIN

/* A zone's offset throughout a day and both its neighbours. */
typedef struct DayOffset
{
	int64_t day;
	int32_t offset; /* or OFFSET_CHANGES */
	bool is_known;
} DayOffset;

struct Grouping
{
	Arena *arena;
	const GroupKey *keys;
	int nkeys;
	int count;
	HashMap *by_key;  /* of the group's number plus one */
	Vector **values;  /* for each key, its value in each group */
	Value *row;		  /* scratch: one row's keys */
	ByteBuffer image; /* and their bytes */

	uint64_t *dictionary_ids; /* for which by_codes holds */
	uint32_t *by_codes;
	DayOffset *days; /* NULL unless a key has a zone; there is only one in a query */
};

Grouping *
grouping_create(const GroupKey *keys, int nkeys)
{
	Grouping *grouping = mem_new(Grouping);

	*grouping = (Grouping){
		.arena = arena_current(),
		.keys = keys,
		.nkeys = nkeys,
		.by_key = hash_map_create(),
		.values = mem_new_array(Vector *, nkeys),
		.row = mem_new_array(Value, nkeys),
		.image = buffer_create(0),
		.dictionary_ids = mem_new_array(uint64_t, nkeys),
		.by_codes = mem_alloc(0),
	};
	for (int i = 0; i < nkeys; i++)
	{
		grouping->values[i] = vector_create(keys[i].type, 0);
		if (keys[i].zone.rules && !grouping->days)
			grouping->days = mem_new_array(DayOffset, REMEMBERED_DAYS);
	}
	return grouping;
}

static int32_t
steady_offset(Grouping *grouping, TimeZone zone, int64_t seconds)
{
	if (!zone.rules)
		return zone.fixed_offset;

	int64_t day = floor_div(seconds, SECONDS_PER_DAY);
	DayOffset *entry = &grouping->days[floor_mod(day, REMEMBERED_DAYS)];

	if (!entry->is_known || entry->day != day)
	{
		*entry = (DayOffset){day, timezone_offset_at(zone, seconds), true};
		for (int64_t edge = day - 1; edge <= day + 2; edge++)
		{
			if (timezone_offset_at(zone, edge * SECONDS_PER_DAY) != entry->offset)
				entry->offset = OFFSET_CHANGES;
		}
	}
	return entry->offset;
}

static Int128
start_of_period(Grouping *grouping, const GroupKey *key, Int128 timestamp)
{
	int64_t units = NANOS_PER_SECOND / type_timestamp_unit(key->type);
	int64_t seconds = key->type->storage == STORAGE_INT64
						  ? floor_div((int64_t) timestamp, MICROS_PER_SECOND)
						  : (int64_t) floor_div_wide(timestamp, units);

	/* At the ends of the calendar, the period's start may not be a valid timestamp. */
	if (seconds < -4000 * 365 * SECONDS_PER_DAY || seconds > 200000 * 365 * SECONDS_PER_DAY)
		return timestamp;

	int32_t offset = steady_offset(grouping, key->zone, seconds);

	if (offset != OFFSET_CHANGES)
		seconds -= floor_mod(seconds + offset, key->period);
	return (Int128) seconds * units;
}

static void
append_image(ByteBuffer *image, const DataType *type, Value value)
{
	bool has_bytes = !value.is_null && type->storage == STORAGE_BYTES;
	uint8_t *out = buffer_reserve(image, 1 + sizeof(Int128) + (has_bytes ? value.bytes.length : 0));
	size_t size = 0;

	*out++ = value.is_null;
	if (has_bytes)
	{
		uint32_t length = (uint32_t) value.bytes.length;

		memcpy(out, &length, sizeof(length));
		if (length > 0)
			memcpy(out + sizeof(length), value.bytes.data, length);
		size = sizeof(length) + length;
	}
	else if (!value.is_null)
	{
		/* The first eight bytes are a real, or all that matters of a narrower integer. */
		memcpy(out, &value.integer, sizeof(Int128));
		size = type->storage == STORAGE_INT128 ? sizeof(Int128) : sizeof(int64_t);
	}
	image->length += 1 + size;
}

uint32_t
grouping_find(Grouping *grouping, Value *keys)
{
	grouping->image.length = 0;
	for (int i = 0; i < grouping->nkeys; i++)
	{
		const GroupKey *key = &grouping->keys[i];

		if (key->period > 0 && !keys[i].is_null)
			keys[i].integer = start_of_period(grouping, key, keys[i].integer);
		append_image(&grouping->image, key->type, keys[i]);
	}
	if (UNLIKELY(grouping->image.length > LONG_STRING_BYTES))
		check_interrupts();

	void **slot = hash_map_slot(grouping->by_key, buffer_bytes(&grouping->image));

	if (!*slot)
	{
		Arena *caller = arena_switch(grouping->arena);

		for (int i = 0; i < grouping->nkeys; i++)
			vector_append(grouping->values[i], value_copy(grouping->keys[i].type, keys[i]));
		arena_switch(caller);
		*slot = (void *) (uintptr_t) ++grouping->count; /* NOLINT(performance-no-int-to-ptr) */
	}
	return (uint32_t) ((uintptr_t) *slot - 1);
}

static uint32_t
find_row(Grouping *grouping, const Vector *const *vectors, int row)
{
	for (int i = 0; i < grouping->nkeys; i++)
		grouping->row[i] = vector_get(vectors[i], row);
	return grouping_find(grouping, grouping->row);
}

/* Readies by_codes for these vectors; false if they are not dictionaries, or too large. */
static bool
adopt_dictionaries(Grouping *grouping, const Vector *const *vectors)
{
	int64_t combinations = 1;
	bool unchanged = grouping->nkeys > 0;

	for (int i = 0; i < grouping->nkeys; i++)
	{
		combinations *= (int64_t) vectors[i]->dictionary_size + 1;
		if (!vectors[i]->codes || combinations > MAX_CODE_COMBINATIONS)
			return false;
		unchanged = unchanged && vectors[i]->dictionary_id == grouping->dictionary_ids[i];
	}
	if (!unchanged)
	{
		grouping->by_codes = mem_resize(grouping->by_codes, combinations * sizeof(uint32_t));
		memset(grouping->by_codes, 0xff, combinations * sizeof(uint32_t));
		for (int i = 0; i < grouping->nkeys; i++)
			grouping->dictionary_ids[i] = vectors[i]->dictionary_id;
	}
	return true;
}

/* Appends a digit to each row's number: its code, or for NULL, one more than any code. */
static void
add_digit(uint32_t *restrict numbers, const Vector *vector, Selection selection)
{
	const uint32_t *codes = vector->codes;
	uint32_t base = (uint32_t) vector->dictionary_size + 1;

	if (vector->nulls)
	{
		for (int i = 0; i < selection.count; i++)
		{
			int row = selection_row(selection, i);

			numbers[i] = numbers[i] * base + (vector->nulls[row] ? base - 1 : codes[row]);
		}
	}
	else if (selection.rows)
	{
		for (int i = 0; i < selection.count; i++)
			numbers[i] = numbers[i] * base + codes[selection.rows[i]];
	}
	else
	{
		for (int i = 0; i < selection.count; i++)
			numbers[i] = numbers[i] * base + codes[i];
	}
}

void
grouping_assign(Grouping *grouping, BatchReader *reader, uint32_t *groups)
{
	const Vector **vectors = mem_new_array(const Vector *, grouping->nkeys);
	Selection selection = reader->selection;

	for (int i = 0; i < grouping->nkeys; i++)
		vectors[i] = batch_column(reader, grouping->keys[i].column);
	if (!adopt_dictionaries(grouping, vectors))
	{
		for (int i = 0; i < selection.count; i++)
			groups[i] = find_row(grouping, vectors, selection_row(selection, i));
		return;
	}

	uint32_t *by_codes = grouping->by_codes;

	memset(groups, 0, selection.count * sizeof(uint32_t));
	for (int i = 0; i < grouping->nkeys; i++)
		add_digit(groups, vectors[i], selection);
	for (int i = 0; i < selection.count; i++)
	{
		if (UNLIKELY(by_codes[groups[i]] == NO_GROUP))
			by_codes[groups[i]] = find_row(grouping, vectors, selection_row(selection, i));
		groups[i] = by_codes[groups[i]];
	}
}

int
grouping_count(const Grouping *grouping)
{
	return grouping->count;
}

Value
grouping_key(const Grouping *grouping, int group, int key)
{
	return vector_get(grouping->values[key], group);
}
