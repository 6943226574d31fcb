/*
 * column.c
 *	  Reading one Parquet column, forwards, through one chunk after another.
 *
 * A page is a run of entries, each with a repetition and a definition level,
 * and with a value if the second is at its maximum.  Outside lists an entry is
 * a row.  Entries are taken in pieces of at most BATCH_ROWS from one page.
 */
#include "format/parquet/column.h"

#include "base/bounds.h"
#include "base/memory.h"
#include "format/parquet/output.h"
#include "format/parquet/page.h"
#include "format/parquet/page_index.h"
#include "format/parquet/values.h"

/* Values are converted one by one if fewer than one in this many are selected. */
#define SPARSE_RATIO 32

typedef struct Dictionary
{
	Page page;
	bool found;
	bool loaded;
	ByteBuffer stored; /* the page, if the entries point into it */
	ByteBuffer converted;
	Vector entries;
} Dictionary;

struct ColumnReader
{
	const SchemaNode *node;
	int slot_level;
	Converter converter;
	Arena *arena;

	ColumnChunk chunk;
	int64_t chunk_rows;
	int64_t row; /* the next to start */
	PageReader pages;
	Dictionary dictionary;

	Page page;
	int page_left; /* entries */
	bool page_loaded;
	ByteBuffer page_bytes;
	RleDecoder repetition;
	RleDecoder definition;
	ValueDecoder values;

	/* In a list, the end of a row shows only in the repetition level that follows it. */
	ByteBuffer lookahead;
	ByteCursor upcoming;
	Arena *index_arena; /* NULL until the chunk's index is wanted */
	PageIndex index;
	int index_position;

	ColumnOutput output;
	ByteBuffer repetition_levels;
	ByteBuffer definition_levels;
};

ColumnReader *
column_reader_create(InputFile *file, const SchemaNode *node, const DataType *type, int slot_level)
{
	ColumnReader *reader = mem_new(ColumnReader);

	reader->node = node;
	reader->slot_level = slot_level;
	reader->converter = converter_create(node, type);
	reader->arena = arena_current();
	reader->pages = page_reader_create(file);
	reader->dictionary.stored = buffer_create(0);
	reader->dictionary.converted = buffer_create(0);
	reader->page_bytes = buffer_create(0);
	reader->values = value_decoder_create(node);
	reader->lookahead = buffer_create(0);
	reader->output = output_create(type);
	reader->repetition_levels = buffer_create(0);
	reader->definition_levels = buffer_create(0);
	return reader;
}

const Converter *
column_reader_converter(const ColumnReader *reader)
{
	return &reader->converter;
}

void
column_reader_start(ColumnReader *reader, const ColumnChunk *chunk, int64_t nrows)
{
	require_intact(reader->node->repetition_level > 0 || chunk->nvalues == nrows,
				   "a Parquet column chunk has more values than its row group has rows");
	reader->chunk = *chunk;
	reader->chunk_rows = nrows;
	reader->row = 0;
	reader->dictionary.found = false;
	reader->dictionary.loaded = false;
	reader->page_left = 0;
	if (reader->index_arena)
		arena_delete(reader->index_arena);
	reader->index_arena = NULL;
	page_reader_start(&reader->pages, chunk);
	output_begin(&reader->output);
}

/* Reads headers as far as the next page that has entries; false at the end of the chunk. */
static bool
find_page(ColumnReader *reader)
{
	Page *page = &reader->page;

	while (reader->page_left == 0)
	{
		if (!page_reader_next(&reader->pages, page))
			return false;
		if (page->type == PAGE_DICTIONARY)
		{
			require_intact(!reader->dictionary.found,
						   "a Parquet column chunk has two dictionaries");
			reader->dictionary.found = true;
			reader->dictionary.page = *page;
		}
		else if (page_holds_data(page))
		{
			reader->page_left = page->nvalues;
			reader->page_loaded = false;
		}
	}
	return true;
}

static void
require_page(ColumnReader *reader)
{
	require_intact(find_page(reader), "a Parquet column chunk ends before its row group does");
}

