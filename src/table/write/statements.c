/*
 * statements.c
 *	  The statements that are writing to one table at this moment.
 *
 * A row that depends on what is stored for its key is held back, so that one
 * scan can serve many.  Nobody can tell: it is written before anything reads the
 * table, writes the same key, or writes in a subtransaction.
 */
#include "table/write/statements.h"

#include "base/bounds.h"
#include "base/error.h"
#include "table/write/buckets/postponed.h"
#include "table/write/existing_keys.h"
#include "table/write/removal/key_removal.h"
#include "table/write/removal/removal_check.h"
#include "table/write/row_changes.h"

#define MAX_HELD_BYTES ((size_t) (16 * MIB))

struct Statements
{
	const WriteLayout *layout;
	const RecordRules *rules;
	TableWriter *writer;
	Removals *removals;
	Arena *arena;
	KeyShape key;
	Statement *newest;
	int nwatching; /* those that must notice what the others write */
	KeyLog *log;   /* has only what one of those may ask about */
};

struct Statement
{
	Statements *table;
	StatementRequest request;
	Statement *older;
	Arena *arena;

	Arena *held_arena;
	HeldRows held;
	bool is_flushing; /* an error leaves it so */

	/* If it skips taken keys: those at its start, and where the log has what came later. */
	ExistingKeys *existing;
	int log_position;
};

Statements *
statements_create(const WriteLayout *layout, TableWriter *writer, Removals *removals)
{
	const TableSchema *schema = layout->version->schema;
	Statements *statements = mem_new(Statements);

	*statements = (Statements){
		.layout = layout,
		.rules = record_rules_of(layout->version),
		.writer = writer,
		.removals = removals,
		.arena = arena_current(),
		.key = key_shape_of(schema, schema->row_type),
		.log = key_log_create(),
	};
	return statements;
}

static bool
is_changing(const Statement *statement)
{
	return statement->request.kind != ROW_INSERT;
}

static bool
is_watching(const Statement *statement)
{
	return is_changing(statement) || statement->request.skips_taken_keys;
}

static bool
removes_records(const Statement *statement)
{
	return statement->request.kind == ROW_DELETE && delete_removes_records(statement->table->rules);
}

static void
require_possible(const Statements *statements, const StatementRequest *request)
{
	const WriteLayout *layout = statements->layout;

	if (layout->bucket_mode == BUCKETS_POSTPONED && request->reads &&
		postpones_batches(layout->version->schema))
		fail_with(FAIL_UNSUPPORTED, "Its new rows cannot be read until they have been compacted.",
				  NULL,
				  "only a plain INSERT can change Paimon table \"%s\", which has option "
				  "\"postpone.batch-write-fixed-bucket\" = \"false\"",
				  version_label(layout->version));
	if (request->kind != ROW_INSERT)
		require_changeable_rows(statements->rules, request->kind);
}

/* With what all commands have written, as a unique index would see the table. */
static const TableVersion *
version_with_all_writes(const Statement *statement)
{
	const StatementRequest *request = &statement->request;
	TableVersion *now = version_at(request->version, request->version->snapshot);
	DataFileList own = table_writer_all_files(statement->table->writer, request->stamp.command);

	now->removed = removals_seen_in(statement->table->removals, now, UINT32_MAX);
	now->pending = version_remaining_files(now, own);
	now->pending = table_writer_place(statement->table->writer, now);
	return now;
}

Statement *
statement_begin(Statements *statements, const StatementRequest *request)
{
	require_possible(statements, request);

	Arena *caller = arena_switch(statements->arena);

	arena_switch(arena_create("paimon writing statement"));

	Statement *statement = mem_new(Statement);

	*statement = (Statement){statements, *request, statements->newest, arena_current(),
							 .held_arena = arena_create("paimon held rows")};
	statements->newest = statement;
	statements->nwatching += is_watching(statement);
	if (request->skips_taken_keys)
	{
		statements_flush(statements, UINT32_MAX);
		statement->existing = existing_keys_create(version_with_all_writes(statement));
		statement->log_position = key_log_position(statements->log);
	}
	arena_switch(caller);
	return statement;
}

