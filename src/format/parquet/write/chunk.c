/*
 * chunk.c
 *	  Encodes a column's values as version 1 data pages.
 *
 * A chunk starts with a dictionary.  It goes over to the PLAIN encoding for
 * good if the first page gains nothing, or once the dictionary is full.
 */
#include "format/parquet/write/chunk.h"

#include "base/bounds.h"
#include "base/cursor.h"
#include "format/parquet/write/runs.h"

/* A page ends with the row that reaches either. */
#define PAGE_ROWS (10 * BATCH_ROWS)
#define PAGE_BYTES ((size_t) MIB)

#define DICTIONARY_BYTES ((size_t) MIB)

/* So long a string is compressed from where it is, without a copy, and so without a dictionary. */
#define LONG_VALUE_BYTES (4 * PAGE_BYTES)

#define LENGTH_BYTES sizeof(uint32_t)

ChunkWriter *
chunk_create(const LayoutNode *column, const WriteOptions *options)
{
	ChunkWriter *chunk = mem_new(ChunkWriter);
	Storage storage = column->type->storage;

	chunk->column = column;
	chunk->arena = arena_current();
	chunk->zstd_level = options->zstd_level;
	chunk->page_rows = options->page_rows > 0 ? options->page_rows : PAGE_ROWS;
	chunk->is_coding = storage != STORAGE_BOOLEAN && storage != STORAGE_INT128;
	if (chunk->is_coding)
		chunk->dictionary = dictionary_create(column->width);
	chunk->extremes = extremes_create(column->type);
	chunk->page.extremes = extremes_create(column->type);
	chunk->page.definitions = buffer_create(0);
	chunk->page.repetitions = buffer_create(0);
	chunk->page.values = buffer_create(0);
	return chunk;
}

/* Compresses a page, and keeps it with its header. */
static PageBytes
store_page(ChunkWriter *chunk, PageType type, int count, Bytes contents)
{
	Bytes pieces[] = {contents, chunk->page.long_value};
	size_t length = contents.length + chunk->page.long_value.length;
	Arena *outer = arena_switch(chunk->arena);
	Bytes compressed = writer_compress(pieces, COUNT_OF(pieces), chunk->zstd_level);
	bool is_data = type == PAGE_DATA;
	ThriftOut out = {0};

	arena_switch(outer);
	put_int32(&out, 1, type);
	put_int32(&out, 2, (int32_t) length);
	put_int32(&out, 3, (int32_t) compressed.length);
	begin_struct(&out, is_data ? 5 : 7);
	put_int32(&out, 1, count);
	put_int32(&out, 2, is_data && !chunk->is_coding ? ENCODING_PLAIN : ENCODING_PLAIN_DICTIONARY);
	if (is_data)
	{
		put_int32(&out, 3, ENCODING_RLE); /* of definition levels */
		put_int32(&out, 4, ENCODING_RLE); /* of repetition levels */
	}
	end_struct(&out);

	Bytes header = thrift_out_finish(&out);

	arena_switch(chunk->arena);

	PageBytes page = {bytes_copy(header), compressed};

	arena_switch(outer);
	chunk->stored_size += (int64_t) page_length(page);
	chunk->uncompressed_size += (int64_t) (header.length + length);
	return page;
}

static Bytes
encode_page(const ChunkWriter *chunk)
{
	const LayoutNode *column = chunk->column;
	const OpenPage *page = &chunk->page;
	ByteBuffer contents = buffer_create(page->values.length + page->nentries / 4);

	if (column->repetition_level > 0)
		runs_encode_levels(&contents, buffer_bytes(&page->repetitions), column->repetition_level);
	if (column->definition_level > 0)
		runs_encode_levels(&contents, buffer_bytes(&page->definitions), column->definition_level);

	if (chunk->is_coding)
	{
		int width = bit_width(chunk->dictionary->count - 1);

		buffer_append_byte(&contents, (uint8_t) width);
		runs_encode_codes(&contents, (const uint32_t *) page->values.data,
						  page->nentries - page->null_count, width);
	}
	else if (column->physical == PHYSICAL_BOOLEAN)
		runs_pack_booleans(&contents, buffer_bytes(&page->values));
	else
		buffer_append(&contents, buffer_bytes(&page->values));
	return buffer_bytes(&contents);
}

static bool
dictionary_pays(const ChunkWriter *chunk)
{
	const OpenPage *page = &chunk->page;
	size_t bits =
		(size_t) (page->nentries - page->null_count) * bit_width(chunk->dictionary->count);

	return chunk->dictionary->plain.length + bits / 8 < page->plain_size;
}

/* Puts the values of the first page in the place of their codes. */
static void
abandon_dictionary(ChunkWriter *chunk)
{
	OpenPage *page = &chunk->page;
	const uint32_t *codes = mem_copy(page->values.data, page->values.length);

	page->values.length = 0;
	for (int i = 0; i < page->nentries - page->null_count; i++)
		buffer_append(&page->values, dictionary_entry(chunk->dictionary, codes[i]));
	dictionary_close(chunk->dictionary);
	mem_free(chunk->dictionary->plain.data);
	chunk->dictionary = NULL;
	chunk->is_coding = false;
}