/* May use the buffer of the data page, and so comes before that is loaded. */
static void
load_dictionary(ColumnReader *reader)
{
	Dictionary *dictionary = &reader->dictionary;
	const Converter *converter = &reader->converter;
	const Page *page = &dictionary->page;
	bool keep_page = !converter->kernel || converter->type->storage == STORAGE_BYTES;
	Bytes stored = page_reader_load(&reader->pages, page,
									keep_page ? &dictionary->stored : &reader->page_bytes);
	size_t min_entry_bits = reader->node->physical == PHYSICAL_BOOLEAN ? 1
							: reader->node->physical == PHYSICAL_BYTE_ARRAY
								? 32
								: converter->source_width * 8;

	require_intact(
		(size_t) page->nvalues <= stored.length * 8 / min_entry_bits &&
			(page->encoding == ENCODING_PLAIN || page->encoding == ENCODING_PLAIN_DICTIONARY),
		"invalid Parquet dictionary page");
	value_decoder_start(&reader->values, ENCODING_PLAIN, stored);

	bool in_place = !converter->kernel && converter->source_width % 4 == 0 &&
					converter->type->storage != STORAGE_BYTES;
	void *entries =
		in_place ? dictionary->stored.data
				 : buffer_reserve(&dictionary->converted, page->nvalues * converter->target_width);

	converter_run(
		converter,
		value_decoder_read(&reader->values, page->nvalues, converter->kernel ? NULL : entries),
		page->nvalues, entries);
	dictionary->entries = (Vector){
		.type = converter->type,
		.length = page->nvalues,
		.values = entries,
		.dictionary_id = dictionary_new_id(),
	};
	dictionary->loaded = true;
}

const Vector *
column_reader_dictionary(ColumnReader *reader, int64_t max_entries)
{
	require_page(reader);
	if (!reader->dictionary.found || reader->dictionary.page.nvalues > max_entries)
		return NULL;
	if (!reader->dictionary.loaded)
		load_dictionary(reader);
	return &reader->dictionary.entries;
}

/* The deprecated encoding of levels fills each byte from the top; this turns it round in place. */
static void
reverse_packed_levels(uint8_t *packed, int64_t count, int width)
{
	for (; count > 0; count -= 8, packed += width)
	{
		uint64_t stored = load_be64(packed);
		uint64_t reversed = 0;

		for (int i = 0; i < 8; i++)
			reversed |= stored << (i * width) >> (64 - width) << (i * width);
		memcpy(packed, &reversed, (LESSER(count, 8) * width + 7) / 8);
	}
}

static RleDecoder
start_levels(const Page *page, ByteCursor *input, int max_level, int32_t encoding, int32_t size)
{
	int width = max_level == 0 ? 0 : 32 - __builtin_clz(max_level);

	if (page->type == PAGE_DATA_V2 || width == 0)
		return rle_over(cursor_take(input, size), width);
	if (encoding == ENCODING_RLE)
	{
		uint32_t stored_size = cursor_le32(input);

		return rle_over(cursor_take(input, stored_size), width);
	}
	require_intact(encoding == ENCODING_BIT_PACKED, "invalid encoding of levels in a Parquet page");

	Bytes packed = cursor_take(input, ((uint64_t) page->nvalues * width + 7) / 8);

	reverse_packed_levels((uint8_t *) packed.data, page->nvalues, width);
	return rle_over_packed(packed, width);
}

static void
load_page(ColumnReader *reader)
{
	const Page *page = &reader->page;

	if (reader->page_loaded)
		return;
	output_leave_page(&reader->output);
	if (encoding_uses_dictionary(page->encoding) && reader->dictionary.found &&
		!reader->dictionary.loaded)
		load_dictionary(reader);

	ByteCursor input = cursor_over(page_reader_load(&reader->pages, page, &reader->page_bytes));

	reader->repetition = start_levels(page, &input, reader->node->repetition_level,
									  page->repetition_encoding, page->repetition_size);
	reader->definition = start_levels(page, &input, reader->node->definition_level,
									  page->definition_encoding, page->definition_size);
	value_decoder_start(&reader->values, page->encoding, cursor_take_rest(&input));
	reader->upcoming = (ByteCursor){0};
	reader->page_loaded = true;
}

/*
 * Consumes the definition levels of a piece and returns how many values it
 * has.  If that is one for each entry, the levels may not have been stored.
 */
static int
take_definitions(ColumnReader *reader, int count, uint8_t *levels)
{
	int max_level = reader->node->definition_level;
	int npresent = 0;

	reader->page_left -= count;
	if (max_level == 0 || rle_skip_repeats(&reader->definition, count, max_level))
		return count;
	require_intact(rle_read_bytes(&reader->definition, count, levels) <= max_level,
				   "invalid definition level in a Parquet page");
	for (int i = 0; i < count; i++)
		npresent += levels[i] == max_level;
	return npresent;
}

static void
skip_piece(ColumnReader *reader, int count)
{
	uint8_t levels[BATCH_ROWS + BUFFER_PADDING];

	check_interrupts();
	value_decoder_skip(&reader->values, take_definitions(reader, count, levels));
}

