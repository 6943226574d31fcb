/*
 * file_index_write.c
 *	  Building the bloom filter and bitmap indexes that a table's options ask for.
 *
 * "file-index.KIND.columns" lists the columns, and "file-index.KIND.COLUMN.SETTING"
 * tunes one index.  A header says where in the result each index is.
 */
#include "spec/file_index_write.h"

#include <stdlib.h>

#include "base/error.h"
#include "spec/bitmap_index.h"
#include "spec/file_index_format.h"

#define OPTION_PREFIX "file-index."
#define DEFAULT_BLOOM_ITEMS 1000000
#define DEFAULT_FALSE_POSITIVES 0.1

typedef struct BuiltIndex
{
	const char *column;
	const char *kind;
	size_t start; /* among the bodies */
	size_t length;
} BuiltIndex;

typedef struct Container
{
	BuiltIndex *indexes; /* those of a column are adjacent */
	int count;
	ByteBuffer bodies;
} Container;

static StringList
indexed_columns(const Properties *options, const char *kind)
{
	return string_split(
		properties_get(options, string_format(OPTION_PREFIX "%s.columns", kind), NULL), ',');
}

static const char *
setting(const Properties *options, const char *kind, const Field *field, const char *name)
{
	return properties_get(options, string_format(OPTION_PREFIX "%s.%s.%s", kind, field->name, name),
						  "");
}

static bool
can_index(const char *kind, const DataType *type)
{
	if (type_is_nested(type) || type->kind == TYPE_DECIMAL ||
		(type->storage == STORAGE_BYTES && !type_is_string(type) && !type_is_binary(type)))
		return false;
	return string_equal(kind, BLOOM_INDEX) ? type->kind != TYPE_BOOLEAN : !type_is_binary(type);
}

/* "m[k]" stands for one key of a map. */
static const char *
without_key(const char *name)
{
	return string_of_bytes(bytes_of(name, strcspn(name, "[")));
}

static void
check_listed_columns(const Property *option, const char *kind, const DataType *row_type)
{
	StringList names = string_split(option->value, ',');
	bool is_ours = string_equal(kind, BLOOM_INDEX) || string_equal(kind, BITMAP_INDEX);

	if (names.count == 0)
		fail(FAIL_BAD_ARGUMENT, "table option \"%s\" names no column", option->key);
	for (int i = 0; i < names.count; i++)
	{
		const char *name = without_key(names.items[i]);
		bool has_key = !string_equal(name, names.items[i]);
		int position = type_find_field(row_type, name);

		if (position < 0)
			fail(FAIL_BAD_ARGUMENT, "column \"%s\" named in table option \"%s\" does not exist",
				 name, option->key);

		const DataType *type = row_type->fields[position].type;

		if (has_key ? type->kind != TYPE_MAP : is_ours && !can_index(kind, type))
			fail(FAIL_BAD_ARGUMENT, "column \"%s\" of type %s cannot be in table option \"%s\"",
				 names.items[i], type_name(type), option->key);
	}
}

static void
require_listed(const Properties *options, const char *key, const char *kind, const char *column)
{
	StringList names = indexed_columns(options, kind);

	for (int i = 0; i < names.count; i++)
	{
		if (string_equal(without_key(names.items[i]), without_key(column)))
			return;
	}
	fail(FAIL_BAD_ARGUMENT,
		 "table option \"%s\" needs column \"%s\" in \"" OPTION_PREFIX "%s.columns\"", key, column,
		 kind);
}

void
file_index_check_options(const Properties *options, const DataType *row_type)
{
	for (int i = 0; i < options->count; i++)
	{
		const Property *option = &options->items[i];
		StringList parts = string_split(string_after(option->key, OPTION_PREFIX), '.');

		if (parts.count == 2 && string_equal(parts.items[1], "columns"))
			check_listed_columns(option, parts.items[0], row_type);
		else if (parts.count == 3)
			require_listed(options, option->key, parts.items[0], parts.items[1]);
	}
}

