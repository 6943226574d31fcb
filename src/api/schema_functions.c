/*
 * schema_functions.c
 *	  The functions that define a foreign table's Paimon table.
 *
 * A change in Paimon cannot be rolled back, and one of the foreign table can.  So
 * the foreign table is altered first, to match the schema that is about to be
 * stored: if a lock or a view is in the way, Paimon has not been touched.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_class.h"
#include "commands/comment.h"
#include "miscadmin.h"
#include "parser/parse_type.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "api/admin_functions.h"
#include "api/api.h"
#include "base/compat.h"
#include "base/error.h"
#include "base/pg_encoding.h"
#include "bridge/convert/jsonb_properties.h"
#include "bridge/convert/paimon_type.h"
#include "bridge/options.h"
#include "bridge/owned_table.h"
#include "bridge/pending_writes.h"
#include "bridge/pin_scope.h"
#include "bridge/server.h"
#include "fdw/import/definition.h"
#include "fdw/import/refresh.h"
#include "table/define/schema_change.h"
#include "table/define/table_options.h"

#define MAX_ATTEMPTS 100

PG_FUNCTION_INFO_V1(paimon_create_table_for);
PG_FUNCTION_INFO_V1(paimon_add_column);
PG_FUNCTION_INFO_V1(paimon_alter_column);
PG_FUNCTION_INFO_V1(paimon_rename_column);
PG_FUNCTION_INFO_V1(paimon_drop_column);
PG_FUNCTION_INFO_V1(paimon_set_table_options);
PG_FUNCTION_INFO_V1(paimon_rename_table);

/* The foreign table in the first argument, locked, if the current user may redefine its table. */
static Oid
arg_own_table(FunctionCallInfo fcinfo)
{
	Oid relid = arg_relation(fcinfo, 0);

	require_table_owner(relid, ShareUpdateExclusiveLock, "change a table's definition");
	return relid;
}

/* The table as it is now, whatever the transaction has seen of it. */
static Source *
open_newest(Oid relid)
{
	return source_open_named(source_name_of(relid), GetUserId(), NULL);
}

static Source *
open_for_change(Oid relid)
{
	Source *source = open_newest(relid);
	const TableDir *dir = &source->version->table->dir;

	file_io_require_writable(dir->io);
	if (pending_has_table(dir))
		fail_with(FAIL_WRONG_STATE, NULL, "Commit first, or change the definition before writing.",
				  "cannot alter Paimon table \"%s\" in a transaction that has written to it",
				  source_label(&source->name));
	return source;
}

/*
 * Reports what the refresh did to other columns than the one that was asked about,
 * which may be NULL.  If that one could not follow, it raises.
 */
static void
refresh(Oid relid, const Source *source, const char *column)
{
	require_definable(source);

	ChangeList changes = foreign_table_refresh(relid, source);

	for (int i = 0; i < changes.count; i++)
	{
		const char *object = string_from_server(changes.items[i].object);
		const char *action = string_from_server(changes.items[i].action);

		if (!object)
			continue;
		if (!string_equal(object, column))
			notice_with(NULL, "column \"%s\" of the foreign table: %s", object, action);
		else if (string_after(action, "not "))
			fail_with(FAIL_HAS_DEPENDENTS, string_format("It would be %s.", action),
					  get_rel_relispartition(relid)
						  ? "Alter its parent table first. The Paimon table was not changed."
						  : "Remove what is in the way. The Paimon table was not changed.",
					  "column \"%s\" of foreign table \"%s\" cannot follow the change", column,
					  string_from_server(get_rel_name(relid)));
	}
}

/* The name in Paimon of one of the foreign table's columns.  Any other name is Paimon's already. */
static const char *
paimon_column_name(Oid relid, const Source *source, const char *name)
{
	AttrNumber attnum = get_attnum(relid, string_to_server(name));

	if (attnum <= 0)
		return name;
	name = source_column_name(relid, attnum);

	int position = source ? source_find_column(source, name) : -1;

	return position < 0 ? name : source->named_type->fields[position].name;
}

/* The reverse: the first of the foreign table's columns that shows Paimon's. */
static const char *
local_column_name(Oid relid, const Source *source, const char *name)
{
	int position = type_find_field(source->named_type, name);
	const char *local;

	for (AttrNumber attnum = 1; position >= 0 && (local = get_attname(relid, attnum, true));
		 attnum++)
	{
		if (get_attnum(relid, local) == attnum &&
			source_find_column(source, source_column_name(relid, attnum)) == position)
			return string_from_server(local);
	}
	return name;
}

static const Source *
source_with_schema(const Source *source, const TableSchema *schema)
{
	Source *copy = mem_copy(source, sizeof(Source));
	TableVersion *version = version_at(source->version, source->version->snapshot);

	version->schema = schema;
	copy->version = copy->named_version = version;
	copy->row_type = copy->named_type = schema->row_type;
	return copy;
}

/* False if someone else altered the table first. */
static bool
try_change(Oid relid, SchemaChange change)
{
	const Source *source = open_for_change(relid);
	const CatalogTable *table = source->version->table;
	SchemaUpdate update = schema_change_apply(table, &change);

	refresh(relid, source_with_schema(source, update.schema),
			change.column ? local_column_name(relid, source, change.column) : NULL);
	return !update.actions || catalog_alter_table(table, &update);
}

