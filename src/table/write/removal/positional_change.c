/*
 * positional_change.c
 *	  The UPDATEs and DELETEs that are running on an append table.
 *
 * A new row that keeps some stored values, or its id, is held back, so that many can
 * be completed in the order of their files, whatever order a join delivers them in.
 */
#include "table/write/removal/positional_change.h"

#include "base/bounds.h"
#include "base/error.h"
#include "base/sort.h"
#include "scan/system_fields.h"
#include "table/write/removal/file_rewrite.h"

#define MAX_HELD_BYTES ((size_t) (16 * MIB))

typedef struct IncompleteRow
{
	uint64_t address;
	Value *values;
	const bool *is_missing; /* NULL if only the id is */
} IncompleteRow;

struct PositionalChange
{
	PositionalChanges *running;
	PositionalChange *older;
	const WriteLayout *layout;
	bool is_delete;
	WriteStamp stamp;
	Statement *inserts;
	Arena *arena;

	Arena *held_arena;
	IncompleteRow *held;
	int nheld;
	bool is_flushing; /* an error leaves it so */

	/* The file that was read last stays open, since a plain scan's next rows are further on. */
	bool *is_read; /* for each of the table's columns: some row has lacked it */
	Arena *reader_arena;
	BatchReader *reader; /* has those columns, and then any _ROW_ID; may be NULL */
	const AddressedFile *reader_file;
	uint64_t batch_start; /* the addresses of its current batch */
	uint64_t batch_end;
};

PositionalChange *
positional_change_begin(PositionalChanges *running, Statements *statements,
						const StatementRequest *request)
{
	const TableVersion *version = request->version;
	WriteLayout *layout = write_layout_of(version);
	Statement *inserts = statement_begin(
		statements,
		&(StatementRequest){.version = version, .stamp = request->stamp, .kind = ROW_INSERT});
	Arena *caller = arena_switch(running->removals->arena);

	arena_switch(arena_create("paimon positional change"));

	PositionalChange *change = mem_new(PositionalChange);

	*change = (PositionalChange){
		.running = running,
		.older = running->newest,
		.layout = layout,
		.is_delete = request->kind == ROW_DELETE,
		.stamp = request->stamp,
		.inserts = inserts,
		.arena = arena_current(),
		.held_arena = arena_create("paimon held rows"),
		.is_read = mem_new_array(bool, version->schema->row_type->nfields),
		.reader_arena = arena_create("paimon stored values"),
	};
	running->newest = change;
	arena_switch(caller);
	return change;
}

static void
forget(PositionalChange *change)
{
	PositionalChange **link = &change->running->newest;

	while (*link != change)
		link = &(*link)->older;
	*link = change->older;
	arena_delete(change->arena);
}

uint64_t
positional_changes_address(PositionalChanges *running, const TableVersion *version,
						   const DataFile *file, const BatchReader *batch)
{
	Arena *caller = arena_switch(batch->batch_arena);
	const AddressedFile *addressed = removals_address_file(running->removals, version, file);

	arena_switch(caller);
	require_intact(batch->position + batch->nrows <= file->row_count,
				   "data file \"%s\" has more rows than its manifest says", file->name);
	return addressed->first_address + batch->position;
}

static void
open_reader(PositionalChange *change, const AddressedFile *file)
{
	const DataType *row_type = change->layout->version->schema->row_type;
	RewriteInput input = {.layout = change->layout};
	Field *fields = NULL;
	int count = 0;

	arena_reset(change->reader_arena);

	Arena *caller = arena_switch(change->reader_arena);

	for (int i = 0; i < row_type->nfields; i++)
	{
		if (change->is_read[i])
			*array_push(fields, count) = row_type->fields[i];
	}
	if (change->layout->rules.tracks_rows)
		*array_push(fields, count) = system_field(FIELD_ID_ROW_ID);
	rewrite_input_add(&input, file->file, NULL, NULL);
	change->reader = rewrite_input_open(&input, type_row(fields, count));
	change->reader_file = file;
	change->batch_start = change->batch_end = file->first_address;
	arena_switch(caller);
}

