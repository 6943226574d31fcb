/*
 * discards.c
 *	  Telling the user what a change of history is about to discard.
 */
#include "table/branch/discards.h"

#include "base/error.h"
#include "base/memory.h"

/* Adds such as: snapshots 3 to 7, 9 */
static void
describe_ids(StringList *parts, const char *noun, IdList ids)
{
	StringList ranges = {0};

	for (int first = 0, last = 0; first < ids.count; first = ++last)
	{
		while (last + 1 < ids.count && ids.items[last + 1] == ids.items[last] + 1)
			last++;
		string_list_add(&ranges, first == last ? string_format("%" PRId64, ids.items[first])
											   : string_format("%" PRId64 " to %" PRId64,
															   ids.items[first], ids.items[last]));
	}
	if (ids.count > 0)
		string_list_add(parts, string_format("%s%s %s", noun, ids.count > 1 ? "s" : "",
											 string_list_join(ranges, ", ")));
}

void
discards_announce(const Rewind *rewind, const char *subject)
{
	IdList snapshots = {0};
	StringList parts = {0};

	for (int i = 0; i < rewind->earlier.count; i++)
		*array_push(snapshots.items, snapshots.count) = rewind->earlier.items[i];
	for (int i = 0; i < rewind->later.count; i++)
		*array_push(snapshots.items, snapshots.count) = rewind->later.items[i];
	describe_ids(&parts, "snapshot", snapshots);
	describe_ids(&parts, "schema", rewind->schemas);
	if (rewind->tags.count > 0)
		string_list_add(&parts, string_format("tag%s \"%s\"", rewind->tags.count > 1 ? "s" : "",
											  string_list_join(rewind->tags, "\", \"")));
	if (parts.count > 0)
		notice_with(NULL, "discarding %s of %s", string_list_join(parts, " and "), subject);
}

void
discards_announce_consumers(const TableDir *dir, int64_t last_kept)
{
	FileList consumers = table_dir_list(dir, "consumer");

	for (int i = 0; i < consumers.count; i++)
	{
		const char *name = consumers.items[i].name;
		const Json *json = table_dir_read(dir, "consumer", name);

		if (json_get_integer(json, "nextSnapshot", 0) > last_kept + 1)
			notice_with("Start its reader afresh, or move it with paimon.reset_consumer.",
						"consumer \"%s\" has read snapshots that are discarded", name);
	}
}
