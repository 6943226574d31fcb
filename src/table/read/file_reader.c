/*
 * file_reader.c
 *	  One data file's rows, as the table's columns.
 *
 * A column is found by its id in the schema that the file was written with,
 * and then by the name it had there.  Partition columns come from the manifest.
 */
#include "table/read/file_reader.h"

#include "io/uri.h"
#include "scan/blob_column.h"
#include "scan/evolution.h"
#include "scan/field_set.h"
#include "scan/system_fields.h"
#include "spec/binary_row.h"
#include "table/live_files.h"
#include "table/read/prune.h"
#include "table/read/table_format.h"
#include "vector/filter.h"

typedef enum SourceKind
{
	SOURCE_CONSTANT,
	SOURCE_STORED,
	SOURCE_ROW_KIND,   /* the name of the stored _VALUE_KIND */
	SOURCE_TRACKED,	   /* stored, or where that is NULL, implied by the manifest */
	SOURCE_DESCRIPTOR, /* the bytes that a stored blob descriptor points to */
} SourceKind;

typedef struct ColumnSource
{
	SourceKind kind;
	int stored; /* position among the columns read from the file */
	const Evolution *evolution;
	Value constant;
	const Vector *constant_vector; /* made on first use */
} ColumnSource;

typedef struct FileReader
{
	BatchReader reader;
	BranchScan *scan;
	FileHandle *handle;
	const DataFile *file;
	const char *uri;

	ColumnSource *sources;
	FieldSet stored_fields;
	int kind_position; /* of _VALUE_KIND among them, if retractions are dropped; else -1 */

	ReadRequest stored_request;
	BatchReader *stored;
	const DeletionVector *deletions;
	Filter *filter;

	FileRequest request;
	int64_t skip_version; /* of the skip condition that the stored reader has */
	Arena *skip_arena;	  /* for its form of it; NULL until it changes */
} FileReader;

static InputFile *
open_deletions(const BranchScan *scan, const SplitFile *member)
{
	return deletion_file_open(scan->request.version, member->file, member->deletions);
}

const DeletionVector *
file_handle_deletions(const BranchScan *scan, FileHandle *handle)
{
	const DeletionRef *ref = handle->member->deletions;
	const DeletionVector *stored = NULL;

	if (ref && ref->index_name)
		stored = deletion_vector_read(handle->deletion_input ? handle->deletion_input
															 : open_deletions(scan, handle->member),
									  ref->range);
	return ref && ref->pending.length > 0 ? deletion_vector_unite(stored, ref->pending) : stored;
}

bool
file_handle_prefetch(const BranchScan *scan, FileHandle *handle)
{
	const TableVersion *version = scan->request.version;
	const SplitFile *member = handle->member;
	const DataFile *file = member->file;

	if (file_is_local(file->external_path ? file->external_path : version->table->dir.root))
		return false;

	StringList locations = data_file_locations(version, file, file->name);
	const char *uri = locations.items[scan->spelling % locations.count];

	handle->spelling = scan->spelling;
	handle->input = table_file_open(version, file, uri, file->size);
	format_for_name(file->name)->prefetch(handle->input);
	if (member->deletions && member->deletions->index_name)
	{
		handle->deletion_input = open_deletions(scan, member);

		ByteRange extent = deletion_vector_extent(handle->deletion_input, member->deletions->range);

		file_prefetch(handle->deletion_input, &extent, 1);
	}
	return true;
}

static ColumnSource
constant_source(Value value)
{
	return (ColumnSource){.kind = SOURCE_CONSTANT, .constant = value};
}

static ColumnSource
stored_source(FileReader *self, SourceKind kind, Field field)
{
	return (ColumnSource){.kind = kind, .stored = field_set_include(&self->stored_fields, field)};
}

static ColumnSource
evolved_source(FileReader *self, Field original, const Field *field)
{
	ColumnSource source = stored_source(self, SOURCE_STORED, original);

	source.evolution = evolution_create(original.type, field->type,
										self->scan->request.version->context.writer_zone);
	return source;
}