static Datum
change_table(Oid relid, SchemaChange change)
{
	/* Under REPEATABLE READ, the rows that the transaction sees must fit the new columns. */
	PinSet *pins = statement_pins(NULL, false);
	SourceName name = source_name_of(relid);

	if (change.column)
		change.column = paimon_column_name(
			relid, change.kind == CHANGE_ADD_COLUMN ? NULL : open_newest(relid), change.column);
	for (int attempt = 1; !try_change(relid, change); attempt++)
	{
		if (attempt == MAX_ATTEMPTS)
			fail_with(FAIL_CONFLICT, NULL, "Try again.",
					  "Paimon table \"%s\" is being altered by others", source_label(&name));
	}
	if (pins)
		version_repin_schema(
			catalog_load_table(server_catalog(name.serverid, GetUserId()), name.table), pins);
	PG_RETURN_VOID();
}

static const DataType *
arg_type(FunctionCallInfo fcinfo, int position, const char *column)
{
	Oid oid;
	int32 typmod;

	parse_type_string(string_to_server(arg_string(fcinfo, position)), &oid, &typmod);
	return column_type_of(column, oid, typmod);
}

Datum
paimon_add_column(PG_FUNCTION_ARGS)
{
	Oid relid = arg_own_table(fcinfo);
	SchemaChange change = {.kind = CHANGE_ADD_COLUMN, .column = arg_string(fcinfo, 1)};

	change.type = arg_type(fcinfo, 2, change.column);
	change.comment = arg_string_or_null(fcinfo, 3);
	return change_table(relid, change);
}

Datum
paimon_alter_column(PG_FUNCTION_ARGS)
{
	Oid relid = arg_own_table(fcinfo);
	SchemaChange change = {.kind = CHANGE_ALTER_COLUMN, .column = arg_string(fcinfo, 1)};

	change.type = PG_ARGISNULL(2) ? NULL : arg_type(fcinfo, 2, change.column);
	change.comment = arg_string_or_null(fcinfo, 3);
	change.sets_nullability = !PG_ARGISNULL(4);
	change.is_nullable = arg_flag(fcinfo, 4);
	return change_table(relid, change);
}

Datum
paimon_rename_column(PG_FUNCTION_ARGS)
{
	Oid relid = arg_own_table(fcinfo);
	SchemaChange change = {.kind = CHANGE_RENAME_COLUMN, .column = arg_string(fcinfo, 1)};

	change.new_name = arg_string(fcinfo, 2);
	return change_table(relid, change);
}

Datum
paimon_drop_column(PG_FUNCTION_ARGS)
{
	Oid relid = arg_own_table(fcinfo);
	SchemaChange change = {.kind = CHANGE_DROP_COLUMN, .column = arg_string(fcinfo, 1)};

	refuse_transaction_block("paimon.drop_column()");
	return change_table(relid, change);
}

Datum
paimon_set_table_options(PG_FUNCTION_ARGS)
{
	Oid relid = arg_own_table(fcinfo);
	SchemaChange change = {.kind = CHANGE_OPTIONS};

	arg_require(fcinfo, 1);

	Properties options = properties_from_jsonb_with_nulls(
		PG_GETARG_DATUM(1), "argument \"options\"", &change.removed_options);

	change.options = table_options_normalize(&options);
	return change_table(relid, change);
}

Datum
paimon_rename_table(PG_FUNCTION_ARGS)
{
	Oid relid = arg_own_table(fcinfo);
	const char *new_name = arg_string(fcinfo, 1);
	const Source *source = open_for_change(relid);

	refresh(relid, source, NULL);
	foreign_table_set_name(relid, source->name.table.database, new_name);
	catalog_rename_table(source->version->table, new_name);
	PG_RETURN_VOID();
}

static StringList
arg_columns(FunctionCallInfo fcinfo, int position, Oid relid)
{
	StringList names = arg_strings(fcinfo, position);

	for (int i = 0; i < names.count; i++)
		names.items[i] = paimon_column_name(relid, NULL, names.items[i]);
	return names;
}

static const DataType *
row_type_of_foreign_table(Oid relid)
{
	const DataType *local = row_type_of_relation(relid);
	Field *fields = mem_new_array(Field, local->nfields);

	for (int i = 0; i < local->nfields; i++)
	{
		const char *name = paimon_column_name(relid, NULL, local->fields[i].name);

		if (type_find_field(type_row(fields, i), name) >= 0)
			fail(FAIL_DUPLICATE_COLUMN, "foreign table \"%s\" shows column \"%s\" twice",
				 string_from_server(get_rel_name(relid)), name);
		fields[i] = local->fields[i];
		fields[i].name = name;
	}
	return type_row(fields, local->nfields);
}

Datum
paimon_create_table_for(PG_FUNCTION_ARGS)
{
	Oid relid = arg_own_table(fcinfo);
	SourceName name = source_name_of(relid);
	TableDefinition definition = {
		.row_type = row_type_of_foreign_table(relid),
		.primary_keys = arg_columns(fcinfo, 1, relid),
		.partition_keys = arg_columns(fcinfo, 2, relid),
		.options = arg_properties(fcinfo, 3),
		.comment = string_from_server(GetComment(relid, RelationRelationId, 0)),
	};

	if (name.table.branch)
		fail(FAIL_BAD_ARGUMENT, "cannot create a Paimon table through its branch \"%s\"",
			 name.table.branch);
	create_defined_table(server_catalog(name.serverid, GetUserId()), name.table, &definition, NULL,
						 false);

	/* It gives the key columns NOT NULL, and each column a type that Paimon's can be read as. */
	foreign_table_refresh(relid, open_newest(relid));
	PG_RETURN_VOID();
}
