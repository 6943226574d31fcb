/*
 * source.c
 *	  What a foreign table stands for: a version of a table, or a listing.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "foreign/fdwapi.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "base/error.h"
#include "base/pg_encoding.h"
#include "bridge/convert/temporal.h"
#include "bridge/options.h"
#include "bridge/server.h"
#include "bridge/settings.h"
#include "bridge/source.h"
#include "catalog/known_options.h"
#include "scan/system_fields.h"
#include "table/iceberg/iceberg_version.h"
#include "table/system/system.h"

#define BRANCH_MARK "branch_"

/* Takes apart t, t$SYSTEM, t$branch_B and t$branch_B$SYSTEM. */
static void
parse_object_name(SourceName *name, const char *object)
{
	char *table = string_copy(object);
	char *suffix = strchr(table, '$');

	name->table.table = table;
	if (!suffix)
		return;
	*suffix++ = '\0';
	if (string_after(suffix, BRANCH_MARK))
	{
		const char *branch = suffix + strlen(BRANCH_MARK);

		suffix = strchr(suffix, '$');
		if (suffix)
			*suffix++ = '\0';
		if (name->table.branch && !string_equal(name->table.branch, branch))
			fail(FAIL_BAD_OPTION, "table \"%s\" conflicts with option \"branch\"", object);
		name->table.branch = branch_normalize(branch);
	}
	name->system_table = suffix;
}

static VersionRequest
version_from_options(const Properties *options)
{
	const char *tag = properties_get(options, "tag", NULL);
	const char *as_of = properties_get(options, "as_of", NULL);

	if (properties_get(options, "snapshot_id", NULL))
		return (VersionRequest){VERSION_SNAPSHOT, properties_get_integer(options, "snapshot_id", 0),
								NULL};
	if (as_of)
		return (VersionRequest){VERSION_TIME, millis_from_text(as_of), NULL};
	return (VersionRequest){tag ? VERSION_TAG : VERSION_LATEST, 0, tag};
}

static void
find_system_table(SourceName *name)
{
	if (string_equal(name->table.database, SYSTEM_DATABASE))
	{
		name->listing = name->system_table ? NULL : catalog_listing_find(name->table.table);
		if (!name->listing)
			fail_with(FAIL_NOT_FOUND, NULL,
					  string_format("The tables of \"%s\" are %s.", SYSTEM_DATABASE,
									string_list_join(catalog_listing_names(), ", ")),
					  "table \"%s\" does not exist", source_label(name));
	}
	else if (name->system_table && !scan_view_find(name->system_table, &name->view))
	{
		name->listing = table_listing_find(name->system_table);
		if (!name->listing)
			fail(FAIL_UNSUPPORTED, "system table \"$%s\" is not supported", name->system_table);
	}
}

static void
find_shard(SourceName *name, const char *shard)
{
	if (shard && shard_parse(shard, &name->shard, &name->nshards) && name->listing)
		fail(FAIL_BAD_OPTION, "option \"shard\" does not apply to \"%s\", which is a listing",
			 source_label(name));
}

SourceName
source_name_from_options(Oid serverid, const Properties *options)
{
	Properties server_options = options_of_server(serverid);
	SourceName name = {
		.serverid = serverid,
		.table.database = properties_get(options, "database", NULL),
		.table.branch = branch_normalize(properties_get(options, "branch", NULL)),
		.iceberg_location = properties_get(options, "iceberg_location", NULL),
		.version = version_from_options(options),
		.allows_time_travel = properties_get_boolean(
			options, "time_travel", properties_get_boolean(&server_options, "time_travel", true)),
	};

	if (name.iceberg_location)
	{
		name.table.database = "";
		name.table.table = uri_redact(name.iceberg_location);
	}
	else
	{
		parse_object_name(&name, properties_get(options, "table", NULL));
		find_system_table(&name);
	}
	find_shard(&name, properties_get(options, "shard", NULL));
	return name;
}

bool
relation_is_ours(Oid relid)
{
	if (get_rel_relkind(relid) != RELKIND_FOREIGN_TABLE)
		return false;

	/* A wrapper can be renamed or declared again, so go by its handler's C function. */
	Oid handler = GetForeignDataWrapper(GetForeignServer(GetForeignTable(relid)->serverid)->fdwid)
					  ->fdwhandler;
	char *library = NULL;
	char *symbol = NULL;

	if (OidIsValid(handler))
		fmgr_symbol(handler, &library, &symbol);
	return string_equal(symbol, "paimon_fdw_handler");
}

SourceName
source_name_to_read(Oid relid)
{
	if (!relation_is_ours(relid))
		fail(FAIL_WRONG_OBJECT_TYPE, "\"%s\" is not a foreign table of paimon_fdw",
			 string_from_server(get_rel_name(relid)));

	Properties options = options_of_table(relid);

	if (!properties_get(&options, "database", NULL))
		properties_set(&options, "database",
					   string_from_server(get_namespace_name(get_rel_namespace(relid))));
	if (!properties_get(&options, "table", NULL))
		properties_set(&options, "table", string_from_server(get_rel_name(relid)));
	return source_name_from_options(GetForeignServerIdByRelId(relid), &options);
}

SourceName
source_require_paimon(SourceName name)
{
	if (name.iceberg_location)
		fail_with(FAIL_UNSUPPORTED,
				  "A foreign table with option \"iceberg_location\" can only be read.",
				  "Change its metadata with paimon.iceberg_commit.", "\"%s\" is not a Paimon table",
				  source_label(&name));
	return name;
}

