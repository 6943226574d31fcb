/*
 * archives.c
 *	  The fuzz target for zip and tar files.
 */
#include "base/memory.h"
#include "catalog/archive/members.h"
#include "fuzz.h"

static Archive *
open_archive(Bytes input)
{
	return members_open(file_of_bytes("archive", input), NULL);
}

void
fuzz_archive(Bytes input)
{
	Archive *archive = open_archive(input);
	ArchiveMember *members = NULL;
	int count = 0;

	for (ArchiveMember member; members_next(archive, &member);)
	{
		Bytes name = bytes_of_string(member.name);

		promise(member.size >= 0 && utf8_valid_length(name) == name.length);
		*array_push(members, count) = member;
	}
	if (count == 0)
		return;

	const char *name = members[choose(count)].name;
	Bytes content;

	promise(members_read(open_archive(input), name, &content));
	touch_bytes(content);

	/* Of several with one name, the last is read. */
	while (!string_equal(members[count - 1].name, name))
		count--;
	promise((int64_t) content.length == members[count - 1].size);
}
