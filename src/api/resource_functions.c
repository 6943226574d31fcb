/*
 * resource_functions.c
 *	  The SQL functions for resources.
 *
 * Each takes the server first, and all but list_resources() then the database
 * and the name.  Those that read see the transaction's changes to sys.resources.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "utils/builtins.h"

#include "api/api.h"
#include "api/file_functions.h"
#include "base/bounds.h"
#include "base/compat.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/pg_encoding.h"
#include "bridge/convert/to_datum.h"
#include "catalog/resource/resource_changes.h"
#include "catalog/resource/resource_content.h"
#include "io/crypto.h"

PG_FUNCTION_INFO_V1(paimon_create_resource);
PG_FUNCTION_INFO_V1(paimon_put_resource);
PG_FUNCTION_INFO_V1(paimon_get_resource);
PG_FUNCTION_INFO_V1(paimon_list_resources);
PG_FUNCTION_INFO_V1(paimon_alter_resource);
PG_FUNCTION_INFO_V1(paimon_drop_resource);
PG_FUNCTION_INFO_V1(paimon_read_resource);
PG_FUNCTION_INFO_V1(paimon_stream_resource);
PG_FUNCTION_INFO_V1(paimon_stat_resource);

/* Small chunks are cut from blocks of about this size, to save requests. */
#define BLOCK_BYTES (4 * MIB)
#define MAX_CHUNK_BYTES (256 * MIB)

typedef struct NamedResource
{
	Catalog *catalog;
	ResourceName id;
} NamedResource;

static NamedResource
arg_target(FunctionCallInfo fcinfo)
{
	Catalog *catalog = arg_catalog(fcinfo, 0);
	const char *database = arg_string(fcinfo, 1);

	return (NamedResource){catalog, {database, arg_string(fcinfo, 2)}};
}

static NamedResource
arg_target_to_change(FunctionCallInfo fcinfo)
{
	NamedResource target = arg_target(fcinfo);

	resource_require_settled(target.catalog, target.id);
	return target;
}

static void
row_add_resource(ResultRow *row, const Resource *resource)
{
	row_add_string(row, resource->id.database);
	row_add_string(row, resource->id.name);
	row_add_string(row, resource->type);
	row_add_string(row, resource->uri);
	row_add_string(row, resource->comment);
	row_add_size(row, resource->size);
	row_add_time(row, resource->modified_millis);
	row_add_string(row, resource->audit.owner);
	row_add_time(row, resource->audit.created_millis);
	row_add_string(row, resource->audit.created_by);
	row_add_time(row, resource->audit.updated_millis);
	row_add_string(row, resource->audit.updated_by);
	row_add_json(row, resource_properties_json(resource));
}

static Datum
resource_result(FunctionCallInfo fcinfo, NamedResource target)
{
	ResultRow row = {0};

	row_add_resource(&row, resource_require(target.catalog, target.id));
	return row_result(fcinfo, &row);
}

/* (..., resource_type, uri, comment, if_not_exists, properties) */
Datum
paimon_create_resource(PG_FUNCTION_ARGS)
{
	NamedResource target = arg_target_to_change(fcinfo);
	Resource resource = {
		.id = target.id,
		.type = arg_string(fcinfo, 3),
		.uri = arg_string(fcinfo, 4),
		.comment = arg_string_or_null(fcinfo, 5),
		.size = UNKNOWN_SIZE,
		.properties = arg_properties(fcinfo, 7),
	};
	bool created = resource_create(target.catalog, &resource);

	if (!created && !arg_flag(fcinfo, 6))
		fail_resource_exists(target.id);
	PG_RETURN_BOOL(created);
}

/* (..., resource_type, content, comment, replace) */
Datum
paimon_put_resource(PG_FUNCTION_ARGS)
{
	NamedResource target = arg_target_to_change(fcinfo);
	Resource resource = {
		.id = target.id,
		.type = arg_string(fcinfo, 3),
		.comment = arg_string_or_null(fcinfo, 5),
	};

	arg_require(fcinfo, 4);

	const bytea *content = PG_GETARG_BYTEA_PP(4);

	resource_put(target.catalog, &resource,
				 bytes_of(VARDATA_ANY(content), VARSIZE_ANY_EXHDR(content)), arg_flag(fcinfo, 6));
	return resource_result(fcinfo, target);
}