static void
forget(Statement *statement)
{
	Statements *table = statement->table;
	Statement **link = &table->newest;

	while (*link != statement)
		link = &(*link)->older;
	*link = statement->older;
	table->nwatching -= is_watching(statement);
	if (table->nwatching == 0)
		key_log_clear(table->log);
	arena_delete(statement->arena);
}

/* The old row may be NULL, unless an update needs it. */
static void
write_row(const Statement *statement, RowKind kind, const Value *old_row, const Value *values)
{
	const RecordRules *rules = statement->table->rules;

	if (statement->request.kind == ROW_UPDATE_AFTER)
		values = record_of_update(rules, old_row, values);
	else if (statement->request.kind == ROW_DELETE)
		require_deletable_row(rules, values);
	table_writer_add(statement->table->writer, statement->request.stamp, kind, values);
}

bool
statement_needs_old_rows(const Statement *statement)
{
	return statement->request.kind == ROW_UPDATE_AFTER &&
		   update_needs_old_row(statement->table->rules);
}

static void
write_with_stored_values(void *statement, BatchReader *stored, HeldRow *const *held)
{
	Value *old_row = mem_new_array(Value, stored->row_type->nfields);
	bool needs_all = statement_needs_old_rows(statement);

	for (int i = 0; i < stored->selection.count; i++)
	{
		for (int column = 0; column < stored->row_type->nfields; column++)
		{
			bool is_missing = held[i]->is_missing && held[i]->is_missing[column];

			if (is_missing || needs_all)
				old_row[column] =
					vector_get(batch_column(stored, column), selection_row(stored->selection, i));
			if (is_missing)
				held[i]->values[column] = old_row[column];
		}
		write_row(statement, held[i]->kind, old_row, held[i]->values);
	}
}

/* No key has been written since the statement began, or the row would not have been taken. */
static void
write_completed_rows(Statement *statement)
{
	const TableVersion *version = statement->request.version;

	if (stored_rows_visit(version, version->schema->row_type, statement->held,
						  write_with_stored_values, statement) < statement->held.count)
		fail(FAIL_BAD_VALUE, "a row to be changed was not found again by its primary key");
}

/* An INSERT would also replace what others have written since it began. */
static void
write_checked_rows(Statement *statement)
{
	const ReplacementCheck *replacements = statement->request.replacements;

	stored_rows_visit(version_with_all_writes(statement), replacements->columns, statement->held,
					  replacements->check, replacements->arg);
	for (int i = 0; i < statement->held.count; i++)
		write_row(statement, statement->held.items[i]->kind, NULL,
				  statement->held.items[i]->values);
}

/* From the files that will be committed, and not from the copies that a query may read. */
static void
remove_held_keys(const Statement *statement)
{
	const StatementRequest *request = &statement->request;
	TableVersion *now = version_at(request->version, request->version->snapshot);

	now->pending = table_writer_all_files(statement->table->writer, request->stamp.command);
	remove_records_of_keys(statement->table->removals, now, statement->held, request->stamp);
}

/* A function may have set off the flush, and then caught its error. */
static void
require_rows_intact(const Statement *statement)
{
	if (statement->is_flushing)
		fail_with(FAIL_IO, "A function that used the table interrupted their writing.", NULL,
				  "changes of this statement to Paimon table \"%s\" were lost",
				  version_label(statement->table->layout->version));
}

static void
flush(Statement *statement)
{
	if (statement->held.count == 0)
		return;
	require_rows_intact(statement);

	Arena *caller = arena_switch(statement->held_arena);

	statement->is_flushing = true;
	if (removes_records(statement))
		remove_held_keys(statement);
	else if (is_changing(statement))
		write_completed_rows(statement);
	else
		write_checked_rows(statement);
	statement->is_flushing = false;
	statement->held = (HeldRows){0};
	arena_switch(caller);
	arena_reset(statement->held_arena);
}

static void
hold_row(Statement *statement, Bytes key, RowKind kind, const Value *values, const bool *is_missing)
{
	const DataType *row_type = statement->request.version->schema->row_type;
	HeldRows *held = &statement->held;

	require_rows_intact(statement);

	Arena *caller = arena_switch(statement->held_arena);
	HeldRow *row = mem_new(HeldRow);

	row->values = value_copy(row_type, value_of_items((Value *) values, row_type->nfields)).items;
	row->is_missing = is_missing ? mem_copy(is_missing, row_type->nfields * sizeof(bool)) : NULL;
	row->kind = kind;
	if (!held->by_key)
		held->by_key = hash_map_create();
	*hash_map_slot(held->by_key, key) = row;
	*array_push(held->items, held->count) = row;
	arena_switch(caller);

	if (arena_size(statement->held_arena) > MAX_HELD_BYTES)
		flush(statement);
}

