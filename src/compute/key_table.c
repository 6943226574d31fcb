/*
 * key_table.c
 *	  Numbering the distinct keys of rows, a batch at a time.
 *
 * Each column is reduced to an integer, a string by numbering it, and the
 * integers are packed into as few words as will hold them. Keys with a NULL go
 * in a second table, with one more word that says which columns are NULL, so
 * that a nullable integer still makes a key of one word.
 */
#include "compute/key_table.h"

#include <math.h>

#include "base/cursor.h"
#include "compute/row_loops.h"

#define MAX_CODE_COMBINATIONS (1 << 16)

typedef struct PackedColumn
{
	int word;
	int shift;
	StringTable *strings;	  /* NULL for other types */
	uint32_t *string_numbers; /* by row, for the rows that were packed last */
	uint64_t dictionary_id;	  /* for which by_codes holds */
} PackedColumn;

struct KeyTable
{
	KeyList keys;
	PackedColumn *columns;
	int nwords;
	WordTable *whole; /* keys without a NULL */
	WordTable *with_nulls;
	uint32_t count;

	/* While all columns are small dictionaries, their codes together index the keys' numbers. */
	uint32_t *by_codes;
};

typedef struct PackedKeys
{
	uint64_t *words;
	uint32_t *null_masks; /* NULL if no vector has a NULL */
} PackedKeys;

static int
packed_bits(const DataType *type)
{
	if (type->storage == STORAGE_INT128)
		return 128;
	return type->storage == STORAGE_INT64 || type_is_floating(type) ? 64 : 32;
}

KeyTable *
key_table_create(KeyList keys)
{
	KeyTable *table = mem_new(KeyTable);
	int half_used = -1;

	table->keys = keys;
	table->columns = mem_new_array(PackedColumn, keys.count);
	for (int i = 0; i < keys.count; i++)
	{
		PackedColumn *column = &table->columns[i];
		int bits = packed_bits(keys.items[i].type);

		if (bits == 32 && half_used >= 0)
		{
			*column = (PackedColumn){.word = half_used, .shift = 32};
			half_used = -1;
		}
		else
		{
			column->word = table->nwords;
			half_used = bits == 32 ? column->word : half_used;
			table->nwords += (bits + 63) / 64;
		}
		if (keys.items[i].type->storage == STORAGE_BYTES)
			column->strings = string_table_create(keys.items[i].equality);
	}
	table->whole = word_table_create(table->nwords);
	table->with_nulls = word_table_create(table->nwords + 1);
	table->by_codes = mem_alloc(0);
	return table;
}

static inline uint64_t
real_bits(double real)
{
	double canonical = isnan(real) ? NAN : real + 0.0; /* which turns -0 into 0 */

	return load_le64(&canonical);
}

#define LOAD_AS(Type, convert) \
	FOR_EACH_SELECTED_SLOT(vector, rows, out[i] = (uint64_t) convert(((const Type *) values)[slot]))
#define HIGH_HALF(value) ((value) >> 64)

/* A word for each selected row of a column of numbers: the lower or upper half of a wide one. */
static void
load_words(const Vector *vector, Selection rows, int half, uint64_t *restrict out)
{
	const void *values = vector->values;

	switch (vector->type->storage)
	{
		case STORAGE_BOOLEAN:
			LOAD_AS(uint8_t, +);
			break;
		case STORAGE_INT32:
			LOAD_AS(int32_t, (int64_t));
			break;
		case STORAGE_INT64:
			LOAD_AS(int64_t, +);
			break;
		case STORAGE_FLOAT:
			LOAD_AS(float, real_bits);
			break;
		case STORAGE_DOUBLE:
			LOAD_AS(double, real_bits);
			break;
		default:
			if (half == 0)
				LOAD_AS(Int128, +);
			else
				LOAD_AS(Int128, HIGH_HALF);
			break;
	}
	for (int i = 0; vector->nulls && i < rows.count; i++)
		out[i] = vector->nulls[selection_row(rows, i)] ? 0 : out[i];
}

/* An absent string gets NO_KEY, which no key in the table has. */
static void
load_string_numbers(PackedColumn *column, const Vector *vector, Selection rows, bool insert,
					uint64_t *restrict out)
{
	Selection present = selection_not_null(rows, vector);
	uint32_t *numbers = scratch_array(uint32_t, present.count);
	uint32_t *by_row = numbers;

	string_table_look_up(column->strings, vector, present, insert, numbers);
	if (present.rows)
	{
		by_row = mem_new_array(uint32_t, BATCH_ROWS);
		for (int i = 0; i < present.count; i++)
			by_row[present.rows[i]] = numbers[i];
	}
	for (int i = 0; i < rows.count; i++)
		out[i] = (uint64_t) (int64_t) (int32_t) by_row[selection_row(rows, i)];
	column->string_numbers = by_row;
}

