/*
 * file_functions.c
 *	  paimon.read_file, list_files and copy_file: a server's FileIO, from SQL.
 */
#include "postgres.h"

#include "api/api.h"
#include "api/file_functions.h"
#include "base/bounds.h"
#include "base/compat.h"
#include "base/error.h"
#include "base/memory.h"
#include "io/access.h"
#include "io/file_stream.h"
#include "io/uri.h"

typedef struct FileRows
{
	FileList files;
	int next;
} FileRows;

typedef struct CopyTarget
{
	FileIO *io;
	const char *uri;
	bool exists;
} CopyTarget;

PG_FUNCTION_INFO_V1(paimon_read_file);
PG_FUNCTION_INFO_V1(paimon_list_files);
PG_FUNCTION_INFO_V1(paimon_copy_file);

bytea *
bytea_from_file(InputFile *file, int64 start, int64 length, const char *hint)
{
	start = Min(start, file->size);
	length = Min(length, file->size - start);
	if (length > MAX_ALLOCATION - VARHDRSZ)
		fail_with(FAIL_LIMIT, NULL, hint, "%" PRId64 " bytes of file \"%s\" do not fit in a bytea",
				  (int64_t) length, file->uri);

	bytea *result = mem_alloc(VARHDRSZ + length);

	SET_VARSIZE(result, VARHDRSZ + length);
	file_read_into(file, start, length, (uint8_t *) VARDATA(result));
	return result;
}

Datum
paimon_read_file(PG_FUNCTION_ARGS)
{
	FileIO *io = catalog_file_io(arg_catalog(fcinfo, 0));
	const char *uri = arg_string(fcinfo, 1);
	int64 start = arg_count(fcinfo, 2, 0);
	int64 length = arg_count(fcinfo, 3, PG_INT64_MAX);

	PG_RETURN_BYTEA_P(bytea_from_file(file_open(io, uri, UNKNOWN_SIZE), start, length,
									  "Read it in pieces, with start_at and length."));
}

static void *
begin_listing(FunctionCallInfo fcinfo)
{
	FileIO *io = catalog_file_io(arg_catalog(fcinfo, 0));
	const char *uri = arg_string(fcinfo, 1);
	FileRows *rows = mem_new(FileRows);
	FileStatus status;

	/* Like ls, a file lists itself. */
	rows->files = file_list(io, uri);
	if (rows->files.count == 0 && file_stat(io, uri, &status) && !status.is_directory)
		rows->files = (FileList){mem_copy(&status, sizeof(status)), 1};
	return rows;
}

static bool
next_file(void *state, ResultRow *row)
{
	FileRows *rows = state;

	if (rows->next == rows->files.count)
		return false;

	const FileStatus *status = &rows->files.items[rows->next++];

	row_add_string(row, status->uri);
	row_add(row, BoolGetDatum(status->is_directory));
	row_add_size(row, status->is_directory ? UNKNOWN_SIZE : status->size);
	row_add_time(row, status->modified_millis);
	return true;
}

Datum
paimon_list_files(PG_FUNCTION_ARGS)
{
	return rows_result(fcinfo, begin_listing, next_file);
}

static void
look_for_target(void *arg)
{
	CopyTarget *target = arg;
	FileStatus status;

	target->exists = file_stat(target->io, target->uri, &status);
}

/*
 * The write refuses an existing file anyway; this only saves a long copy first.
 * So credentials that may write there but not read are no error.
 */
static bool
is_known_to_exist(FileIO *io, const char *uri)
{
	CopyTarget target = {io, uri, false};
	Failure failure;

	if (!failure_catch(look_for_target, &target, &failure) && failure.kind != FAIL_FORBIDDEN)
		failure_raise(&failure);
	return target.exists;
}

static bool
copy_contents(InputFile *source, OutputFile *target)
{
	FileStream *stream = file_stream_open(source, STREAM_BLOCK_BYTES, NULL);

	file_set_source(target, source);
	for (Bytes chunk; (chunk = file_stream_next(stream)).length > 0;)
		file_write(target, chunk);
	return file_finish(target);
}

Datum
paimon_copy_file(PG_FUNCTION_ARGS)
{
	FileIO *io = catalog_file_io(arg_catalog(fcinfo, 0));
	const char *source_uri = arg_string(fcinfo, 1);
	const char *target_uri = arg_string(fcinfo, 2);

	file_io_require_writable(io);

	InputFile *source = file_open(io, source_uri, UNKNOWN_SIZE);
	OutputFile *target = file_create(io, target_uri, WRITE_NEW);

	if (is_known_to_exist(io, target_uri) || !copy_contents(source, target))
		fail(FAIL_EXISTS, "file \"%s\" already exists", uri_redact(target_uri));
	PG_RETURN_INT64(source->size);
}
