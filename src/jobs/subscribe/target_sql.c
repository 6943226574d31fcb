/*
 * target_sql.c
 *	  The text of the statements that change a subscription's target.
 *
 * In all of them, t is a row of the target and s is a row of a set.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "jobs/subscribe/target_sql.h"

#define EQUALS " OPERATOR(pg_catalog.=) "

/* As a DELETE or SELECT names it, leaving out tables that merely inherit from it. */
static const char *
own_rows(const Mapping *mapping)
{
	return psprintf("%s%s AS t", mapping->target_is_partitioned ? "" : "ONLY ",
					mapping->target_name);
}

static const char *
target_column(const Mapping *mapping, int column)
{
	return quote_identifier(mapping->columns[column].target_name);
}

static bool
is_stored_as_string(const Mapping *mapping, int column)
{
	return type_is_string(mapping->binding->row_type->fields[column].type);
}

static const char *
cast_to(const char *value, Oid type)
{
	return psprintf("%s::%s", value, format_type_be_qualified(type));
}

/* Holds only for values that Paimon takes for equal, and can use the target's index. */
static const char *
equality(const Mapping *mapping, int i)
{
	const MappedColumn *column = &mapping->columns[i];
	Oid from = getBaseType(column->source_type.oid);
	Oid to = getBaseType(column->target_type.oid);
	const char *left = psprintf("t.%s", target_column(mapping, i));
	const char *right = psprintf("s.c%d", i);

	/* The server has no "=" for a domain over an enum, nor between text and a uuid. */
	if (type_is_enum(to) && to != column->target_type.oid)
		left = cast_to(left, to);
	if (type_is_enum(to) && to != column->source_type.oid)
		right = cast_to(right, to);
	if (to != from && (to == TEXTOID || to == VARCHAROID))
		right = cast_to(right, TEXTOID);

	if (!column->compares_loosely)
		return psprintf("%s" EQUALS "%s", left, right);
	return psprintf("%s" EQUALS "%s AND %s COLLATE pg_catalog.\"C\"" EQUALS "%s", left, right,
					cast_to(left, TEXTOID), cast_to(right, TEXTOID));
}

/* A condition that t and s agree on some columns. */
static const char *
match_on(const Mapping *mapping, ColumnSet set, bool nulls_match)
{
	StringList terms = {0};

	for (int i = 0; i < mapping->ncolumns; i++)
	{
		if (!column_is_in(&mapping->columns[i], set))
			continue;

		const char *term = equality(mapping, i);

		if (nulls_match)
			term = psprintf("(%s OR t.%s IS NULL AND s.c%d IS NULL)", term,
							target_column(mapping, i), i);
		string_list_add(&terms, term);
	}
	return string_list_join(terms, " AND ");
}

const char *
sql_select_any(const Mapping *mapping)
{
	return psprintf("SELECT 1 FROM %s LIMIT 1", own_rows(mapping));
}

const char *
sql_select_keys(const Mapping *mapping)
{
	StringList columns = {0};

	for (int i = 0; i < mapping->ncolumns; i++)
	{
		if (mapping->columns[i].is_key || !mapping->is_keyed)
			string_list_add(&columns, psprintf("c%d AS %s", i,
											   quote_identifier(mapping->columns[i].source_name)));
	}
	return psprintf("SELECT pg_catalog.to_jsonb(s.*) FROM (SELECT %s FROM " CHANGES_SET ") AS s",
					string_list_join(columns, ", "));
}

static const char *
distinct_clause(const Mapping *mapping)
{
	StringList keys = {0};

	for (int i = 0; i < mapping->ncolumns; i++)
	{
		const char *value = psprintf("s.c%d", i);

		if (mapping->columns[i].is_key)
			string_list_add(&keys,
							is_stored_as_string(mapping, i)
								? psprintf("%s COLLATE pg_catalog.\"C\"", cast_to(value, TEXTOID))
								: value);
	}
	return psprintf("DISTINCT ON (%s) ", string_list_join(keys, ", "));
}

static StringList
fed_columns(const Mapping *mapping)
{
	StringList names = {0};

	for (int i = 0; i < mapping->ncolumns; i++)
		string_list_add(&names, target_column(mapping, i));
	return names;
}

static const char *
insert_into(const Mapping *mapping, StringList columns)
{
	return psprintf("INSERT INTO %s AS t (%s) OVERRIDING SYSTEM VALUE", mapping->target_name,
					string_list_join(columns, ", "));
}