static void
note_page(ChunkWriter *chunk, PageBytes bytes)
{
	const OpenPage *page = &chunk->page;
	Arena *outer = arena_switch(chunk->arena);
	StoredPage *stored = array_push(chunk->pages, chunk->npages);

	stored->bytes = bytes;
	stored->first_row = chunk->nrows;
	stored->null_count = page->null_count;
	stored->all_null = page->null_count == page->nentries;
	stored->has_bounds = extremes_to_bounds(&page->extremes, chunk->column, &stored->bounds);
	arena_switch(outer);

	chunk->ncoded_pages += chunk->is_coding;
	chunk->nrows += page->nrows;
	chunk->nentries += page->nentries;
	chunk->null_count += page->null_count;
	extremes_merge(&chunk->extremes, &page->extremes);
}

/* The open page must be empty. */
static void
stop_coding(ChunkWriter *chunk)
{
	if (chunk->npages == 0)
		abandon_dictionary(chunk);
	else
		dictionary_close(chunk->dictionary);
	chunk->is_coding = false;
}

static void
end_page(ChunkWriter *chunk)
{
	OpenPage *page = &chunk->page;
	Arena *outer = arena_switch(arena_create("paimon_fdw page encoding"));

	check_interrupts();
	if (chunk->is_coding && chunk->npages == 0 && !dictionary_pays(chunk))
		abandon_dictionary(chunk);
	note_page(chunk, store_page(chunk, PAGE_DATA, page->nentries, encode_page(chunk)));
	arena_delete(arena_switch(outer));

	page->nrows = page->nentries = page->null_count = 0;
	page->plain_size = 0;
	page->long_value = (Bytes){0};
	page->definitions.length = page->repetitions.length = page->values.length = 0;
	extremes_clear(&page->extremes);
	if (chunk->is_coding && chunk->dictionary->plain.length >= DICTIONARY_BYTES)
		stop_coding(chunk);
}

static ALWAYS_INLINE int
gather_items(const Vector *vector, Entries entries, size_t size, uint8_t *target)
{
	const uint8_t *source = vector->values;
	const uint32_t *codes = vector->codes;
	int count = 0;

	for (int i = 0; i < entries.count; i++)
	{
		int32_t row = entries.rows[i];

		if (row != NO_VALUE)
			memcpy(target + count++ * size, source + (codes ? codes[row] : (uint32_t) row) * size,
				   size);
	}
	return count;
}

/* Copies the values that are present into an array, and returns their number. */
static int
gather(const Vector *vector, Entries entries, size_t size, void *target)
{
	switch (size)
	{
		case 1:
			return gather_items(vector, entries, 1, target);
		case 4:
			return gather_items(vector, entries, 4, target);
		case 8:
			return gather_items(vector, entries, 8, target);
		default:
			return gather_items(vector, entries, 16, target);
	}
}

static void
append_levels(ChunkWriter *chunk, Entries entries)
{
	OpenPage *page = &chunk->page;
	uint8_t present = (uint8_t) chunk->column->definition_level;

	if (entries.repetitions)
		buffer_append(&page->repetitions, bytes_of(entries.repetitions, entries.count));
	if (present == 0)
		return;

	uint8_t *levels = buffer_extend(&page->definitions, entries.count);

	memset(levels, present, entries.count);
	for (int i = 0; entries.definitions && i < entries.count; i++)
		levels[i] = entries.rows[i] == NO_VALUE ? entries.definitions[i] : present;
}

static size_t
plain_size_of_strings(const Bytes *values, int count)
{
	size_t size = count * LENGTH_BYTES;

	for (int i = 0; i < count; i++)
		size += values[i].length;
	return size;
}

/* Bounds need to see each distinct value once, which is cheaper than comparing them all. */
static void
add_distinct_extremes(ChunkWriter *chunk, Bytes *values, const uint32_t *codes, int count)
{
	bool *seen = mem_new_array(bool, chunk->dictionary->count);
	int ndistinct = 0;

	for (int i = 0; i < count; i++)
	{
		values[ndistinct] = values[i];
		ndistinct += !seen[codes[i]];
		seen[codes[i]] = true;
	}
	extremes_add(&chunk->page.extremes, values, ndistinct);
	mem_free(seen);
}

static uint32_t *
append_codes(ChunkWriter *chunk, const void *values, int count)
{
	uint32_t *codes = (uint32_t *) buffer_extend(&chunk->page.values, count * sizeof(uint32_t));

	dictionary_encode(chunk->dictionary, values, count, codes);
	return codes;
}

