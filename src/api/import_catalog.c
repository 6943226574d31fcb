/*
 * import_catalog.c
 *	  paimon.import_catalog and paimon.refresh_table.
 *
 * import_catalog keeps no record of what it made.  So it refreshes or drops only a
 * foreign table that it would have made itself: one of this server that shows a
 * table's newest rows, under that table's name, in its database's schema.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_foreign_table.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "api/api.h"
#include "base/pg_encoding.h"
#include "bridge/owned_table.h"
#include "bridge/convert/server_text.h"
#include "bridge/server.h"
#include "fdw/import/definition.h"
#include "fdw/import/import.h"
#include "fdw/import/refresh.h"

PG_FUNCTION_INFO_V1(paimon_import_catalog);
PG_FUNCTION_INFO_V1(paimon_refresh_table);

typedef struct CatalogImport
{
	Oid serverid;
	Catalog *catalog;
	HashMap *databases; /* for each, a HashMap of its tables */
	ChangeList changes;
} CatalogImport;

/* Where a table goes.  The names in PostgreSQL are in the database's encoding. */
typedef struct Placement
{
	TableName table;
	const char *schema;
	const char *name;
} Placement;

static const char *
qualified(const Placement *placement)
{
	return quote_qualified_identifier(placement->schema, placement->name);
}

typedef struct Naming
{
	Oid relid;
	SourceName name;
} Naming;

static void
find_name(void *arg)
{
	Naming *naming = arg;

	naming->name = source_name_of(naming->relid);
}

/* Whether the relation is the server's, and shows all the newest rows of some table. */
static bool
mirrors_table(Oid relid, Oid serverid, TableName *table)
{
	Naming naming = {.relid = relid};
	const SourceName *name = &naming.name;
	Failure failure;

	/* A foreign table with invalid options is passed over, so that the others are still done. */
	if (get_rel_relkind(relid) != RELKIND_FOREIGN_TABLE ||
		GetForeignTable(relid)->serverid != serverid ||
		!failure_catch(find_name, &naming, &failure))
		return false;
	*table = name->table;
	return !name->listing && !name->system_table && !name->table.branch &&
		   name->version.kind == VERSION_LATEST && name->nshards == 0;
}

/* Why an existing relation must be left alone; NULL if it need not be. */
static const char *
reason_to_skip_table(Oid relid, Oid serverid, TableName wanted)
{
	TableName table;

	if (!mirrors_table(relid, serverid, &table) || !string_equal(table.database, wanted.database) ||
		!string_equal(table.table, wanted.table))
		return "the name belongs to another relation";
	return relation_is_owned(relid) ? NULL : "the foreign table belongs to another role";
}

static StringList
skipped(const char *reason)
{
	StringList actions = {0};

	string_list_add(&actions, psprintf("skipped: %s", reason));
	return actions;
}

/* Creates or refreshes one foreign table, and says what it did. */
static StringList
import_table(Oid serverid, const Placement *placement)
{
	Oid relid = get_relname_relid(placement->name, get_namespace_oid(placement->schema, false));
	const char *reason =
		OidIsValid(relid) ? reason_to_skip_table(relid, serverid, placement->table) : NULL;
	Properties options = {0};
	StringList actions = {0};
	Failure failure;

	if (reason)
		return skipped(reason);
	properties_set(&options, "database", placement->table.database);
	properties_set(&options, "table", placement->table.table);

	const Source *source = import_try_open(serverid, &options, &failure);

	if (!source)
		return skipped(string_to_server_mended(failure.message));
	if (!OidIsValid(relid))
	{
		foreign_table_create(source, placement->schema, placement->name, &options);
		string_list_add(&actions, "created");
		return actions;
	}

	LockRelationOid(relid, ShareUpdateExclusiveLock);

	ChangeList changes = foreign_table_refresh(relid, source);

	for (int i = 0; i < changes.count; i++)
	{
		Change change = changes.items[i];

		string_list_add(
			&actions, change.object
						  ? psprintf("column %s %s", quote_identifier(change.object), change.action)
						  : change.action);
	}
	return actions;
}

static void
import_in_own_arena(CatalogImport *import, const Placement *placement)
{
	Arena *outer = arena_switch(arena_create("paimon import"));
	StringList actions = import_table(import->serverid, placement);
	Arena *scratch = arena_switch(outer);

	for (int i = 0; i < actions.count; i++)
		change_list_add(&import->changes, qualified(placement), pstrdup(actions.items[i]));
	arena_delete(scratch);
}

static const char *
reason_to_skip_database(const char *database)
{
	if (string_after(database, "pg_") || string_equal(database, "information_schema"))
		return "the schema name is reserved";
	if (!text_fits_server(bytes_of_string(database)))
		return "the name is not valid in the database's encoding";
	return NULL;
}