static ColumnSource
system_source(FileReader *self, const Field *field)
{
	const ReadRules *rules = &self->scan->rules;
	bool keyed = rules->engine != ENGINE_NONE;

	switch (field->id)
	{
		case FIELD_ID_ROW_KIND:
			return keyed ? stored_source(self, SOURCE_ROW_KIND, system_field(FIELD_ID_VALUE_KIND))
						 : constant_source(value_of_string(row_kind_name(ROW_INSERT)));
		case FIELD_ID_VALUE_KIND:
			return keyed ? stored_source(self, SOURCE_STORED, *field)
						 : constant_source(value_of_integer(ROW_INSERT));
		case FIELD_ID_PLACEHOLDER:
			return stored_source(self, SOURCE_STORED, *field);
		default:
			break;
	}
	if (!keyed)
		return stored_source(self, SOURCE_TRACKED, *field);
	if (self->file->is_pending)
		return constant_source(value_of_integer(self->file->min_sequence));
	if (!rules->sequence_by_snapshot)
		return stored_source(self, SOURCE_STORED, *field);

	require_intact(self->file->source != NOT_RECORDED,
				   "\"sequence.snapshot-ordering\" is set, but file \"%s\" has no source",
				   self->file->name);
	return self->file->source == FILE_FROM_APPEND
			   ? constant_source(value_of_integer(self->file->min_sequence))
			   : stored_source(self, SOURCE_STORED, *field);
}

static ColumnSource
find_source(FileReader *self, const Field *field)
{
	const TableVersion *version = self->scan->request.version;
	int position = type_find_field_id(version->schema->partition_type, field->id);

	if (position >= 0)
		return constant_source(binary_row_get(self->file->partition, position, field->type));
	if (field_is_system(field))
		return system_source(self, field);

	const TableSchema *written = version_schema(version, self->file->schema_id);

	position = type_find_field_id(written->row_type, field->id);
	if (position < 0 || !evolution_keeps_any(written->row_type->fields[position].type, field->type))
		return constant_source(NULL_VALUE);

	Field original = written->row_type->fields[position];

	if (blob_column_is_inline(self->file, &original))
	{
		original.type = type_scalar(TYPE_VARBINARY);
		return stored_source(self, SOURCE_DESCRIPTOR, original);
	}
	return evolved_source(self, original, field);
}

/* NULL for a Paimon table, whose schemas tell without a look at the file. */
static const ColumnOrigin *
find_origins(const FileReader *self)
{
	const TableVersion *version = self->scan->request.version;
	FileHandle *handle = self->handle;

	if (!version->format || self->reader.row_type->nfields == 0)
		return NULL;
	if (!handle->input)
		handle->input =
			table_file_open(version, self->file, self->file->external_path, self->file->size);
	return version->format->find_columns(self->scan, self->file, handle->input,
										 self->reader.row_type);
}

/* The part of the predicate that the file's own statistics can speak to. */
static const Predicate *
stored_predicate(const FileReader *self, const Predicate *predicate)
{
	int nfields = self->reader.row_type->nfields;
	int *positions = mem_new_array(int, nfields);

	for (int i = 0; i < nfields; i++)
	{
		const ColumnSource *source = &self->sources[i];

		positions[i] = source->kind == SOURCE_STORED && !source->evolution ? source->stored : -1;
	}
	return predicate_relocate(predicate, positions);
}

static void
open_at_uri(void *arg)
{
	FileReader *self = arg;
	const DataFile *file = self->file;
	FileHandle *handle = self->handle;

	if (!handle->input)
		handle->input = table_file_open(self->scan->request.version, file, self->uri, file->size);
	self->stored = format_for_name(file->name)->open(handle->input, &self->stored_request);
}

