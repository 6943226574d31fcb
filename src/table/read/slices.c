/*
 * slices.c
 *	  Data evolution: rows whose columns are in different files.
 *
 * Each ordinary file of a split covers all of its rows, and a column comes from
 * the newest that has it.  Blobs and vectors may have files of their own, each
 * for some of the rows; and in a blob file, a placeholder defers to the next
 * older one.  A batch ends wherever any file's batch does, so that its columns
 * are mere views of theirs.
 */
#include "table/read/slices.h"

#include "scan/system_fields.h"
#include "vector/filter.h"

typedef struct Slice
{
	FileHandle *handle;
	const DataFile *file;
	Field *fields; /* what is read from it; a blob file's placeholder flag comes last */
	int nfields;
	Arena *arena;
	BatchReader *reader; /* NULL unless it covers the current batch */
} Slice;

/* One file's part in a column. */
typedef struct Layer
{
	Slice *slice;
	int column;
} Layer;

typedef struct LayerList
{
	Layer *items; /* newest first */
	int count;
} LayerList;

typedef struct SlicesReader
{
	BatchReader reader;
	BranchScan *scan;
	Slice *slices;
	int nslices;
	LayerList *columns;
	const DataFile *anchor; /* the oldest ordinary file, which has the deletion vector */
	const DeletionVector *deletions;
	Filter *filter;
	int64_t row_id; /* of the current batch's first row */
} SlicesReader;

int64_t
slice_end(const DataFile *file)
{
	require_intact(file->first_row_id >= 0 && file->row_count <= INT64_MAX - file->first_row_id,
				   "data file \"%s\" has invalid row ids", file->name);
	return file->first_row_id + file->row_count;
}

static bool
is_blob_file(const DataFile *file)
{
	return string_ends_with(file->name, ".blob");
}

static bool
is_ordinary(const DataFile *file)
{
	return !is_blob_file(file) && !strstr(file->name, ".vector.");
}

static bool
has_column(const TableVersion *version, const DataFile *file, const Field *field)
{
	if (field_is_system(field) ||
		type_find_field_id(version->schema->partition_type, field->id) >= 0)
		return is_ordinary(file);

	const DataType *written = version_schema(version, file->schema_id)->row_type;
	int position = type_find_field_id(written, field->id);

	return position >= 0 &&
		   (!file->written_columns ||
			string_list_find(*file->written_columns, written->fields[position].name) >= 0);
}

/* An ordinary file may claim all columns, so those with files of their own are looked for first. */
static bool
has_own_files(const TableVersion *version, const Split *split, const Field *field)
{
	for (int i = 0; i < split->nfiles; i++)
	{
		if (!is_ordinary(split->files[i].file) && has_column(version, split->files[i].file, field))
			return true;
	}
	return false;
}

const SplitFile *
slices_whole_column(const TableVersion *version, const Split *split, const Field *field)
{
	if (has_own_files(version, split, field))
		return NULL;
	for (int i = 0; i < split->nfiles; i++)
	{
		if (has_column(version, split->files[i].file, field))
			return &split->files[i];
	}
	return NULL;
}

static int
offset_in_batch(const SlicesReader *self, const Slice *slice)
{
	return (int) (self->row_id - slice->file->first_row_id - slice->reader->position);
}

/* Brings the slice to the current row, and returns for how many rows it will stay as it is. */
static int64_t
align_slice(SlicesReader *self, Slice *slice)
{
	const DataFile *file = slice->file;

	if (self->row_id < file->first_row_id)
		return file->first_row_id - self->row_id;
	if (slice->nfields == 0 || self->row_id >= slice_end(file))
	{
		slice->reader = NULL;
		arena_reset(slice->arena);
		return INT64_MAX;
	}

	if (!slice->reader)
	{
		Arena *caller = arena_switch(slice->arena);
		FileRequest request = {.row_type = type_row(slice->fields, slice->nfields),
							   .keeps_deleted = true};

		slice->reader = file_reader_open(self->scan, slice->handle, &request);
		arena_switch(caller);
	}
	while (offset_in_batch(self, slice) >= slice->reader->nrows)
		require_intact(batch_next(slice->reader),
					   "data file \"%s\" has fewer rows than its manifest says", file->name);
	return LESSER(slice->reader->nrows - offset_in_batch(self, slice),
				  slice_end(file) - self->row_id);
}

static bool
slices_advance(BatchReader *reader)
{
	SlicesReader *self = (SlicesReader *) reader;

	self->row_id += reader->nrows;

	int64_t nrows = LESSER(slice_end(self->anchor) - self->row_id, BATCH_ROWS);

	if (nrows == 0)
		return false;
	for (int i = 0; i < self->nslices; i++)
	{
		int64_t steady = align_slice(self, &self->slices[i]);

		nrows = LESSER(nrows, steady);
	}

	reader->nrows = (int) nrows;
	reader->selection = (Selection){NULL, reader->nrows};
	if (self->deletions)
		reader->selection = deletion_vector_apply(
			self->deletions, self->row_id - self->anchor->first_row_id, reader->selection);
	filter_apply(self->filter, reader);
	return true;
}

