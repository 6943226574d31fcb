/*
 * content_functions.c
 *	  The SQL functions that store and read the contents of resources.
 */
#include "postgres.h"

#include "libpq/be-fsstubs.h"
#include "libpq/libpq-fs.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "api/file_functions.h"
#include "api/resource_arguments.h"
#include "base/compat.h"
#include "base/memory.h"
#include "bridge/convert/to_datum.h"
#include "catalog/resource/resource_content.h"
#include "catalog/resource/resource_files.h"
#include "catalog/resource/resource_upload.h"
#include "io/crypto.h"

PG_FUNCTION_INFO_V1(paimon_put_resource);
PG_FUNCTION_INFO_V1(paimon_upload_resource);
PG_FUNCTION_INFO_V1(paimon_import_resource);
PG_FUNCTION_INFO_V1(paimon_read_resource);
PG_FUNCTION_INFO_V1(paimon_stream_resource);
PG_FUNCTION_INFO_V1(paimon_download_resource);
PG_FUNCTION_INFO_V1(paimon_stat_resource);

#define MAX_CHUNK_BYTES (256 * MIB)
#define PIECE_BYTES MIB

/* (..., resource_type, the source, comment, replace) */
static Datum
store_content(FunctionCallInfo fcinfo, NamedResource target, ByteSource source)
{
	Resource resource = {
		.id = target.id,
		.type = arg_string(fcinfo, 3),
		.comment = arg_string_or_null(fcinfo, 5),
	};
	ResourceVersion stored = resource_put(target.catalog, &resource, arg_flag(fcinfo, 6), source);

	return resource_result(fcinfo, target, &stored);
}

static Bytes
next_of_bytes(void *arg)
{
	Bytes *rest = arg;
	Bytes piece = bytes_of(rest->data, LESSER(rest->length, (size_t) PIECE_BYTES));

	check_interrupts();
	*rest = bytes_of(rest->data + piece.length, rest->length - piece.length);
	return piece;
}

Datum
paimon_put_resource(PG_FUNCTION_ARGS)
{
	NamedResource target = arg_resource_to_change(fcinfo);

	arg_require(fcinfo, 4);

	const bytea *content = PG_GETARG_BYTEA_PP(4);
	Bytes rest = bytes_of(VARDATA_ANY(content), VARSIZE_ANY_EXHDR(content));

	return store_content(fcinfo, target, (ByteSource){next_of_bytes, &rest, NULL});
}

typedef struct LargeObjectReader
{
	int descriptor;
	char *piece;
} LargeObjectReader;

/* The server checks the privileges, and closes it after an error. */
static int
open_large_object(Oid object, int mode)
{
	/* The object may have been made by an argument of this very call. */
	PushCopiedSnapshot(GetActiveSnapshot());
	UpdateActiveSnapshotCommandId();

	Datum descriptor =
		DirectFunctionCall2(be_lo_open, ObjectIdGetDatum(object), Int32GetDatum(mode));

	PopActiveSnapshot();
	return DatumGetInt32(descriptor);
}

static Bytes
next_of_large_object(void *arg)
{
	LargeObjectReader *reader = arg;

	check_interrupts();
	return bytes_of(reader->piece, lo_read(reader->descriptor, reader->piece, PIECE_BYTES));
}

Datum
paimon_upload_resource(PG_FUNCTION_ARGS)
{
	NamedResource target = arg_resource_to_change(fcinfo);

	arg_require(fcinfo, 4);

	LargeObjectReader reader = {open_large_object(PG_GETARG_OID(4), INV_READ), palloc(PIECE_BYTES)};
	Datum result = store_content(fcinfo, target, (ByteSource){next_of_large_object, &reader, NULL});

	DirectFunctionCall1(be_lo_close, Int32GetDatum(reader.descriptor));
	return result;
}

Datum
paimon_import_resource(PG_FUNCTION_ARGS)
{
	NamedResource target = arg_resource_to_change(fcinfo);
	FileIO *io = catalog_file_io(target.catalog);

	file_io_require_writable(io);

	InputFile *source = file_open(io, arg_string(fcinfo, 4), UNKNOWN_SIZE);

	return store_content(fcinfo, target,
						 file_stream_source(file_stream_open(source, STREAM_BLOCK_BYTES, NULL)));
}

typedef struct RangeRead
{
	ByteRange range;
	Arena *result_arena;
	bytea *result;
} RangeRead;

