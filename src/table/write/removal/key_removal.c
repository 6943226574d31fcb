/*
 * key_removal.c
 *	  Deleting a key by taking all its records out of the files that hold them.
 *
 * Only positions are remembered.  If a compaction or another DELETE moves the
 * records, the keys are read back from the old files and looked for again.
 * Whether someone has changed one of those keys is for conflicts.c to find.
 */
#include "table/write/removal/key_removal.h"

#include "base/bounds.h"
#include "base/error.h"
#include "table/read/prune.h"

#define MAX_KEY_BYTES ((size_t) (16 * MIB))

/* Is told the positions, in one file, of some records that were looked for. */
typedef void (*RecordVisitor)(void *arg, const DataFile *file, const int64_t *positions, int count);

typedef struct Marking
{
	Removals *removals;
	const TableVersion *version;
	WriteStamp stamp;
} Marking;

typedef struct Search
{
	const TableVersion *version;
	KeyShape key; /* in a row of just the key's columns */
	Arena *arena;
	HashMap *found;
	Arena *keys_arena;
	HeldRows keys; /* those that are yet to be looked for */
} Search;

/* Of single records, retractions included. */
static TableScan *
create_key_scan(const TableVersion *version, const DataType *key_type, const Predicate *predicate)
{
	return table_scan_create(&(ScanRequest){
		.version = version,
		.view = VIEW_AUDIT_LOG,
		.row_type = key_type,
		.predicate = predicate,
		.counters = mem_new(ScanCounters),
	});
}

static void
add_split(SplitList *splits, const DataFile *file, const DeletionRef *deletions)
{
	SplitFile *member = mem_copy(&(SplitFile){file, deletions, 0}, sizeof(SplitFile));

	*array_push(splits->items, splits->count) =
		(Split){.kind = SPLIT_FILE, .files = member, .nfiles = 1, .nruns = 1, .npieces = 1};
}

/* Postponed records have not been applied to any row yet, so they stay. */
static SplitList
plan_files(const BranchScan *scan)
{
	const ScanRequest *request = &scan->request;
	const IndexManifest *index = version_index_manifest(request->version);
	BucketList buckets =
		version_live_files(request->version, request->row_type, request->predicate);
	BucketTest *bucket_test = bucket_test_create(scan);
	SplitList splits = {0};

	for (int i = 0; i < buckets.count; i++)
	{
		for (int j = 0; buckets.items[i]->bucket >= 0 && j < buckets.items[i]->nfiles; j++)
		{
			const DataFile *file = buckets.items[i]->files[j];

			check_interrupts();
			if (file->is_pending || bucket_test_allows(bucket_test, file))
				add_split(&splits, file, index ? index_manifest_find(index, file) : NULL);
		}
	}
	return splits;
}

/* The shape says where the key is in the rows. */
static void
visit_records(const TableVersion *version, HeldRows rows, KeyShape shape, RecordVisitor visitor,
			  void *arg)
{
	Arena *scratch = arena_create("paimon key removal");
	Arena *caller = arena_switch(scratch);
	KeyShape in_scan = key_shape_of(version->schema, shape.type);
	TableScan *scan =
		create_key_scan(version, shape.type, predicate_of_rows(rows, shape, shape.type));
	SplitList splits = plan_files(&scan->branches[0]);
	BatchReader *reader = table_scan_open(scan, split_list_next, &splits);
	Value *key = mem_new_array(Value, shape.type->nfields);
	int64_t *positions = mem_new_array(int64_t, BATCH_ROWS);

	while (batch_next(reader))
	{
		const DataFile *file = table_scan_current_split(reader)->files[0].file;
		int count = 0;

		require_intact(reader->position + reader->nrows <= file->row_count,
					   "data file \"%s\" has more rows than its manifest says", file->name);
		arena_switch(reader->batch_arena);
		for (int i = 0; i < reader->selection.count; i++)
		{
			if (hash_map_get(rows.by_key, batch_key(reader, in_scan, i, key)))
				positions[count++] = reader->position + selection_row(reader->selection, i);
		}
		if (count > 0)
			visitor(arg, file, positions, count);
		arena_switch(scratch);
	}
	arena_switch(caller);
	arena_delete(scratch);
}

