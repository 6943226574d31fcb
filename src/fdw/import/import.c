/*
 * import.c
 *	  IMPORT FOREIGN SCHEMA.
 *
 * The server would accept only CREATE FOREIGN TABLE statements from us, and no
 * comments, so we create the tables ourselves and return none.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/json.h"

#include "base/error.h"
#include "base/pg_encoding.h"
#include "bridge/convert/temporal.h"
#include "bridge/options.h"
#include "bridge/server.h"
#include "fdw/import/definition.h"
#include "fdw/import/import.h"
#include "table/system/system.h"

typedef struct Import
{
	Oid serverid;
	const char *database;
	const char *schema;
	Properties version_options;
	StringList system_tables;
	StringList taken; /* local names */
} Import;

typedef struct Attempt
{
	Oid serverid;
	const Properties *options;
	const Source *source;
} Attempt;

static void
open_source(void *arg)
{
	Attempt *attempt = arg;

	require_local_name("table", properties_get(attempt->options, "table", NULL));

	SourceName name = source_name_from_options(attempt->serverid, attempt->options);

	/* The columns are those of the table's own version, whatever paimon_fdw.as_of says. */
	attempt->source = source_open_named(name, GetUserId(), NULL);
	require_definable(attempt->source);
}

/* A fault of one table, unlike a catalog that is down or refuses our credentials. */
static bool
is_particular(FailureKind kind)
{
	return kind != FAIL_UNREACHABLE && kind != FAIL_UNAUTHENTICATED && kind != FAIL_IO;
}

const Source *
import_try_open(Oid serverid, const Properties *options, Failure *failure)
{
	Attempt attempt = {.serverid = serverid, .options = options};

	if (failure_catch(open_source, &attempt, failure))
		return attempt.source;
	if (!is_particular(failure->kind))
		failure_raise(failure);
	return NULL;
}

static bool
has_system_tables(const Import *import, const char *table)
{
	return !strchr(table, '$') && !string_equal(import->database, SYSTEM_DATABASE);
}

/* An error context callback, for whoever repeats an import to get its system tables. */
static void
hint_at_system_tables(void *list)
{
	if (list && geterrcode() == ERRCODE_DUPLICATE_TABLE)
		errhint("To import only system tables, name them: LIMIT TO (%s).", (const char *) list);
}

/* As LIMIT TO would name them; NULL if none are to be imported with that table. */
static char *
list_system_tables(const Import *import, const char *table)
{
	StringList names = {0};

	for (int i = 0; has_system_tables(import, table) && i < import->system_tables.count; i++)
		string_list_add(&names, quote_identifier(psprintf("%s$%s", string_to_server(table),
														  import->system_tables.items[i])));
	return names.count > 0 ? pstrdup(string_list_join(names, ", ")) : NULL;
}

static bool
import_table(Import *import, const char *table, bool is_required)
{
	const char *name = local_name(table, &import->taken);
	Arena *scratch = arena_create("paimon import");
	Arena *caller = arena_switch(scratch);
	Properties options = {0};
	Failure failure;

	properties_set(&options, "database", import->database);
	properties_set(&options, "table", table);
	for (int i = 0; i < import->version_options.count; i++)
		properties_set(&options, import->version_options.items[i].key,
					   import->version_options.items[i].value);

	const Source *source = import_try_open(import->serverid, &options, &failure);

	if (source)
	{
		ErrorContextCallback hint = {error_context_stack, hint_at_system_tables,
									 list_system_tables(import, table)};

		error_context_stack = &hint;
		foreign_table_create(source, import->schema, name, &options);
		error_context_stack = hint.previous;
	}
	else if (is_required)
		failure_raise(&failure);
	else
		warn_with(failure.detail, "skipping table \"%s\": %s", table, failure.message);
	arena_switch(caller);
	arena_delete(scratch);
	return source != NULL;
}

static void
import_with_system_tables(Import *import, const char *table, bool is_required)
{
	if (!import_table(import, table, is_required) || !has_system_tables(import, table))
		return;
	for (int i = 0; i < import->system_tables.count; i++)
		import_table(import, string_format("%s$%s", table, import->system_tables.items[i]),
					 is_required);
}

