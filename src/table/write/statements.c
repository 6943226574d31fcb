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

#define MAX_HELD_BYTES ((size_t) (16 * MIB))

struct Statements
{
	const WriteLayout *layout;
	TableWriter *writer;
	Arena *arena;
	KeyShape key;
	Statement *newest;
	int nchanging; /* those that update or delete */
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
};

Statements *
statements_create(const WriteLayout *layout, TableWriter *writer)
{
	const TableSchema *schema = layout->version->schema;
	Statements *statements = mem_new(Statements);

	*statements = (Statements){layout, writer, arena_current(),
							   key_shape_of(schema, schema->row_type), .log = key_log_create()};
	return statements;
}

static bool
is_changing(const Statement *statement)
{
	return statement->request.kind != ROW_INSERT;
}

Statement *
statement_begin(Statements *statements, const StatementRequest *request)
{
	Arena *caller = arena_switch(statements->arena);

	arena_switch(arena_create("paimon writing statement"));

	Statement *statement = mem_new(Statement);

	*statement = (Statement){statements, *request, statements->newest, arena_current(),
							 .held_arena = arena_create("paimon held rows")};
	statements->newest = statement;
	statements->nchanging += is_changing(statement);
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
	table->nchanging -= is_changing(statement);
	if (table->nchanging == 0)
		key_log_clear(table->log);
	arena_delete(statement->arena);
}

static void
write_row(const Statement *statement, const Value *values)
{
	table_writer_add(statement->table->writer, statement->request.stamp, statement->request.kind,
					 values);
}

static void
write_with_stored_values(void *statement, BatchReader *stored, HeldRow *const *held)
{
	for (int i = 0; i < stored->selection.count; i++)
	{
		for (int column = 0; column < stored->row_type->nfields; column++)
		{
			if (held[i]->is_missing[column])
				held[i]->values[column] =
					vector_get(batch_column(stored, column), selection_row(stored->selection, i));
		}
		write_row(statement, held[i]->values);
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
	const StatementRequest *request = &statement->request;
	const ReplacementCheck *replacements = request->replacements;
	TableVersion *now = version_at(request->version, request->version->snapshot);

	now->pending = table_writer_all_files(statement->table->writer, request->stamp.command);
	stored_rows_visit(now, replacements->columns, statement->held, replacements->check,
					  replacements->arg);
	for (int i = 0; i < statement->held.count; i++)
		write_row(statement, statement->held.items[i]->values);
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
	if (is_changing(statement))
		write_completed_rows(statement);
	else
		write_checked_rows(statement);
	statement->is_flushing = false;
	statement->held = (HeldRows){0};
	arena_switch(caller);
	arena_reset(statement->held_arena);
}

static void
hold_row(Statement *statement, Bytes key, const Value *values, const bool *is_missing)
{
	const DataType *row_type = statement->request.version->schema->row_type;
	HeldRows *held = &statement->held;

	require_rows_intact(statement);

	Arena *caller = arena_switch(statement->held_arena);
	HeldRow *row = mem_new(HeldRow);

	row->values = value_copy(row_type, value_of_items((Value *) values, row_type->nfields)).items;
	row->is_missing = is_missing ? mem_copy(is_missing, row_type->nfields * sizeof(bool)) : NULL;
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

RowFate
statement_write(Statement *statement, const Value *values, const bool *is_missing)
{
	const StatementRequest *request = &statement->request;
	Statements *table = statement->table;
	bool is_alone = table->newest == statement && !statement->older;
	bool is_held = is_missing || request->replacements;
	bool is_logged = request->may_repeat_rows || table->nchanging > (int) is_changing(statement);

	if (!table->layout->is_keyed || (is_alone && !is_held && !is_changing(statement)))
	{
		write_row(statement, values);
		return FATE_UNCHANGED;
	}

	Bytes key = row_key(table->key, values);
	RowFate fate = is_changing(statement) ? key_log_fate(table->log, key, request->stamp.command)
										  : FATE_UNCHANGED;

	if (fate != FATE_UNCHANGED)
		return fate;
	flush_predecessors(statement, key);
	if (is_logged)
		key_log_add(table->log, key, request->stamp.command, request->stamp.level);
	if (is_held)
		hold_row(statement, key, values, is_missing);
	else
		write_row(statement, values);
	return FATE_UNCHANGED;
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

void
statements_end_level(Statements *statements, int level, bool committed)
{
	/* A statement that is still running at that level has failed. */
	while (statements->newest && statements->newest->request.stamp.level >= level)
		forget(statements->newest);
	key_log_end_level(statements->log, level, committed);
}