/* The rows of outer levels must reach the writer first, and those of one key in order. */
static void
flush_predecessors(const Statement *statement, Bytes key)
{
	for (Statement *other = statement->table->newest; other; other = other->older)
	{
		if (other != statement && other->held.count > 0 &&
			(other->request.stamp.level < statement->request.stamp.level ||
			 hash_map_get(other->held.by_key, key)))
			flush(other);
	}
}

static RowFate
fate_of(const Statement *statement, const Value *values, Bytes key)
{
	const KeyLog *log = statement->table->log;

	if (is_changing(statement))
		return key_log_fate(log, key, statement->request.stamp.command);
	if (!statement->existing)
		return FATE_UNCHANGED;

	const KeyEvent *last = key_log_last_event(log, key, statement->log_position);
	bool is_taken =
		last ? !last->is_retraction : existing_keys_contain(statement->existing, values, key);

	return is_taken ? FATE_KEY_TAKEN : FATE_UNCHANGED;
}

/* The old row is NULL unless the caller has it. */
static RowFate
take_row(Statement *statement, const Value *old_row, const Value *values, const bool *is_missing)
{
	const StatementRequest *request = &statement->request;
	Statements *table = statement->table;
	RowKind kind = request->kind;
	bool is_alone = table->newest == statement && !statement->older;
	bool is_held = is_missing || request->replacements || removes_records(statement) ||
				   (!old_row && statement_needs_old_rows(statement));
	bool is_logged = request->may_repeat_rows || request->skips_taken_keys ||
					 table->nwatching > (int) is_watching(statement);

	if (!is_changing(statement) && !record_of_insert(table->rules, values, &kind))
		return FATE_UNCHANGED;
	if (!table->layout->is_keyed || (is_alone && !is_held && !request->reads))
	{
		write_row(statement, kind, NULL, values);
		return FATE_UNCHANGED;
	}

	Bytes key = row_key(table->key, values);
	RowFate fate = fate_of(statement, values, key);

	if (fate != FATE_UNCHANGED)
		return fate;
	flush_predecessors(statement, key);
	if (is_logged)
		key_log_add(table->log, key,
					(KeyEvent){.level = request->stamp.level,
							   .command = request->stamp.command,
							   .is_retraction = row_kind_retracts(kind)});
	if (request->reads)
		read_set_add_key(request->reads, request->version, key, request->stamp.level);
	if (is_held)
		hold_row(statement, key, kind, values, is_missing);
	else
		write_row(statement, kind, old_row, values);
	return FATE_UNCHANGED;
}

RowFate
statement_write(Statement *statement, const Value *values, const bool *is_missing)
{
	return take_row(statement, NULL, values, is_missing);
}

RowFate
statement_update(Statement *statement, const Value *old_row, const Value *new_row)
{
	return take_row(statement, old_row, new_row, NULL);
}

void
statement_write_tracked(Statement *statement, const Value *values, Value row_id)
{
	table_writer_add_tracked(statement->table->writer, statement->request.stamp, values, row_id);
}

void
statement_end(Statement *statement)
{
	flush(statement);
	table_writer_end_statement(statement->table->writer, statement->request.stamp.command);
	forget(statement);
}

void
statements_flush(Statements *statements, uint32_t command)
{
	for (Statement *statement = statements->newest; statement; statement = statement->older)
	{
		if (statement->request.stamp.command < command)
			flush(statement);
	}
}

bool
statements_have_outer(const Statements *statements, uint32_t command)
{
	const Statement *statement = statements->newest;

	while (statement && statement->request.stamp.command >= command)
		statement = statement->older;
	return statement != NULL;
}

void
statements_end_level(Statements *statements, int level, bool committed)
{
	/* A statement that is still running at that level has failed. */
	while (statements->newest && statements->newest->request.stamp.level >= level)
		forget(statements->newest);
	key_log_end_level(statements->log, level, committed);
}
