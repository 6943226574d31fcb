/*
 * delete_filter.c
 *	  A data file's rows, less those that Iceberg's delete files remove.
 *
 * Delete files are read like data files.  Positions become a bitmap.  The keys
 * of a group of equality delete files go into one table, each with the sequence
 * number of its last deletion, so one lookup serves however many files there are.
 */
#include "table/iceberg/delete_filter.h"

#include "base/bounds.h"
#include "scan/field_set.h"
#include "table/iceberg/iceberg_version.h"
#include "vector/selection.h"

/* Beyond this, the keys of other partitions make room for those of the one being read. */
#define MAX_IDLE_KEY_BYTES (64 * MIB)

/* Delete files whose first bytes are requested together. */
#define FILES_AHEAD 16

typedef struct DeleteFilter
{
	BatchReader reader;
	BranchScan *scan;
	const DataFile *file;
	BatchReader *source; /* the request's columns, and then those that only the keys need */
	FileDeletes deletes;
	LoadedGroups *loaded;
	KeyList *keys;				/* for each group, among the source's columns */
	const DataType **key_types; /* likewise, as a row type */
	uint8_t *deleted;			/* a bit for each position; NULL until the first batch */
} DeleteFilter;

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
mark_positions(void *arg, BatchReader *batch, int64_t sequence)
{
	const DeleteFilter *self = arg;
	const Vector *positions = batch_column(batch, 1);

	for (int i = 0; i < batch->selection.count; i++)
	{
		int row = selection_row(batch->selection, i);
		int64_t position = vector_is_null(positions, row) ? -1 : VECTOR_AT(int64_t, positions, row);

		require_intact(position >= 0, "delete file \"%s\" has an invalid position", batch->origin);
		if (position < self->file->row_count)
			self->deleted[position / 8] |= 1 << position % 8;
	}
}

static void
load_positions(DeleteFilter *self)
{
	Field fields[] = {
		{.id = FIELD_ID_DELETED_PATH, .name = "file_path", .type = type_scalar(TYPE_VARCHAR)},
		{.id = FIELD_ID_DELETED_POSITION, .name = "pos", .type = type_scalar(TYPE_BIGINT)},
	};
	Value path = value_of_string(self->file->external_path);
	FileRequest request = {.row_type = type_row(fields, COUNT_OF(fields)),
						   .predicate = predicate_leaf(PREDICATE_IN, 0, fields[0].type, &path, 1)};
	Arena *caller = arena_switch(self->reader.arena);

	self->deleted = mem_alloc_zero(self->file->row_count / 8 + 1);
	arena_switch(caller);
	read_all(self->scan, self->deletes.positions, &request, mark_positions, self);
}

static void
drop_positions(DeleteFilter *self)
{
	BatchReader *reader = &self->reader;
	uint8_t verdicts[BATCH_ROWS];

	if (!self->deleted)
		load_positions(self);
	require_intact(reader->position + reader->nrows <= self->file->row_count,
				   "file \"%s\" has more rows than its manifest says", reader->origin);
	for (int i = 0; i < reader->selection.count; i++)
	{
		int64_t position = reader->position + selection_row(reader->selection, i);

		verdicts[i] = !(self->deleted[position / 8] >> position % 8 & 1);
	}
	reader->selection = selection_keep(reader->selection, verdicts);
}

typedef struct KeyLoad
{
	KeyTable *keys;
	ByteBuffer sequences;
	Arena *arena;
} KeyLoad;

static void
add_keys(void *arg, BatchReader *batch, int64_t sequence)
{
	KeyLoad *load = arg;
	const Vector *vectors[MAX_KEY_COLUMNS];
	uint32_t numbers[BATCH_ROWS];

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

static void
load_group(const DeleteFilter *self, EqualityGroup *group, const DataType *key_type)
{
	LoadedGroups *loaded = self->loaded;

	if (group->partition && arena_size(loaded->arena) > MAX_IDLE_KEY_BYTES)
		unload_other_partitions(loaded, group->partition);

	Arena *caller = arena_switch(loaded->arena);
	KeyLoad load = {.arena = arena_create("paimon equality deletes")};

	arena_set_bounded(load.arena);
	arena_switch(load.arena);

	KeyColumn *columns = mem_new_array(KeyColumn, key_type->nfields);

	for (int i = 0; i < key_type->nfields; i++)
		columns[i] = (KeyColumn){i, mem_copy(key_type->fields[i].type, sizeof(DataType)), NULL};
	load.sequences = buffer_create(0);
	load.keys = key_table_create((KeyList){columns, key_type->nfields});
	arena_switch(caller);
	read_all(self->scan, group->files, &(FileRequest){.row_type = key_type}, add_keys, &load);

	arena_switch(loaded->arena);
	*array_push(loaded->items, loaded->count) = group;
	arena_switch(caller);
	group->arena = load.arena;
	group->keys = load.keys;
	group->sequences = (int64_t *) load.sequences.data;
}

static void
drop_keys(DeleteFilter *self, int position)
{
	BatchReader *reader = &self->reader;
	EqualityGroup *group = self->deletes.groups[position];
	KeyList keys = self->keys[position];
	const Vector **vectors = mem_new_array(const Vector *, self->source->row_type->nfields);
	uint32_t numbers[BATCH_ROWS];
	uint8_t verdicts[BATCH_ROWS];

	if (!group->keys)
		load_group(self, group, self->key_types[position]);
	for (int i = 0; i < keys.count; i++)
		vectors[keys.items[i].column] =
			batch_source_column(reader, self->source, keys.items[i].column);
	key_table_find(group->keys, keys, vectors, reader->selection, numbers);
	for (int i = 0; i < reader->selection.count; i++)
		verdicts[i] =
			numbers[i] == NO_KEY || group->sequences[numbers[i]] <= self->file->min_sequence;
	reader->selection = selection_keep(reader->selection, verdicts);
}

static bool
filter_advance(BatchReader *reader)
{
	DeleteFilter *self = (DeleteFilter *) reader;

	if (!batch_follow(reader, self->source))
		return false;
	if (self->deletes.positions.count > 0)
		drop_positions(self);
	for (int i = 0; i < self->deletes.ngroups && reader->selection.count > 0; i++)
		drop_keys(self, i);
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
	self->file = handle->member->file;
	self->deletes = deletes;
	self->loaded = loaded;
	self->keys = mem_new_array(KeyList, deletes.ngroups);
	self->key_types = mem_new_array(const DataType *, deletes.ngroups);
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
		self->keys[i] = (KeyList){columns, type->nfields};
		self->key_types[i] = type;
	}
	wider.row_type = type_row(fields.fields, fields.count);
	self->source = file_reader_open(scan, handle, &wider);
	return &self->reader;
}
