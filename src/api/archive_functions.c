/*
 * archive_functions.c
 *	  paimon.list_archive and read_archive.
 */
#include "postgres.h"

#include "api/resource_arguments.h"
#include "base/memory.h"
#include "bridge/convert/to_datum.h"
#include "catalog/archive/members.h"
#include "catalog/resource/resource_content.h"

PG_FUNCTION_INFO_V1(paimon_list_archive);
PG_FUNCTION_INFO_V1(paimon_read_archive);

static void
open_archive(const ResourceContent *content, void *archive)
{
	*(Archive **) archive = members_open(content->file, content->sha256);
}

static void *
begin_members(FunctionCallInfo fcinfo)
{
	NamedResource target = arg_resource(fcinfo);
	Archive *archive;

	resource_read(target.catalog, target.id, open_archive, &archive);
	return archive;
}

static bool
next_member(void *archive, ResultRow *row)
{
	ArchiveMember member;

	if (!members_next(archive, &member))
		return false;
	row_add_string(row, member.name);
	row_add_size(row, member.size);
	row_add(row, BoolGetDatum(member.kind == MEMBER_DIRECTORY));
	row_add_time(row, member.modified_millis);
	return true;
}

Datum
paimon_list_archive(PG_FUNCTION_ARGS)
{
	return rows_result(fcinfo, begin_members, next_member);
}

typedef struct MemberRead
{
	const char *name;
	Bytes content;
} MemberRead;

static void
read_member(const ResourceContent *content, void *arg)
{
	MemberRead *read = arg;

	if (!members_read(members_open(content->file, content->sha256), read->name, &read->content))
		fail_with(FAIL_NOT_FOUND, NULL, "paimon.list_archive() lists its members.",
				  "resource \"%s\" has no member \"%s\"", content->resource->id.name, read->name);
}

/* (..., member) */
Datum
paimon_read_archive(PG_FUNCTION_ARGS)
{
	Arena *arena = arena_create("paimon_fdw archive");
	Arena *caller = arena_switch(arena);
	NamedResource target = arg_resource(fcinfo);
	MemberRead read = {.name = arg_string(fcinfo, 3)};

	resource_read(target.catalog, target.id, read_member, &read);
	arena_switch(caller);

	Datum content = varlena_of(read.content);

	arena_delete(arena);
	return content;
}
