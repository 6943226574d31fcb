/*
 * iceberg_scan.c
 *	  Iceberg and DataShard as a table format.
 *
 * A split says only whether delete files apply to it.  Whichever process reads
 * it finds them again in the manifests, so that one which applies to every data
 * file is not copied into every split.
 */
#include "table/iceberg/iceberg_scan.h"

#include <limits.h>

#include "iceberg/iceberg_values.h"
#include "iceberg/projection.h"
#include "spec/binary_row.h"
#include "table/iceberg/delete_filter.h"
#include "table/iceberg/iceberg_version.h"

typedef struct IcebergScan
{
	Arena *arena;
	bool has_index;
	const DeleteIndex *index;
	LoadedGroups loaded;
} IcebergScan;

typedef struct EntrySubject
{
	const DataType *row_type;
	const LiveEntry *live;
} EntrySubject;

static void *
begin_scan(const ScanRequest *request)
{
	IcebergScan *state = mem_new(IcebergScan);

	state->arena = arena_current();
	state->loaded.arena = arena_create("paimon loaded deletes");
	return state;
}

static const DeleteIndex *
delete_index_of(const BranchScan *scan)
{
	IcebergScan *state = scan->format_state;

	if (!state->has_index)
	{
		Arena *caller = arena_switch(state->arena);

		state->index = delete_index_load(&scan->request);
		state->has_index = true;
		arena_switch(caller);
	}
	return state->index;
}

/*
 * ORC's statistics, from which a file's bounds come, round timestamps to milliseconds.
 * Java combines the UUIDs that bound each row group as signed numbers, so that the
 * results may bound the file in no order, even if they are equal.
 */
static bool
bounds_are_reliable(const IcebergEntry *entry, const DataType *type)
{
	return type_is_timestamp(type) ? !string_equal(entry->format, "orc") : type->kind != TYPE_UUID;
}

static ColumnStats
entry_stats(void *arg, int column)
{
	const EntrySubject *subject = arg;
	const IcebergEntry *entry = subject->live->entry;
	const Field *field = &subject->row_type->fields[column];
	const ColumnMetrics *metrics = iceberg_entry_metrics(entry, field->id);
	Value constant;

	if (iceberg_identity_value(subject->live->spec, entry->partition, field, &constant))
		return column_stats_of_constant(constant, entry->row_count);
	if (!metrics || type_is_nested(field->type) || metrics->null_count > entry->row_count)
		return UNKNOWN_STATS;

	ColumnStats stats = {NULL_VALUE, NULL_VALUE, metrics->null_count, entry->row_count};

	if (bounds_are_reliable(entry, field->type))
	{
		stats.min = iceberg_value_decode(field->type, metrics->lower);
		stats.max = iceberg_value_decode(field->type, metrics->upper);
	}
	return stats;
}

/* Statistics of the scan's columns only, which is all that will be asked of the file. */
static StoredStats
stored_stats_of(EntrySubject subject)
{
	int count = subject.row_type->nfields;
	Value *bounds = mem_new_array(Value, 2 * count);
	int64_t *null_counts = mem_new_array(int64_t, count);

	for (int i = 0; i < count; i++)
	{
		ColumnStats stats = entry_stats(&subject, i);

		bounds[i] = stats.min;
		bounds[count + i] = stats.max;
		null_counts[i] = stats.null_count;
	}

	StoredStats stored = {binary_row_encode(subject.row_type, bounds),
						  binary_row_encode(subject.row_type, bounds + count), null_counts, count};

	mem_free(bounds);
	return stored;
}

static const DeletionRef *
deletions_of(const BranchScan *scan, const DataFile *file)
{
	FileDeletes deletes = delete_index_find(delete_index_of(scan), file, 1);
	bool has_files = deletes.positions.count > 0 || deletes.ngroups > 0;
	DeletionRef ref = {.cardinality = NOT_RECORDED};

	if (deletes.vector)
	{
		const DataFile *puffin = iceberg_data_file(scan->request.version, deletes.vector);

		ref = (DeletionRef){
			.index_name = puffin->name,
			.external_path = puffin->external_path,
			.index_size = puffin->size,
			.range = deletes.vector->entry->vector,
			.cardinality = has_files ? NOT_RECORDED : puffin->row_count,
		};
	}
	return deletes.vector || has_files ? mem_copy(&ref, sizeof(ref)) : NULL;
}

static void
plan_files(const BranchScan *scan, SplitList *splits)
{
	const ScanRequest *request = &scan->request;
	LiveEntryList entries = iceberg_live_entries(request, false);
	StringList *columns = mem_new(StringList);

	/* A column that the version lacks may have the name of one that it has. */
	for (int i = 0; i < request->row_type->nfields; i++)
	{
		const Field *field = &request->row_type->fields[i];

		string_list_add(columns, field->id == NO_FIELD_ID ? "" : field->name);
	}
	for (int i = 0; i < entries.count; i++)
	{
		EntrySubject subject = {request->row_type, &entries.items[i]};

		check_interrupts();
		if (!predicate_may_match(scan->skip.predicate, entry_stats, &subject))
		{
			request->counters->files_skipped++;
			request->counters->records_skipped += (double) subject.live->entry->row_count;
			continue;
		}

		DataFile *file = iceberg_data_file(request->version, subject.live);
		SplitFile *member = mem_new(SplitFile);

		file->value_stats = stored_stats_of(subject);
		file->value_stats_columns = columns;
		member->file = file;
		member->deletions = deletions_of(scan, file);
		table_scan_plan_file(scan, member, splits);
	}
}

static const ColumnOrigin *
find_columns(const BranchScan *scan, const DataFile *file, InputFile *input,
			 const DataType *row_type)
{
	const TableVersion *version = scan->request.version;
	const IcebergVersion *state = iceberg_version_of(version);
	const IcebergSpec *spec = iceberg_version_spec(version, file->bucket);
	ColumnOrigin *origins = mem_new_array(ColumnOrigin, row_type->nfields);
	const DataType *file_type = format_for_name(file->name)->describe(input);
	ErrorScope scope;

	error_scope_enter(&scope, "Iceberg data file", input->uri);

	Projection projection =
		projection_create(file_type, state->metadata.dialect, state->name_mapping);

	for (int i = 0; i < row_type->nfields; i++)
	{
		const Field *field = &row_type->fields[i];
		ColumnOrigin *origin = &origins[i];

		if (iceberg_identity_value(spec, file->partition, field, &origin->constant))
			continue;
		origin->is_stored = projection_find(&projection, field, &origin->stored);
		require_intact(origin->is_stored || field->id < FIELD_ID_DELETED_POSITION,
					   "a position delete file lacks the column \"%s\"", field->name);
		if (!origin->is_stored)
			origin->constant = field->id == NO_FIELD_ID ? NULL_VALUE : iceberg_initial_value(field);
	}
	error_scope_leave(&scope);
	return origins;
}

static BatchReader *
open_file(BranchScan *scan, FileHandle *handle, const FileRequest *request)
{
	const SplitFile *member = handle->member;
	IcebergScan *state = scan->format_state;

	if (!member->deletions || member->deletions->cardinality != NOT_RECORDED)
		return file_reader_open(scan, handle, request);
	return delete_filter_open(scan, handle, request,
							  delete_index_find(delete_index_of(scan), member->file, INT_MAX),
							  &state->loaded);
}

const TableFormat iceberg_table_format = {
	.name = "Iceberg",
	.begin = begin_scan,
	.plan = plan_files,
	.find_columns = find_columns,
	.open_file = open_file,
};