Datum
paimon_get_resource(PG_FUNCTION_ARGS)
{
	return resource_result(fcinfo, arg_target(fcinfo));
}

typedef struct ResourceList
{
	Catalog *catalog;
	ResourceScan *scan;
	text *pattern; /* may be NULL */

	/* An empty list must become an error if this database does not exist.  NULL once it has a row.
	 */
	const char *unconfirmed_database;
} ResourceList;

static NameFilter
filter_of_pattern(const char *pattern)
{
	size_t literal = strcspn(pattern, "%_\\");

	return (NameFilter){pnstrdup(pattern, literal), pattern[literal] == '\0'};
}

static void *
begin_list(FunctionCallInfo fcinfo)
{
	ResourceList *list = mem_new(ResourceList);
	const char *database = arg_string_or_null(fcinfo, 1);
	const char *pattern = arg_string_or_null(fcinfo, 2);
	ResourceQuery query = {
		.database = {database ? database : "", database != NULL},
		.name = filter_of_pattern(pattern ? pattern : "%"),
	};

	list->catalog = arg_catalog(fcinfo, 0);
	list->scan = resource_scan_open(list->catalog, query);
	list->pattern = pattern ? PG_GETARG_TEXT_P_COPY(2) : NULL;
	list->unconfirmed_database = database;
	return list;
}

static bool
is_like(const char *name, text *pattern)
{
	return DatumGetBool(DirectFunctionCall2Coll(textlike, C_COLLATION_OID,
												CStringGetTextDatum(string_to_server(name)),
												PointerGetDatum(pattern)));
}

static bool
next_listed(void *state, ResultRow *row)
{
	ResourceList *list = state;
	Arena *arena = arena_create("paimon_fdw listed resource");
	Arena *caller = arena_switch(arena);
	const Resource *resource;

	while ((resource = resource_scan_next(list->scan)) != NULL)
	{
		list->unconfirmed_database = NULL;
		if (!list->pattern || is_like(resource->id.name, list->pattern))
			break;
		arena_reset(arena);
	}
	arena_switch(caller);
	if (resource)
		row_add_resource(row, resource);
	else if (list->unconfirmed_database)
		catalog_load_database(list->catalog, list->unconfirmed_database);
	arena_delete(arena);
	return resource != NULL;
}

/* (server, database, pattern) */
Datum
paimon_list_resources(PG_FUNCTION_ARGS)
{
	return rows_result(fcinfo, begin_list, next_listed);
}

/* (..., uri, comment, clear_comment, if_exists, set_properties, remove_properties) */
Datum
paimon_alter_resource(PG_FUNCTION_ARGS)
{
	NamedResource target = arg_target_to_change(fcinfo);
	ResourceUpdate update = {
		.uri = arg_string_or_null(fcinfo, 3),
		.sets_comment = !PG_ARGISNULL(4) || arg_flag(fcinfo, 5),
		.comment = arg_string_or_null(fcinfo, 4),
		.properties = arg_properties(fcinfo, 7),
	};
	StringList removed = arg_strings(fcinfo, 8);

	if (update.comment && arg_flag(fcinfo, 5))
		fail(FAIL_BAD_ARGUMENT, "a comment cannot be both set and cleared");
	for (int i = 0; i < removed.count; i++)
	{
		check_interrupts();
		if (properties_get(&update.properties, removed.items[i], NULL))
			fail(FAIL_BAD_ARGUMENT, "property \"%s\" cannot be both set and removed",
				 removed.items[i]);
		*array_push(update.properties.items, update.properties.count) =
			(Property){removed.items[i], NULL};
	}

	ChangeOutcome outcome = resource_alter(target.catalog, target.id, &update);

	if (outcome == CHANGE_NO_TARGET && !arg_flag(fcinfo, 6))
		fail_no_resource(target.id);
	PG_RETURN_BOOL(outcome == CHANGE_MADE);
}

/* (..., if_exists, purge) */
Datum
paimon_drop_resource(PG_FUNCTION_ARGS)
{
	NamedResource target = arg_target_to_change(fcinfo);
	bool dropped = arg_flag(fcinfo, 4) ? resource_purge(target.catalog, target.id)
									   : resource_drop(target.catalog, target.id, NULL);

	if (!dropped && !arg_flag(fcinfo, 3))
		fail_no_resource(target.id);
	PG_RETURN_BOOL(dropped);
}

