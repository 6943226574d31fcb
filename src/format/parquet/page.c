/*
 * page.c
 *	  Walking through the pages of a column chunk.
 *
 * Field ids are those of the format's parquet.thrift.
 */
#include "format/parquet/page.h"

#include "base/cursor.h"
#include "base/memory.h"
#include "format/codec.h"

/* A header may hold two values as its bounds. */
#define MAX_HEADER_SIZE (16 * MIB)

#define STAGING_SIZE (2 * MIB)

#define PARQUET_CODEC_LZO 3

/* Compressed bytes are needed only for a moment, so all columns of all files share this. */
static uint8_t staging_area[STAGING_SIZE + BUFFER_PADDING];

PageReader
page_reader_create(InputFile *file)
{
	return (PageReader){.file = file, .window = buffer_create(0)};
}

void
page_reader_start(PageReader *reader, const ColumnChunk *chunk)
{
	reader->codec = chunk->codec;
	reader->next = chunk->range.offset;
	reader->end = chunk->range.offset + chunk->range.length;
	reader->window.length = 0;
}

/* What the window holds from that offset on. */
static Bytes
window_from(const PageReader *reader, int64_t offset)
{
	int64_t start = offset - reader->window_offset;

	if (start < 0 || start >= (int64_t) reader->window.length)
		return bytes_of(reader->window.data, 0);
	return bytes_of(reader->window.data + start, reader->window.length - start);
}

static void
window_move(PageReader *reader, int64_t offset, int64_t length)
{
	reader->window.length = 0;
	reader->window_offset = offset;
	file_read_into(reader->file, offset, length, buffer_extend(&reader->window, length));
}

static void
parse_data_header(Thrift *thrift, Page *page)
{
	for (int id = thrift_enter(thrift); thrift_next_field(thrift, &id);)
	{
		if (id == 1)
			page->nvalues = thrift_int32(thrift);
		else if (id == 2)
			page->encoding = thrift_int32(thrift);
		else if (id == 3 && page->type == PAGE_DATA)
			page->definition_encoding = thrift_int32(thrift);
		else if (id == 4 && page->type == PAGE_DATA)
			page->repetition_encoding = thrift_int32(thrift);
		else if (id == 5)
			page->statistics = statistics_parse(thrift);
		else
			thrift_skip(thrift);
	}
}

static void
parse_data_header_v2(Thrift *thrift, Page *page)
{
	for (int id = thrift_enter(thrift); thrift_next_field(thrift, &id);)
	{
		if (id == 1)
			page->nvalues = thrift_int32(thrift);
		else if (id == 4)
			page->encoding = thrift_int32(thrift);
		else if (id == 5)
			page->definition_size = thrift_int32(thrift);
		else if (id == 6)
			page->repetition_size = thrift_int32(thrift);
		else if (id == 7)
			page->stored_raw = !thrift_boolean(thrift);
		else if (id == 8)
			page->statistics = statistics_parse(thrift);
		else
			thrift_skip(thrift);
	}
}

/* False if the input does not start with a whole header. */
static bool
parse_header(Bytes input, int64_t offset, Page *page)
{
	Thrift thrift = thrift_over(input);

	*page = (Page){.type = -1, .body.length = -1, .nvalues = -1, .statistics.null_count = -1};
	for (int id = thrift_enter(&thrift); thrift_next_field(&thrift, &id);)
	{
		if (id == 1)
			page->type = thrift_int32(&thrift);
		else if (id == 2)
			page->uncompressed_size = thrift_int32(&thrift);
		else if (id == 3)
			page->body.length = thrift_int32(&thrift);
		else if (id == 4)
		{
			page->has_checksum = true;
			page->checksum = thrift_int32(&thrift);
		}
		else if ((id == 5 && page->type == PAGE_DATA) || (id == 7 && page->type == PAGE_DICTIONARY))
			parse_data_header(&thrift, page);
		else if (id == 8 && page->type == PAGE_DATA_V2)
			parse_data_header_v2(&thrift, page);
		else
			thrift_skip(&thrift);
	}
	page->body.offset = offset + (thrift.next - input.data);
	return !thrift.broken;
}

static bool
header_is_sound(const PageReader *reader, const Page *page)
{
	int64_t levels_size = (int64_t) page->repetition_size + page->definition_size;

	return page->type >= 0 && page->body.length <= reader->end - page->body.offset &&
		   page->repetition_size >= 0 && page->definition_size >= 0 &&
		   levels_size <= page->body.length && levels_size <= page->uncompressed_size &&
		   (page->nvalues >= 0 || (!page_holds_data(page) && page->type != PAGE_DICTIONARY));
}

bool
page_reader_next(PageReader *reader, Page *page)
{
	int64_t limit = LESSER(reader->end - reader->next, MAX_HEADER_SIZE);

	if (limit <= 0)
		return false;
	check_interrupts();
	for (;;)
	{
		Bytes input = window_from(reader, reader->next);
		int64_t tried = (int64_t) input.length;

		if (parse_header(input, reader->next, page))
			break;
		require_intact(tried < limit, "invalid Parquet page header");
		window_move(reader, reader->next, LESSER(GREATER(tried * 4, PAGE_WINDOW_SIZE), limit));
	}
	require_intact(header_is_sound(reader, page), "invalid Parquet page header");
	reader->next = page->body.offset + page->body.length;
	return true;
}

static Codec
codec_of(int32_t number)
{
	static const Codec codecs[] = {
		CODEC_NONE,	  CODEC_SNAPPY,		CODEC_GZIP, CODEC_NONE,
		CODEC_BROTLI, CODEC_LZ4_HADOOP, CODEC_ZSTD, CODEC_LZ4,
	};

	if (number == PARQUET_CODEC_LZO)
		fail(FAIL_UNSUPPORTED, "LZO compression is not supported");
	if (number < 0 || number >= COUNT_OF(codecs))
		fail(FAIL_UNSUPPORTED, "Parquet compression codec %d is not supported", number);
	return codecs[number];
}

static Bytes
read_body(const PageReader *reader, const Page *page, uint8_t *target)
{
	Bytes held = window_from(reader, page->body.offset);
	int64_t copied = LESSER((int64_t) held.length, page->body.length);
	Bytes body = bytes_of(target, page->body.length);

	memcpy(target, held.data, copied);
	file_read_into(reader->file, page->body.offset + copied, page->body.length - copied,
				   target + copied);
	require_intact(!page->has_checksum || crc32_update(0, body) == page->checksum,
				   "checksum mismatch in the Parquet page at offset %" PRId64, page->body.offset);
	return body;
}

Bytes
page_reader_load(PageReader *reader, const Page *page, PageBuffer *buffer)
{
	Codec codec = codec_of(reader->codec);
	bool is_raw = codec == CODEC_NONE || page->stored_raw;
	ByteBuffer *target =
		page_buffer_reset(buffer, is_raw ? page->body.length : page->uncompressed_size);

	if (is_raw)
		return read_body(reader, page, buffer_extend(target, page->body.length));

	uint8_t *oversized =
		page->body.length > STAGING_SIZE ? mem_alloc(page->body.length + BUFFER_PADDING) : NULL;
	ByteCursor body = cursor_over(read_body(reader, page, oversized ? oversized : staging_area));

	buffer_append(target, cursor_take(&body, page->repetition_size + page->definition_size));

	/* A page of NULLs may have no compressed part at all. */
	if ((size_t) page->uncompressed_size > target->length)
		codec_decompress_exact(codec, cursor_take_rest(&body),
							   page->uncompressed_size - target->length, target);
	mem_free(oversized);
	return buffer_bytes(target);
}
