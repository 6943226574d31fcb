/*
 * lock_tags.c
 *	  The advisory locks that stand for a Paimon table, whichever foreign tables name it.
 *
 * Two tables with one lock only wait for each other, but one table with two locks
 * can lose files.  So a tag leaves out what can differ between two ways to one
 * table: symbolic links, an HDFS cluster's name, and an object store's endpoint.
 */
#include "postgres.h"

#include <xxhash.h>

#include "base/memory.h"
#include "io/access.h"
#include "table/lock_tags.h"

LOCKTAG
lake_lock_tag(const TableDir *dir, LakeLock kind, int64 number)
{
	Arena *caller = arena_switch(arena_create("paimon lock tag"));
	StringList spellings = location_spellings(dir->root);
	const char *root = spellings.items[spellings.count - 1];
	const char *branch =
		dir->branch && (kind == LAKE_SNAPSHOT || kind == LAKE_PRIORITY) ? dir->branch : "";
	uint32 hash = XXH32(root, strlen(root), XXH32(branch, strlen(branch), 0));
	LOCKTAG tag;

	arena_delete(arena_switch(caller));
	SET_LOCKTAG_ADVISORY(tag, InvalidOid, hash, (uint32) Min(number, PG_UINT32_MAX), kind);
	return tag;
}
