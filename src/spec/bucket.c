/*
 * bucket.c
 *	  Which bucket a row belongs to.
 */
#include "spec/bucket.h"

#include <math.h>

#include "base/cursor.h"
#include "base/memory.h"
#include "spec/binary_row.h"
#include "spec/murmur.h"
#include "vector/decimal.h"

#define MURMUR_SEED 42

/* A binary row starts with its field count, and then a word with the first null bits. */
#define UNHASHED_BYTES 4
#define FIELDS_IN_FIRST_WORD 56

#define KEYS_BETWEEN_RESETS 16

typedef int (*BucketChooser)(const DataType *key_type, const Value *key, int total_buckets);

struct BucketFunction
{
	BucketChooser choose;
	const DataType *key_type;
};

/* MurmurHash3 of 32 bits, over the key as a binary row. */
uint32_t
hash_of_key(const DataType *key_type, const Value *key)
{
	Bytes row = binary_row_encode(key_type, key);

	return murmur_hash(bytes_of(row.data + UNHASHED_BYTES, row.length - UNHASHED_BYTES),
					   MURMUR_SEED);
}

/* Whether a binary row of the key is one word of zeros, and then each value as it is. */
static bool
is_plain_words(const KeyRows *keys)
{
	for (int i = 0; i < keys->type->nfields; i++)
	{
		TypeKind kind = keys->type->fields[i].type->kind;

		if (keys->columns[i]->nulls ||
			(kind != TYPE_INT && kind != TYPE_BIGINT && kind != TYPE_DATE))
			return false;
	}
	return keys->type->nfields <= FIELDS_IN_FIRST_WORD;
}

static void
hash_plain_words(const KeyRows *keys, uint32_t *hashes)
{
	uint32_t start = murmur_mix(murmur_mix(MURMUR_SEED, 0), 0);
	int nfields = keys->type->nfields;

	for (int i = 0; i < keys->count; i++)
	{
		uint32_t hash = start;

		for (int field = 0; field < nfields; field++)
		{
			const Vector *column = keys->columns[field];
			uint64_t word = column->type->storage == STORAGE_INT32
								? VECTOR_AT(uint32_t, column, keys->rows[i])
								: VECTOR_AT(uint64_t, column, keys->rows[i]);

			hash = murmur_mix(murmur_mix(hash, (uint32_t) word), (uint32_t) (word >> 32));
		}
		hashes[i] = murmur_finish(hash, sizeof(uint64_t) * (1 + nfields));
	}
}

const Value *
key_rows_get(const KeyRows *keys, int index)
{
	Value *key = mem_alloc(keys->type->nfields * sizeof(Value));

	for (int i = 0; i < keys->type->nfields; i++)
		key[i] = vector_get(keys->columns[i], keys->rows[index]);
	return key;
}

/* For a loop over keys that runs in an arena of its own. */
static void
free_keys_at(int index)
{
	if (index % KEYS_BETWEEN_RESETS == KEYS_BETWEEN_RESETS - 1)
	{
		arena_reset(arena_current());
		check_interrupts();
	}
}

void
hashes_of_keys(const KeyRows *keys, uint32_t *hashes)
{
	if (is_plain_words(keys))
	{
		hash_plain_words(keys, hashes);
		return;
	}

	Arena *caller = arena_switch(arena_create("paimon key hashing"));

	for (int i = 0; i < keys->count; i++)
	{
		hashes[i] = hash_of_key(keys->type, key_rows_get(keys, i));
		free_keys_at(i);
	}
	arena_delete(arena_switch(caller));
}

static int
bucket_of_hash(uint32_t hash, int total_buckets)
{
	int remainder = (int32_t) hash % total_buckets;

	return remainder < 0 ? -remainder : remainder;
}

static int
choose_by_murmur(const DataType *key_type, const Value *key, int total_buckets)
{
	return bucket_of_hash(hash_of_key(key_type, key), total_buckets);
}

/* Java reads the slot of a NULL, which is zero. */
static int
choose_by_modulo(const DataType *key_type, const Value *key, int total_buckets)
{
	return key->is_null ? 0 : (int) floor_mod((int64_t) key->integer, total_buckets);
}

static uint32_t
fold_halves(uint64_t bits)
{
	return (uint32_t) (bits ^ bits >> 32);
}

/* Java's hash of the BigDecimal without the zeros that end its fraction. */
static uint32_t
hive_decimal_hash(Int128 unscaled, int scale)
{
	uint32_t hash = 0;

	for (; scale > 0 && unscaled % 10 == 0; scale--)
		unscaled /= 10;
	for (int shift = 96; shift >= 0; shift -= 32)
		hash = hash * 31 + (uint32_t) (decimal_magnitude(unscaled) >> shift);
	return (unscaled < 0 ? 0 - hash : hash) * 31 + scale;
}