static PackedKeys
pack(KeyTable *table, KeyList keys, const Vector *const *vectors, Selection rows, bool insert)
{
	size_t nwords = table->nwords;
	uint64_t *loaded = scratch_array(uint64_t, rows.count);
	bool is_one_word = keys.count == 1 && nwords == 1;
	PackedKeys packed = {is_one_word ? loaded : mem_new_array(uint64_t, rows.count * nwords), NULL};

	for (int key = 0; key < keys.count; key++)
	{
		PackedColumn *column = &table->columns[key];
		const Vector *vector = vectors[keys.items[key].column];

		for (int half = 0; half * 64 < packed_bits(keys.items[key].type); half++)
		{
			uint64_t *restrict words = packed.words + column->word + half;

			if (column->strings)
				load_string_numbers(column, vector, rows, insert, loaded);
			else
				load_words(vector, rows, half, loaded);

			/* Two signed halves may be added: the sum still tells them both. */
			for (int i = 0; !is_one_word && i < rows.count; i++)
				words[i * nwords] += loaded[i] << column->shift;
		}
		if (vector->nulls && !packed.null_masks)
			packed.null_masks = mem_new_array(uint32_t, rows.count);
		for (int i = 0; vector->nulls && i < rows.count; i++)
			packed.null_masks[i] |= (uint32_t) vector->nulls[selection_row(rows, i)] << key;
	}
	return packed;
}

/* Finds the keys, or inserts them if there is a numbering. */
static void
look_up_words(WordTable *words, const uint64_t *keys, int count, uint32_t *numbers,
			  Numbering *numbering)
{
	if (numbering)
		word_table_insert(words, keys, count, numbers, numbering);
	else
		word_table_find(words, keys, count, numbers);
}

/* The same for just the keys that have a NULL, or just the others. */
static void
look_up_part(KeyTable *table, PackedKeys packed, int count, bool has_null, uint32_t *numbers,
			 Numbering *numbering)
{
	size_t width = table->nwords + has_null;
	uint64_t *keys = scratch_array(uint64_t, count * width);
	uint16_t *places = scratch_array(uint16_t, count);
	uint32_t *found = scratch_array(uint32_t, count);
	int first_added = numbering ? numbering->nadded : 0;
	int nkeys = 0;

	for (int i = 0; i < count; i++)
	{
		if ((packed.null_masks[i] != 0) != has_null)
			continue;
		for (int word = 0; word < table->nwords; word++)
			keys[nkeys * width + word] = packed.words[(size_t) i * table->nwords + word];
		keys[nkeys * width + table->nwords] = packed.null_masks[i]; /* or overwritten by the next */
		places[nkeys++] = (uint16_t) i;
	}
	look_up_words(has_null ? table->with_nulls : table->whole, keys, nkeys, found, numbering);
	for (int i = 0; i < nkeys; i++)
		numbers[places[i]] = found[i];
	for (int i = first_added; numbering && i < numbering->nadded; i++)
		numbering->added[i] = places[numbering->added[i]];
}

static void
look_up(KeyTable *table, KeyList keys, const Vector *const *vectors, Selection rows,
		uint32_t *numbers, Numbering *numbering)
{
	PackedKeys packed = pack(table, keys, vectors, rows, numbering != NULL);

	if (packed.null_masks)
	{
		look_up_part(table, packed, rows.count, false, numbers, numbering);
		look_up_part(table, packed, rows.count, true, numbers, numbering);
	}
	else
		look_up_words(table->whole, packed.words, rows.count, numbers, numbering);
}

static Selection
insert_packed(KeyTable *table, const Vector *const *vectors, Selection rows, uint32_t *numbers)
{
	Numbering numbering = {table->count, scratch_array(uint16_t, rows.count), 0};

	look_up(table, table->keys, vectors, rows, numbers, &numbering);
	table->count = numbering.next;
	for (int i = 0; rows.rows && i < numbering.nadded; i++)
		numbering.added[i] = rows.rows[numbering.added[i]];
	return (Selection){numbering.added, numbering.nadded};
}

/* Readies by_codes for these vectors; false if they are not dictionaries, or too large. */
static bool
adopt_dictionaries(KeyTable *table, const Vector *const *vectors)
{
	int64_t combinations = 1;
	bool unchanged = true;

	for (int i = 0; i < table->keys.count; i++)
	{
		const Vector *vector = vectors[table->keys.items[i].column];

		combinations *= (int64_t) vector->dictionary_size + 1;
		if (!vector->codes || combinations > MAX_CODE_COMBINATIONS)
			return false;
		unchanged &= vector->dictionary_id == table->columns[i].dictionary_id;
	}
	if (unchanged)
		return true;
	table->by_codes = mem_resize(table->by_codes, combinations * sizeof(uint32_t));
	memset(table->by_codes, 0xff, combinations * sizeof(uint32_t)); /* NO_KEY */
	for (int i = 0; i < table->keys.count; i++)
		table->columns[i].dictionary_id = vectors[table->keys.items[i].column]->dictionary_id;
	return true;
}