/* Adds the null flags of a piece to the output, and returns how many slots it has. */
static int
mark_nulls(ColumnReader *reader, const uint8_t *levels, int count, int npresent)
{
	int max_level = reader->node->definition_level;
	int slot_level = reader->slot_level;
	int nslots = count;

	for (int i = 0; slot_level > 0 && i < count; i++)
		nslots -= levels[i] < slot_level;
	if (nslots == npresent)
		return nslots;

	uint8_t *nulls = output_null_room(&reader->output, nslots);

	for (int i = 0; i < count; i++)
	{
		*nulls = levels[i] != max_level;
		nulls += levels[i] >= slot_level;
	}
	return nslots;
}

static void
add_codes(ColumnReader *reader, int nslots, int npresent)
{
	const Dictionary *dictionary = &reader->dictionary;
	uint32_t greatest =
		rle_read(&reader->values.runs, npresent, output_code_room(&reader->output, nslots));

	require_intact(dictionary->loaded && greatest < (uint32_t) dictionary->entries.length,
				   "a Parquet page refers to an entry that its dictionary lacks");
	output_add_codes(&reader->output, &dictionary->entries, nslots, npresent);
}

/* The selection, whose rows count from the start of the output, may hold only this piece's. */
static void
add_values(ColumnReader *reader, int nslots, int npresent, Selection wanted, bool is_whole_batch)
{
	const Converter *converter = &reader->converter;
	ColumnOutput *output = &reader->output;
	uint8_t *room = output_value_room(output, nslots);
	const uint8_t *source =
		value_decoder_read(&reader->values, npresent, converter->kernel ? NULL : room);

	if (!converter->kernel && is_whole_batch && npresent == nslots &&
		(uintptr_t) source % LESSER(converter->target_width, 8) == 0)
	{
		output_borrow(output, source, nslots);
		return;
	}

	if (converter->kernel && wanted.rows && npresent == nslots &&
		wanted.count < nslots / SPARSE_RATIO)
	{
		memset(room, 0, nslots * converter->target_width);
		for (int i = 0; i < wanted.count; i++)
		{
			size_t slot = wanted.rows[i] - output->vector.length;

			converter->kernel(converter, source + slot * converter->source_width, 1,
							  room + slot * converter->target_width);
		}
	}
	else
		converter_run(converter, source, npresent, room);
	output_add_values(output, nslots, npresent);
}

/* Adds a piece to the output.  Returns whether its levels were stored, as for take_definitions. */
static bool
read_piece(ColumnReader *reader, int count, uint8_t *levels, Selection wanted, bool is_whole_batch)
{
	int npresent = take_definitions(reader, count, levels);
	int nslots = npresent == count ? count : mark_nulls(reader, levels, count, npresent);

	if (npresent == 0)
		output_add_blanks(&reader->output, nslots);
	else if (encoding_uses_dictionary(reader->page.encoding))
		add_codes(reader, nslots, npresent);
	else
		add_values(reader, nslots, npresent, wanted, is_whole_batch);
	return npresent < count;
}

/* Outside lists: passes over the pages before the one that holds the row. */
static void
skip_pages_before(ColumnReader *reader, int64_t row)
{
	for (require_page(reader); row - reader->row >= reader->page_left; require_page(reader))
	{
		reader->row += reader->page_left;
		reader->page_left = 0;
	}
}

static void
seek_flat(ColumnReader *reader, int64_t row)
{
	skip_pages_before(reader, row);
	load_page(reader);
	while (reader->row < row)
	{
		int count = (int) LESSER(row - reader->row, BATCH_ROWS);

		skip_piece(reader, count);
		reader->row += count;
	}
}

/* The part of a selection, from that position in it, whose rows are below the end. */
static Selection
selection_below(Selection selection, int from, int end)
{
	int count = selection.count;

	if (!selection.rows)
		return (Selection){NULL, LESSER(count, end) - from};
	if (selection.rows[count - 1] >= end)
	{
		for (count = from; selection.rows[count] < end;)
			count++;
	}
	return (Selection){selection.rows + from, count - from};
}

const Vector *
column_reader_read(ColumnReader *reader, int64_t first_row, int nrows, Selection selection)
{
	ColumnOutput *output = &reader->output;
	uint8_t levels[BATCH_ROWS + BUFFER_PADDING];

	output_begin(output);
	for (int done = 0; done < selection.count;)
	{
		/* Take all that the page has of the batch: a whole piece needs no copying. */
		skip_pages_before(reader, first_row + selection_row(selection, done));
		seek_flat(reader, GREATER(reader->row, first_row));

		int start = (int) (reader->row - first_row);
		int count = LESSER(nrows - start, reader->page_left);
		Selection wanted = selection_below(selection, done, start + count);

		output_add_blanks(output, start - output->vector.length);
		read_piece(reader, count, levels, wanted, count == nrows);
		reader->row += count;
		done += wanted.count;
	}
	output_add_blanks(output, nrows - output->vector.length);
	return output_finish(output);
}

