/*
 * options.c
 *	  The options of servers, user mappings, foreign tables and columns.
 *
 * The same code checks options when they are set and reads them when they are
 * used.  The options themselves are listed in catalog/known_options.c.
 */
#include "postgres.h"

#include "access/reloptions.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_foreign_table.h"
#include "catalog/pg_user_mapping.h"
#include "commands/defrem.h"
#include "commands/event_trigger.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/syscache.h"

#include "base/calendar.h"
#include "base/error.h"
#include "base/pg_encoding.h"
#include "base/text.h"
#include "bridge/convert/temporal.h"
#include "bridge/options.h"
#include "catalog/catalog.h"
#include "catalog/known_options.h"
#include "catalog/metastore/address.h"
#include "io/s3/object_settings.h"
#include "io/uri.h"
#include "table/define/table_options.h"

PG_FUNCTION_INFO_V1(paimon_fdw_validator);

/* The wrapper itself takes no options. */
#define ON_WRAPPER ((OptionPlace) 0)

static const char *
describe_places(int places)
{
	static const struct
	{
		OptionPlace place;
		const char *words;
	} descriptions[] = {
		{ON_SERVER, "a server"},
		{ON_MAPPING, "a user mapping"},
		{ON_TABLE, "a foreign table"},
		{ON_COLUMN, "a column"},
		{ON_IMPORT, "IMPORT FOREIGN SCHEMA"},
	};
	StringList words = {0};

	for (int i = 0; i < COUNT_OF(descriptions); i++)
	{
		if (places & descriptions[i].place)
			string_list_add(&words, descriptions[i].words);
	}
	return words.count > 0 ? string_list_join(words, " or ") : "the wrapper";
}

static const KnownOption *
find_option(const char *spelling, OptionPlace place)
{
	const KnownOption *option = known_option_find(spelling);

	if (!option && place == ON_TABLE && table_option_known_name(spelling))
		fail_with(FAIL_UNKNOWN_OPTION, "It belongs to the Paimon table, not to the foreign table.",
				  "Pass it to paimon.set_table_options, or for a new table to "
				  "paimon.create_table_for.",
				  "invalid option \"%s\"", spelling);
	if (!option)
	{
		const char *nearest = known_option_nearest(spelling, place);

		fail_with(FAIL_UNKNOWN_OPTION, NULL,
				  nearest ? string_format("Perhaps you meant the option \"%s\".", nearest) : NULL,
				  "invalid option \"%s\"", spelling);
	}
	if (!(option->places & place))
		fail_with(FAIL_UNKNOWN_OPTION,
				  option->kind == OPTION_SECRET
					  ? "It is a secret, and only user mappings are hidden from other roles."
					  : NULL,
				  string_format("Set it on %s.", describe_places(option->places)),
				  "option \"%s\" cannot be set on %s", spelling, describe_places(place));
	return option;
}

/* Reports a bad timestamp as it would any other bad option value. */
static void
check_timestamp(const char *spelling, const char *value)
{
	MemoryContext context = CurrentMemoryContext;

	PG_TRY();
	{
		timestamp_from_text(string_to_server(value));
	}
	PG_CATCH();
	{
		if (ERRCODE_TO_CATEGORY(geterrcode()) != ERRCODE_DATA_EXCEPTION)
			PG_RE_THROW();
		MemoryContextSwitchTo(context);
		FlushErrorState();
		fail_with(FAIL_BAD_OPTION, NULL, "Use a time such as \"2026-01-31 12:00:00+00\".",
				  "invalid value for option \"%s\": \"%s\"", spelling, value);
	}
	PG_END_TRY();
}

static const char *
format_timestamp(int64_t millis)
{
	CivilDate date = civil_from_days(millis / MILLIS_PER_DAY);
	int seconds = (int) (millis % MILLIS_PER_DAY / MILLIS_PER_SECOND);

	return string_format("%04d-%02d-%02d %02d:%02d:%02d.%03d+00", (int) date.year, date.month,
						 date.day, seconds / 3600, seconds / 60 % 60, seconds % 60,
						 (int) (millis % MILLIS_PER_SECOND));
}