static Value
layered_value(const SlicesReader *self, LayerList layers, int row)
{
	for (int i = 0; i < layers.count; i++)
	{
		const Slice *slice = layers.items[i].slice;

		if (!slice->reader)
			continue;

		int at = offset_in_batch(self, slice) + row;

		if (!is_blob_file(slice->file) ||
			!vector_get(batch_column(slice->reader, slice->nfields - 1), at).integer)
			return vector_get(batch_column(slice->reader, layers.items[i].column), at);
	}
	return NULL_VALUE;
}

static const Vector *
slices_column(BatchReader *reader, int column)
{
	const SlicesReader *self = (SlicesReader *) reader;
	LayerList layers = self->columns[column];

	if (layers.count > 0 && is_ordinary(layers.items[0].slice->file))
	{
		const Slice *slice = layers.items[0].slice;

		return vector_slice(batch_column(slice->reader, layers.items[0].column),
							offset_in_batch(self, slice));
	}

	Vector *vector = vector_create(reader->row_type->fields[column].type, reader->nrows);

	for (int i = 0; i < reader->selection.count; i++)
	{
		int row = selection_row(reader->selection, i);

		vector_pad(vector, row);
		vector_append(vector, layered_value(self, layers, row));
	}
	vector_pad(vector, reader->nrows);
	return vector;
}

static LayerList
find_layers(SlicesReader *self, const Split *split, const Field *field)
{
	const TableVersion *version = self->scan->request.version;
	const SplitFile *whole = slices_whole_column(version, split, field);
	LayerList layers = {0};

	for (int i = 0; i < self->nslices; i++)
	{
		Slice *slice = &self->slices[i];

		if (whole ? &split->files[i] == whole
				  : !is_ordinary(slice->file) && has_column(version, slice->file, field))
		{
			*array_push(layers.items, layers.count) = (Layer){slice, slice->nfields};
			*array_push(slice->fields, slice->nfields) = *field;
		}
	}
	return layers;
}

static bool
is_older(const DataFile *a, const DataFile *b)
{
	return a->max_sequence != b->max_sequence ? a->max_sequence < b->max_sequence
											  : strcmp(a->name, b->name) < 0;
}

static FileHandle *
find_anchor(const Split *split, FileHandle *handles)
{
	FileHandle *anchor = NULL;

	for (int i = 0; i < split->nfiles; i++)
	{
		if (is_ordinary(split->files[i].file) &&
			(!anchor || is_older(split->files[i].file, anchor->member->file)))
			anchor = &handles[i];
	}
	require_intact(anchor, "no ordinary data file has the rows of \"%s\"",
				   split->files[0].file->name);

	for (int i = 0; i < split->nfiles; i++)
	{
		const DataFile *file = split->files[i].file;
		const DataFile *whole = anchor->member->file;
		bool inside =
			file->first_row_id >= whole->first_row_id && slice_end(file) <= slice_end(whole);

		require_intact(inside && (!is_ordinary(file) || file->row_count == whole->row_count),
					   "the row ids of data files \"%s\" and \"%s\" overlap only in part",
					   file->name, whole->name);
	}
	return anchor;
}

BatchReader *
slices_reader_open(BranchScan *scan, const Split *split, FileHandle *handles)
{
	static const BatchReaderOps ops = {slices_advance, slices_column};
	SlicesReader *self = mem_new(SlicesReader);
	const DataType *row_type = scan->request.row_type;
	FileHandle *anchor = find_anchor(split, handles);

	batch_reader_init(&self->reader, &ops, row_type);
	self->scan = scan;
	self->anchor = anchor->member->file;
	self->reader.origin = string_format("%s, or another slice of its rows", self->anchor->name);
	self->deletions = file_handle_deletions(scan, anchor);
	self->filter = filter_create(scan->request.predicate);
	self->row_id = self->anchor->first_row_id;

	self->nslices = split->nfiles;
	self->slices = mem_new_array(Slice, split->nfiles);
	for (int i = 0; i < split->nfiles; i++)
		self->slices[i] =
			(Slice){&handles[i], split->files[i].file, .arena = arena_create("paimon slice")};
	self->columns = mem_new_array(LayerList, row_type->nfields);
	for (int i = 0; i < row_type->nfields; i++)
		self->columns[i] = find_layers(self, split, &row_type->fields[i]);
	for (int i = 0; i < split->nfiles; i++)
	{
		Slice *slice = &self->slices[i];

		if (slice->nfields > 0 && is_blob_file(slice->file))
			*array_push(slice->fields, slice->nfields) = system_field(FIELD_ID_PLACEHOLDER);
	}
	return &self->reader;
}
