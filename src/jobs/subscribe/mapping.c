/*
 * mapping.c
 *	  Which columns of a subscription's source go where, and whether they may.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/transam.h"
#include "catalog/pg_index.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "parser/parse_coerce.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/syscache.h"

#include "base/pg_encoding.h"
#include "bridge/trust.h"
#include "jobs/subscribe/mapping.h"

#define refuse_mapping(...) ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), __VA_ARGS__)

static void
check_target(Relation target, Oid owner)
{
	const char *name = RelationGetRelationName(target);
	char kind = target->rd_rel->relkind;

	if ((kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE) ||
		RelationGetRelid(target) < FirstNormalObjectId)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("target \"%s\" is not an ordinary table", name));
	if (!RelationIsPermanent(target))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("target \"%s\" is temporary or unlogged", name),
				errdetail("It could lose rows that its checkpoint counts as applied."));

	/* Rows are written as the target's owner, which must not be a way to become that role. */
	if (!has_privs_of_role(owner, target->rd_rel->relowner))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, name);
	if (check_enable_rls(RelationGetRelid(target), target->rd_rel->relowner, true) == RLS_ENABLED)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("target \"%s\" forces row-level security on its owner", name));
}

void
subscription_check_tables(const Subscription *subscription)
{
	if (!SearchSysCacheExists1(AUTHOID, ObjectIdGetDatum(subscription->owner)))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("the owner of subscription \"%s\" no longer exists", subscription->name),
				errhint("Have a superuser drop the subscription."));

	AclResult result = pg_class_aclcheck(subscription->source, subscription->owner, ACL_SELECT);

	if (result != ACLCHECK_OK)
		aclcheck_error(result, OBJECT_FOREIGN_TABLE, get_rel_name(subscription->source));
	table_close(table_open(subscription->source, AccessShareLock), NoLock);

	Relation target = table_open(subscription->target, RowExclusiveLock);

	check_target(target, subscription->owner);
	table_close(target, NoLock);
}

static const char *
qualified_name(Relation relation)
{
	return quote_qualified_identifier(get_namespace_name(RelationGetNamespace(relation)),
									  RelationGetRelationName(relation));
}

static void
append_layout(StringInfo layout, Oid relid)
{
	Relation relation = table_open(relid, NoLock);
	TupleDesc desc = RelationGetDescr(relation);

	appendStringInfo(layout, "\n%s %u", qualified_name(relation), relation->rd_rel->relowner);
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(desc, i);

		appendStringInfo(layout, ", %s %u %d", NameStr(attribute->attname), attribute->atttypid,
						 attribute->atttypmod);
	}
	table_close(relation, NoLock);
}

const char *
subscription_layout(const Subscription *subscription)
{
	StringInfo layout = makeStringInfo();

	append_layout(layout, subscription->source);
	append_layout(layout, subscription->target);
	return layout->data;
}

static const Source *
open_source(const Subscription *subscription)
{
	SourceName name = source_name_of(subscription->source);

	if (name.listing || name.system_table || name.nshards > 1)
		fail(FAIL_UNSUPPORTED, "cannot subscribe to a system table or a shard");
	if (name.version.kind != VERSION_LATEST)
		fail_with(FAIL_BAD_ARGUMENT, NULL,
				  "Use a foreign table without the options \"snapshot_id\", \"tag\" and \"as_of\".",
				  "cannot subscribe to a foreign table that is pinned to one version");

	const Source *source = source_open_named(name, subscription->owner, NULL);

	if (properties_get_boolean(&source->version->schema->options, "primary-key.nullable", false))
		fail_with(FAIL_UNSUPPORTED, "A row whose key is NULL could not be found in the target.",
				  NULL,
				  "cannot subscribe to table \"%s\", which has option \"primary-key.nullable\"",
				  source_label(&name));
	if (source->version->other_branch)
		fail(FAIL_UNSUPPORTED, "cannot subscribe to table \"%s\", which falls back on a branch",
			 source_label(&name));
	return source;
}