static void
import_database(CatalogImport *import, const char *database, const char *schema)
{
	const char *reason = reason_to_skip_database(database);
	HashMap *known = hash_map_create();
	StringList taken = {0};

	if (reason)
	{
		change_list_add(&import->changes, quote_identifier(schema),
						psprintf("skipped: %s", reason));
		return;
	}

	StringList tables = catalog_list_tables(import->catalog, database, NULL);

	*hash_map_slot(import->databases, bytes_of_string(database)) = known;
	if (!OidIsValid(get_namespace_oid(schema, true)))
		sql_execute(psprintf("CREATE SCHEMA %s", quote_identifier(schema)));
	for (int i = 0; i < tables.count; i++)
	{
		const char *table = tables.items[i];

		*hash_map_slot(known, bytes_of_string(table)) = import;
		import_in_own_arena(
			import, &(Placement){{database, table, NULL}, schema, local_name(table, &taken)});
	}
}

static List *
foreign_tables_of(Oid serverid)
{
	Relation catalog = table_open(ForeignTableRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);
	List *relids = NIL;

	for (HeapTuple tuple; HeapTupleIsValid(tuple = systable_getnext(scan));)
	{
		Form_pg_foreign_table table = (Form_pg_foreign_table) GETSTRUCT(tuple);

		if (table->ftserver == serverid)
			relids = lappend_oid(relids, table->ftrelid);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	list_sort(relids, list_oid_cmp);
	return relids;
}

static void
load_table(void *arg)
{
	const CatalogTable *wanted = arg;

	catalog_load_table(wanted->catalog, wanted->name);
}

/* A catalog may leave out of its lists a table that it would still let us read. */
static bool
has_vanished(const CatalogImport *import, TableName table)
{
	const HashMap *tables = hash_map_get(import->databases, bytes_of_string(table.database));
	Failure failure;

	if (tables && hash_map_get(tables, bytes_of_string(table.table)))
		return false;
	return !failure_catch(load_table, &(CatalogTable){.catalog = import->catalog, .name = table},
						  &failure) &&
		   failure.kind == FAIL_NOT_FOUND;
}

static void
drop_if_vanished(CatalogImport *import, Oid relid)
{
	Placement placement;

	if (!mirrors_table(relid, import->serverid, &placement.table))
		return;
	placement.schema = local_name(placement.table.database, &(StringList){0});
	placement.name = local_name(placement.table.table, &(StringList){0});
	if (get_relname_relid(placement.name, get_namespace_oid(placement.schema, true)) != relid ||
		!has_vanished(import, placement.table))
		return;

	if (relation_is_owned(relid))
		change_try(&import->changes, qualified(&placement), "dropped",
				   psprintf("DROP FOREIGN TABLE %s", qualified(&placement)));
	else
		change_list_add(&import->changes, qualified(&placement),
						"not dropped: the foreign table belongs to another role");
}

static void *
begin_import(FunctionCallInfo fcinfo)
{
	CatalogImport *import = mem_new(CatalogImport);
	StringList schemas = {0};
	ListCell *cell;

	PreventCommandIfReadOnly("paimon.import_catalog()");
	import->serverid = arg_server(fcinfo, 0);
	import->catalog = server_catalog(import->serverid, GetUserId());
	import->databases = hash_map_create();

	StringList databases = catalog_list_databases(import->catalog, NULL);

	for (int i = 0; i < databases.count; i++)
	{
		if (!string_equal(databases.items[i], SYSTEM_DATABASE))
			import_database(import, databases.items[i], local_name(databases.items[i], &schemas));
	}
	foreach (cell, foreign_tables_of(import->serverid))
		drop_if_vanished(import, lfirst_oid(cell));
	return &import->changes;
}

static void *
begin_refresh(FunctionCallInfo fcinfo)
{
	Oid relid = arg_relation(fcinfo, 0);
	ChangeList *changes = mem_new(ChangeList);

	PreventCommandIfReadOnly("paimon.refresh_table()");
	if (!relation_is_owned(relid))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_FOREIGN_TABLE, get_rel_name(relid));
	LockRelationOid(relid, ShareUpdateExclusiveLock);

	const Source *source = source_open_named(source_name_to_read(relid), GetUserId(), NULL);

	require_definable(source);
	*changes = foreign_table_refresh(relid, source);
	return changes;
}

static bool
next_change(void *state, ResultRow *row)
{
	ChangeList *changes = state;

	if (changes->count == 0)
		return false;
	row_add_string(row, string_from_server(changes->items->object));
	row_add_string(row, string_from_server(changes->items->action));
	changes->items++;
	changes->count--;
	return true;
}

Datum
paimon_import_catalog(PG_FUNCTION_ARGS)
{
	return rows_result(fcinfo, begin_import, next_change);
}

Datum
paimon_refresh_table(PG_FUNCTION_ARGS)
{
	return rows_result(fcinfo, begin_refresh, next_change);
}
