/*
 * members.c
 *	  The members of a zip, jar or tar file.
 */
#include "catalog/archive/members.h"

#include "base/bounds.h"
#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"

#define HEAD_BYTES 512

const char *
member_name_as_text(Bytes name)
{
	ByteBuffer text = {0};

	for (;;)
	{
		size_t valid = utf8_valid_length(name);

		buffer_append(&text, bytes_of(name.data, valid));
		if (valid == name.length)
			return buffer_string(&text);
		buffer_append_format(&text, "\\x%02x", name.data[valid]);
		name = bytes_of(name.data + valid + 1, name.length - valid - 1);
	}
}

Archive *
members_open(InputFile *file, const char *sha256)
{
	Bytes head = file_read(file, 0, LESSER(file->size, HEAD_BYTES));
	bool starts_as_zip = bytes_start_with(head, bytes_of_string("PK\3\4"));

	/* A zip may follow anything, as in an executable jar; and a tar may end with a zip. */
	Archive *zip = starts_as_zip || !tar_file_is_likely(head) ? zip_file_open(file) : NULL;

	require_intact(zip || !starts_as_zip, "zip file \"%s\" has no central directory", file->uri);
	return zip ? zip : tar_file_open(file, head, sha256);
}

bool
members_next(Archive *archive, ArchiveMember *member)
{
	check_interrupts();
	return archive->next(archive, member);
}

static void
require_readable(const ArchiveMember *member)
{
	if (member->kind != MEMBER_FILE)
		fail(FAIL_BAD_ARGUMENT, "member \"%s\" is %s", member->name,
			 member->kind == MEMBER_DIRECTORY ? "a directory" : "a link or a special file");
	if (member->size > MAX_VALUE_BYTES)
		fail_with(FAIL_LIMIT,
				  string_format("It would take %" PRId64
								" bytes, and a bytea holds less than 1 GB.",
								member->size),
				  NULL, "member \"%s\" is too large to read", member->name);
}

bool
members_read(Archive *archive, const char *name, Bytes *content)
{
	Arena *scratch = arena_create("paimon_fdw archive member");
	Arena *caller = arena_switch(scratch);
	uint8_t *data = NULL;

	for (ArchiveMember member; members_next(archive, &member); arena_reset(scratch))
	{
		if (!string_equal(member.name, name))
			continue;
		require_readable(&member);
		arena_switch(caller);
		mem_free(data);
		data = mem_alloc(member.size);
		arena_switch(scratch);
		archive->read(archive, &member, data);
		*content = bytes_of(data, member.size);
	}
	arena_switch(caller);
	arena_delete(scratch);
	return data != NULL;
}