static AttrNumber
require_column(Relation relation, const char *utf8_name)
{
	const char *name = string_to_server(utf8_name);
	AttrNumber attnum = get_attnum(RelationGetRelid(relation), name);

	if (attnum <= 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("column \"%s\" of field_mapping does not exist in \"%s\"", name,
					   RelationGetRelationName(relation)));
	return attnum;
}

/* For each attribute number of the source, that of the target, or 0. */
static AttrNumber *
pair_columns(Relation source, Relation target, const char *field_mapping)
{
	TupleDesc desc = RelationGetDescr(source);
	AttrNumber *destinations = mem_new_array(AttrNumber, desc->natts + 1);
	const Json *pairs =
		field_mapping ? json_parse(bytes_of_string(string_from_server(field_mapping))) : NULL;
	StringList names = json_keys(pairs);
	Bitmapset *unnamed = relation_attributes(source);
	Bitmapset *taken = NULL;

	for (int i = 0; i < names.count; i++)
	{
		AttrNumber from = require_column(source, names.items[i]);
		const char *to = json_get_string(pairs, names.items[i], NULL);

		unnamed = bms_del_member(unnamed, from);
		if (!to)
			continue;
		destinations[from] = require_column(target, to);
		if (bms_is_member(destinations[from], taken))
			refuse_mapping(
				errmsg("field_mapping names target column \"%s\" twice", string_to_server(to)));
		taken = bms_add_member(taken, destinations[from]);
	}
	for (int from = -1; (from = bms_next_member(unnamed, from)) >= 0;)
	{
		AttrNumber to =
			get_attnum(RelationGetRelid(target), NameStr(TupleDescAttr(desc, from - 1)->attname));

		if (to > 0 && !bms_is_member(to, taken) && !get_attgenerated(RelationGetRelid(target), to))
			destinations[from] = to;
	}
	return destinations;
}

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

/* Whether values compare equal to what they were cast from, and so stay apart as those do. */
static bool
keeps_identity(SqlType from, SqlType to)
{
	from.oid = getBaseTypeAndTypmod(from.oid, &from.typmod);
	to.oid = getBaseTypeAndTypmod(to.oid, &to.typmod);
	if (is_integer(from.oid))
		return is_integer(to.oid) || to.oid == NUMERICOID;
	if (is_text(from.oid))
		return is_text(to.oid);
	return from.oid == to.oid && (to.typmod < 0 || to.typmod == from.typmod);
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
	};

	if (to->attgenerated || (to->attidentity == ATTRIBUTE_IDENTITY_ALWAYS && !column.is_key &&
							 schema_has_primary_key(schema)))
		refuse_mapping(errmsg("target column \"%s\" is generated", column.target_name));
	if (!can_coerce_type(1, &from->atttypid, &to->atttypid, COERCION_ASSIGNMENT) ||
		(column.is_key && !keeps_identity(column.source_type, column.target_type)))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("target column \"%s\" of type %s cannot hold %s \"%s\" of type %s",
					   column.target_name, format_type_with_typemod(to->atttypid, to->atttypmod),
					   column.is_key ? "key column" : "column", column.source_name,
					   format_type_with_typemod(from->atttypid, from->atttypmod)));
	return column;
}

static bool
has_unique_index(Relation target, const Bitmapset *attnums)
{
	List *indexes = RelationGetIndexList(target);
	bool found = false;

	for (int i = 0; i < list_length(indexes) && !found; i++)
	{
		HeapTuple tuple = SearchSysCache1(INDEXRELID, ObjectIdGetDatum(list_nth_oid(indexes, i)));

		if (!HeapTupleIsValid(tuple))
			continue;

		Form_pg_index index = (Form_pg_index) GETSTRUCT(tuple);
		Bitmapset *columns = NULL;

		for (int j = 0; j < index->indnkeyatts; j++)
			columns = bms_add_member(columns, index->indkey.values[j]);
		found = index->indisunique && index->indimmediate && index->indisvalid &&
				heap_attisnull(tuple, Anum_pg_index_indpred, NULL) && bms_equal(columns, attnums);
		ReleaseSysCache(tuple);
	}
	return found;
}