/* A file with fewer rows than the options expect gets a smaller filter, which is as good. */
static Bytes
build_bloom_filter(const Properties *options, const Field *field, int64_t row_count,
				   BatchReader *rows)
{
	double rate = strtod(setting(options, BLOOM_INDEX, field, "fpp"), NULL);
	int64_t items;

	if (!(rate > 0 && rate < 1))
		rate = DEFAULT_FALSE_POSITIVES;
	if (!text_parse_integer(setting(options, BLOOM_INDEX, field, "items"), &items))
		items = DEFAULT_BLOOM_ITEMS;
	items = GREATER(LESSER(items, row_count), 1);

	double wanted = (double) items * -log(rate) / (M_LN2 * M_LN2) / 8;
	size_t size = (size_t) fmin(wanted, MAX_INDEX_BYTES / 2.0) + 1;
	long best = lround((double) size * 8 / (double) items * M_LN2);
	uint32_t hashes = (uint32_t) GREATER(LESSER(best, MAX_BLOOM_HASHES), 1);
	uint8_t *filter = mem_alloc_zero(4 + size);

	store_be32(filter, hashes);
	while (batch_next(rows))
	{
		const Vector *column = batch_column(rows, 0);

		for (int row = 0; row < rows->nrows; row++)
		{
			if (vector_is_null(column, row))
				continue;

			uint64_t hash = bloom_hash(field->type, vector_get(column, row));

			for (uint32_t i = 1; i <= hashes; i++)
			{
				size_t bit = bloom_bit(hash, i, size);

				filter[4 + bit / 8] |= 1 << (bit % 8);
			}
		}
	}
	return bytes_of(filter, 4 + size);
}

static void
add_index(Container *container, const Properties *options, const char *kind, const Field *field,
		  IndexedFile file)
{
	bool is_bloom = string_equal(kind, BLOOM_INDEX);

	/* Whoever asks for version 1 has readers that know no other. */
	if (!is_bloom && string_equal(setting(options, kind, field, "version"), "1"))
		return;

	Arena *scratch = arena_create("paimon file index");
	Arena *caller = arena_switch(scratch);
	BatchReader *rows = file.read(file.arg, type_row(field, 1));
	Bytes body = is_bloom ? build_bloom_filter(options, field, file.row_count, rows)
						  : bitmap_index_build(rows);

	arena_switch(caller);
	if (body.length > 0 && container->bodies.length + body.length <= MAX_INDEX_BYTES)
	{
		*array_push(container->indexes, container->count) =
			(BuiltIndex){field->name, kind, container->bodies.length, body.length};
		buffer_append(&container->bodies, body);
	}
	arena_delete(scratch);
}

/* The header has names in Java's modified UTF-8, which is plain below U+10000. */
static bool
has_plain_name(const Field *field)
{
	size_t length = 0;

	while (field->name[length] != '\0' && (uint8_t) field->name[length] < 0xF0)
		length++;
	return field->name[length] == '\0' && length <= UINT16_MAX;
}

static void
append_name(ByteBuffer *output, const char *name)
{
	store_be16(buffer_extend(output, 2), (uint16_t) strlen(name));
	buffer_append_string(output, name);
}

/* Offsets count from the start of the header, so it is made twice: first to learn its size. */
static ByteBuffer
make_header(const Container *container, size_t size)
{
	ByteBuffer header = {0};
	uint32_t ncolumns = 0;

	store_be64(buffer_extend(&header, 8), INDEX_MAGIC);
	append_be32(&header, INDEX_VERSION);
	append_be32(&header, (int64_t) size);
	buffer_extend(&header, 4);
	for (int i = 0; i < container->count; ncolumns++)
	{
		const char *column = container->indexes[i].column;
		int end = i;

		while (end < container->count && container->indexes[end].column == column)
			end++;
		append_name(&header, column);
		append_be32(&header, end - i);
		for (; i < end; i++)
		{
			append_name(&header, container->indexes[i].kind);
			append_be32(&header, (int64_t) (size + container->indexes[i].start));
			append_be32(&header, (int64_t) container->indexes[i].length);
		}
	}
	store_be32(header.data + PREAMBLE_SIZE, ncolumns);
	append_be32(&header, 0); /* the length of what later versions may add */
	return header;
}

Bytes
file_index_build(const Properties *options, const DataType *row_type, IndexedFile file)
{
	static const char *const kinds[] = {BLOOM_INDEX, BITMAP_INDEX};
	StringList names[] = {indexed_columns(options, kinds[0]), indexed_columns(options, kinds[1])};
	Container container = {0};

	for (int i = 0; i < row_type->nfields; i++)
	{
		const Field *field = &row_type->fields[i];

		for (int j = 0; j < COUNT_OF(kinds); j++)
		{
			if (string_list_find(names[j], field->name) >= 0 && can_index(kinds[j], field->type) &&
				has_plain_name(field))
				add_index(&container, options, kinds[j], field, file);
		}
	}
	if (container.count == 0)
		return bytes_of_string("");

	ByteBuffer output = make_header(&container, make_header(&container, 0).length);

	buffer_append(&output, buffer_bytes(&container.bodies));
	return buffer_bytes(&output);
}