/* Java and pypaimon spell some partitions differently, and the manifest does not say which. */
static void
open_stored(FileReader *self)
{
	BranchScan *scan = self->scan;
	FileHandle *handle = self->handle;
	StringList locations = data_file_locations(scan->request.version, self->file, self->file->name);
	Failure missing = {0};

	for (int i = 0; i < locations.count; i++)
	{
		int spelling = (handle->spelling + i) % locations.count;
		Failure failure;

		self->uri = locations.items[spelling];
		if (failure_catch(open_at_uri, self, &failure))
		{
			scan->spelling = spelling;
			return;
		}
		if (failure.kind != FAIL_MISSING_FILE || spelling == 0)
			missing = failure;
		if (failure.kind != FAIL_MISSING_FILE)
			break;
		handle->input = NULL;
	}
	if (missing.kind == FAIL_MISSING_FILE)
		missing.hint = "If its snapshot expired during the query, run the query again.";

	ErrorScope scope;

	error_scope_enter(&scope, "Paimon data file", self->file->name);
	failure_raise(&missing);
}

static void
drop_retractions(FileReader *self)
{
	BatchReader *reader = &self->reader;
	const Vector *kinds = batch_source_column(reader, self->stored, self->kind_position);
	uint16_t *rows = mem_alloc(reader->selection.count * sizeof(uint16_t));
	int count = 0;

	for (int i = 0; i < reader->selection.count; i++)
	{
		int row = selection_row(reader->selection, i);

		if (!row_kind_retracts(row_kind_at(kinds, row)))
			rows[count++] = (uint16_t) row;
	}
	reader->selection = (Selection){rows, count};
}

/* Passes on a change of the skip condition.  False if it rules out the rest of the file. */
static bool
apply_skip_condition(FileReader *self)
{
	const SkipCondition *skip = self->request.skip;

	if (!skip || skip->version == self->skip_version)
		return true;
	self->skip_version = skip->version;
	if (!file_may_match(self->scan, self->file, skip->predicate))
		return false;

	const FileFormat *format = format_for_name(self->file->name);
	Arena *caller = arena_switch(self->reader.arena);

	if (!self->skip_arena)
		self->skip_arena = arena_create("paimon skip condition");
	arena_reset(self->skip_arena);
	arena_switch(self->skip_arena);

	const Predicate *both =
		predicate_combine(PREDICATE_AND, self->request.predicate, skip->predicate);

	if (format->narrow)
		format->narrow(self->stored, stored_predicate(self, both));
	arena_switch(caller);
	return true;
}

static bool
file_advance(BatchReader *reader)
{
	FileReader *self = (FileReader *) reader;

	if (!apply_skip_condition(self) || !batch_follow(reader, self->stored))
	{
		file_discard(self->handle->input, self->handle->input->size);
		return false;
	}
	reader->origin = self->uri;
	self->scan->request.counters->records_read += reader->nrows;
	if (self->deletions)
		reader->selection =
			deletion_vector_apply(self->deletions, reader->position, reader->selection);
	filter_apply(self->filter, reader);
	if (self->kind_position >= 0 && reader->selection.count > 0)
		drop_retractions(self);
	return true;
}

static Value
tracked_value(const FileReader *self, const Field *field, int row)
{
	const DataFile *file = self->file;

	if (field->id == FIELD_ID_SEQUENCE_NUMBER)
		return value_of_integer(file->max_sequence);
	if (file->first_row_id == NOT_RECORDED)
		return NULL_VALUE;
	return value_of_integer((Int128) file->first_row_id + self->reader.position + row);
}

static Value
derived_value(const FileReader *self, int column, const Vector *stored, int row)
{
	switch (self->sources[column].kind)
	{
		case SOURCE_ROW_KIND:
			return value_of_string(row_kind_name(row_kind_at(stored, row)));
		case SOURCE_TRACKED:
			return vector_is_null(stored, row)
					   ? tracked_value(self, &self->reader.row_type->fields[column], row)
					   : vector_get(stored, row);
		default:
			return blob_column_resolve(self->scan->request.version->table->dir.io,
									   vector_get(stored, row));
	}
}