/* Keys that Paimon tells apart must not become one on their way to the foreign table. */
static void
check_key_type(const Field *field, SqlType declared)
{
	const DataType *type = field->type;

	if (type_is_floating(type) || (type_is_timestamp(type) && type_timestamp_unit(type) == 1))
		fail_with(FAIL_UNSUPPORTED,
				  "Keys that differ in the sign of zero or in nanoseconds would be one row.", NULL,
				  "cannot subscribe to a table with key column \"%s\" of type %s", field->name,
				  type_name(type));
	if (!is_text(getBaseType(declared.oid)) && !type_needs_no_cast(type, declared) &&
		!keeps_identity(natural_type(type), declared))
		fail_with(FAIL_UNSUPPORTED, "Keys that differ could be cast to one value.",
				  "Declare it with the type that IMPORT FOREIGN SCHEMA gives it.",
				  "cannot subscribe to a foreign table that casts key column \"%s\" from type %s",
				  field->name, type_name(type));
}

static void
check_key(const Mapping *mapping, Relation target)
{
	const Binding *binding = mapping->binding;
	StringList key = binding->source->version->schema->primary_keys;
	StringList names = {0};
	Bitmapset *attnums = NULL;

	for (int i = 0; i < key.count; i++)
	{
		int position = type_find_field(binding->row_type, key.items[i]);

		if (position < 0)
			refuse_mapping(errmsg("key column \"%s\" has no column in target \"%s\"",
								  message_to_server(key.items[i]), RelationGetRelationName(target)),
						   errhint("Add one of that name, or name one in field_mapping."));

		const char *name = mapping->columns[position].target_name;

		check_key_type(&binding->row_type->fields[position],
					   mapping->columns[position].source_type);
		string_list_add(&names, quote_identifier(name));
		attnums = bms_add_member(attnums, get_attnum(mapping->target, name));
	}
	if (!has_unique_index(target, attnums))
		refuse_mapping(errmsg("target \"%s\" has no unique index on the key (%s)",
							  RelationGetRelationName(target), string_list_join(names, ", ")),
					   errhint("Give it a primary key on exactly those columns."));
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
			refuse_mapping(errmsg("target column \"%s\" is NOT NULL, but has no source or default",
								  NameStr(attribute->attname)));
	}
}

static bool
knows_partitions(const Mapping *mapping)
{
	const Binding *binding = mapping->binding;
	StringList keys = binding->source->version->schema->partition_keys;

	for (int i = 0; i < keys.count; i++)
	{
		if (type_find_field(binding->row_type, keys.items[i]) < 0)
			return false;
	}
	for (int i = 0; i < mapping->ncolumns; i++)
	{
		const MappedColumn *column = &mapping->columns[i];

		if (column->is_partition && !(keeps_identity(column->source_type, column->target_type) &&
									  datum_converter_is_faithful(binding->columns[i].converter)))
			return false;
	}
	return true;
}

