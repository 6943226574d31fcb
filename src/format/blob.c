/*
 * blob.c
 *	  Paimon's .blob files, and descriptors of blobs that are stored elsewhere.
 *
 * A file is its records, an index of their lengths, the length of that, and a
 * version.  A record is a magic number, the payload, the record's length and a
 * checksum of those three.  The index holds differences between lengths.
 */
#include "format/blob.h"

#include "base/bounds.h"
#include "base/cursor.h"
#include "base/text.h"
#include "format/codec.h"

#define SCOPE_NAME "blob file"

#define FILE_VERSION 1
#define FOOTER_LENGTH 5
#define TAIL_BYTES (64 * KIB)

#define RECORD_MAGIC 1481511375
#define RECORD_HEADER 4
#define RECORD_TRAILER 12

/* Lengths of rows that have no record. */
#define NULL_LENGTH (-1)
#define PLACEHOLDER_LENGTH (-2)

/* A batch ends with the record that takes it past this. */
#define BATCH_BYTES (8 * MIB)

#define DESCRIPTOR_VERSION 2
#define DESCRIPTOR_MAGIC UINT64_C(0x424C4F4244455343) /* BLOBDESC */
#define VIEW_MAGIC UINT64_C(0x424C4F4256494557)		  /* BLOBVIEW */

/* A place in the index. */
typedef struct IndexCursor
{
	ByteCursor entries;
	int64_t last_length;
	int64_t offset; /* of the next record */
	int64_t records_end;
} IndexCursor;

typedef struct BlobReader
{
	BatchReader base;
	InputFile *file;
	int batch_rows;
	IndexCursor index;
	ByteRange *records; /* of the batch's rows */
} BlobReader;

static ByteRange
next_record(IndexCursor *index)
{
	uint64_t difference = (uint64_t) cursor_zigzag(&index->entries);
	ByteRange record = {index->offset, (int64_t) (index->last_length + difference)};

	index->last_length = record.length;
	if (record.length == NULL_LENGTH || record.length == PLACEHOLDER_LENGTH)
		return record;
	require_intact(record.length >= RECORD_HEADER + RECORD_TRAILER &&
					   record.length <= index->records_end - record.offset,
				   "the index of a blob file has an invalid length");
	index->offset += record.length;
	return record;
}

static void
blob_prefetch(InputFile *file)
{
	int64_t length = LESSER(file->size, TAIL_BYTES);

	file_prefetch(file, &(ByteRange){file->size - length, length}, 1);
}

static IndexCursor
read_index(InputFile *file)
{
	require_intact(file->size >= FOOTER_LENGTH, "not a blob file");
	blob_prefetch(file);

	ByteCursor footer = cursor_over(file_read(file, file->size - FOOTER_LENGTH, FOOTER_LENGTH));
	int64_t length = cursor_le32(&footer);
	int version = cursor_byte(&footer);
	int64_t start = file->size - FOOTER_LENGTH - length;

	require_intact(start >= 0, "not a blob file");
	if (version != FILE_VERSION)
		fail(FAIL_UNSUPPORTED, "blob file version %d is not supported", version);
	check_metadata_size(length, "the index of a blob file");

	IndexCursor index = {cursor_over(file_read(file, start, length)), 0, 0, start};
	IndexCursor end = index;

	/* The index has no checksum, so see that it adds up before any row depends on it. */
	while (cursor_remaining(&end.entries) > 0)
	{
		check_interrupts();
		next_record(&end);
	}
	require_intact(end.offset == start, "the index of a blob file does not cover its records");
	return index;
}

static bool
blob_advance(BatchReader *base)
{
	BlobReader *reader = (BlobReader *) base;
	IndexCursor *index = &reader->index;
	int64_t start = index->offset;

	file_discard(reader->file, start);
	base->position += base->nrows;
	base->nrows = 0;
	while (base->nrows < reader->batch_rows && index->offset - start < BATCH_BYTES &&
		   cursor_remaining(&index->entries) > 0)
		reader->records[base->nrows++] = next_record(index);
	return base->nrows > 0;
}

static Bytes
read_payload(InputFile *file, ByteRange range)
{
	Bytes record = file_read(file, range.offset, range.length);
	const uint8_t *trailer = record.data + record.length - RECORD_TRAILER;
	Bytes checked = bytes_of(record.data, record.length - sizeof(uint32_t));

	require_intact(load_le32(record.data) == RECORD_MAGIC && load_le64(trailer) == record.length,
				   "a blob is not where the index says");
	require_intact(crc32_update(0, checked) == load_le32(checked.data + checked.length),
				   "a blob does not match its checksum");
	return bytes_of(record.data + RECORD_HEADER, record.length - RECORD_HEADER - RECORD_TRAILER);
}

