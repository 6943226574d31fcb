/*
 * delete_filter.c
 *	  A data file's rows, less those that Iceberg's delete files remove.
 *
 * Delete files are read like data files.  Positions become a bitmap.  The keys
 * of a group of equality delete files go into one table, each with the sequence
 * number of its last deletion, so one lookup serves however many files there are.
 *
 * Keys that do not fit in memory are taken a tableful at a time, for each data
 * file anew.  Each such pass reads the file's key columns and adds to the bitmap.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/bounds.h"
#include "scan/field_set.h"
#include "table/iceberg/delete_filter.h"
#include "table/iceberg/iceberg_version.h"
#include "vector/selection.h"

/* Passes are slow, so keys get this much however small work_mem is. */
#define MIN_KEY_MEMORY (64 * MIB)

/* Delete files whose first bytes are requested together. */
#define FILES_AHEAD 16

/* A group of equality deletes, as it applies to one data file. */
typedef struct GroupFilter
{
	EqualityGroup *group;
	const DataType *key_type;
	KeyList keys;	/* among the source's columns */
	bool is_marked; /* its rows are in the bitmap */
} GroupFilter;

typedef struct DeleteFilter
{
	BatchReader reader;
	BranchScan *scan;
	const SplitFile *member;
	ByteRange portion;
	BatchReader *source;	 /* the request's columns, and then those that only the keys need */
	LiveEntryList positions; /* the position delete files that are not yet in the bitmap */
	GroupFilter *groups;
	int ngroups;
	LoadedGroups *loaded;
	uint8_t *deleted; /* a bit for each position; NULL while none is set */
} DeleteFilter;

typedef struct KeyLoad
{
	DeleteFilter *filter;
	GroupFilter *target;
	Arena *arena;
	KeyList columns; /* of the key type */
	KeyTable *keys;
	ByteBuffer sequences;
} KeyLoad;

typedef void (*BatchHandler)(void *arg, BatchReader *batch, int64_t sequence);

static void
read_files(BranchScan *scan, const LiveEntry *files, int count, const FileRequest *request,
		   BatchHandler handle, void *arg)
{
	SplitFile members[FILES_AHEAD] = {0};
	FileHandle handles[FILES_AHEAD] = {0};

	for (int i = 0; i < count; i++)
	{
		members[i].file = iceberg_data_file(scan->request.version, &files[i]);
		handles[i].member = &members[i];
		file_handle_prefetch(scan, &handles[i]);
	}
	for (int i = 0; i < count; i++)
	{
		Arena *arena = arena_create("paimon delete file");
		Arena *caller = arena_switch(arena);
		BatchReader *reader = file_reader_open(scan, &handles[i], request);

		while (batch_next(reader))
		{
			arena_switch(reader->batch_arena);
			handle(arg, reader, files[i].sequence);
			arena_switch(arena);
		}
		arena_switch(caller);
		arena_delete(arena);
	}
}

static void
read_all(BranchScan *scan, LiveEntryList files, const FileRequest *request, BatchHandler handle,
		 void *arg)
{
	for (int i = 0; i < files.count; i += FILES_AHEAD)
	{
		Arena *scratch = arena_create("paimon delete files");
		Arena *caller = arena_switch(scratch);

		read_files(scan, files.items + i, LESSER(files.count - i, FILES_AHEAD), request, handle,
				   arg);
		arena_switch(caller);
		arena_delete(scratch);
	}
}

static void
mark_deleted(DeleteFilter *self, int64_t position)
{
	int64_t nrows = self->member->file->row_count;

	if (!self->deleted)
	{
		Arena *caller = arena_switch(self->reader.arena);

		self->deleted = mem_alloc_zero(nrows / 8 + 1);
		arena_switch(caller);
	}
	if (position < nrows)
		self->deleted[position / 8] |= 1 << position % 8;
}

static void
mark_positions(void *arg, BatchReader *batch, int64_t sequence)
{
	const Vector *positions = batch_column(batch, 1);

	for (int i = 0; i < batch->selection.count; i++)
	{
		int row = selection_row(batch->selection, i);
		int64_t position = vector_is_null(positions, row) ? -1 : VECTOR_AT(int64_t, positions, row);

		require_intact(position >= 0, "delete file \"%s\" has an invalid position", batch->origin);
		mark_deleted(arg, position);
	}
}

static void
load_positions(DeleteFilter *self)
{
	Field fields[] = {
		{.id = FIELD_ID_DELETED_PATH, .name = "file_path", .type = type_scalar(TYPE_VARCHAR)},
		{.id = FIELD_ID_DELETED_POSITION, .name = "pos", .type = type_scalar(TYPE_BIGINT)},
	};
	Value path = value_of_string(self->member->file->external_path);
	FileRequest request = {.row_type = type_row(fields, COUNT_OF(fields)),
						   .predicate = predicate_leaf(PREDICATE_IN, 0, fields[0].type, &path, 1)};

	read_all(self->scan, self->positions, &request, mark_positions, self);
	self->positions.count = 0;
}

