/*
 * definition.c
 *	  The SQL that defines a foreign table for a source.
 *
 * Names and comments are other people's text, and are always quoted.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "executor/spi.h"
#include "foreign/foreign.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"

#include "base/error.h"
#include "base/pg_encoding.h"
#include "bridge/convert/server_text.h"
#include "bridge/convert/type_map.h"
#include "fdw/import/definition.h"

void
require_local_name(const char *kind, const char *name)
{
	if (name[0] == '\0')
		fail(FAIL_UNSUPPORTED, "a %s has an empty name", kind);
	if (!text_fits_server(bytes_of_string(name)))
		fail(FAIL_UNSUPPORTED, "the name of %s \"%s\" is not valid in encoding \"%s\"", kind, name,
			 GetDatabaseEncodingName());
}

void
require_definable(const Source *source)
{
	const DataType *row_type = source->named_type;

	if (row_type->nfields > MaxHeapAttributeNumber)
		fail_with(FAIL_LIMIT, NULL, "Create a foreign table with only the columns that you need.",
				  "table \"%s\" has more than %d columns", source_label(&source->name),
				  MaxHeapAttributeNumber);
	for (int i = 0; i < row_type->nfields; i++)
		require_local_name("column", row_type->fields[i].name);
}

const char *
local_name(const char *name, StringList *taken)
{
	const char *wanted = string_to_server_mended(name);

	/* Such a database would cut anywhere, but its names must stay UTF-8. */
	int encoding = GetDatabaseEncoding() == PG_SQL_ASCII ? PG_UTF8 : GetDatabaseEncoding();
	const char *suffix = "";

	for (int attempt = 2;; attempt++)
	{
		int length = pg_encoding_mbcliplen(encoding, wanted, (int) strlen(wanted),
										   NAMEDATALEN - 1 - (int) strlen(suffix));
		const char *candidate = psprintf("%.*s%s", length, wanted, suffix);

		if (string_list_find(*taken, candidate) < 0)
		{
			string_list_add(taken, candidate);
			return candidate;
		}
		suffix = psprintf("_%d", attempt);
	}
}

StringList
system_column_names(void)
{
	return string_split("tableoid cmax xmax cmin xmin ctid", ' ');
}

const char *
sql_literal(const char *utf8)
{
	return quote_literal_cstr(string_to_server_mended(utf8));
}

const char *
sql_type(const DataType *type)
{
	SqlType natural = natural_type(type);

	return format_type_extended(natural.oid, natural.typmod,
								FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY);
}

const char *
sql_column(const Field *field, const char *name)
{
	bool is_renamed = !string_equal(name, string_to_server(field->name));

	return psprintf("%s %s%s%s", quote_identifier(name), sql_type(field->type),
					is_renamed ? psprintf(" OPTIONS (column_name %s)", sql_literal(field->name))
							   : "",
					field->type->not_null ? " NOT NULL" : "");
}

const char *
source_comment(const Source *source)
{
	return source->version && !source->name.listing ? source->version->schema->comment : NULL;
}

void
sql_execute(const char *sql)
{
	SPI_connect();
	if (SPI_execute(sql, false, 0) != SPI_OK_UTILITY)
		elog(ERROR, "could not execute \"%s\"", sql);
	SPI_finish();
}

void
foreign_table_create(const Source *source, const char *schema, const char *name,
					 const Properties *options)
{
	const char *table = quote_qualified_identifier(schema, name);
	const char *comment = source_comment(source);
	StringList taken = system_column_names();
	StringInfoData sql;
	StringInfoData comments;

	initStringInfo(&sql);
	initStringInfo(&comments);
	appendStringInfo(&sql, "CREATE FOREIGN TABLE %s (", table);
	for (int i = 0; i < source->named_type->nfields; i++)
	{
		const Field *field = &source->named_type->fields[i];
		const char *column = local_name(field->name, &taken);

		appendStringInfoString(&sql, i > 0 ? ", " : "");
		appendStringInfoString(&sql, sql_column(field, column));
		if (field->description)
			appendStringInfo(&comments, "; COMMENT ON COLUMN %s.%s IS %s", table,
							 quote_identifier(column), sql_literal(field->description));
	}

	appendStringInfo(&sql, ") SERVER %s OPTIONS (",
					 quote_identifier(GetForeignServer(source->name.serverid)->servername));
	for (int i = 0; i < options->count; i++)
		appendStringInfo(&sql, "%s%s %s", i > 0 ? ", " : "",
						 quote_identifier(options->items[i].key),
						 sql_literal(options->items[i].value));
	appendStringInfo(&sql, ")%s", comments.data);
	if (comment)
		appendStringInfo(&sql, "; COMMENT ON FOREIGN TABLE %s IS %s", table, sql_literal(comment));
	sql_execute(sql.data);
}
