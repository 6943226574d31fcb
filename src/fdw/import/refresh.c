/*
 * refresh.c
 *	  Altering a foreign table to match what it stands for.
 *
 * The table is altered column by column, never recreated, so grants stay and
 * views follow a rename.  Nothing cascades, and nothing reaches child tables.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "commands/comment.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "base/error.h"
#include "base/pg_encoding.h"
#include "base/pg_subtransaction.h"
#include "bridge/convert/declared_type.h"
#include "bridge/convert/server_text.h"
#include "bridge/options.h"
#include "bridge/owned_table.h"
#include "bridge/role.h"
#include "fdw/import/definition.h"
#include "fdw/import/refresh.h"
#include "table/iceberg/iceberg_version.h"

typedef struct Column
{
	Form_pg_attribute attribute; /* a copy, from before any change */
	const char *name;
	const char *paimon_name; /* UTF-8 */
	int position;			 /* in the source's named_type, or -1 */
} Column;

typedef struct Refresh
{
	Oid relid;
	const char *table; /* quoted and qualified */
	const Source *source;
	Column *columns;
	int ncolumns;
	StringList taken; /* local names */
	bool *is_shown;	  /* for each of the source's fields */
	ChangeList changes;
} Refresh;

void
change_list_add(ChangeList *changes, const char *object, const char *action)
{
	*array_push(changes->items, changes->count) = (Change){object, action};
}

static bool
is_obstacle(int sqlstate)
{
	return sqlstate == ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST ||
		   sqlstate == ERRCODE_FEATURE_NOT_SUPPORTED ||
		   sqlstate == ERRCODE_INVALID_TABLE_DEFINITION || sqlstate == ERRCODE_WRONG_OBJECT_TYPE ||
		   sqlstate == ERRCODE_DATATYPE_MISMATCH;
}

static void
execute(void *sql)
{
	sql_execute(sql);
}

bool
change_try(ChangeList *changes, const char *object, const char *action, const char *sql)
{
	ErrorData *error = subtransaction_try(execute, unconstify(char *, sql));

	if (error && !is_obstacle(error->sqlerrcode))
		ReThrowError(error);
	if (error)
		action = psprintf("not %s: %s", action, error->detail ? error->detail : error->message);
	change_list_add(changes, object, action);
	return error == NULL;
}

static bool
alter(Refresh *refresh, const char *column, const char *action, const char *clause)
{
	/* ALTER may evaluate the table's constraints, which are its owner's code. */
	SavedRole previous =
		role_assume(relation_owner(refresh->relid), pstrdup(namespace_search_path));
	bool is_done = change_try(&refresh->changes, column, action,
							  psprintf("ALTER FOREIGN TABLE ONLY %s %s", refresh->table, clause));

	role_restore(previous);
	return is_done;
}

static void
read_columns(Refresh *refresh)
{
	Relation relation = relation_open(refresh->relid, NoLock);
	TupleDesc descriptor = CreateTupleDescCopyConstr(RelationGetDescr(relation));

	/* ALTER refuses a relation that is open. */
	relation_close(relation, NoLock);
	for (int i = 0; i < descriptor->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(descriptor, i);

		if (attribute->attisdropped)
			continue;

		const char *paimon_name = source_column_name(refresh->relid, attribute->attnum);
		int position = source_find_column(refresh->source, paimon_name);

		*array_push(refresh->columns, refresh->ncolumns) =
			(Column){attribute, NameStr(attribute->attname), paimon_name, position};
		string_list_add(&refresh->taken, NameStr(attribute->attname));
		if (position >= 0)
			refresh->is_shown[position] = true;
	}
}

/* Where the field that last had this name is now, going by its id; or -1. */
static int
find_renamed(const Source *source, const char *name)
{
	const TableVersion *version = source->named_version;

	if (source->name.iceberg_location)
	{
		const Field *field = iceberg_version_field(version, NO_FIELD_ID, name);

		return field ? type_find_field_id(source->named_type, field->id) : -1;
	}

	IdList ids =
		source->name.listing ? (IdList){0} : table_dir_list_ids(&version->table->dir, "schema");

	for (int i = ids.count - 1; i >= 0; i--)
	{
		const DataType *row_type = version_schema(version, ids.items[i])->row_type;
		int position = type_find_field(row_type, name);

		if (position >= 0)
			return type_find_field_id(source->named_type, row_type->fields[position].id);
	}
	return -1;
}