static void
drop_marked(DeleteFilter *self)
{
	BatchReader *reader = &self->reader;
	uint8_t verdicts[BATCH_ROWS];

	require_intact(reader->position + reader->nrows <= self->member->file->row_count,
				   "file \"%s\" has more rows than its manifest says", reader->origin);
	for (int i = 0; i < reader->selection.count; i++)
	{
		int64_t position = reader->position + selection_row(reader->selection, i);

		verdicts[i] = !(self->deleted[position / 8] >> position % 8 & 1);
	}
	reader->selection = selection_keep(reader->selection, verdicts);
}

static size_t
key_memory(void)
{
	/* A table doubles as it grows, and must stay within the limits of a scan. */
	return LESSER(GREATER(get_hash_memory_limit(), (size_t) MIN_KEY_MEMORY),
				  (size_t) MAX_ALLOCATION / 2);
}

/* For each selected row of a batch of the data file, whether no later deletion has its key. */
static void
judge_keys(const DeleteFilter *self, const EqualityGroup *group, KeyList columns,
		   const Vector **vectors, Selection selection, uint8_t *verdicts)
{
	uint32_t numbers[BATCH_ROWS];

	key_table_find(group->keys, columns, vectors, selection, numbers);
	for (int i = 0; i < selection.count; i++)
		verdicts[i] = numbers[i] == NO_KEY ||
					  group->sequences[numbers[i]] <= self->member->file->min_sequence;
}

static void
start_key_table(KeyLoad *load)
{
	const DataType *key_type = load->target->key_type;
	Arena *caller = arena_switch(load->arena);
	KeyColumn *columns = mem_new_array(KeyColumn, key_type->nfields);

	arena_set_bounded(load->arena);
	for (int i = 0; i < key_type->nfields; i++)
		columns[i] = (KeyColumn){i, mem_copy(key_type->fields[i].type, sizeof(DataType)), NULL};
	load->columns = (KeyList){columns, key_type->nfields};
	load->sequences = buffer_create(0);
	load->keys = key_table_create(load->columns);
	arena_switch(caller);
}

/* One pass: marks the data file's rows that the keys so far delete. */
static void
mark_keys(const KeyLoad *load)
{
	DeleteFilter *self = load->filter;
	EqualityGroup part = {.keys = load->keys, .sequences = (int64_t *) load->sequences.data};
	FileRequest request = {
		.row_type = load->target->key_type, .keeps_deleted = true, .portion = self->portion};
	FileHandle handle = {.member = self->member};
	Arena *arena = arena_create("paimon delete pass");
	Arena *caller = arena_switch(arena);
	BatchReader *batch = file_reader_open(self->scan, &handle, &request);
	const Vector *vectors[MAX_KEY_COLUMNS];
	uint8_t verdicts[BATCH_ROWS];

	while (batch_next(batch))
	{
		arena_switch(batch->batch_arena);
		for (int i = 0; i < load->columns.count; i++)
			vectors[i] = batch_column(batch, i);
		judge_keys(self, &part, load->columns, vectors, batch->selection, verdicts);
		for (int i = 0; i < batch->selection.count; i++)
		{
			if (!verdicts[i])
				mark_deleted(self, batch->position + selection_row(batch->selection, i));
		}
		arena_switch(arena);
	}
	arena_switch(caller);
	arena_delete(arena);
}

static void
add_keys(void *arg, BatchReader *batch, int64_t sequence)
{
	KeyLoad *load = arg;
	const Vector *vectors[MAX_KEY_COLUMNS];
	uint32_t numbers[BATCH_ROWS];

	if (arena_size(load->arena) > key_memory())
	{
		load->target->group->is_too_large = true;
		mark_keys(load);
		arena_reset(load->arena);
		start_key_table(load);
	}
	for (int i = 0; i < batch->row_type->nfields; i++)
		vectors[i] = batch_column(batch, i);
	key_table_insert(load->keys, vectors, batch->selection, numbers);

	size_t added = key_table_count(load->keys) * sizeof(int64_t) - load->sequences.length;

	memset(buffer_extend(&load->sequences, added), 0, added);

	int64_t *sequences = (int64_t *) load->sequences.data;

	for (int i = 0; i < batch->selection.count; i++)
		sequences[numbers[i]] = GREATER(sequences[numbers[i]], sequence);
}

static void
unload_other_partitions(LoadedGroups *loaded, const void *partition)
{
	int count = 0;

	for (int i = 0; i < loaded->count; i++)
	{
		EqualityGroup *group = loaded->items[i];

		if (!group->partition || group->partition == partition)
			loaded->items[count++] = group;
		else
		{
			group->keys = NULL;
			arena_delete(group->arena);
		}
	}
	loaded->count = count;
}

static LiveEntryList
files_after(LiveEntryList files, int64_t sequence)
{
	LiveEntryList later = {0};

	for (int i = 0; i < files.count; i++)
	{
		if (files.items[i].sequence > sequence)
			*array_push(later.items, later.count) = files.items[i];
	}
	return later;
}

/* Leaves the keys in the group for other files too, or if they are too many, marks this one's rows.
 */