static void
mark_records(void *arg, const DataFile *file, const int64_t *positions, int count)
{
	const Marking *marking = arg;
	const AddressedFile *known = removals_address_file(marking->removals, marking->version, file);

	for (int i = 0; i < count; i++)
		removals_remove_row(marking->removals, known->first_address + positions[i], marking->stamp);
}

void
remove_records_of_keys(Removals *removals, const TableVersion *version, HeldRows rows,
					   WriteStamp stamp)
{
	visit_records(version, rows, key_shape_of(version->schema, version->schema->row_type),
				  mark_records, &(Marking){removals, version, stamp});
}

static void
note_records(void *arg, const DataFile *file, const int64_t *positions, int count)
{
	const Search *search = arg;
	Bytes id = data_file_id(file);
	Arena *caller = arena_switch(search->arena);
	void **slot = hash_map_slot(search->found, id);

	if (!*slot)
		*slot = mem_new(Roaring);
	for (int i = 0; i < count; i++)
		roaring_add(*slot, positions[i]);
	arena_switch(caller);
}

static void
look_for_keys(Search *search)
{
	if (search->keys.count > 0)
		visit_records(search->version, search->keys, search->key, note_records, search);
	search->keys = (HeldRows){0};
	arena_reset(search->keys_arena);
}

static void
add_key(Search *search, BatchReader *reader, int index)
{
	const DataType *type = search->key.type;
	Arena *caller = arena_switch(search->keys_arena);
	Value *values = mem_new_array(Value, type->nfields);
	Bytes key = batch_key(reader, search->key, index, values);
	HeldRow *row = mem_new(HeldRow);

	row->values = value_copy(type, value_of_items(values, type->nfields)).items;
	if (!search->keys.by_key)
		search->keys.by_key = hash_map_create();
	*hash_map_slot(search->keys.by_key, key) = row;
	*array_push(search->keys.items, search->keys.count) = row;
	arena_switch(caller);
}

static void
add_keys_of_file(Search *search, const FileRemoval *removal)
{
	Arena *caller = arena_switch(arena_create("paimon removed keys"));
	SplitList splits = {0};

	add_split(&splits, removal->file, NULL);

	BatchReader *reader = table_scan_open(create_key_scan(search->version, search->key.type, NULL),
										  split_list_next, &splits);

	while (batch_next(reader))
	{
		for (int i = 0; i < reader->selection.count; i++)
		{
			if (roaring_contains(&removal->rows,
								 reader->position + selection_row(reader->selection, i)))
				add_key(search, reader, i);
		}
		if (arena_size(search->keys_arena) > MAX_KEY_BYTES)
			look_for_keys(search);
	}
	arena_delete(arena_switch(caller));
}

const HashMap *
find_removed_keys(Removals *removals, const TableVersion *version, uint32_t command)
{
	const TableSchema *schema = version->schema;
	TableVersion *committed = version_at(version, version->snapshot);
	Search search = {
		.version = committed,
		.key = key_shape_of(schema, schema_project(schema, schema->primary_keys)),
		.arena = arena_current(),
		.found = hash_map_create(),
		.keys_arena = arena_create("paimon removed keys"),
	};

	committed->pending = (DataFileList){0};
	committed->removed = NULL;
	for (int i = 0; i < removals->nfiles; i++)
	{
		FileRemoval removal = removals_of_file(removals, removals->files[i], command);

		if (removal.rows.count > 0 && !removal.file->is_pending)
			add_keys_of_file(&search, &removal);
	}
	look_for_keys(&search);
	arena_delete(search.keys_arena);
	return search.found;
}