/* A column that names its field with an option keeps its local name. */
static void
rename_column(Refresh *refresh, Column *column, const Field *field)
{
	const char *option =
		column_option_spelling(refresh->relid, column->attribute->attnum, "column_name");
	const char *wanted = string_to_server(field->name);
	const char *name = option ? column->name : local_name(field->name, &refresh->taken);
	const char *quoted = quote_identifier(column->name);

	if (!option && string_equal(name, wanted))
	{
		if (alter(refresh, column->name, psprintf("renamed to %s", quote_identifier(name)),
				  psprintf("RENAME %s TO %s", quoted, quote_identifier(name))))
			column->name = name;
	}
	else
		alter(refresh, column->name, psprintf("mapped to %s", quote_identifier(wanted)),
			  psprintf("ALTER %s OPTIONS (%s %s %s)", quoted, option ? "SET" : "ADD",
					   option ? quote_identifier(option) : "column_name",
					   sql_literal(field->name)));
}

static void
rename_or_drop(Refresh *refresh, Column *column)
{
	int position = find_renamed(refresh->source, column->paimon_name);

	if (position < 0 || refresh->is_shown[position])
	{
		alter(refresh, column->name, "dropped",
			  psprintf("DROP COLUMN %s", quote_identifier(column->name)));
		return;
	}
	rename_column(refresh, column, &refresh->source->named_type->fields[position]);
	column->position = position;
	refresh->is_shown[position] = true;
}

/* Of the table if the column is NULL.  One that was written only in PostgreSQL stays. */
static const char *
comment_statement(const Refresh *refresh, const char *column, const char *comment)
{
	AttrNumber attnum = column ? get_attnum(refresh->relid, column) : InvalidAttrNumber;

	if (!comment || comment[0] == '\0' ||
		string_equal(GetComment(refresh->relid, RelationRelationId, attnum),
					 string_to_server_mended(comment)))
		return NULL;
	if (!column)
		return psprintf("COMMENT ON FOREIGN TABLE %s IS %s", refresh->table, sql_literal(comment));
	return psprintf("COMMENT ON COLUMN %s.%s IS %s", refresh->table, quote_identifier(column),
					sql_literal(comment));
}

static void
update_comment(Refresh *refresh, const char *column, const char *comment)
{
	const char *sql = comment_statement(refresh, column, comment);

	if (sql)
		change_try(&refresh->changes, column, "comment changed", sql);
}

static void
update_column(Refresh *refresh, const Column *column, const Field *field)
{
	SqlType declared = {column->attribute->atttypid, column->attribute->atttypmod};
	SqlType natural = natural_type(field->type);
	const char *quoted = quote_identifier(column->name);
	bool not_null = field->type->not_null;

	if (!type_is_shown_by(field->type, declared))
		alter(refresh, column->name,
			  psprintf("changed to %s", format_type_with_typemod(natural.oid, natural.typmod)),
			  psprintf("ALTER %s TYPE %s", quoted, sql_type(field->type)));
	if (column->attribute->attnotnull != not_null)
		alter(refresh, column->name, not_null ? "made NOT NULL" : "made nullable",
			  psprintf("ALTER %s %s NOT NULL", quoted, not_null ? "SET" : "DROP"));
	update_comment(refresh, column->name, field->description);
}

static void
add_column(Refresh *refresh, const Field *field)
{
	const char *name = local_name(field->name, &refresh->taken);

	if (!alter(refresh, name, "added", psprintf("ADD COLUMN %s", sql_column(field, name))))
		return;

	const char *comment = comment_statement(refresh, name, field->description);

	if (comment)
		sql_execute(comment);
}

static const char *
qualified_name(Oid relid)
{
	return quote_qualified_identifier(get_namespace_name(get_rel_namespace(relid)),
									  get_rel_name(relid));
}

ChangeList
foreign_table_refresh(Oid relid, const Source *source)
{
	const DataType *row_type = source->named_type;
	Refresh refresh = {
		.relid = relid,
		.table = qualified_name(relid),
		.source = source,
		.taken = system_column_names(),
		.is_shown = mem_new_array(bool, row_type->nfields),
	};

	read_columns(&refresh);
	for (int i = 0; i < refresh.ncolumns; i++)
	{
		Column *column = &refresh.columns[i];

		if (column->position < 0)
			rename_or_drop(&refresh, column);
		if (column->position >= 0)
			update_column(&refresh, column, &row_type->fields[column->position]);
	}
	for (int i = 0; i < row_type->nfields; i++)
	{
		if (!refresh.is_shown[i])
			add_column(&refresh, &row_type->fields[i]);
	}
	update_comment(&refresh, NULL, source_comment(source));
	return refresh.changes;
}

void
foreign_table_set_name(Oid relid, const char *database, const char *table)
{
	const char *path = table_option_spelling(relid, "table_path");
	const char *option = path ? path : table_option_spelling(relid, "table");

	sql_execute(psprintf("ALTER FOREIGN TABLE %s OPTIONS (%s %s %s)", qualified_name(relid),
						 option ? "SET" : "ADD", quote_identifier(option ? option : "table"),
						 sql_literal(path ? string_format("%s.%s", database, table) : table)));
}