const char *
sql_insert(const Mapping *mapping, RowFilter filter, bool keys_may_repeat)
{
	const char *insert = psprintf("%s SELECT %s* FROM " CHANGES_SET " AS s",
								  insert_into(mapping, fed_columns(mapping)),
								  keys_may_repeat ? distinct_clause(mapping) : "");

	if (filter == ALL_ROWS)
		return insert;
	return psprintf("%s WHERE %sEXISTS (SELECT FROM %s WHERE %s)", insert,
					filter == NEW_KEYS ? "NOT " : "", own_rows(mapping),
					match_on(mapping, KEY_COLUMNS, false));
}

/* Leaves alone a row that would not change, so that a reload writes only differences. */
const char *
sql_upsert(const Mapping *mapping, RowFilter filter, bool keys_may_repeat)
{
	StringList keys = {0};
	StringList columns = {0};
	StringList old_values = {0};
	StringList new_values = {0};

	for (int i = 0; i < mapping->ncolumns; i++)
	{
		const char *name = target_column(mapping, i);

		string_list_add(mapping->columns[i].is_key ? &keys : &columns, name);
		if (mapping->columns[i].is_key)
			continue;
		string_list_add(&old_values, psprintf("t.%s", name));
		string_list_add(&new_values, psprintf("excluded.%s", name));
	}

	const char *start =
		psprintf("%s ON CONFLICT (%s)", sql_insert(mapping, filter, keys_may_repeat),
				 string_list_join(keys, ", "));

	if (columns.count == 0)
		return psprintf("%s DO NOTHING", start);
	return psprintf(
		"%s DO UPDATE SET (%s) = ROW(%s) WHERE pg_catalog.record_image_ne(ROW(%s), ROW(%s))", start,
		string_list_join(columns, ", "), string_list_join(new_values, ", "),
		string_list_join(old_values, ", "), string_list_join(new_values, ", "));
}

const char *
sql_delete(const Mapping *mapping)
{
	return psprintf("DELETE FROM %s USING " CHANGES_SET " AS s WHERE %s", own_rows(mapping),
					match_on(mapping, KEY_COLUMNS, false));
}

const char *
sql_reinsert(const Mapping *mapping)
{
	Relation target = table_open(mapping->target, NoLock);
	StringList columns = fed_columns(mapping);
	StringList returned = string_split("s.*", ' ');

	for (int i = 0; i < RelationGetDescr(target)->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(target), i);
		const char *name = quote_identifier(pstrdup(NameStr(attribute->attname)));

		if (attribute->attisdropped || attribute->attgenerated ||
			string_list_find(columns, name) >= 0)
			continue;
		string_list_add(&columns, name);
		string_list_add(&returned, psprintf("t.%s AS own%d", name, i));
	}
	table_close(target, NoLock);

	/* Counting makes the DELETE run to its end before the first row is inserted. */
	return psprintf("WITH gone AS (%s RETURNING %s) %s SELECT * FROM gone"
					" WHERE (SELECT pg_catalog.count(*) FROM gone) IS NOT NULL",
					sql_delete(mapping), string_list_join(returned, ", "),
					insert_into(mapping, columns));
}

static bool
rebuilds_null_partition(const CatchUp *plan)
{
	for (int i = 0; i < plan->nrebuilt; i++)
	{
		for (int j = 0; j < plan->rebuilt_partitions[i].count; j++)
		{
			if (plan->rebuilt_partitions[i].items[j].is_null)
				return true;
		}
	}
	return false;
}

const char *
sql_clear(const Mapping *mapping, const CatchUp *plan)
{
	StringInfo statement = makeStringInfo();

	appendStringInfo(statement, "DELETE FROM %s WHERE true", own_rows(mapping));

	/* NULLs match only if they must, since only a plain equality can use an index or a hash. */
	if (!plan->rebuilds_all)
		appendStringInfo(statement, " AND EXISTS (SELECT FROM " PARTITIONS_SET " AS s WHERE %s)",
						 match_on(mapping, PARTITION_COLUMNS, rebuilds_null_partition(plan)));
	if (mapping->is_keyed)
		appendStringInfo(statement, " AND NOT EXISTS (SELECT FROM " KEPT_SET " AS s WHERE %s)",
						 match_on(mapping, KEY_COLUMNS, false));
	return statement->data;
}
