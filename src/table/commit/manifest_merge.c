/*
 * manifest_merge.c
 *	  Which of a snapshot's manifests to rewrite, and what remains of their records.
 *
 * Mostly only the newest manifests are merged, and an older one joins them once
 * they have grown to its size.  So a list stays short, and a record is rewritten
 * a logarithmic number of times.  A merge drops each addition that it finds undone,
 * with the deletion.  Once such pairs are a fixed share of the live files, all
 * manifests take part, which costs a constant for each deletion.
 */
#include "table/commit/manifest_merge.h"

#include "base/bounds.h"
#include "base/error.h"
#include "spec/manifest_types.h"
#include "spec/unknown_fields.h"
#include "table/live_files.h"

#define MIN_MERGED_MANIFESTS 16
#define MAX_MERGED_BYTES (8 * MIB)
#define MIN_WASTED_PAIRS 16
#define LIVE_FILES_PER_WASTED_PAIR 8

/* What the merged manifests say about one file that they delete. */
typedef struct Mentions
{
	int additions;
	int deletions;
	bool starts_with_addition;
} Mentions;

/* The manifests at the end of a list. */
typedef struct Tail
{
	int start;
	DataFileList *records; /* by position in the whole list */
	HashMap *deleted;	   /* of Mentions, by identity */
	int64_t pairs;
	ByteBuffer key;
} Tail;

/* The first of the manifests at the end of the list that are worth merging, going by size. */
static int
find_merge_start(ManifestList list)
{
	int start = list.count;
	int64_t newer_bytes = 0;

	for (int i = list.count - 1; i >= 0; i--)
	{
		int64_t size = list.items[i].file.size;

		if (size > MAX_MERGED_BYTES - newer_bytes)
			break;
		if (size <= newer_bytes)
			start = i;
		newer_bytes += size;
	}
	return start;
}

/* Paimon 2.1 writes these two about every manifest, and does without them. */
static bool
would_be_missed(const Field *field, Value value)
{
	if (string_equal(field->name, "_EXTRA_FILES") && field->type->storage == STORAGE_LIST)
		return value.count > 0;
	return !string_equal(field->name, "_TOTAL_BUCKETS");
}

typedef struct Inspection
{
	const TableVersion *version;
	const ManifestMeta *meta;
	bool is_understood;
} Inspection;

static void
inspect(void *arg)
{
	Inspection *inspection = arg;
	const TableVersion *version = inspection->version;
	const ManifestMeta *meta = inspection->meta;

	if (meta->whole_type &&
		record_find_unknown_value(value_of_items(meta->whole_record, meta->whole_type->nfields),
								  meta->whole_type, manifest_list_type(), would_be_missed))
		return;

	InputFile *file = file_open(version->table->dir.io, version_manifest_uri(version, meta->file),
								meta->file.size);

	inspection->is_understood =
		!file_find_unknown_value(file, manifest_entry_type(), field_has_any_value);
}

/* Merging a manifest of a newer Paimon could lose unknown fields, of its records or about it. */
static int
skip_unknown_manifests(const TableVersion *version, ManifestList list, int start)
{
	for (int i = list.count - 1; i >= start; i--)
	{
		Inspection inspection = {version, &list.items[i], false};
		Arena *caller = arena_switch(arena_create("paimon manifest fields"));
		Failure failure;

		if (!failure_catch(inspect, &inspection, &failure) && failure.kind != FAIL_UNSUPPORTED)
			failure_raise(&failure);
		arena_delete(arena_switch(caller));
		if (!inspection.is_understood)
			return i + 1;
	}
	return start;
}

/* Engines disagree on what any other sequence of records means, so that is left as it is. */
static bool
is_pair(const Mentions *mentions)
{
	return mentions && mentions->additions == 1 && mentions->deletions == 1 &&
		   mentions->starts_with_addition;
}

static void
note_deletions(Tail *tail, DataFileList records)
{
	for (int i = 0; i < records.count; i++)
	{
		if (!records.items[i]->is_deletion)
			continue;

		void **slot =
			hash_map_slot(tail->deleted, data_file_identity(&tail->key, records.items[i]));

		*slot = *slot ? *slot : mem_new(Mentions);
	}
}