static void
map_columns(Mapping *mapping, const Source *source, Relation from, Relation to,
			const char *field_mapping)
{
	const AttrNumber *destinations = pair_columns(from, to, field_mapping);
	Bitmapset *read = NULL;
	Bitmapset *fed = NULL;

	for (int attnum = 1; attnum <= RelationGetDescr(from)->natts; attnum++)
	{
		if (destinations[attnum] == 0)
			continue;
		read = bms_add_member(read, attnum);
		fed = bms_add_member(fed, destinations[attnum]);
	}
	if (!read)
		refuse_mapping(errmsg("\"%s\" and \"%s\" have no column in common",
							  RelationGetRelationName(from), RelationGetRelationName(to)),
					   errhint("Pair their columns with field_mapping."));

	SavedRole previous = role_assume_guarded(mapping->converting_role, SYSTEM_SEARCH_PATH);

	for (int attnum = -1; (attnum = bms_next_member(read, attnum)) >= 0;)
		require_trusted_type(TupleDescAttr(RelationGetDescr(from), attnum - 1)->atttypid);
	mapping->binding = binding_create(source, from, read);
	role_restore(previous);
	mapping->ncolumns = mapping->binding->ncolumns;
	mapping->columns = mem_new_array(MappedColumn, mapping->ncolumns);
	for (int i = 0; i < mapping->ncolumns; i++)
	{
		int attribute = mapping->binding->columns[i].attribute;

		mapping->columns[i] =
			map_column(source->version->schema, &mapping->binding->row_type->fields[i],
					   TupleDescAttr(RelationGetDescr(from), attribute),
					   TupleDescAttr(RelationGetDescr(to), destinations[attribute + 1] - 1));
	}
	if (mapping->is_keyed)
		check_key(mapping, to);
	check_unfed_columns(to, fed);
}

List *
target_tables(Oid target)
{
	if (get_rel_relkind(target) == RELKIND_PARTITIONED_TABLE)
		return find_all_inheritors(target, RowExclusiveLock, NULL);
	return list_make1_oid(target);
}

Mapping *
mapping_create(const Subscription *subscription)
{
	subscription_check_tables(subscription);

	SavedRole previous = role_assume(subscription->owner, SYSTEM_SEARCH_PATH);
	const Source *source = open_source(subscription);
	Relation from = table_open(subscription->source, NoLock);
	Relation to = table_open(subscription->target, NoLock);
	Mapping *mapping = mem_new(Mapping);

	mapping->is_keyed = schema_has_primary_key(source->version->schema);
	mapping->converting_role = role_covers(from->rd_rel->relowner, subscription->owner)
								   ? subscription->owner
								   : from->rd_rel->relowner;
	mapping->target = subscription->target;
	mapping->target_owner = to->rd_rel->relowner;
	mapping->target_name = qualified_name(to);
	mapping->target_is_partitioned = to->rd_rel->relkind == RELKIND_PARTITIONED_TABLE;
	map_columns(mapping, source, from, to, subscription->field_mapping);
	mapping->knows_partitions = knows_partitions(mapping);
	table_close(from, NoLock);
	table_close(to, NoLock);
	role_restore(previous);
	return mapping;
}

/* Types go by name, because the description outlives a dump. */
static Json *
describe(const Mapping *mapping)
{
	Json *description = json_new_object();

	for (int i = 0; i < mapping->ncolumns; i++)
	{
		const MappedColumn *column = &mapping->columns[i];
		const Field *field = &mapping->binding->row_type->fields[i];
		const char *declared =
			format_type_extended(column->source_type.oid, column->source_type.typmod,
								 FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY);

		json_put(
			description, string_from_server(column->target_name),
			json_new_string(string_format("field %d %s as %s", field->id, type_name(field->type),
										  string_from_server(declared))));
	}
	return description;
}

const char *
mapping_describe(const Mapping *mapping)
{
	return string_to_server(json_format(describe(mapping)));
}

bool
mapping_continues(const Mapping *mapping, const char *description)
{
	const Json *before = json_parse(bytes_of_string(string_from_server(description)));
	const Json *now = describe(mapping);
	StringList names = json_keys(before);
	bool is_same = names.count == mapping->ncolumns;

	for (int i = 0; i < names.count; i++)
	{
		const char *origin = json_get_string(now, names.items[i], NULL);

		if (!origin)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("column \"%s\" is no longer in both the source and the target",
						   string_to_server(names.items[i])),
					errhint("Change field_mapping with paimon.alter_subscription, or go on without "
							"the column with paimon.reload_subscription."));
		is_same &= string_equal(origin, json_get_string(before, names.items[i], NULL));
	}
	return is_same;
}