typedef struct OptionReader
{
	Properties values;
	Properties spellings; /* under which each was given */
} OptionReader;

static void
store(OptionReader *reader, const char *key, const char *spelling, const char *value)
{
	const char *earlier = properties_get(&reader->spellings, key, NULL);

	if (earlier)
		fail_with(FAIL_UNKNOWN_OPTION, NULL, "Keep one of them.",
				  "options \"%s\" and \"%s\" both set \"%s\"", earlier, spelling, key);
	properties_set(&reader->spellings, key, spelling);
	properties_set(&reader->values, key, value);
}

static void
read_option(OptionReader *reader, const KnownOption *option, const char *spelling,
			const char *value)
{
	const char *key = known_option_key(option, spelling);

	value = known_option_read(option, spelling, value);
	if (option->kind == OPTION_TIMESTAMP)
		check_timestamp(spelling, value);

	if (string_equal(key, "table_path"))
	{
		const char *dot = strchr(value, '.');

		if (!dot || dot == value || dot[1] == '\0')
			fail_with(FAIL_BAD_OPTION, NULL, "Use the form \"database.table\".",
					  "invalid value for option \"%s\": \"%s\"", spelling, value);
		store(reader, "database", spelling, pnstrdup(value, dot - value));
		store(reader, "table", spelling, dot + 1);
	}
	else if (string_equal(key, "scan_timestamp_millis"))
		store(reader, "as_of", spelling, format_timestamp(strtoi64(value, NULL, 10)));
	else
		store(reader, key, spelling, value);
}

static bool
has(const Properties *options, const char *key)
{
	return properties_get(options, key, NULL) != NULL;
}

static void
require_together(const Properties *options, const char *given, const char *needed)
{
	if (has(options, given) && !has(options, needed))
		fail(FAIL_BAD_OPTION, "option \"%s\" needs option \"%s\"", given, needed);
}

/* It stays as the user spelled it, since other engines compare paths as text. */
static void
check_warehouse(const Properties *options)
{
	const char *warehouse = properties_get(options, "warehouse", NULL);
	Uri uri;

	if (!warehouse)
		fail_with(FAIL_BAD_OPTION, NULL,
				  "Set \"warehouse\" to a directory or bucket, or \"uri\" to a REST catalog.",
				  "a server needs option \"warehouse\" or \"uri\"");

	const char *problem = uri_try_parse(warehouse, &uri);

	if (!problem && (uri.scheme == SCHEME_HTTP || uri.scheme == SCHEME_HTTPS))
		problem = "A web server cannot list directories.";
	if (problem)
		fail_with(FAIL_BAD_OPTION, problem, "For a REST catalog, set option \"uri\".",
				  "invalid value for option \"warehouse\": \"%s\"", uri_redact(warehouse));
}

static void
settle_server(Properties *options)
{
	const char *metastore = properties_get(options, "metastore", NULL);
	const char *uri = properties_get(options, "uri", NULL);
	const char *implied = uri ? metastore_of_uri(uri) : "filesystem";

	if (metastore && !string_equal(metastore, implied))
		fail_with(FAIL_BAD_OPTION, NULL,
				  "A uri starts with http:// or https:// for \"rest\", jdbc:postgresql:// for "
				  "\"jdbc\", and thrift:// for \"hive\".",
				  "metastore \"%s\" %s option \"uri\"", metastore,
				  !uri									  ? "needs"
				  : string_equal(metastore, "filesystem") ? "does not take"
														  : "does not match");
	properties_set(options, "metastore", implied);
	if (properties_get_boolean(options, "hive_metastore_sasl_enabled",
							   has(options, "hive_metastore_kerberos_principal")))
		fail(FAIL_UNSUPPORTED, "Kerberos (SASL) is not supported for a Hive metastore");
	if (catalog_kind_of(options) != CATALOG_REST)
	{
		require_together(options, "uri", "warehouse");
		check_warehouse(options);
	}
	if (string_equal(properties_get(options, "dlf_token_loader", NULL), "local_file"))
		require_together(options, "dlf_token_loader", "dlf_token_path");
	object_settings_check(options);
}

