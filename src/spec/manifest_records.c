/*
 * manifest_records.c
 *	  The records of manifest lists, manifests and index manifests, as values.
 *
 * All three are Avro or ORC files, read by field name through the ordinary
 * batch readers, so a field that an older writer lacked is NULL.  We write Avro.
 */
#include "spec/manifest_records.h"

#include "format/format.h"
#include "format/writer.h"
#include "spec/manifest_types.h"

Bytes
take_bytes(Slab *slab, Value value)
{
	/* Most of a file's rows are the empty one, when it has no key or no statistics. */
	static const uint8_t empty_row[12] = {0};
	Bytes bytes = value.is_null ? bytes_of(empty_row, 0) : value.bytes;

	if (bytes_start_with(bytes_of(empty_row, sizeof(empty_row)), bytes))
		return bytes_of(empty_row, bytes.length);
	return bytes_of(slab_copy(slab, bytes.data, bytes.length), bytes.length);
}

const char *
take_string(Slab *slab, Value value)
{
	if (value.is_null)
		return NULL;

	char *string = string_of_bytes(value.bytes);
	const char *packed = slab_copy(slab, string, value.bytes.length + 1);

	mem_free(string);
	return packed;
}

bool
take_is_deletion(Value kind)
{
	require_intact(take_integer(kind) == 0 || take_integer(kind) == 1,
				   "a manifest record is neither an addition nor a deletion");
	return kind.integer == 1;
}

void
manifest_records_read(InputFile *file, RecordTypeMaker record_type, int version,
					  RecordHandler handle, void *state)
{
	Arena *scratch = arena_create("paimon manifest decoding");
	Arena *result = arena_switch(scratch);
	ErrorScope scope;

	/* A few compressed blocks can stand for any number of records. */
	arena_set_bounded(result);
	error_scope_enter(&scope, "Paimon manifest", file->uri);

	ReadRequest request = {.row_type = record_type(state)};
	BatchReader *reader = format_for_contents(file)->open(file, &request);
	Value *record = mem_new_array(Value, request.row_type->nfields);
	Arena *record_arena = arena_create("paimon manifest record");
	Slab slab = {0};

	while (batch_next(reader))
	{
		for (int row = 0; row < reader->nrows; row++)
		{
			check_interrupts();
			arena_reset(record_arena);
			arena_switch(record_arena);
			for (int i = 0; i < request.row_type->nfields; i++)
				record[i] = vector_get(batch_column(reader, i), row);
			if (take_integer(record[RECORD_VERSION]) != version)
				fail(FAIL_UNSUPPORTED, "manifest _VERSION %d is not supported",
					 (int) record[RECORD_VERSION].integer);
			arena_switch(result);
			handle(state, &slab, record);
		}
	}
	error_scope_leave(&scope);
	arena_switch(result);
	arena_delete(scratch);
}

ManifestRef
manifest_records_write(FileIO *io, const char *uri, const DataType *record_type, RecordMaker make,
					   const void *items, int count)
{
	Arena *scratch = arena_create("paimon manifest encoding");
	Arena *caller = arena_switch(scratch);
	Arena *record_arena = arena_create("paimon manifest record");
	FileWriter *writer =
		avro_writer_open(file_create(io, uri, WRITE_UNIQUE), record_type, (WriteOptions){0});

	arena_switch(record_arena);
	for (int i = 0; i < count; i++)
	{
		check_interrupts();
		writer_append_row(writer, make(items, i).items);
		arena_reset(record_arena);
	}

	int64_t size = writer_finish(writer).size;

	arena_switch(caller);
	arena_delete(scratch);
	return (ManifestRef){string_copy(strrchr(uri, '/') + 1), size};
}