/* Which name an identifier stands for, now that the parser has folded and cut it; or -1. */
static int
find_named(StringList names, const char *identifier)
{
	int found = string_list_find(names, identifier);

	if (found >= 0)
		return found;
	for (int i = 0; i < names.count; i++)
	{
		if (!string_equal_any_case(string_from_server(local_name(names.items[i], &(StringList){0})),
								   identifier))
			continue;
		if (found >= 0)
			fail(FAIL_BAD_ARGUMENT, "\"%s\" matches both \"%s\" and \"%s\"", identifier,
				 names.items[found], names.items[i]);
		found = i;
	}
	return found;
}

static StringList
parse_system_tables(const char *option)
{
	StringList names = string_split(option ? string_lower(option) : NULL, ',');

	for (int i = 0; i < names.count; i++)
	{
		ScanView view;

		names.items[i] += names.items[i][0] == '$';
		if (!table_listing_find(names.items[i]) && !scan_view_find(names.items[i], &view))
			fail(FAIL_BAD_OPTION, "option \"system_tables\" names an unknown table \"%s\"",
				 names.items[i]);
	}
	return names;
}

static Import
read_statement(const ImportForeignSchemaStmt *statement, Oid serverid)
{
	Properties options = options_of_import(statement->options);
	const char *as_of = properties_get(&options, "as_of", NULL);
	Import import = {
		.serverid = serverid,
		.database = string_from_server(statement->remote_schema),
		.schema = statement->local_schema,
		.system_tables = parse_system_tables(properties_get(&options, "system_tables", NULL)),
	};

	/* Fix the instant, which words like "yesterday" and the reader's zone would otherwise move. */
	if (as_of)
		properties_set(&options, "as_of",
					   JsonEncodeDateTime(NULL, TimestampTzGetDatum(timestamp_from_text(as_of)),
										  TIMESTAMPTZOID, NULL));
	properties_set(&options, "system_tables", NULL);
	import.version_options = options;
	return import;
}

static StringList
list_tables(const Import *import, const char *prefix)
{
	if (string_equal(import->database, SYSTEM_DATABASE))
		return catalog_listing_names();
	return catalog_list_tables(server_catalog(import->serverid, GetUserId()), import->database,
							   prefix);
}

static void
import_only(Import *import, List *identifiers)
{
	StringList imported = {0};
	ListCell *cell;

	foreach (cell, identifiers)
	{
		const char *table = string_from_server(lfirst_node(RangeVar, cell)->relname);

		/* Listing a whole database can take a request for each table. */
		if (!strchr(table, '$') && string_list_find(list_tables(import, table), table) < 0)
		{
			StringList all = list_tables(import, NULL);
			int index = find_named(all, table);

			table = index >= 0 ? all.items[index] : table;
		}
		if (string_list_find(imported, table) < 0)
			import_with_system_tables(import, table, true);
		string_list_add(&imported, table);
	}
}

static void
import_all_but(Import *import, List *identifiers)
{
	StringList tables = list_tables(import, NULL);
	bool is_system = string_equal(import->database, SYSTEM_DATABASE);
	bool *is_excepted = mem_new_array(bool, tables.count);
	ListCell *cell;

	foreach (cell, identifiers)
	{
		int index = find_named(tables, string_from_server(lfirst_node(RangeVar, cell)->relname));

		if (index >= 0)
			is_excepted[index] = true;
	}
	for (int i = 0; i < tables.count; i++)
	{
		/* A listing whose rows are costly is imported only by name. */
		if (!is_excepted[i] && !(is_system && catalog_listing_find(tables.items[i])->fetch_last))
			import_with_system_tables(import, tables.items[i], false);
	}
}

List *
fdw_import_schema(ImportForeignSchemaStmt *statement, Oid serverid)
{
	Import import = read_statement(statement, serverid);

	if (statement->list_type == FDW_IMPORT_SCHEMA_LIMIT_TO)
		import_only(&import, statement->table_list);
	else
		import_all_but(&import, statement->table_list);
	return NIL;
}