static void
check_mapping(const Properties *options)
{
	static const char *const keys[][3] = {
		{"s3_access_key", "s3_secret_key", "s3_session_token"},
		{"fs_oss_access_key_id", "fs_oss_access_key_secret", "fs_oss_security_token"},
		{"dlf_access_key_id", "dlf_access_key_secret", "dlf_security_token"},
	};

	for (int i = 0; i < COUNT_OF(keys); i++)
	{
		require_together(options, keys[i][0], keys[i][1]);
		require_together(options, keys[i][1], keys[i][0]);
		require_together(options, keys[i][2], keys[i][0]);
	}
}

static Properties
read_options(List *definitions, OptionPlace place)
{
	OptionReader reader = {0};
	Properties *options = &reader.values;
	ListCell *cell;

	foreach (cell, definitions)
	{
		DefElem *definition = lfirst_node(DefElem, cell);
		const char *spelling = string_from_server(definition->defname);
		const KnownOption *option = find_option(spelling, place);

		if (option->kind != OPTION_IGNORED)
			read_option(&reader, option, spelling, string_from_server(defGetString(definition)));
	}

	if (place == ON_SERVER)
		settle_server(options);
	else if (place == ON_MAPPING)
		check_mapping(options);
	else if (has(options, "snapshot_id") + has(options, "tag") + has(options, "as_of") > 1)
		fail(FAIL_BAD_OPTION,
			 "only one of the options \"snapshot_id\", \"tag\" and \"as_of\" may be set");
	if (has(options, "iceberg_location") && (has(options, "database") || has(options, "table")))
		fail_with(FAIL_BAD_OPTION, NULL, "Keep one of them.",
				  "option \"iceberg_location\" takes the place of \"database\" and \"table\"");
	return *options;
}

static void
announce_ignored(List *definitions)
{
	ListCell *cell;

	foreach (cell, definitions)
	{
		const char *name = lfirst_node(DefElem, cell)->defname;

		if (known_option_find(string_from_server(name))->kind == OPTION_IGNORED)
			ereport(NOTICE,
					errmsg("option \"%s\" has no effect in paimon_fdw and is ignored", name));
	}
}

Properties
options_of_server(Oid serverid)
{
	return read_options(GetForeignServer(serverid)->options, ON_SERVER);
}

static bool
mapping_exists(Oid serverid, Oid userid)
{
	return SearchSysCacheExists2(USERMAPPINGUSERSERVER, ObjectIdGetDatum(userid),
								 ObjectIdGetDatum(serverid));
}

Properties
options_of_mapping(Oid serverid, Oid userid, Oid *mappingid)
{
	*mappingid = InvalidOid;
	if (!mapping_exists(serverid, userid) && !mapping_exists(serverid, InvalidOid))
		return (Properties){0};

	UserMapping *mapping = GetUserMapping(userid, serverid);

	*mappingid = mapping->umid;
	return read_options(mapping->options, ON_MAPPING);
}

Properties
options_of_table(Oid relid)
{
	return read_options(GetForeignTable(relid)->options, ON_TABLE);
}

bool
table_option_is_on(Oid relid, const char *name)
{
	Properties table = options_of_table(relid);
	Properties server = options_of_server(GetForeignTable(relid)->serverid);

	return properties_get_boolean(&table, name, properties_get_boolean(&server, name, false));
}

Properties
options_of_column(Oid relid, AttrNumber attnum)
{
	return read_options(GetForeignColumnOptions(relid, attnum), ON_COLUMN);
}

static const char *
find_spelling(List *definitions, OptionPlace place, const char *name)
{
	ListCell *cell;

	foreach (cell, definitions)
	{
		const char *spelling = lfirst_node(DefElem, cell)->defname;

		if (string_equal(find_option(string_from_server(spelling), place)->name, name))
			return spelling;
	}
	return NULL;
}