/* (..., start_at, length) */
Datum
paimon_read_resource(PG_FUNCTION_ARGS)
{
	ByteRange range = {arg_count(fcinfo, 3, 0), arg_count(fcinfo, 4, PG_INT64_MAX)};
	Arena *arena = arena_create("paimon_fdw resource");
	Arena *caller = arena_switch(arena);
	NamedResource target = arg_target(fcinfo);
	const Resource *resource = resource_require(target.catalog, target.id);
	InputFile *file = resource_open(target.catalog, resource);

	range = resource_clip_range(file, resource, range);
	arena_switch(caller);

	bytea *content = bytea_from_file(file, range.offset, range.length, NULL);

	arena_delete(arena);
	PG_RETURN_BYTEA_P(content);
}

typedef struct ChunkReader
{
	InputFile *file;
	int64 chunk_size;
	int64 position;
	uint8_t *block;
	int64 block_size; /* a multiple of the chunk size */
} ChunkReader;

static ChunkReader *
chunk_reader_open(InputFile *file, int64 chunk_size)
{
	ChunkReader *reader = mem_new(ChunkReader);
	int64 block_size = GREATER(BLOCK_BYTES / chunk_size, 1) * chunk_size;

	*reader =
		(ChunkReader){file, chunk_size, 0, mem_alloc(LESSER(block_size, file->size)), block_size};
	return reader;
}

/* Valid until the next call; empty at the end. */
static Bytes
chunk_reader_next(ChunkReader *reader)
{
	int64 left = reader->file->size - reader->position;
	int64 in_block = reader->position % reader->block_size;
	int64 length = LESSER(reader->chunk_size, left);

	if (in_block == 0 && left > 0)
		file_read_into(reader->file, reader->position, LESSER(reader->block_size, left),
					   reader->block);
	reader->position += length;
	return bytes_of(reader->block + in_block, length);
}

static void *
begin_stream(FunctionCallInfo fcinfo)
{
	arg_require(fcinfo, 3);
	if (PG_GETARG_INT32(3) < 1 || PG_GETARG_INT32(3) > MAX_CHUNK_BYTES)
		fail(FAIL_BAD_ARGUMENT, "argument \"chunk_size\" must be from 1 to %" PRId64,
			 MAX_CHUNK_BYTES);

	NamedResource target = arg_target(fcinfo);
	const Resource *resource = resource_require(target.catalog, target.id);

	return chunk_reader_open(resource_open(target.catalog, resource), PG_GETARG_INT32(3));
}

static bool
next_chunk(void *state, ResultRow *row)
{
	ChunkReader *reader = state;
	int64 start = reader->position;
	Bytes chunk = chunk_reader_next(reader);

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

static const char *
checksum_of(InputFile *file)
{
	ChunkReader *reader = chunk_reader_open(file, BLOCK_BYTES);
	Sha256 *sha = sha256_begin();
	Arena *arena = arena_create("paimon_fdw checksum");
	Arena *caller = arena_switch(arena);

	while (reader->position < file->size)
	{
		sha256_add(sha, chunk_reader_next(reader));
		arena_reset(arena);
	}
	arena_switch(caller);
	return bytes_to_hex(sha256_finish(sha));
}

/* (..., checksum) */
Datum
paimon_stat_resource(PG_FUNCTION_ARGS)
{
	NamedResource target = arg_target(fcinfo);
	const Resource *resource = resource_require(target.catalog, target.id);
	FileStatus status;
	bool found =
		file_stat(catalog_file_io(target.catalog), resource->uri, &status) && !status.is_directory;
	bool has_checksum = found && arg_flag(fcinfo, 3);
	ResultRow row = {0};

	row_add(&row, BoolGetDatum(found));
	row_add_size(&row, found ? status.size : UNKNOWN_SIZE);
	row_add_time(&row, found ? status.modified_millis : 0);
	row_add_string(&row,
				   has_checksum ? checksum_of(resource_open(target.catalog, resource)) : NULL);
	return row_result(fcinfo, &row);
}