static void
read_range(const ResourceContent *content, void *arg)
{
	RangeRead *read = arg;
	ByteRange range = content_clip_range(content, read->range);
	Arena *caller = arena_switch(read->result_arena);

	read->result = bytea_from_file(content->file, range.offset, range.length, NULL);
	arena_switch(caller);
	content_verify(content, bytes_of(VARDATA(read->result), range.length));
}

/* (..., start_at, length) */
Datum
paimon_read_resource(PG_FUNCTION_ARGS)
{
	ByteRange range = {arg_count(fcinfo, 3, 0), arg_count(fcinfo, 4, PG_INT64_MAX)};
	Arena *arena = arena_create("paimon_fdw resource");
	RangeRead read = {range, arena_switch(arena), NULL};
	NamedResource target = arg_resource(fcinfo);

	resource_read(target.catalog, target.id, read_range, &read);
	arena_switch(read.result_arena);
	arena_delete(arena);
	PG_RETURN_BYTEA_P(read.result);
}

static void *
begin_stream(FunctionCallInfo fcinfo)
{
	arg_require(fcinfo, 3);
	if (PG_GETARG_INT32(3) < 1 || PG_GETARG_INT32(3) > MAX_CHUNK_BYTES)
		fail(FAIL_BAD_ARGUMENT, "argument \"chunk_size\" must be from 1 to %" PRId64,
			 MAX_CHUNK_BYTES);

	NamedResource target = arg_resource(fcinfo);

	return resource_stream(target.catalog, target.id, PG_GETARG_INT32(3));
}

static bool
next_chunk(void *stream, ResultRow *row)
{
	int64 start = file_stream_position(stream);
	Bytes chunk = file_stream_next(stream);

	row_add(row, Int64GetDatum(start));
	row_add(row, varlena_of(chunk));
	return chunk.length > 0;
}

/* (..., chunk_size) */
Datum
paimon_stream_resource(PG_FUNCTION_ARGS)
{
	return rows_result(fcinfo, begin_stream, next_chunk);
}

Datum
paimon_download_resource(PG_FUNCTION_ARGS)
{
	PreventCommandIfReadOnly("paimon.download_resource()");

	NamedResource target = arg_resource(fcinfo);
	FileStream *stream = resource_stream(target.catalog, target.id, PIECE_BYTES);
	Datum object = DirectFunctionCall1(be_lo_create, ObjectIdGetDatum(InvalidOid));
	int descriptor = open_large_object(DatumGetObjectId(object), INV_WRITE);
	Arena *arena = arena_create("paimon_fdw download");
	Arena *caller = arena_switch(arena);

	for (Bytes chunk; (chunk = file_stream_next(stream)).length > 0; arena_reset(arena))
	{
		check_interrupts();
		lo_write(descriptor, (const char *) chunk.data, (int) chunk.length);
	}
	arena_switch(caller);
	DirectFunctionCall1(be_lo_close, Int32GetDatum(descriptor));
	return object;
}

typedef struct Inspection
{
	FileIO *io;
	const char *uri;
	bool wants_checksum;
	bool found;
	FileStatus status;
	const char *sha256;
} Inspection;

static void
inspect_file(void *arg)
{
	Inspection *file = arg;

	file->found = file_stat(file->io, file->uri, &file->status) && !file->status.is_directory;
	if (!file->found || !file->wants_checksum)
		return;

	FileStream *stream =
		file_stream_open(file_open(file->io, file->uri, UNKNOWN_SIZE), STREAM_BLOCK_BYTES, NULL);
	Sha256 *sha = sha256_begin();

	for (Bytes chunk; (chunk = file_stream_next(stream)).length > 0;)
		sha256_add(sha, chunk);
	file->sha256 = bytes_to_hex(sha256_finish(sha));
}

/* (..., checksum) */
Datum
paimon_stat_resource(PG_FUNCTION_ARGS)
{
	NamedResource target = arg_resource(fcinfo);
	Inspection file = {.io = catalog_file_io(target.catalog),
					   .uri = resource_require(target.catalog, target.id)->uri,
					   .wants_checksum = arg_flag(fcinfo, 3)};
	ResultRow row = {0};
	Failure failure;

	if (!failure_catch(inspect_file, &file, &failure))
		fail_at_resource_file(target.catalog, file.uri, failure);
	row_add(&row, BoolGetDatum(file.found));
	row_add_size(&row, file.found ? file.status.size : UNKNOWN_SIZE);
	row_add_time(&row, file.found ? file.status.modified_millis : 0);
	row_add_string(&row, file.sha256);
	return row_result(fcinfo, &row);
}
