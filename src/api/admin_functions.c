/*
 * admin_functions.c
 *	  The functions that create and drop databases, tables and tags.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "catalog/objectaddress.h"
#include "commands/comment.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"

#include "api/admin_functions.h"
#include "api/api.h"
#include "api/version_functions.h"
#include "base/error.h"
#include "base/pg_encoding.h"
#include "bridge/convert/paimon_type.h"
#include "bridge/lake_lock.h"
#include "bridge/options.h"
#include "bridge/settings.h"
#include "catalog/admin.h"
#include "io/uri.h"
#include "table/define/table_adoption.h"
#include "table/iceberg/export.h"
#include "table/maintain/expiry.h"

PG_FUNCTION_INFO_V1(paimon_create_database);
PG_FUNCTION_INFO_V1(paimon_drop_database);
PG_FUNCTION_INFO_V1(paimon_create_table);
PG_FUNCTION_INFO_V1(paimon_drop_table);
PG_FUNCTION_INFO_V1(paimon_create_tag);
PG_FUNCTION_INFO_V1(paimon_drop_tag);

void
refuse_transaction_block(const char *function)
{
	if (IsTransactionBlock() || IsSubTransaction())
		fail_with(FAIL_IN_TRANSACTION, "ROLLBACK would not undo it.", NULL,
				  "%s cannot run inside a transaction block", function);
}

static TableName
arg_table_name(FunctionCallInfo fcinfo)
{
	return (TableName){arg_string(fcinfo, 1), arg_string(fcinfo, 2), NULL};
}

Datum
paimon_create_database(PG_FUNCTION_ARGS)
{
	Catalog *catalog = arg_catalog(fcinfo, 0);

	PG_RETURN_BOOL(catalog_create_database(catalog, arg_string(fcinfo, 1), arg_flag(fcinfo, 2)));
}

Datum
paimon_drop_database(PG_FUNCTION_ARGS)
{
	refuse_transaction_block("paimon.drop_database()");

	Catalog *catalog = arg_catalog(fcinfo, 0);

	PG_RETURN_BOOL(catalog_drop_database(catalog, arg_string(fcinfo, 1), arg_flag(fcinfo, 2),
										 arg_flag(fcinfo, 3)));
}

/* Accepts the same relations, under the same privileges, as CREATE TABLE (LIKE ...). */
static Oid
arg_like_table(FunctionCallInfo fcinfo, int position)
{
	static const char kinds[] = {RELKIND_RELATION,		RELKIND_PARTITIONED_TABLE,
								 RELKIND_VIEW,			RELKIND_MATVIEW,
								 RELKIND_FOREIGN_TABLE, RELKIND_COMPOSITE_TYPE};
	Oid relid = arg_relation(fcinfo, position);
	AclResult result = pg_class_aclcheck(relid, GetUserId(), ACL_SELECT);
	char kind = get_rel_relkind(relid);

	if (!memchr(kinds, kind, sizeof(kinds)))
		fail(FAIL_BAD_ARGUMENT, "argument \"like_table\" must be a table, view or composite type");
	if (result != ACLCHECK_OK && kind != RELKIND_COMPOSITE_TYPE)
		aclcheck_error(result, get_relkind_objtype(kind), get_rel_name(relid));
	return relid;
}

static void
notice_uncopied_keys(Oid relid, const TableDefinition *definition)
{
	const char *model = string_from_server(get_rel_name(relid));
	Oid constraint;

	if (definition->primary_keys.count == 0 && get_primary_key_attnos(relid, true, &constraint))
		notice_with("Pass its columns as primary_key to make a table whose rows can be changed.",
					"the primary key of \"%s\" is not copied", model);
	if (definition->partition_keys.count == 0 &&
		get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE)
		notice_with("Pass columns as partitioned_by to make a partition for each of their values.",
					"the partitioning of \"%s\" is not copied", model);
}

