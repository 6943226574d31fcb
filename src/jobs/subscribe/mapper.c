/*
 * mapper.c
 *	  Pairing the columns of a subscription's source with those of its target.
 */
#include "postgres.h"

#include "access/table.h"
#include "parser/parse_coerce.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/pg_encoding.h"
#include "bridge/convert/declared_type.h"
#include "bridge/trust.h"
#include "jobs/subscribe/mapped_key.h"
#include "jobs/subscribe/mapper.h"
#include "jobs/subscribe/origins.h"
#include "jobs/subscribe/table_checks.h"

typedef struct Pairing
{
	const Source *source;
	Relation from;
	Relation to;
	AttrNumber *destinations; /* for each attribute number of the source, the target's or 0 */
	Bitmapset *undecided;	  /* the source's attributes that no rule has dealt with yet */
	Bitmapset *fed;			  /* the target's attributes that have a source */
} Pairing;

static void
pair(Pairing *pairing, int from, AttrNumber to)
{
	pairing->destinations[from] = to;
	pairing->undecided = bms_del_member(pairing->undecided, from);
	pairing->fed = bms_add_member(pairing->fed, to);
}

static AttrNumber
require_column(Relation relation, const char *utf8_name)
{
	AttrNumber attnum = get_attnum(RelationGetRelid(relation), string_to_server(utf8_name));

	if (attnum <= 0)
		fail_with(FAIL_UNDEFINED_COLUMN, NULL,
				  "If it was renamed, as paimon.refresh_table may have done, give its new name in "
				  "field_mapping.",
				  "column \"%s\" of field_mapping does not exist in \"%s\"", utf8_name,
				  relation_label(relation));
	return attnum;
}

static void
pair_as_told(Pairing *pairing, const char *field_mapping)
{
	const Json *pairs = json_parse(bytes_of_string(string_from_server(field_mapping)));
	StringList names = json_keys(pairs);

	for (int i = 0; i < names.count; i++)
	{
		AttrNumber from = require_column(pairing->from, names.items[i]);
		const char *name = json_get_string(pairs, names.items[i], NULL);

		pairing->undecided = bms_del_member(pairing->undecided, from);
		if (!name)
			continue;

		AttrNumber to = require_column(pairing->to, name);

		if (bms_is_member(to, pairing->fed))
			fail(FAIL_BAD_ARGUMENT, "field_mapping names target column \"%s\" twice", name);
		pair(pairing, from, to);
	}
}

/* The target's attribute of that name, if it can still be given a source; or 0. */
static AttrNumber
find_free_column(const Pairing *pairing, const char *name)
{
	Oid target = RelationGetRelid(pairing->to);
	AttrNumber to = get_attnum(target, name);

	if (to <= 0 || bms_is_member(to, pairing->fed) || get_attgenerated(target, to))
		return InvalidAttrNumber;
	return to;
}

static void
pair_by_name(Pairing *pairing)
{
	for (int from = -1; (from = bms_next_member(pairing->undecided, from)) >= 0;)
	{
		Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(pairing->from), from - 1);
		AttrNumber to = find_free_column(pairing, NameStr(attribute->attname));

		if (to > 0)
			pair(pairing, from, to);
	}
}

/* A column that was renamed in Paimon goes on feeding the column that it fed before. */
static void
pair_renamed(Pairing *pairing, const char *stored_origins)
{
	const Source *source = pairing->source;
	OriginList origins = origins_parse(stored_origins);

	for (int i = 0; i < origins.count; i++)
	{
		AttrNumber to = find_free_column(pairing, origins.items[i].target_name);
		int position = type_find_field_id(source->named_type, origins.items[i].field_id);

		if (to == 0 || position < 0)
			continue;
		for (int from = -1; (from = bms_next_member(pairing->undecided, from)) >= 0;)
		{
			const char *name =
				source_column_name(RelationGetRelid(pairing->from), (AttrNumber) from);

			if (source_find_column(source, name) == position &&
				field_was_renamed(source->version, &source->named_type->fields[position], NULL))
			{
				pair(pairing, from, to);
				break;
			}
		}
	}
}

static Pairing
pair_columns(const Subscription *subscription, const Source *source, Relation from, Relation to)
{
	Pairing pairing = {
		.source = source,
		.from = from,
		.to = to,
		.destinations = mem_new_array(AttrNumber, RelationGetDescr(from)->natts + 1),
		.undecided = relation_attributes(from),
	};

	if (subscription->field_mapping)
		pair_as_told(&pairing, subscription->field_mapping);
	pair_by_name(&pairing);
	pair_renamed(&pairing, subscription->origins);
	if (!pairing.fed)
		fail_with(FAIL_BAD_ARGUMENT, NULL, "Pair their columns with field_mapping.",
				  "\"%s\" and \"%s\" have no column in common", relation_label(from),
				  relation_label(to));
	return pairing;
}

/* Preparing a cast can already run code, when the planner folds its constants. */
static void
bind_source(Mapping *mapping, const Pairing *pairing)
{
	TupleDesc desc = RelationGetDescr(pairing->from);
	SavedRole previous = role_assume_guarded(mapping->converting_role, SYSTEM_SEARCH_PATH);
	Bitmapset *read = NULL;

	for (int attnum = 1; attnum <= desc->natts; attnum++)
	{
		if (pairing->destinations[attnum] == 0)
			continue;
		require_trusted_type(TupleDescAttr(desc, attnum - 1)->atttypid);
		read = bms_add_member(read, attnum);
	}
	mapping->binding = binding_create(pairing->source, pairing->from, read);
	key_watch_conversion(mapping->binding, desc);
	mapping->bounds = partition_bounds_of(pairing->from);
	if (mapping->bounds && !bms_is_subset(mapping->bounds->attnums, read))
		fail_with(FAIL_UNSUPPORTED, NULL, "Subscribe to a foreign table that is not a partition.",
				  "cannot subscribe to partition \"%s\" without the columns of its bounds",
				  relation_label(pairing->from));
	role_restore(previous);
}

