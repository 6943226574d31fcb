/*
 * mapped_key.c
 *	  Keeping keys that differ in Paimon apart on their way to the target.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/pg_encoding.h"
#include "bridge/convert/declared_type.h"
#include "jobs/subscribe/mapped_key.h"
#include "jobs/subscribe/table_checks.h"

/* The sign bit of the scale in a numeric's modifier. */
#define NEGATIVE_SCALE 0x400

static bool
is_integer(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID;
}

static bool
is_text(Oid type)
{
	return type == TEXTOID || type == VARCHAROID;
}

bool
cast_keeps_identity(SqlType from, SqlType to)
{
	from = sql_base_type(from);
	to = sql_base_type(to);
	if (is_integer(from.oid) && to.oid == NUMERICOID)
		return to.typmod < 0 || !((to.typmod - VARHDRSZ) & NEGATIVE_SCALE);
	if (is_integer(from.oid))
		return is_integer(to.oid);
	if (is_text(to.oid))
		return is_text(from.oid) || from.oid == UUIDOID || from.oid == JSONOID ||
			   type_is_enum(from.oid);
	return from.oid == to.oid && (to.typmod < 0 || to.typmod == from.typmod);
}

static bool
collation_is_loose(Oid collation)
{
	return OidIsValid(collation) && !get_collation_isdeterministic(collation);
}

bool
equality_is_loose(Oid type, Oid collation)
{
	/* In jsonb, 1.0 equals 1.00. */
	return collation_is_loose(collation) || getBaseType(type) == JSONBOID;
}

void
key_watch_conversion(Binding *binding, TupleDesc source)
{
	StringList keys = binding->source->version->schema->primary_keys;

	for (int i = 0; i < binding->ncolumns; i++)
	{
		BoundColumn *column = &binding->columns[i];
		const Field *field = &binding->row_type->fields[i];
		Form_pg_attribute attribute = TupleDescAttr(source, column->attribute);
		SqlType declared = {attribute->atttypid, attribute->atttypmod};

		if (string_list_find(keys, field->name) >= 0 && type_is_string(field->type) &&
			!datum_converter_is_faithful(column->converter))
			column->key_check = value_converter_create(field, declared);
	}
}

static bool
may_declare_key(const DataType *type, SqlType declared)
{
	SqlType base = sql_base_type(declared);

	return is_text(base.oid) || type_is_shown_by(type, base) ||
		   conversion_of(type, base) == CONVERSION_TEXT ||
		   cast_keeps_identity(natural_type(type), base);
}

static void
check_key_type(const Field *field, SqlType declared)
{
	const DataType *type = field->type;

	if (type_is_floating(type) || (type_is_timestamp(type) && type_timestamp_unit(type) == 1))
		fail_with(FAIL_UNSUPPORTED,
				  "Keys that differ in the sign of zero or in nanoseconds would be one row.", NULL,
				  "cannot subscribe to a table with key column \"%s\" of type %s", field->name,
				  type_name(type));
	if (!may_declare_key(type, declared))
		fail_with(FAIL_UNSUPPORTED, "Keys that differ could be cast to one value.",
				  "Declare it with the type that IMPORT FOREIGN SCHEMA gives it.",
				  "cannot subscribe to a foreign table that casts key column \"%s\" from type %s",
				  field->name, type_name(type));
}

/* Whether INSERT ... ON CONFLICT on those columns would go by this index. */
static bool
is_unique_on(Relation index, const Bitmapset *attnums)
{
	Bitmapset *columns = NULL;

	for (int i = 0; i < index->rd_index->indnkeyatts; i++)
		columns = bms_add_member(columns, index->rd_index->indkey.values[i]);
	return index->rd_index->indisunique && bms_equal(columns, attnums) &&
		   heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, NULL);
}

static bool
index_is_loose(Relation index, Relation target)
{
	for (int i = 0; i < index->rd_index->indnkeyatts; i++)
	{
		Oid type = TupleDescAttr(RelationGetDescr(target), index->rd_index->indkey.values[i] - 1)
					   ->atttypid;
		Oid usual = GetDefaultOpClass(type, index->rd_rel->relam);

		if (equality_is_loose(type, index->rd_indcollation[i]) || !OidIsValid(usual) ||
			index->rd_opfamily[i] != get_opclass_family(usual))
			return true;
	}
	return false;
}

/* Returns whether one of them can be used. */
static bool
inspect_indexes(Mapping *mapping, Relation target, const Bitmapset *key)
{
	List *indexes = RelationGetIndexList(target);
	bool found = false;

	for (int i = 0; i < list_length(indexes); i++)
	{
		Relation index = index_open(list_nth_oid(indexes, i), AccessShareLock);

		if (is_unique_on(index, key))
		{
			found |= index->rd_index->indimmediate && index->rd_index->indisvalid;
			mapping->keys_may_collide |= index_is_loose(index, target);
		}
		index_close(index, AccessShareLock);
	}
	return found;
}

void
key_check_mapping(Mapping *mapping, Relation target)
{
	const Binding *binding = mapping->binding;
	StringList key = binding->source->version->schema->primary_keys;
	StringList names = {0};
	Bitmapset *attnums = NULL;

	for (int i = 0; i < key.count; i++)
	{
		int position = type_find_field(binding->row_type, key.items[i]);

		if (position < 0)
			fail_with(FAIL_BAD_ARGUMENT, NULL,
					  "Add one of that name, or name one in field_mapping.",
					  "key column \"%s\" has no column in target \"%s\"", key.items[i],
					  relation_label(target));

		const MappedColumn *column = &mapping->columns[position];

		check_key_type(&binding->row_type->fields[position], column->source_type);
		string_list_add(&names, string_from_server(quote_identifier(column->target_name)));
		attnums = bms_add_member(attnums, get_attnum(mapping->target, column->target_name));
	}
	if (!inspect_indexes(mapping, target, attnums))
		fail_with(FAIL_BAD_ARGUMENT, NULL, "Give it a primary key on exactly those columns.",
				  "target \"%s\" has no unique index on the key (%s)", relation_label(target),
				  string_list_join(names, ", "));
}

/* Any other value that is too long gets the server's own error. */
static bool
loses_only_blanks(Datum value, int limit)
{
	text *string = DatumGetTextPP(value);
	char *data = VARDATA_ANY(string);
	int size = (int) VARSIZE_ANY_EXHDR(string);

	return size > limit && pg_mbstrlen_with_len(data, size) > limit &&
		   pg_mbstrlen_with_len(data, bpchartruelen(data, size)) <= limit;
}

void
key_check_lengths(const Mapping *mapping, int nrows)
{
	for (int i = 0; i < mapping->ncolumns; i++)
	{
		const MappedColumn *column = &mapping->columns[i];
		const BoundColumn *bound = &mapping->binding->columns[i];

		if (!column->is_key && !(column->is_partition && mapping->knows_partitions))
			continue;

		SqlType target = sql_base_type(column->target_type);

		if (target.oid != VARCHAROID || target.typmod < 0 ||
			!is_text(getBaseType(column->source_type.oid)))
			continue;
		for (int row = 0; row < nrows; row++)
		{
			if (!bound->nulls[row] &&
				loses_only_blanks(bound->values[row], target.typmod - VARHDRSZ))
				fail_with(
					FAIL_TOO_LONG, "Without its trailing blanks, it would name other rows.",
					"Widen the column, and call paimon.alter_subscription with enabled => true.",
					"a value is too long for target column \"%s\" of type %s",
					string_from_server(column->target_name), sql_type_name(target));
		}
	}
}