Creation
create_defined_table(Catalog *catalog, TableName name, TableDefinition *definition,
					 const char *default_buckets, bool if_not_exists)
{
	table_definition_normalize(definition);

	const char *path = properties_get(&definition->options, "path", NULL);
	const TableSchema *stored = catalog_schema_at(catalog, path);

	if (!stored)
	{
		table_definition_add_defaults(definition, catalog_table_defaults(catalog));
		if (default_buckets && definition->primary_keys.count > 0 &&
			!properties_get(&definition->options, "bucket", NULL))
			properties_set(&definition->options, "bucket", default_buckets);
	}

	const TableSchema *schema =
		stored ? table_adoption_schema(definition, stored) : table_definition_schema(definition);

	if (!catalog_create_table(catalog, name, schema, if_not_exists))
		return TABLE_EXISTED;
	if (stored)
		notice_with(NULL, "registered the existing table at \"%s\", with its own keys and options",
					uri_redact(path));
	return stored ? TABLE_REGISTERED : TABLE_CREATED;
}

Datum
paimon_create_table(PG_FUNCTION_ARGS)
{
	Catalog *catalog = arg_catalog(fcinfo, 0);
	TableName name = arg_table_name(fcinfo);
	Oid relid = arg_like_table(fcinfo, 3);
	TableDefinition definition = {
		.row_type = row_type_of_relation(relid),
		.primary_keys = arg_strings(fcinfo, 4),
		.partition_keys = arg_strings(fcinfo, 5),
		.options = arg_properties(fcinfo, 6),
		.comment = string_from_server(GetComment(relid, RelationRelationId, 0)),
	};

	Creation creation = create_defined_table(catalog, name, &definition, "1", arg_flag(fcinfo, 7));

	if (creation == TABLE_CREATED)
		notice_uncopied_keys(relid, &definition);
	PG_RETURN_BOOL(creation != TABLE_EXISTED);
}

Datum
paimon_drop_table(PG_FUNCTION_ARGS)
{
	refuse_transaction_block("paimon.drop_table()");

	Catalog *catalog = arg_catalog(fcinfo, 0);

	PG_RETURN_BOOL(catalog_drop_table(catalog, arg_table_name(fcinfo), arg_flag(fcinfo, 3)));
}

/* The table whose tags are to change, as of its newest commit. */
static const Source *
open_for_tagging(FunctionCallInfo fcinfo, AclMode privilege)
{
	Oid relid = arg_relation(fcinfo, 0);
	int64_t as_of;
	SourceName name = table_require(relid, privilege);
	Properties options = options_of_table(relid);

	if (name.version.kind != VERSION_LATEST || name.system_table || name.nshards > 0 ||
		properties_get_boolean(&options, "read_only", false))
		fail_with(
			FAIL_FORBIDDEN,
			"It is pinned to a version, shows a system table, or has option \"shard\" or \"read_only\".",
			NULL, "cannot change tags through foreign table \"%s\"",
			string_from_server(get_rel_name(relid)));
	if (setting_as_of(&as_of))
		fail(FAIL_READ_ONLY, "cannot change tags while paimon_fdw.as_of is set");
	return source_open_named(name, GetUserId(), NULL);
}

Datum
paimon_create_tag(PG_FUNCTION_ARGS)
{
	const Source *source = open_for_tagging(fcinfo, ACL_INSERT);
	const TableVersion *version = source->version;
	const char *tag = arg_string(fcinfo, 1);

	if (!PG_ARGISNULL(2))
		version = version_resolve(version->table,
								  (VersionRequest){VERSION_SNAPSHOT, PG_GETARG_INT64(2), NULL},
								  &source->context);
	if (!version->snapshot)
		fail(FAIL_NOT_FOUND, "Paimon table \"%s\" has no snapshot to tag",
			 source_label(&source->name));
	catalog_create_tag(version->table, tag, version->snapshot, source->context.writer_zone);
	iceberg_export_update(source->version);
	PG_RETURN_INT64(version->snapshot->id);
}

Datum
paimon_drop_tag(PG_FUNCTION_ARGS)
{
	const TableVersion *latest = open_for_tagging(fcinfo, ACL_DELETE)->version;

	lake_lock(&latest->table->dir, LAKE_HISTORY, true);
	PG_RETURN_BOOL(expiry_drop_tag(latest, arg_string(fcinfo, 1), arg_flag(fcinfo, 2)));
}