static void
count_mentions(Tail *tail, DataFileList records)
{
	for (int i = 0; i < records.count; i++)
	{
		const DataFile *file = records.items[i];
		Mentions *mentions = hash_map_get(tail->deleted, data_file_identity(&tail->key, file));

		check_interrupts_at(i);
		if (!mentions)
			continue;
		tail->pairs -= is_pair(mentions);
		mentions->starts_with_addition |= !file->is_deletion && mentions->deletions == 0;
		mentions->additions += !file->is_deletion;
		mentions->deletions += file->is_deletion;
		tail->pairs += is_pair(mentions);
	}
}

static Tail
read_tail(const TableVersion *version, ManifestList list, int start)
{
	Tail tail = {start, mem_new_array(DataFileList, list.count), .deleted = hash_map_create()};

	for (int i = start; i < list.count; i++)
	{
		tail.records[i] = version_manifest_records(version, list.items[i].file);
		note_deletions(&tail, tail.records[i]);
	}
	for (int i = start; i < list.count; i++)
		count_mentions(&tail, tail.records[i]);
	return tail;
}

/* The counts come from outside, so they are summed where they cannot overflow. */
static bool
is_too_many(Int128 pairs, ManifestList list)
{
	Int128 live = 0;

	for (int i = 0; i < list.count; i++)
		live += (Int128) list.items[i].added_files - list.items[i].deleted_files;
	return pairs >= MIN_WASTED_PAIRS && pairs * LIVE_FILES_PER_WASTED_PAIR >= live;
}

static bool
find_wasteful_tail(const TableVersion *version, ManifestList list, Tail *tail)
{
	Int128 deletions = 0;

	for (int i = 0; i < list.count; i++)
		deletions += list.items[i].deleted_files;
	if (!is_too_many(deletions, list))
		return false;
	*tail = read_tail(version, list, skip_unknown_manifests(version, list, 0));
	return is_too_many(tail->pairs, list);
}

bool
manifest_list_is_wasteful(const TableVersion *version, ManifestList list)
{
	Tail tail;

	return find_wasteful_tail(version, list, &tail);
}

static bool
find_small_tail(const TableVersion *version, ManifestList list, Tail *tail)
{
	int start = find_merge_start(list);

	if (list.count - start >= MIN_MERGED_MANIFESTS)
		start = skip_unknown_manifests(version, list, start);
	if (list.count - start < MIN_MERGED_MANIFESTS)
		return false;
	*tail = read_tail(version, list, start);
	return true;
}

static DataFileList
surviving_records(Tail *tail, int position)
{
	DataFileList records = tail->records[position];
	DataFileList survivors = {records.items, 0};

	for (int i = 0; i < records.count; i++)
	{
		check_interrupts_at(i);
		if (!is_pair(hash_map_get(tail->deleted, data_file_identity(&tail->key, records.items[i]))))
			survivors.items[survivors.count++] = records.items[i];
	}
	return survivors;
}

ManifestMerge
manifest_merge_plan(const TableVersion *version, ManifestList list)
{
	Tail tail;

	if (!find_wasteful_tail(version, list, &tail) && !find_small_tail(version, list, &tail))
		return (ManifestMerge){.start = list.count};

	ManifestMerge merge = {.start = tail.start};
	MergePart *open = NULL;
	int64_t room = 0;

	for (int i = tail.start; i < list.count; i++)
	{
		int64_t size = list.items[i].file.size;
		DataFileList records = surviving_records(&tail, i);

		if (records.count == 0)
			continue;
		if (records.count == tail.records[i].count && size > MAX_MERGED_BYTES / 2)
		{
			array_push(merge.parts, merge.nparts)->kept = &list.items[i];
			open = NULL;
			continue;
		}
		size = (int64_t) ((Int128) size * records.count / tail.records[i].count);
		if (!open || size > room)
		{
			open = array_push(merge.parts, merge.nparts);
			room = MAX_MERGED_BYTES;
		}
		room -= size;
		for (int j = 0; j < records.count; j++)
			*array_push(open->records.items, open->records.count) = records.items[j];
	}
	return merge;
}