static void
append_strings(ChunkWriter *chunk, Bytes *values, int count)
{
	size_t size = plain_size_of_strings(values, count);

	chunk->page.plain_size += size;
	if (chunk->is_coding)
	{
		add_distinct_extremes(chunk, values, append_codes(chunk, values, count), count);
		return;
	}

	/* The page then ends at once, while the value is still there. */
	bool ends_long = count > 0 && values[count - 1].length >= LONG_VALUE_BYTES;

	if (ends_long)
		chunk->page.long_value = values[count - 1];

	uint8_t *target = buffer_extend(&chunk->page.values, size - chunk->page.long_value.length);

	for (int i = 0; i < count; i++)
	{
		store_le32(target, (uint32_t) values[i].length);
		if (ends_long && i == count - 1)
			break;
		if (values[i].length > 0)
			memcpy(target + LENGTH_BYTES, values[i].data, values[i].length);
		target += LENGTH_BYTES + values[i].length;
	}
	extremes_add(&chunk->page.extremes, values, count);
}

static void
append_numbers(ChunkWriter *chunk, const void *values, int count)
{
	const void *stored = layout_stored_values(chunk->column, values, count);
	size_t size = (size_t) count * chunk->column->width;

	chunk->page.plain_size += size;
	if (chunk->is_coding)
		append_codes(chunk, stored, count);
	else
		buffer_append(&chunk->page.values, bytes_of(stored, size));
	extremes_add(&chunk->page.extremes, values, count);
}

static void
append_to_page(ChunkWriter *chunk, const Vector *vector, Entries entries)
{
	size_t size = storage_width(chunk->column->type->storage);
	void *values = mem_alloc(size_of_array(entries.count, size));
	int count = gather(vector, entries, size, values);

	append_levels(chunk, entries);
	if (chunk->column->physical == PHYSICAL_BYTE_ARRAY)
		append_strings(chunk, values, count);
	else
		append_numbers(chunk, values, count);
	chunk->page.nentries += entries.count;
	chunk->page.null_count += entries.count - count;
	mem_free(values);
}

/* Levels count too, or lists of NULLs would never fill a page. */
static size_t
page_load(const OpenPage *page)
{
	return page->plain_size + page->repetitions.length;
}

/* How many of the entries the open page should take, and how many rows they are. */
static int
entries_that_fit(const ChunkWriter *chunk, const Vector *vector, Entries entries, int *nrows)
{
	int room = chunk->page_rows - chunk->page.nrows;
	size_t width = chunk->column->width;
	size_t load = page_load(&chunk->page);
	int rows = 0;
	int count = 0;

	if (width > 0 && !entries.repetitions)
		return *nrows = LESSER(entries.count, room);

	for (; count < entries.count; count++)
	{
		bool starts_row = !entries.repetitions || entries.repetitions[count] == 0;
		int32_t row = entries.rows[count];

		if (starts_row && (rows == room || load >= PAGE_BYTES))
			break;
		rows += starts_row;
		load += entries.repetitions != NULL;
		if (row != NO_VALUE)
			load += width > 0 ? width : LENGTH_BYTES + VECTOR_AT(Bytes, vector, row).length;
	}
	*nrows = rows;
	return count;
}

static bool
has_long_value(const ChunkWriter *chunk, const Vector *vector, Entries entries)
{
	for (int i = 0; chunk->column->width == 0 && i < entries.count; i++)
	{
		if (entries.rows[i] != NO_VALUE &&
			VECTOR_AT(Bytes, vector, entries.rows[i]).length >= LONG_VALUE_BYTES)
			return true;
	}
	return false;
}

void
chunk_append(ChunkWriter *chunk, const Vector *vector, Entries entries)
{
	if (chunk->is_coding && has_long_value(chunk, vector, entries))
	{
		if (chunk->page.nentries > 0)
			end_page(chunk);
		if (chunk->is_coding)
			stop_coding(chunk);
	}
	while (entries.count > 0)
	{
		Entries part = entries;
		int nrows;

		part.count = entries_that_fit(chunk, vector, entries, &nrows);
		append_to_page(chunk, vector, part);
		chunk->page.nrows += nrows;
		if (chunk->page.nrows == chunk->page_rows || page_load(&chunk->page) >= PAGE_BYTES)
			end_page(chunk);

		entries.count -= part.count;
		entries.rows += part.count;
		if (entries.definitions)
			entries.definitions += part.count;
		if (entries.repetitions)
			entries.repetitions += part.count;
	}
}

int64_t
chunk_size(const ChunkWriter *chunk)
{
	size_t open = chunk->page.values.length;

	if (chunk->is_coding)
		open = open * bit_width(chunk->dictionary->count) / 32;
	if (chunk->dictionary)
		open += chunk->dictionary->plain.length;
	return chunk->stored_size + (int64_t) open;
}

void
chunk_finish(ChunkWriter *chunk)
{
	if (chunk->page.nentries > 0)
		end_page(chunk);
	if (chunk->dictionary)
		chunk->dictionary_page = store_page(chunk, PAGE_DICTIONARY, (int) chunk->dictionary->count,
											buffer_bytes(&chunk->dictionary->plain));
}