/* Appends a digit to each row's combination: its code, or for NULL, one more than any code. */
static void
add_digit(uint32_t *restrict combinations, const Vector *vector, Selection rows)
{
	uint32_t base = (uint32_t) vector->dictionary_size + 1;

	if (vector->nulls)
		FOR_EACH_SELECTED_SLOT(vector, rows,
							   combinations[i] =
								   combinations[i] * base +
								   (vector->nulls[selection_row(rows, i)] ? base - 1 : slot));
	else
		FOR_EACH_SELECTED_SLOT(vector, rows, combinations[i] = combinations[i] * base + slot);
}

static Selection
insert_by_codes(KeyTable *table, const Vector *const *vectors, Selection rows,
				uint32_t *restrict numbers)
{
	uint32_t *combinations = mem_new_array(uint32_t, rows.count);
	uint32_t *by_codes = table->by_codes;
	uint32_t greatest = 0;

	for (int i = 0; i < table->keys.count; i++)
		add_digit(combinations, vectors[table->keys.items[i].column], rows);
	for (int i = 0; i < rows.count; i++)
	{
		numbers[i] = by_codes[combinations[i]];
		greatest = GREATER(greatest, numbers[i]);
	}
	if (greatest != NO_KEY)
		return (Selection){NULL, 0};

	/* Combinations that have not occurred under these dictionaries go the general way. */
	uint16_t *unknown = scratch_array(uint16_t, rows.count);
	uint32_t *found = scratch_array(uint32_t, rows.count);
	int count = 0;

	for (int i = 0; i < rows.count; i++)
	{
		unknown[count] = (uint16_t) selection_row(rows, i);
		count += numbers[i] == NO_KEY;
	}

	Selection added = insert_packed(table, vectors, (Selection){unknown, count}, found);

	for (int i = 0; i < rows.count; i++)
	{
		if (numbers[i] == NO_KEY)
			numbers[i] = by_codes[combinations[i]] = *found++;
	}
	return added;
}

Selection
key_table_insert(KeyTable *table, const Vector *const *vectors, Selection rows, uint32_t *numbers)
{
	return adopt_dictionaries(table, vectors) ? insert_by_codes(table, vectors, rows, numbers)
											  : insert_packed(table, vectors, rows, numbers);
}

void
key_table_find(KeyTable *table, KeyList keys, const Vector *const *vectors, Selection rows,
			   uint32_t *numbers)
{
	look_up(table, keys, vectors, rows, numbers, NULL);
}

int
key_table_count(const KeyTable *table)
{
	return (int) table->count;
}

const Vector *
key_table_kept_strings(const KeyTable *table, int key, const Vector *vector)
{
	Vector *kept = mem_copy(vector, sizeof(Vector));

	kept->values = (void *) string_table_strings(table->columns[key].strings);
	kept->codes = table->columns[key].string_numbers;
	kept->dictionary_id = 0;
	return kept;
}

void
keys_hash(KeyList keys, const Vector *const *vectors, Selection rows, uint64_t seed,
		  uint64_t *hashes)
{
	uint64_t *loaded = scratch_array(uint64_t, rows.count);

	for (int i = 0; i < rows.count; i++)
		hashes[i] = hash_word(seed, UINT64_C(0x2545f4914f6cdd1d));
	for (const KeyColumn *key = keys.items; key < keys.items + keys.count; key++)
	{
		const Vector *vector = vectors[key->column];

		if (key->type->storage != STORAGE_BYTES)
			load_words(vector, rows, 0, loaded);
		for (int i = 0; key->type->storage == STORAGE_BYTES && i < rows.count; i++)
		{
			int row = selection_row(rows, i);

			loaded[i] = vector_is_null(vector, row)
							? 0
							: string_hash(key->equality, VECTOR_AT(Bytes, vector, row));
		}
		for (int i = 0; i < rows.count; i++)
			hashes[i] = hash_word(hash_word(hashes[i], loaded[i]), seed);
	}
}

Selection
keys_not_null(KeyList keys, const Vector *const *vectors, Selection rows)
{
	for (int i = 0; i < keys.count; i++)
		rows = selection_not_null(rows, vectors[keys.items[i].column]);
	return rows;
}