static const Vector *
derive_column(const FileReader *self, int column, const Vector *stored)
{
	const BatchReader *reader = &self->reader;
	Vector *vector = vector_create(reader->row_type->fields[column].type, reader->nrows);

	for (int i = 0; i < reader->selection.count; i++)
	{
		int row = selection_row(reader->selection, i);

		vector_pad(vector, row);
		vector_append(vector, derived_value(self, column, stored, row));
	}
	vector_pad(vector, reader->nrows);
	return vector;
}

static const Vector *
file_column(BatchReader *reader, int column)
{
	FileReader *self = (FileReader *) reader;
	ColumnSource *source = &self->sources[column];
	const Field *field = &reader->row_type->fields[column];

	if (source->kind == SOURCE_CONSTANT)
	{
		if (!source->constant_vector)
		{
			arena_switch(reader->arena);
			source->constant_vector = vector_constant(field->type, source->constant);
		}
		return source->constant_vector;
	}

	const Vector *vector = batch_source_column(reader, self->stored, source->stored);

	if (source->kind == SOURCE_STORED && !source->evolution)
		return vector;

	ErrorScope file_scope;
	ErrorScope column_scope;

	error_scope_enter(&file_scope, "Paimon data file", self->uri);
	error_scope_enter(&column_scope, "column", field->name);
	vector = source->evolution
				 ? evolution_apply(source->evolution, vector, reader->nrows, reader->selection)
				 : derive_column(self, column, vector);
	error_scope_leave(&file_scope);
	return vector;
}

static const Vector *
file_field(BatchReader *reader, int column, int field)
{
	const FileReader *self = (FileReader *) reader;
	const ColumnSource *source = &self->sources[column];

	if (source->kind != SOURCE_STORED || source->evolution)
		return NULL;
	return batch_field(self->stored, source->stored, field);
}

BatchReader *
file_reader_open(BranchScan *scan, FileHandle *handle, const FileRequest *request)
{
	static const BatchReaderOps ops = {file_advance, file_column};
	FileReader *self = mem_new(FileReader);
	const DataType *row_type = request->row_type;
	int batch_rows = request->batch_rows;

	batch_reader_init(&self->reader, &ops, row_type);
	self->reader.field = file_field;
	self->scan = scan;
	self->handle = handle;
	self->request = *request;
	self->file = handle->member->file;
	self->filter = filter_create(request->predicate);
	self->sources = mem_new_array(ColumnSource, row_type->nfields);

	const ColumnOrigin *origins = find_origins(self);

	for (int i = 0; i < row_type->nfields; i++)
	{
		const Field *field = &row_type->fields[i];

		check_interrupts();
		if (!origins)
			self->sources[i] = find_source(self, field);
		else if (origins[i].is_stored)
			self->sources[i] = evolved_source(self, origins[i].stored, field);
		else
			self->sources[i] = constant_source(origins[i].constant);
		if (self->sources[i].kind == SOURCE_DESCRIPTOR)
			batch_rows = 1; /* each may stand for a great many bytes */
	}
	self->kind_position = -1;
	if (request->drops_retractions)
		self->kind_position =
			field_set_include(&self->stored_fields, system_field(FIELD_ID_VALUE_KIND));
	self->stored_request = (ReadRequest){
		.row_type = type_row(self->stored_fields.fields, self->stored_fields.count),
		.predicate = stored_predicate(self, request->predicate),
		.portion = request->portion,
		.batch_rows = batch_rows,
		.writer_zone = scan->request.version->context.writer_zone,
		.legacy_orc_instants = scan->rules.legacy_orc_instants,
		.counters = &scan->request.counters->row_groups,
	};

	if (!handle->input)
		handle->spelling = scan->spelling;
	open_stored(self);
	if (!request->keeps_deleted)
		self->deletions = file_handle_deletions(scan, handle);
	scan->request.counters->files_read += request->portion.offset == 0;
	return &self->reader;
}
