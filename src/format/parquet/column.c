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
#include "format/parquet/levels.h"
#include "format/parquet/output.h"
#include "format/parquet/page_index.h"
#include "format/parquet/values.h"

/* Values are converted one by one if fewer than one in this many are selected. */
#define SPARSE_RATIO 32

typedef struct Dictionary
{
	Page page;
	bool found;
	bool loaded;
	PageBuffer stored; /* the page, if the entries point into it */
	PageBuffer converted;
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
	Arena *index_arena; /* NULL until the chunk's offset index is wanted */
	PageIndex index;
	int index_position;

	Page page;
	int page_left; /* entries */
	bool page_loaded;
	PageBuffer page_bytes;
	RleDecoder repetition;
	RleDecoder definition;
	ValueDecoder values;

	/* In a list, the end of a row shows only in the repetition level that follows it. */
	ByteBuffer lookahead;
	ByteCursor upcoming;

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
	reader->dictionary.stored = page_buffer_create();
	reader->dictionary.converted = page_buffer_create();
	reader->page_bytes = page_buffer_create();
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

int
column_reader_position(const ColumnReader *reader)
{
	return reader->node->column;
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

/* This borrows the data page's buffer and decoder, and so comes before that is loaded. */
static void
load_dictionary(ColumnReader *reader)
{
	Dictionary *dictionary = &reader->dictionary;

	if (!dictionary->found || dictionary->loaded)
		return;

	const Converter *converter = &reader->converter;
	bool is_bytes = converter->type->storage == STORAGE_BYTES;
	bool is_boolean = converter->type->storage == STORAGE_BOOLEAN;
	bool in_place = !converter->kernel && !is_bytes && !is_boolean;
	Bytes stored =
		page_reader_load(&reader->pages, &dictionary->page,
						 in_place || is_bytes ? &dictionary->stored : &reader->page_bytes);
	int count = dictionary->page.nvalues;
	void *entries = (void *) stored.data;

	require_intact((size_t) count <= plain_capacity(reader->node, stored.length) &&
					   (dictionary->page.encoding == ENCODING_PLAIN ||
						dictionary->page.encoding == ENCODING_PLAIN_DICTIONARY),
				   "invalid Parquet dictionary page");
	if (!in_place)
	{
		size_t size = count * converter->target_width;

		entries = buffer_extend(page_buffer_reset(&dictionary->converted, size), size);
		value_decoder_start(&reader->values, ENCODING_PLAIN, stored);

		const void *physical =
			value_decoder_read(&reader->values, count, converter->kernel ? NULL : entries);

		converter_run(converter, physical, count, entries);
	}
	dictionary->entries = (Vector){
		.type = converter->type,
		.length = count,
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
	load_dictionary(reader);
	return &reader->dictionary.entries;
}

static void
load_page(ColumnReader *reader)
{
	const Page *page = &reader->page;

	if (reader->page_loaded)
		return;
	output_leave_page(&reader->output);
	if (encoding_uses_dictionary(page->encoding))
		load_dictionary(reader);

	ByteCursor input = cursor_over(page_reader_load(&reader->pages, page, &reader->page_bytes));

	levels_start(page, reader->node, &input, &reader->repetition, &reader->definition);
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

	reader->page_left -= count;
	if (max_level == 0 || rle_skip_repeats(&reader->definition, count, max_level))
		return count;
	require_intact(rle_read_bytes(&reader->definition, count, levels) <= max_level,
				   "invalid definition level in a Parquet page");
	return levels_count_from(levels, count, max_level);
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
	int nslots = levels_count_from(levels, count, reader->slot_level);

	if (npresent < nslots)
		levels_to_nulls(levels, count, reader->slot_level, reader->node->definition_level,
						output_null_room(&reader->output, nslots));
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

/* The last indexed page that starts by that row, unless it was returned before. */
static const IndexedPage *
indexed_page_of(ColumnReader *reader, int64_t row)
{
	const IndexedPage *page = NULL;

	if (!reader->index_arena)
	{
		Arena *caller = arena_switch(reader->arena);

		reader->index_arena = arena_create("paimon parquet page index");
		arena_switch(reader->index_arena);
		reader->index = page_index_load(reader->pages.file, &reader->chunk, reader->chunk_rows);
		reader->index_position = 0;
		arena_switch(caller);
	}
	while (reader->index_position < reader->index.npages &&
		   reader->index.pages[reader->index_position].first_row <= row)
		page = &reader->index.pages[reader->index_position++];
	return page;
}

/*
 * Uses the offset index, if there is one, to go straight to a later page.  The
 * pages between may not have been fetched, and in a list their headers would
 * not tell how many rows they hold.
 */
static void
jump_towards(ColumnReader *reader, int64_t row)
{
	if (reader->chunk.offset_index.length == 0)
		return;

	/* The dictionary comes first, and must not be missed. */
	if (reader->pages.next == reader->chunk.range.offset)
		require_page(reader);

	const IndexedPage *page = indexed_page_of(reader, row);

	if (!page || page->offset < reader->pages.next || page->first_row <= reader->row)
		return;
	reader->pages.next = page->offset;
	reader->row = page->first_row;
	reader->page_left = 0;
	require_page(reader);
	require_intact(reader->node->repetition_level > 0 || reader->page_left == page->nrows,
				   "a Parquet page does not have the rows that its index gives");
}

/* Outside lists: passes over the pages before the one that holds the row. */
static void
skip_pages_before(ColumnReader *reader, int64_t row)
{
	if (row - reader->row > reader->page_left)
		jump_towards(reader, row);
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
		check_batch_elements((int64_t) definitions->length + count);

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