static void
load_group(DeleteFilter *self, GroupFilter *target)
{
	LoadedGroups *loaded = self->loaded;
	EqualityGroup *group = target->group;
	LiveEntryList files = group->is_too_large
							  ? files_after(group->files, self->member->file->min_sequence)
							  : group->files;

	if (group->partition && arena_size(loaded->arena) > key_memory())
		unload_other_partitions(loaded, group->partition);

	Arena *caller = arena_switch(loaded->arena);
	KeyLoad load = {self, target, .arena = arena_create("paimon equality deletes")};

	arena_switch(caller);
	start_key_table(&load);
	read_all(self->scan, files, &(FileRequest){.row_type = target->key_type}, add_keys, &load);
	if (group->is_too_large)
	{
		mark_keys(&load);
		target->is_marked = true;
		arena_delete(load.arena);
		return;
	}

	arena_switch(loaded->arena);
	*array_push(loaded->items, loaded->count) = group;
	arena_switch(caller);
	group->arena = load.arena;
	group->keys = load.keys;
	group->sequences = (int64_t *) load.sequences.data;
}

static void
drop_keys(DeleteFilter *self, const GroupFilter *filter)
{
	BatchReader *reader = &self->reader;
	KeyList keys = filter->keys;
	const Vector **vectors = mem_new_array(const Vector *, self->source->row_type->nfields);
	uint8_t verdicts[BATCH_ROWS];

	for (int i = 0; i < keys.count; i++)
		vectors[keys.items[i].column] =
			batch_source_column(reader, self->source, keys.items[i].column);
	judge_keys(self, filter->group, keys, vectors, reader->selection, verdicts);
	reader->selection = selection_keep(reader->selection, verdicts);
}

static bool
filter_advance(BatchReader *reader)
{
	DeleteFilter *self = (DeleteFilter *) reader;

	if (!batch_follow(reader, self->source))
		return false;
	if (self->positions.count > 0)
		load_positions(self);
	for (int i = 0; i < self->ngroups && reader->selection.count > 0; i++)
	{
		GroupFilter *filter = &self->groups[i];

		if (!filter->is_marked && !filter->group->keys)
			load_group(self, filter);
		if (!filter->is_marked)
			drop_keys(self, filter);
	}
	if (self->deleted)
		drop_marked(self);
	return true;
}

static const Vector *
filter_column(BatchReader *reader, int column)
{
	return batch_source_column(reader, ((DeleteFilter *) reader)->source, column);
}

static const Vector *
filter_field(BatchReader *reader, int column, int field)
{
	return batch_field(((DeleteFilter *) reader)->source, column, field);
}

/* A column still counts after it was dropped. */
static const DataType *
key_type_of(const TableVersion *version, const IcebergEntry *entry)
{
	Field *fields = mem_new_array(Field, entry->nequality_ids);

	if (entry->nequality_ids > MAX_KEY_COLUMNS)
		fail(FAIL_UNSUPPORTED, "equality deletes on more than %d columns are not supported",
			 MAX_KEY_COLUMNS);
	for (int i = 0; i < entry->nequality_ids; i++)
	{
		const Field *field = iceberg_version_field(version, entry->equality_ids[i], NULL);

		if (!field || type_is_nested(field->type) || type_is_floating(field->type))
			fail_with(
				FAIL_UNSUPPORTED,
				string_format("Delete file \"%s\" goes by the field with id %d.", entry->path,
							  entry->equality_ids[i]),
				NULL,
				"equality deletes on nested fields or floating-point columns are not supported");
		fields[i] = *field;
	}
	return type_row(fields, entry->nequality_ids);
}

BatchReader *
delete_filter_open(BranchScan *scan, FileHandle *handle, const FileRequest *request,
				   FileDeletes deletes, LoadedGroups *loaded)
{
	static const BatchReaderOps ops = {filter_advance, filter_column};
	DeleteFilter *self = mem_new(DeleteFilter);
	FileRequest wider = *request;
	FieldSet fields = {0};

	batch_reader_init(&self->reader, &ops, request->row_type);
	self->reader.field = filter_field;
	self->scan = scan;
	self->member = handle->member;
	self->portion = request->portion;
	self->positions = deletes.positions;
	self->loaded = loaded;
	self->groups = mem_new_array(GroupFilter, deletes.ngroups);
	self->ngroups = deletes.ngroups;
	for (int i = 0; i < request->row_type->nfields; i++)
		*array_push(fields.fields, fields.count) = request->row_type->fields[i];
	for (int i = 0; i < deletes.ngroups; i++)
	{
		const DataType *type =
			key_type_of(scan->request.version, deletes.groups[i]->files.items[0].entry);
		KeyColumn *columns = mem_new_array(KeyColumn, type->nfields);

		for (int j = 0; j < type->nfields; j++)
			columns[j] = (KeyColumn){field_set_include(&fields, type->fields[j]),
									 type->fields[j].type, NULL};
		self->groups[i] = (GroupFilter){deletes.groups[i], type, {columns, type->nfields}, false};
	}
	wider.row_type = type_row(fields.fields, fields.count);
	self->source = file_reader_open(scan, handle, &wider);
	return &self->reader;
}
