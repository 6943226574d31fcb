/*
 * iceberg_records.c
 *	  The records of a manifest or manifest list, one at a time.
 *
 * Both are Avro files, read by field name, so a field that a format version or
 * a dialect lacks is NULL.
 */
#include "iceberg/iceberg_records.h"

#include "base/bounds.h"
#include "format/format.h"

Value
record_required(Value value)
{
	require_intact(!value.is_null, "a manifest record lacks a required field");
	return value;
}

int64_t
record_count(Value value)
{
	require_intact(record_required(value).integer >= 0,
				   "a manifest record has a negative size or count");
	return (int64_t) value.integer;
}

int64_t
record_optional(Value value, int64_t fallback)
{
	return value.is_null || value.integer < 0 ? fallback : (int64_t) value.integer;
}

int
record_length(Value list)
{
	return list.is_null ? 0 : list.count;
}

void *
record_keep(RecordDecoding *decoding, const void *data, size_t size)
{
	Arena *scratch = arena_switch(decoding->result_arena);
	void *copy = slab_copy(&decoding->slab, data, size);

	arena_switch(scratch);
	return copy;
}

Bytes
record_keep_bytes(RecordDecoding *decoding, Value value)
{
	return value.is_null ? (Bytes){0}
						 : bytes_of(record_keep(decoding, value.bytes.data, value.bytes.length),
									value.bytes.length);
}

const char *
record_keep_string(RecordDecoding *decoding, Value value)
{
	return value.is_null
			   ? NULL
			   : record_keep(decoding, string_of_bytes(value.bytes), value.bytes.length + 1);
}

void
record_refuse_encryption(Value key_metadata)
{
	if (!key_metadata.is_null && key_metadata.bytes.length > 0)
		fail(FAIL_UNSUPPORTED, "encrypted Iceberg files are not supported");
}

void
records_read(RecordDecoding *decoding, InputFile *stored,
			 const DataType *(*record_type)(RecordDecoding *, InputFile *),
			 void (*handle)(RecordDecoding *, const Value *))
{
	Arena *scratch = arena_create("paimon manifest decoding");
	ErrorScope scope;

	decoding->result_arena = arena_switch(scratch);
	arena_set_bounded(decoding->result_arena);
	error_scope_enter(&scope, "Iceberg manifest", stored->uri);

	/* Its header is read twice, and must not be fetched twice. */
	check_metadata_size(stored->size, "an Iceberg manifest");

	InputFile *file = file_of_bytes(stored->uri, file_read(stored, 0, stored->size));
	ReadRequest request = {.row_type = record_type(decoding, file)};
	BatchReader *reader = avro_format.open(file, &request);
	Value *record = mem_new_array(Value, request.row_type->nfields);
	Arena *record_arena = arena_create("paimon manifest record");

	while (batch_next(reader))
	{
		for (int row = 0; row < reader->nrows; row++)
		{
			check_interrupts();
			arena_switch(record_arena);
			for (int i = 0; i < request.row_type->nfields; i++)
				record[i] = vector_get(batch_column(reader, i), row);
			handle(decoding, record);
			arena_switch(scratch);
			arena_reset(record_arena);
		}
	}
	error_scope_leave(&scope);
	arena_switch(decoding->result_arena);
	arena_delete(scratch);
}