/*
 * Claims the next piece that starts no row from end_row on, and returns its
 * repetition levels: none if every row before that one is complete.
 */
static Bytes
take_repetitions(ColumnReader *reader, int64_t end_row)
{
	ByteCursor *upcoming = &reader->upcoming;

	if (!find_page(reader) && reader->row == reader->chunk_rows)
		return bytes_of(NULL, 0);
	require_page(reader);
	load_page(reader);
	if (cursor_remaining(upcoming) == 0)
	{
		int count = LESSER(reader->page_left, BATCH_ROWS);
		uint8_t *levels = buffer_reserve(&reader->lookahead, count);

		require_intact(rle_read_bytes(&reader->repetition, count, levels) <=
						   reader->node->repetition_level,
					   "invalid repetition level in a Parquet page");
		*upcoming = cursor_over(bytes_of(levels, count));
	}

	const uint8_t *level = upcoming->next;
	int64_t row = reader->row;

	for (; level < upcoming->end && row + (*level == 0) <= end_row; level++)
		row += *level == 0;
	reader->row = row;
	return cursor_take(upcoming, level - upcoming->next);
}

/* Only the offset index tells how many rows a page of a list holds without decoding it. */
static void
jump_towards(ColumnReader *reader, int64_t row)
{
	if (!reader->index_arena)
	{
		Arena *caller = arena_switch(reader->arena);

		reader->index_arena = arena_create("paimon parquet page index");
		arena_switch(reader->index_arena);
		reader->index = page_index_load(reader->pages.file, &reader->chunk, reader->chunk_rows);
		reader->index_position = 0;
		arena_switch(caller);
	}

	const IndexedPage *page = NULL;

	while (reader->index_position < reader->index.npages &&
		   reader->index.pages[reader->index_position].first_row <= row)
		page = &reader->index.pages[reader->index_position++];

	/* This also finds the dictionary, which the jump would miss. */
	require_page(reader);
	if (page && page->offset >= reader->pages.next && page->first_row > reader->row)
	{
		reader->pages.next = page->offset;
		reader->row = page->first_row;
		reader->page_left = 0;
	}
}

static void
seek_in_lists(ColumnReader *reader, int64_t row)
{
	if (reader->row == row)
		return;
	jump_towards(reader, row);
	for (Bytes piece; (piece = take_repetitions(reader, row)).length > 0;)
		skip_piece(reader, (int) piece.length);
}

/* Claims the next piece of the rows before end_row, and returns its length; 0 if there is none. */
static int
next_nested_piece(ColumnReader *reader, int64_t end_row)
{
	if (reader->node->repetition_level > 0)
	{
		Bytes repetitions = take_repetitions(reader, end_row);

		buffer_append(&reader->repetition_levels, repetitions);
		return (int) repetitions.length;
	}
	if (reader->row == end_row)
		return 0;
	seek_flat(reader, reader->row);

	int count = (int) LESSER(end_row - reader->row, reader->page_left);

	reader->row += count;
	return count;
}

const Vector *
column_reader_read_nested(ColumnReader *reader, int64_t first_row, int nrows, Levels *levels)
{
	bool in_list = reader->node->repetition_level > 0;
	ByteBuffer *definitions = &reader->definition_levels;

	output_begin(&reader->output);
	reader->repetition_levels.length = 0;
	definitions->length = 0;
	if (in_list)
		seek_in_lists(reader, first_row);
	else
		seek_flat(reader, first_row);

	for (int count; (count = next_nested_piece(reader, first_row + nrows)) > 0;)
	{
		check_interrupts();
		if (definitions->length + count > MAX_BATCH_ELEMENTS)
			fail(FAIL_LIMIT, "a batch of rows holds more than %d nested values in one column",
				 MAX_BATCH_ELEMENTS);

		uint8_t *piece = buffer_extend(definitions, count);

		if (!read_piece(reader, count, piece, (Selection){NULL, count}, false))
			memset(piece, reader->node->definition_level, count);
	}
	require_intact(!in_list ||
					   (reader->row == first_row + nrows && reader->repetition_levels.data[0] == 0),
				   "a Parquet column chunk starts in the middle of a row");
	*levels = (Levels){
		.repetition = in_list ? reader->repetition_levels.data : NULL,
		.definition = definitions->data,
		.count = (int) definitions->length,
	};
	return output_finish(&reader->output);
}