/* Makes the reader's current batch the one with that row. */
static void
seek(PositionalChange *change, uint64_t address)
{
	const AddressedFile *file = removals_file_at(change->running->removals, address);

	if (!change->reader || file != change->reader_file || address < change->batch_start)
		open_reader(change, file);
	while (change->batch_end <= address)
	{
		require_intact(batch_next(change->reader),
					   "data file \"%s\" has fewer rows than when it was last read",
					   file->file->name);
		change->batch_start = file->first_address + change->reader->position;
		change->batch_end = change->batch_start + change->reader->nrows;
	}
}

static void
complete_and_insert(PositionalChange *change, IncompleteRow *row)
{
	int ncolumns = change->layout->version->schema->row_type->nfields;

	seek(change, row->address);

	Arena *caller = arena_switch(change->reader->batch_arena);
	int position = (int) (row->address - change->batch_start);
	int read = 0;

	for (int column = 0; column < ncolumns; read += change->is_read[column++])
	{
		if (row->is_missing && row->is_missing[column])
			row->values[column] = vector_get(batch_column(change->reader, read), position);
	}
	if (change->layout->rules.tracks_rows)
		statement_write_tracked(change->inserts, row->values,
								vector_get(batch_column(change->reader, read), position));
	else
		statement_write(change->inserts, row->values, NULL);
	arena_switch(caller);
}

static int
compare_addresses(const void *a, const void *b, void *arg)
{
	return THREE_WAY(((const IncompleteRow *) a)->address, ((const IncompleteRow *) b)->address);
}

/* A function may have set off the flush, and then caught its error. */
static void
require_rows_intact(const PositionalChange *change)
{
	if (change->is_flushing)
		fail_with(FAIL_IO, "A function that used the table interrupted their writing.", NULL,
				  "changes of this statement to Paimon table \"%s\" were lost",
				  version_label(change->layout->version));
}

static void
flush(PositionalChange *change)
{
	if (change->nheld == 0)
		return;
	require_rows_intact(change);

	Arena *caller = arena_switch(change->held_arena);

	change->is_flushing = true;
	sort_stably(change->held, change->nheld, sizeof(IncompleteRow), compare_addresses, NULL);
	for (int i = 0; i < change->nheld; i++)
		complete_and_insert(change, &change->held[i]);
	change->is_flushing = false;
	change->held = NULL;
	change->nheld = 0;
	arena_switch(caller);
	arena_reset(change->held_arena);
}

static void
hold_row(PositionalChange *change, uint64_t address, const Value *values, const bool *is_missing)
{
	const DataType *row_type = change->layout->version->schema->row_type;

	require_rows_intact(change);
	for (int i = 0; is_missing && i < row_type->nfields; i++)
	{
		if (is_missing[i] && !change->is_read[i])
		{
			change->is_read[i] = true;
			change->reader = NULL;
		}
	}

	Arena *caller = arena_switch(change->held_arena);
	IncompleteRow row = {
		address, value_copy(row_type, value_of_items((Value *) values, row_type->nfields)).items,
		is_missing ? mem_copy(is_missing, row_type->nfields * sizeof(bool)) : NULL};

	*array_push(change->held, change->nheld) = row;
	arena_switch(caller);
	if (arena_size(change->held_arena) > MAX_HELD_BYTES)
		flush(change);
}

RowFate
positional_change_row(PositionalChange *change, uint64_t address, const Value *values,
					  const bool *is_missing)
{
	RowFate fate = removals_remove_row(change->running->removals, address, change->stamp);

	if (fate != FATE_UNCHANGED || change->is_delete)
		return fate;
	if (is_missing || change->layout->rules.tracks_rows)
		hold_row(change, address, values, is_missing);
	else
		statement_write(change->inserts, values, NULL);
	return fate;
}

void
positional_change_end(PositionalChange *change)
{
	flush(change);
	statement_end(change->inserts);
	forget(change);
}

bool
positional_changes_may_see(const PositionalChanges *running, uint32_t command)
{
	return running->newest && running->newest->stamp.command > command;
}

void
positional_changes_flush(PositionalChanges *running)
{
	for (PositionalChange *change = running->newest; change; change = change->older)
		flush(change);
}

void
positional_changes_end_level(PositionalChanges *running, int level)
{
	/* One that is still running at that level has failed. */
	while (running->newest && running->newest->stamp.level >= level)
		forget(running->newest);
}