SourceName
source_name_of(Oid relid)
{
	return source_require_paimon(source_name_to_read(relid));
}

const char *
source_label(const SourceName *name)
{
	if (name->iceberg_location)
		return name->table.table;
	return string_format("%s.%s%s%s", name->table.database, name->table.table,
						 name->system_table ? "$" : "",
						 name->system_table ? name->system_table : "");
}

void
source_require_time_travel(const SourceName *name, const char *what)
{
	if (!name->allows_time_travel)
		fail_with(FAIL_FORBIDDEN, "Its option \"time_travel\" is false.", NULL,
				  "cannot read %s of table \"%s\"", what, source_label(name));
}

static const TableVersion *
resolve(const Source *source, const char *branch, VersionRequest request)
{
	TableName name = {source->name.table.database, source->name.table.table, branch};
	const TableVersion *named = source->named_version;

	if (source->name.iceberg_location)
		return iceberg_version_resolve(source->catalog, source->name.iceberg_location, branch,
									   request, &source->context);
	if (named && string_equal(branch, source->name.table.branch))
		return version_resolve(named->table, request, &source->context);
	return version_resolve(catalog_load_table(source->catalog, name), request, &source->context);
}

static void
travel_to(Source *source, const Travel *travel)
{
	source_require_time_travel(&source->name, "another version");
	source->version =
		resolve(source, travel->changes_branch ? travel->branch : source->name.table.branch,
				travel->version);
	source->row_type = scan_view_type(source->version, source->name.view);
}

Source *
source_open_named(SourceName name, Oid userid, PinSet *pins)
{
	static const char *const choosers[] = {
		[VERSION_LATEST] = "latest",
		[VERSION_SNAPSHOT] = "snapshot_id",
		[VERSION_TAG] = "tag",
		[VERSION_TIME] = "as_of",
	};
	Source *source = mem_new(Source);

	source->name = name;
	source->context =
		(ReadContext){pins, setting_writer_zone(), string_format("%u %u", name.serverid, userid),
					  userid != GetUserId()};
	source->catalog = server_catalog(name.serverid, userid);
	source->chosen_by = choosers[name.version.kind];
	if (!string_equal(name.table.database, SYSTEM_DATABASE))
		source->version = resolve(source, name.table.branch, name.version);
	source->row_type =
		name.listing ? listing_row_type(name.listing) : scan_view_type(source->version, name.view);
	source->named_version = source->version;
	source->named_type = source->row_type;
	return source;
}

Source *
source_open(SourceName name, Oid userid, PinSet *pins, const Travel *travel)
{
	Source *source = source_open_named(name, userid, pins);
	Travel route = travel ? *travel : (Travel){0};

	if (!name.listing && name.version.kind == VERSION_LATEST &&
		route.version.kind == VERSION_LATEST && setting_as_of(&route.version.number))
	{
		route.version.kind = VERSION_TIME;
		source->chosen_by = CHOSEN_BY_SETTING;
	}
	if (route.version.kind != VERSION_LATEST || route.changes_branch)
		travel_to(source, &route);
	return source;
}

const TableVersion *
source_reopen(const Source *source, Oid userid)
{
	const TableVersion *version =
		source_open_named(source->name, userid, source->context.pins)->version;

	for (const TableVersion *branch = version; branch; branch = branch->other_branch)
		unconstify(TableVersion *, branch)->context.pins = NULL;
	return version;
}

const char *
source_column_name(Oid relid, AttrNumber attnum)
{
	Properties options = options_of_column(relid, attnum);
	const char *name = properties_get(&options, "column_name", NULL);

	return name ? name : string_from_server(get_attname(relid, attnum, false));
}

int
source_find_column(const Source *source, const char *name)
{
	const DataType *row_type = source->named_type;
	int found = type_find_field(row_type, name);

	if (found >= 0)
		return found;
	for (int i = 0; i < row_type->nfields; i++)
	{
		if (!string_equal_any_case(row_type->fields[i].name, name))
			continue;
		if (found >= 0)
			fail_with(FAIL_AMBIGUOUS_COLUMN, NULL,
					  "Name one exactly, with the column option \"column_name\".",
					  "column \"%s\" matches both \"%s\" and \"%s\"", name,
					  row_type->fields[found].name, row_type->fields[i].name);
		found = i;
	}
	return found;
}

/*
 * Whether the id means the same column in the version being read.  Paimon's branches
 * share the ids of the table's first schema, but number later columns apart.  DataShard's
 * columns go by name.
 */
static bool
id_is_shared(const Source *source, const Field *field)
{
	if (source->name.iceberg_location)
		return iceberg_version_of(source->version)->metadata.dialect == DIALECT_ICEBERG;
	return source->version->table == source->named_version->table || field_is_system(field) ||
		   type_find_field_id(version_schema(source->named_version, 0)->row_type, field->id) >= 0;
}

Field
source_field(const Source *source, int named_position)
{
	Field field = source->named_type->fields[named_position];

	if (source->row_type == source->named_type)
		return field;

	int position = id_is_shared(source, &field) ? type_find_field_id(source->row_type, field.id)
												: type_find_field(source->row_type, field.name);

	if (position >= 0)
		return source->row_type->fields[position];
	field.id = NO_FIELD_ID;
	return field;
}