static uint32_t
hive_hash(const DataType *type, Value value)
{
	uint32_t hash = 0;

	if (value.is_null || (type_is_floating(type) && value.real == 0))
		return 0;
	if (type->kind == TYPE_DECIMAL)
		return hive_decimal_hash(value.integer, type->scale);
	switch (type->storage)
	{
		case STORAGE_FLOAT:
			return load_le32(&(float){isnan(value.real) ? NAN : (float) value.real});
		case STORAGE_DOUBLE:
			return fold_halves(load_le64(&(double){isnan(value.real) ? NAN : value.real}));
		case STORAGE_INT64:
			return fold_halves((uint64_t) value.integer);
		case STORAGE_BYTES:
			for (size_t i = 0; i < value.bytes.length; i++)
				hash = hash * 31 + (uint32_t) (int8_t) value.bytes.data[i];
			return hash;
		default:
			return (uint32_t) value.integer;
	}
}

static int
choose_as_hive(const DataType *key_type, const Value *key, int total_buckets)
{
	uint32_t hash = 0;

	for (int i = 0; i < key_type->nfields; i++)
		hash = hash * 31 + hive_hash(key_type->fields[i].type, key[i]);
	return (int) (hash & INT32_MAX) % total_buckets;
}

static int
choose_only_bucket(const DataType *key_type, const Value *key, int total_buckets)
{
	return 0;
}

static bool
has_field(const DataType *row_type, bool (*test)(const DataType *))
{
	for (int i = 0; i < row_type->nfields; i++)
	{
		if (test(row_type->fields[i].type))
			return true;
	}
	return false;
}

static BucketChooser
find_chooser(const char *name, const DataType *key_type)
{
	if (key_type->nfields == 0 || has_field(key_type, type_is_nested))
		return NULL;
	if (string_equal_any_case(name, "default"))
		return choose_by_murmur;
	if (string_equal_any_case(name, "mod") && key_type->nfields == 1 &&
		type_is_integer(key_type->fields[0].type))
		return choose_by_modulo;
	if (string_equal_any_case(name, "hive") && !has_field(key_type, type_is_timestamp))
		return choose_as_hive;
	return NULL;
}

const BucketFunction *
bucket_function_of(const TableSchema *schema)
{
	const Properties *options = &schema->options;
	int64_t buckets = properties_get_integer(options, "bucket", BUCKET_UNASSIGNED);

	if (buckets <= 0 && buckets != BUCKET_POSTPONED)
		return NULL;

	StringList names = string_split(properties_get(options, "bucket-key", NULL), ',');
	BucketFunction function = {.key_type = names.count > 0 ? schema_project(schema, names)
														   : schema->key_type};

	/* Up to Paimon 0.7 an append table had one bucket by default, and needed no bucket key. */
	if (function.key_type->nfields == 0 && buckets == 1)
		function.choose = choose_only_bucket;
	else
		function.choose = find_chooser(properties_get(options, "bucket-function.type", "default"),
									   function.key_type);
	return function.choose ? mem_copy(&function, sizeof(function)) : NULL;
}

const DataType *
bucket_key_type(const BucketFunction *function)
{
	return function->key_type;
}

int
bucket_of_key(const BucketFunction *function, const Value *key, int total_buckets)
{
	require_intact(total_buckets > 0, "a table cannot have %d buckets", total_buckets);
	return function->choose(function->key_type, key, total_buckets);
}

void
buckets_of_keys(const BucketFunction *function, const KeyRows *keys, int total_buckets,
				int32_t *buckets)
{
	require_intact(total_buckets > 0, "a table cannot have %d buckets", total_buckets);
	if (total_buckets == 1)
		memset(buckets, 0, keys->count * sizeof(int32_t));
	else if (function->choose == choose_by_murmur)
	{
		hashes_of_keys(keys, (uint32_t *) buckets);
		for (int i = 0; i < keys->count; i++)
			buckets[i] = bucket_of_hash(buckets[i], total_buckets);
	}
	else
	{
		Arena *caller = arena_switch(arena_create("paimon key hashing"));

		for (int i = 0; i < keys->count; i++)
		{
			buckets[i] = function->choose(keys->type, key_rows_get(keys, i), total_buckets);
			free_keys_at(i);
		}
		arena_delete(arena_switch(caller));
	}
}

const BucketFunction *
bucket_function_of_file(const TableSchema *schema, const DataFile *file)
{
	return schema_has_primary_key(schema) && file->total_buckets > 1 && file->bucket >= 0
			   ? bucket_function_of(schema)
			   : NULL;
}

static bool
stored_key_is_misplaced(const BucketFunction *function, const TableSchema *schema,
						const DataFile *file, Bytes stored_key)
{
	const DataType *type = function->key_type;
	Value *key = mem_new_array(Value, type->nfields);

	for (int i = 0; i < type->nfields; i++)
	{
		int position = type_find_field_id(schema->key_type, type->fields[i].id);

		if (position < 0)
			return false;
		key[i] = binary_row_get(stored_key, position, type->fields[i].type);
	}
	return bucket_of_key(function, key, file->total_buckets) != file->bucket;
}

bool
file_is_misplaced(const BucketFunction *function, const TableSchema *schema, const DataFile *file)
{
	return function && (stored_key_is_misplaced(function, schema, file, file->min_key) ||
						stored_key_is_misplaced(function, schema, file, file->max_key));
}