const char *
table_option_spelling(Oid relid, const char *name)
{
	return find_spelling(GetForeignTable(relid)->options, ON_TABLE, name);
}

const char *
column_option_spelling(Oid relid, AttrNumber attnum, const char *name)
{
	return find_spelling(GetForeignColumnOptions(relid, attnum), ON_COLUMN, name);
}

Properties
options_of_import(List *definitions)
{
	return read_options(definitions, ON_IMPORT);
}

static bool
names_local_path(const Properties *options, const Property *setting)
{
	StringList locations = {0};

	if (string_equal(setting->key, "warehouse"))
		return catalog_kind_of(options) != CATALOG_REST &&
			   uri_parse(setting->value).scheme == SCHEME_FILE;

	OptionKind kind = known_option_find(setting->key)->kind;

	if (kind == OPTION_LOCATIONS)
		locations = string_split(setting->value, ',');
	else if (kind == OPTION_LOCATION || kind == OPTION_FILE)
		string_list_add(&locations, setting->value);
	for (int i = 0; i < locations.count; i++)
	{
		if (uri_parse(locations.items[i]).scheme == SCHEME_FILE)
			return true;
	}
	return false;
}

static bool
uses_host_credentials(const Property *setting)
{
	return (string_equal(setting->key, "credential_chain") &&
			string_equal(setting->value, "true")) ||
		   (string_equal(setting->key, "dlf_token_loader") &&
			string_equal(setting->value, "ecs")) ||
		   (string_equal(setting->key, "hdfs_authentication") &&
			string_equal(setting->value, "kerberos"));
}

void
options_require_privileges(const Properties *server_options, Oid ownerid)
{
	if (superuser_arg(ownerid))
		return;
	for (int i = 0; i < server_options->count; i++)
	{
		const Property *setting = &server_options->items[i];
		const char *need = NULL;

		if (uses_host_credentials(setting))
			need = "It uses the host's own credentials, so the server's owner must be a superuser.";
		else if (names_local_path(server_options, setting) &&
				 !has_privs_of_role(ownerid, ROLE_PG_READ_SERVER_FILES))
			need =
				"It names a local path, so the server's owner must have the privileges of pg_read_server_files.";
		if (need)
			fail_with(FAIL_FORBIDDEN, need, NULL,
					  "role \"%s\" may not own a server with option \"%s\"",
					  string_from_server(GetUserNameFromId(ownerid, false)), setting->key);
	}
}

static OptionPlace
place_of_catalog(Oid catalogid)
{
	switch (catalogid)
	{
		case ForeignServerRelationId:
			return ON_SERVER;
		case UserMappingRelationId:
			return ON_MAPPING;
		case ForeignTableRelationId:
			return ON_TABLE;
		case AttributeRelationId:
			return ON_COLUMN;
		default:
			return ON_WRAPPER;
	}
}

/* A statement that is refused may hold a secret, so it stays out of the log. */
static void
hide_statement(void *arg)
{
	errhidestmt(true);
}

Datum
paimon_fdw_validator(PG_FUNCTION_ARGS)
{
	OptionPlace place = place_of_catalog(PG_GETARG_OID(1));
	ErrorContextCallback callback = {.previous = error_context_stack, .callback = hide_statement};

	error_context_stack = &callback;

	List *definitions = untransformRelOptions(PG_GETARG_DATUM(0));
	Properties options = read_options(definitions, place);

	/* A validator is not told the owner.  Each use of the server checks that. */
	if (place == ON_SERVER)
		options_require_privileges(&options, GetUserId());
	announce_ignored(definitions);
	if (properties_get_boolean(&options, "auto_maintenance", false) &&
		!OidIsValid(get_event_trigger_oid("paimon_switch_maintenance", true)))
		warn_with("Run ALTER EXTENSION paimon_fdw UPDATE, and then set it again.",
				  "option \"auto_maintenance\" has no effect yet");
	error_context_stack = callback.previous;
	PG_RETURN_VOID();
}