static MappedColumn
map_column(const TableSchema *schema, const Field *field, Form_pg_attribute from,
		   Form_pg_attribute to)
{
	MappedColumn column = {
		.source_name = pstrdup(NameStr(from->attname)),
		.target_name = pstrdup(NameStr(to->attname)),
		.source_type = {from->atttypid, from->atttypmod},
		.target_type = {to->atttypid, to->atttypmod},
		.is_key = string_list_find(schema->primary_keys, field->name) >= 0,
		.is_partition = string_list_find(schema->partition_keys, field->name) >= 0,
		.compares_loosely = equality_is_loose(to->atttypid, to->attcollation),
	};

	if (to->attgenerated || (to->attidentity == ATTRIBUTE_IDENTITY_ALWAYS && !column.is_key &&
							 schema_has_primary_key(schema)))
		fail(FAIL_BAD_ARGUMENT, "target column \"%s\" is generated",
			 string_from_server(column.target_name));
	if (!can_coerce_type(1, &from->atttypid, &to->atttypid, COERCION_ASSIGNMENT) ||
		(column.is_key && !cast_keeps_identity(column.source_type, column.target_type)))
		fail(FAIL_TYPE_MISMATCH, "target column \"%s\" of type %s cannot hold %s \"%s\" of type %s",
			 string_from_server(column.target_name), sql_type_name(column.target_type),
			 column.is_key ? "key column" : "column", string_from_server(column.source_name),
			 sql_type_name(column.source_type));
	return column;
}

static void
map_columns(Mapping *mapping, const Pairing *pairing)
{
	const Binding *binding = mapping->binding;

	mapping->ncolumns = binding->ncolumns;
	mapping->columns = mem_new_array(MappedColumn, mapping->ncolumns);
	for (int i = 0; i < mapping->ncolumns; i++)
	{
		int attribute = binding->columns[i].attribute;

		mapping->columns[i] = map_column(
			binding->source->version->schema, &binding->row_type->fields[i],
			TupleDescAttr(RelationGetDescr(pairing->from), attribute),
			TupleDescAttr(RelationGetDescr(pairing->to), pairing->destinations[attribute + 1] - 1));
	}
}

static void
check_unfed_columns(Relation target, const Bitmapset *fed)
{
	/* A trigger may fill them in. */
	if (target->rd_rel->relhastriggers)
		return;
	for (int i = 0; i < RelationGetDescr(target)->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(target), i);

		if (attribute->attnotnull && !attribute->atthasdef && !attribute->attidentity &&
			!attribute->attisdropped && !bms_is_member(i + 1, fed) &&
			!get_typdefault(attribute->atttypid))
			fail(FAIL_BAD_ARGUMENT,
				 "target column \"%s\" is NOT NULL, but has no source or default",
				 string_from_server(NameStr(attribute->attname)));
	}
}

/* Whether each row of the target still shows which of the source's partitions it came from. */
static bool
knows_partitions(const Mapping *mapping)
{
	const Binding *binding = mapping->binding;
	StringList keys = binding->source->version->schema->partition_keys;

	for (int i = 0; i < keys.count; i++)
	{
		int position = type_find_field(binding->row_type, keys.items[i]);

		if (position < 0)
			return false;

		const MappedColumn *column = &mapping->columns[position];

		if (!cast_keeps_identity(column->source_type, column->target_type) ||
			!datum_converter_is_faithful(binding->columns[position].converter))
			return false;
	}
	return true;
}

static bool
refers_to_itself(Relation target, const Bitmapset *fed)
{
	List *foreign_keys = RelationGetFKeyList(target);

	for (int i = 0; i < list_length(foreign_keys); i++)
	{
		const ForeignKeyCacheInfo *key = list_nth(foreign_keys, i);
		bool is_fed = key->confrelid == RelationGetRelid(target);

		for (int j = 0; j < key->nkeys; j++)
			is_fed &= bms_is_member(key->conkey[j], fed);
		if (is_fed)
			return true;
	}
	return false;
}

Mapping *
mapping_create(const Subscription *subscription)
{
	subscription_check_tables(subscription);

	SavedRole previous = role_assume(subscription->owner, SYSTEM_SEARCH_PATH);
	const Source *source = subscription_open_source(subscription);
	Relation from = table_open(subscription->source, NoLock);
	Relation to = table_open(subscription->target, NoLock);
	Oid source_owner = from->rd_rel->relowner;
	Pairing pairing = pair_columns(subscription, source, from, to);
	Mapping *mapping = mem_new(Mapping);

	*mapping = (Mapping){
		.is_keyed = schema_has_primary_key(source->version->schema),
		.converting_role =
			role_covers(source_owner, subscription->owner) ? subscription->owner : source_owner,
		.target = subscription->target,
		.target_owner = to->rd_rel->relowner,
		.target_name = qualified_name(to),
		.target_is_partitioned = to->rd_rel->relkind == RELKIND_PARTITIONED_TABLE,
		.refers_to_itself = refers_to_itself(to, pairing.fed),
	};
	bind_source(mapping, &pairing);
	map_columns(mapping, &pairing);
	if (mapping->is_keyed)
		key_check_mapping(mapping, to);
	check_unfed_columns(to, pairing.fed);
	mapping->knows_partitions = knows_partitions(mapping);
	table_close(from, NoLock);
	table_close(to, NoLock);
	role_restore(previous);
	return mapping;
}
