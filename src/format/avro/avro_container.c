/*
 * avro_container.c
 *	  The header and the blocks of an Avro file.
 *
 * Nothing says where blocks start, so the file is read from front to back.  It
 * is fetched in large windows, one ahead, and copied from them in small pieces.
 */
#include "format/avro/avro_container.h"

#include "base/bounds.h"
#include "base/cursor.h"
#include "base/memory.h"
#include "base/text.h"
#include "format/codec.h"

#define WINDOW_BYTES (4 * MIB)
#define PIECE_BYTES (128 * KIB)

#define SYNC_LENGTH 16
#define MAX_VARINT_LENGTH 10

struct AvroContainer
{
	InputFile *file;
	int64_t read_end;	 /* of what was read from the file */
	int64_t fetched_end; /* of what was prefetched */
	ByteBuffer input;	 /* the last bytes read */
	size_t consumed;	 /* of those */

	const AvroType *schema;
	Codec codec;
	uint8_t sync[SYNC_LENGTH];
	ByteBuffer block;
};

/* Returns where the window ends. */
static int64_t
prefetch_window(InputFile *file, int64_t offset)
{
	ByteRange window = {offset, LESSER(WINDOW_BYTES, file->size - offset)};

	file_prefetch(file, &window, 1);
	return offset + window.length;
}

void
avro_container_prefetch(InputFile *file)
{
	prefetch_window(file, 0);
}

static void
read_piece(AvroContainer *container)
{
	InputFile *file = container->file;
	int64_t length = LESSER(PIECE_BYTES, file->size - container->read_end);

	check_interrupts();
	if (container->fetched_end < LESSER(container->read_end + WINDOW_BYTES, file->size))
		container->fetched_end = prefetch_window(file, container->fetched_end);
	file_read_into(file, container->read_end, length, buffer_extend(&container->input, length));
	container->read_end += length;
	file_discard(file, container->read_end);
}

static int64_t
bytes_left(const AvroContainer *container)
{
	return container->file->size - container->read_end +
		   (int64_t) (container->input.length - container->consumed);
}

/* The next bytes of the file, valid until more are asked for. */
static Bytes
peek(AvroContainer *container, int64_t length)
{
	ByteBuffer *input = &container->input;

	require_intact(length >= 0 && length <= bytes_left(container), "unexpected end of file");
	if ((size_t) length > input->length - container->consumed)
	{
		input->length -= container->consumed;
		memmove(input->data, input->data + container->consumed, input->length);
		container->consumed = 0;
		while (input->length < (size_t) length)
			read_piece(container);
	}
	return bytes_of(input->data + container->consumed, length);
}

static Bytes
take(AvroContainer *container, int64_t length)
{
	Bytes bytes = peek(container, length);

	container->consumed += length;
	return bytes;
}

static int64_t
take_long(AvroContainer *container)
{
	Bytes bytes = peek(container, LESSER(MAX_VARINT_LENGTH, bytes_left(container)));
	ByteCursor cursor = cursor_over(bytes);
	int64_t value = cursor_zigzag(&cursor);

	container->consumed += cursor.next - bytes.data;
	return value;
}

static Bytes
take_metadata_string(AvroContainer *container)
{
	int64_t length = take_long(container);

	require_intact(length <= bytes_left(container), "unexpected end of file");
	check_metadata_size(container->file->size - bytes_left(container) + length,
						"the header of an Avro file");
	return take(container, length);
}

static Codec
codec_named(const char *name)
{
	static const struct
	{
		const char *name;
		Codec codec;
	} codecs[] = {
		{"null", CODEC_NONE},	  {"zstandard", CODEC_ZSTD}, {"deflate", CODEC_DEFLATE},
		{"snappy", CODEC_SNAPPY}, {"bzip2", CODEC_BZIP2},	 {"xz", CODEC_XZ},
	};

	for (int i = 0; i < COUNT_OF(codecs); i++)
	{
		if (string_equal(name, codecs[i].name))
			return codecs[i].codec;
	}
	fail(FAIL_UNSUPPORTED, "Avro codec \"%s\" is not supported", name);
}

static void
read_metadata_entry(AvroContainer *container)
{
	Bytes key = take_metadata_string(container);
	bool is_schema = bytes_equal(key, bytes_of_string("avro.schema"));
	bool is_codec = bytes_equal(key, bytes_of_string("avro.codec"));
	Bytes value = take_metadata_string(container);

	if (is_schema)
	{
		require_intact(!container->schema, "the Avro header has two schemas");
		container->schema = avro_schema_parse(value);
	}
	else if (is_codec)
		container->codec = codec_named(string_of_bytes(value));
}

AvroContainer *
avro_container_open(InputFile *file)
{
	AvroContainer *container = mem_new(AvroContainer);
	Bytes magic = bytes_of_string("Obj\x01");

	container->file = file;
	container->input = buffer_create(0);
	container->block = buffer_create(0);
	require_intact(bytes_equal(take(container, (int64_t) magic.length), magic), "not an Avro file");

	for (int64_t count; (count = take_long(container)) != 0;)
	{
		/* A negative count is followed by a size, for readers that skip. */
		if (count < 0)
			take_long(container);
		for (; count != 0; count += count < 0 ? 1 : -1)
			read_metadata_entry(container);
	}
	require_intact(container->schema, "the Avro header has no schema");
	memcpy(container->sync, take(container, SYNC_LENGTH).data, SYNC_LENGTH);
	return container;
}

const AvroType *
avro_container_schema(const AvroContainer *container)
{
	return container->schema;
}

static Bytes
decompress_block(AvroContainer *container, Bytes stored)
{
	if (container->codec == CODEC_NONE)
		return stored;

	size_t trailer = container->codec == CODEC_SNAPPY ? sizeof(uint32_t) : 0;
	Bytes compressed = bytes_slice(stored, 0, stored.length - trailer);

	container->block.length = 0;
	codec_decompress_bounded(container->codec, compressed, SIZE_MAX, &container->block);

	Bytes data = buffer_bytes(&container->block);

	if (trailer > 0)
		require_intact(crc32_update(0, data) == load_be32(stored.data + compressed.length),
					   "an Avro block does not match its checksum");
	return data;
}

bool
avro_container_next(AvroContainer *container, AvroBlock *block)
{
	if (bytes_left(container) == 0)
		return false;

	int64_t nrows = take_long(container);
	int64_t length = take_long(container);

	require_intact(length >= 0 && length <= bytes_left(container) - SYNC_LENGTH,
				   "unexpected end of file");

	Bytes framed = take(container, length + SYNC_LENGTH);

	require_intact(memcmp(framed.data + length, container->sync, SYNC_LENGTH) == 0,
				   "an Avro block does not end with the file's marker");
	*block = (AvroBlock){nrows, decompress_block(container, bytes_of(framed.data, length))};
	require_intact(nrows >= 0 && (uint64_t) nrows <= block->data.length,
				   "an Avro block has an invalid row count");
	return true;
}