static void
prefetch_selected(BlobReader *reader)
{
	Selection selection = reader->base.selection;
	ByteRange *ranges = mem_new_array(ByteRange, selection.count);
	int count = 0;

	for (int i = 0; i < selection.count; i++)
	{
		ByteRange record = reader->records[selection_row(selection, i)];

		if (record.length > MAX_ALLOCATION - BUFFER_PADDING)
			fail(FAIL_LIMIT, "a blob of %" PRId64 " bytes is larger than the limit of 1 GB",
				 record.length);
		if (record.length > 0)
			ranges[count++] = record;
	}
	file_prefetch(reader->file, ranges, count);
}

static void
read_payloads(BlobReader *reader, Vector *vector)
{
	Selection selection = reader->base.selection;
	ErrorScope scope;

	error_scope_enter(&scope, SCOPE_NAME, reader->file->uri);
	prefetch_selected(reader);
	for (int row = 0, selected = 0; row < reader->base.nrows; row++)
	{
		bool is_selected = selected < selection.count && selection_row(selection, selected) == row;

		check_interrupts();
		selected += is_selected;
		if (is_selected && reader->records[row].length > 0)
			vector_append(vector, value_of_bytes(read_payload(reader->file, reader->records[row])));
		else
			vector_append_null(vector);
	}
	error_scope_leave(&scope);
}

static bool
is_placeholder_field(const Field *field)
{
	return field->type->kind == TYPE_BOOLEAN && string_equal(field->name, BLOB_PLACEHOLDER_FIELD);
}

static const Vector *
blob_column(BatchReader *base, int column)
{
	BlobReader *reader = (BlobReader *) base;
	const Field *field = &base->row_type->fields[column];
	Vector *vector = vector_create(field->type, base->nrows);

	if (field->type->kind == TYPE_BLOB)
		read_payloads(reader, vector);
	else if (is_placeholder_field(field))
	{
		uint8_t *flags = vector_extend(vector, base->nrows);

		for (int row = 0; row < base->nrows; row++)
			flags[row] = reader->records[row].length == PLACEHOLDER_LENGTH;
	}
	else
		return vector_constant(field->type, NULL_VALUE);
	return vector;
}

static BatchReader *
blob_open(InputFile *file, const ReadRequest *request)
{
	static const BatchReaderOps ops = {blob_advance, blob_column};
	BlobReader *reader = mem_new(BlobReader);
	ErrorScope scope;

	error_scope_enter(&scope, SCOPE_NAME, file->uri);
	for (int i = 0; i < request->row_type->nfields; i++)
	{
		const DataType *type = request->row_type->fields[i].type;

		if (type_is_nested(type))
			fail(FAIL_UNSUPPORTED, "blob files of type %s are not supported", type_name(type));
	}
	batch_reader_init(&reader->base, &ops, request->row_type);
	reader->file = file;
	reader->batch_rows = request_batch_rows(request);
	reader->records = mem_new_array(ByteRange, reader->batch_rows);
	if (request_covers(request, 0))
		reader->index = read_index(file);
	error_scope_leave(&scope);
	return &reader->base;
}

static const DataType *
blob_describe(InputFile *file)
{
	Field *fields = mem_new_array(Field, 2);

	fields[0] = (Field){.id = NO_FIELD_ID, .name = "blob", .type = type_scalar(TYPE_BLOB)};
	fields[1] = (Field){
		.id = NO_FIELD_ID, .name = BLOB_PLACEHOLDER_FIELD, .type = type_scalar(TYPE_BOOLEAN)};
	return type_row(fields, 2);
}

const FileFormat blob_format = {"blob", blob_prefetch, blob_open, blob_describe, NULL};

BlobDescriptor
blob_descriptor_parse(Bytes stored)
{
	ByteCursor cursor = cursor_over(stored);
	int version = cursor_byte(&cursor);
	BlobDescriptor descriptor;

	if (cursor_remaining(&cursor) >= sizeof(uint64_t) && load_le64(cursor.next) == VIEW_MAGIC)
		fail(FAIL_UNSUPPORTED, "blob views are not supported");

	/* Version 1 has no magic number. */
	require_intact(version == 1 || cursor_le64(&cursor) == DESCRIPTOR_MAGIC,
				   "a BLOB column holds something other than a descriptor");
	if (version > DESCRIPTOR_VERSION)
		fail(FAIL_UNSUPPORTED, "blob descriptor version %d is not supported", version);

	descriptor.uri = string_of_bytes(cursor_take(&cursor, cursor_le32(&cursor)));
	descriptor.range.offset = (int64_t) cursor_le64(&cursor);
	descriptor.range.length = (int64_t) cursor_le64(&cursor);
	require_intact(descriptor.range.offset >= 0 && descriptor.range.length >= UNKNOWN_SIZE,
				   "a blob descriptor has an invalid range");
	return descriptor;
}
