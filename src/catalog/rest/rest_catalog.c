/*
 * rest_catalog.c
 *	  Databases and tables of a REST catalog.
 *
 * The catalog says where a table is and which snapshot is its latest.  An
 * external table is only registered there: its own files are authoritative, and
 * are read with our own credentials.
 */
#include "catalog/rest/rest_client.h"

#include "base/calendar.h"
#include "base/memory.h"
#include "catalog/admin_ops.h"
#include "catalog/resource/resource_store.h"
#include "catalog/rest/reply_cache.h"
#include "catalog/rest/rest_options.h"
#include "io/uri.h"

#define HANDSHAKE_CACHE_KEY "handshake"
#define QUERY_AUTH_OPTION "query-auth.enabled"

/* A handshake can carry storage keys, and does not say when they expire. */
#define HANDSHAKE_LIFE_MILLIS (15 * 60 * MILLIS_PER_SECOND)

static void
enter_reply(ErrorScope *scope, const Catalog *catalog)
{
	error_scope_enter(scope, "reply from the REST catalog of server",
					  catalog->config.policy.server);
}

static bool
require_database(RestReply reply, const void *database)
{
	if (rest_reply_is_missing(reply))
		fail_no_database(database, reply.detail);
	return true;
}

static StringList
rest_list_databases(Catalog *catalog, const char *prefix)
{
	RestCall call = {.path = REST_PATH("databases"), .action = "list Paimon databases"};

	rest_call_add_pattern(&call, "databaseNamePattern", prefix);
	return rest_pager_names(rest_pager_open(catalog, &call, "databases", NULL, NULL));
}

static StringList
rest_list_tables(Catalog *catalog, const char *database, const char *prefix)
{
	RestCall call = {
		.path = REST_PATH("databases", database, "tables"),
		.action = string_format("list the tables of Paimon database \"%s\"", database),
	};

	rest_call_add_pattern(&call, "tableNamePattern", prefix);
	return rest_pager_names(rest_pager_open(catalog, &call, "tables", require_database, database));
}

static CatalogDatabase *
rest_load_database(Catalog *catalog, const char *name)
{
	RestCall call = {
		.path = REST_PATH("databases", name),
		.action = string_format("load Paimon database \"%s\"", name),
	};
	RestReply reply = rest_try(catalog, &call);

	require_database(reply, name);

	const Json *json = rest_expect(catalog, &call, reply);
	CatalogDatabase *database = mem_new(CatalogDatabase);
	ErrorScope scope;

	enter_reply(&scope, catalog);
	*database = (CatalogDatabase){name, json_get_string(json, "location", NULL),
								  json_get_properties(json, "options"), audit_from_json(json)};
	error_scope_leave(&scope);
	return database;
}

/* Catalogs differ in which part of a name they report as missing, so ask about each. */
static NORETURN void
fail_missing_table(const CatalogTable *table, RestReply reply)
{
	TableName name = table->name;

	if (string_equal(reply.subject, "database"))
		fail_no_database(name.database, reply.detail);
	if (name.branch)
	{
		catalog_load_table(table->catalog, (TableName){name.database, name.table, NULL});
		fail_no_branch(name, reply.detail);
	}
	rest_load_database(table->catalog, name.database);
	fail_no_table(name, reply.detail);
}

/* For the routes below a table's own. */
static const Json *
call_table(const CatalogTable *table, const RestCall *call)
{
	RestReply reply = rest_try(table->catalog, call);

	if (rest_reply_names_missing(reply))
		fail_missing_table(table, reply);
	return rest_expect(table->catalog, call, reply);
}

static const Json *
fetch_token(const CatalogTable *table)
{
	RestCall call = {
		.path = REST_PATH(TABLE_SEGMENTS(table->name), "token"),
		.action = rest_action_on("get a data token for", table->name),
	};

	return call_table(table, &call);
}

static StorageToken
data_token(void *arg, bool was_rejected)
{
	const CatalogTable *table = arg;
	const CatalogConfig *config = &table->catalog->config;
	TableName name = table->name;

	/* The id and the path tell a table from an earlier one of its name. */
	const char *key = string_format("token %s/%s/%s/%s", percent_encode(name.database),
									percent_encode(rest_object_name(name)),
									percent_encode(table->id ? table->id : ""), table->dir.root);
	const Json *json = was_rejected ? NULL : reply_cache_get(config->cache_scope, key);
	bool is_fresh = json == NULL;
	ErrorScope scope;

	if (is_fresh)
		json = fetch_token(table);
	enter_reply(&scope, table->catalog);

	StorageToken token = {rest_options_of_token(&config->options, json),
						  json_get_integer(json, "expiresAtMillis", 0)};

	error_scope_leave(&scope);
	if (is_fresh)
		reply_cache_put(config->cache_scope, key, json, token.expires_millis);
	return token;
}

/* Some catalogs answer for a branch that does not exist as they would for main. */
static void
require_branch(const CatalogTable *table)
{
	TableName name = table->name;

	if (string_equal(properties_get(&table->schema->options, "branch", NULL), name.branch))
		return;

	RestCall call = {
		.path = REST_PATH("databases", name.database, "tables", name.table, "branches"),
		.action =
			rest_action_on("list the branches of", (TableName){name.database, name.table, NULL}),
	};

	if (string_list_find(json_get_strings(call_table(table, &call), "branches"), name.branch) < 0)
		fail_no_branch(name, NULL);
}

static void
load_stored_schema(void *arg)
{
	CatalogTable *table = arg;
	TableSchema *stored = table_dir_latest_schema(&table->dir);
	const char *needs_auth = properties_get(&table->schema->options, QUERY_AUTH_OPTION, NULL);

	if (!stored || stored->id < table->schema->id)
		return;
	if (needs_auth)
		properties_set(&stored->options, QUERY_AUTH_OPTION, needs_auth);
	table->schema = stored;
}

/*
 * A catalog records whatever schema an external table was registered with, and
 * misses later changes that bypass it.  Rows read or written by that would be wrong.
 */
static void
prefer_stored_schema(CatalogTable *table)
{
	Failure failure;

	/* A table whose files we may not read can still be listed and imported. */
	if (!failure_catch(load_stored_schema, table, &failure) && failure.kind != FAIL_FORBIDDEN &&
		failure.kind != FAIL_UNAUTHENTICATED)
		failure_raise(&failure);
}

static void
rest_load_table(CatalogTable *table)
{
	Catalog *catalog = table->catalog;
	TableName name = table->name;
	RestCall call = {
		.path = REST_PATH(TABLE_SEGMENTS(name)),
		.action = rest_action_on("load", name),
	};
	RestReply reply = rest_try(catalog, &call);

	if (rest_reply_is_missing(reply))
		fail_missing_table(table, reply);

	const Json *json = rest_expect(catalog, &call, reply);
	ErrorScope scope;

	enter_reply(&scope, catalog);
	table->id = json_get_string(json, "id", NULL);
	table->is_external = json_get_boolean(json, "isExternal", false);
	table->dir =
		(TableDir){catalog->io, uri_normalize(json_require_string(json, "path")), name.branch};
	table->schema =
		schema_from_catalog(json_require(json, "schema"), json_require_integer(json, "schemaId"));
	table->audit = audit_from_json(json);
	error_scope_leave(&scope);

	if (name.branch)
		require_branch(table);
	if (table->is_external)
		prefer_stored_schema(table);
	if (!table->is_external &&
		properties_get_boolean(&catalog->config.options, "data_token_enabled", false))
		table->dir.io = file_io_with_token(catalog->io, data_token, table);
}

static TableSnapshot *
rest_latest_snapshot(const CatalogTable *table)
{
	if (table->is_external)
		return table_dir_latest_snapshot(&table->dir);

	TableName name = table->name;
	RestCall call = {
		.path = REST_PATH(TABLE_SEGMENTS(name), "snapshot"),
		.action = rest_action_on("get the latest snapshot of", name),
	};
	RestReply reply = rest_try(table->catalog, &call);
	ErrorScope scope;

	if (rest_reply_names_missing(reply))
	{
		if (string_equal(reply.subject, "snapshot"))
			return NULL;
		fail_missing_table(table, reply);
	}

	const Json *json = rest_expect(table->catalog, &call, reply);

	enter_reply(&scope, table->catalog);

	/* An explicit null is an empty table; a reply about something else must not pass for one. */
	require_intact(string_list_find(json_keys(json), "snapshot") >= 0,
				   "JSON member \"snapshot\" is missing");
	json = json_member(json, "snapshot");

	TableSnapshot *snapshot = json ? snapshot_from_json(json_require(json, "snapshot")) : NULL;

	error_scope_leave(&scope);
	return snapshot;
}

/* What the catalog attaches to the read, in words; NULL if nothing. */
static const char *
find_restriction(const Json *rules, const StringList *columns)
{
	StringList filters = json_get_strings(rules, "filter");
	StringList masked = json_keys(json_member(rules, "columnMasking"));

	for (int i = 0; i < filters.count; i++)
	{
		if (filters.items[i][0] != '\0')
			return "The catalog attaches a row filter to it.";
	}
	for (int i = 0; i < masked.count; i++)
	{
		bool is_read = columns == NULL;

		check_interrupts();
		for (int j = 0; !is_read && j < columns->count; j++)
			is_read = string_equal_any_case(columns->items[j], masked.items[i]);
		if (is_read)
			return string_format("The catalog masks column \"%s\".", masked.items[i]);
	}
	return NULL;
}

static void
rest_authorize_read(const CatalogTable *table, const StringList *columns)
{
	TableName name = table->name;
	Json *body = json_new_object();
	ErrorScope scope;

	json_put(body, "select", columns ? json_new_strings(*columns) : NULL);

	RestCall call = {
		.method = "POST",
		.path = REST_PATH(TABLE_SEGMENTS(name), "auth"),
		.body = body,
		.action = rest_action_on("get permission to read", name),
	};
	const Json *rules = call_table(table, &call);

	if (!rules)
		fail(FAIL_IO, "could not %s: the catalog's reply is empty", call.action);
	enter_reply(&scope, table->catalog);

	const char *restriction = find_restriction(rules, columns);

	error_scope_leave(&scope);
	if (restriction)
		fail_with(
			FAIL_UNSUPPORTED, restriction,
			"paimon_fdw does not apply the row filters and column masks of query-auth.enabled.",
			"cannot %s", rest_action_on("read", name));
}

/*
 * Not every catalog has the route, and some refuse a snapshot that is yet to
 * come.  Paimon's own streaming readers write the file, and then so do we.
 */
static bool
rest_set_consumer(const CatalogTable *table, const char *consumer, int64_t next_snapshot)
{
	if (table->is_external)
		return false;

	TableName name = table->name;
	Json *body = json_new_object();

	json_put(body, "consumerId", json_new_string(consumer));
	json_put(body, "nextSnapshotId",
			 next_snapshot == NO_NEXT_SNAPSHOT ? NULL : json_new_integer(next_snapshot));

	RestCall call = {
		.method = "POST",
		.path = REST_PATH(TABLE_SEGMENTS(name), "consumers", "reset"),
		.body = body,
		.action = rest_action_on("set a consumer of", name),
	};
	RestReply reply = rest_try(table->catalog, &call);

	if (reply.code == 401 || reply.code == 403)
		rest_expect(table->catalog, &call, reply);
	return reply.code == 200;
}

static const Json *
fetch_handshake(Catalog *catalog)
{
	const CatalogConfig *config = &catalog->config;
	RestCall call = {
		.path = REST_PATH("config"),
		.action = string_format("connect to the catalog of server \"%s\"", config->policy.server),
	};

	properties_set(&call.query, "warehouse", properties_get(&config->options, "warehouse", NULL));
	return rest_expect(catalog, &call, rest_try(catalog, &call));
}

Catalog *
rest_catalog_open(const CatalogConfig *config)
{
	static const CatalogOps ops = {
		.resources = &rest_resources,
		.admin = &rest_admin,
		.list_databases = rest_list_databases,
		.list_tables = rest_list_tables,
		.load_database = rest_load_database,
		.load_table = rest_load_table,
		.latest_snapshot = rest_latest_snapshot,
		.publish = rest_publish,
		.authorize_read = rest_authorize_read,
		.set_consumer = rest_set_consumer,
		.list_definitions = rest_list_definitions,
	};
	RestCatalog *rest = mem_new(RestCatalog);
	Catalog *catalog = &rest->base;
	const Json *handshake = reply_cache_get(config->cache_scope, HANDSHAKE_CACHE_KEY);
	bool is_fresh = handshake == NULL;
	ErrorScope scope;

	*catalog = (Catalog){.ops = &ops, .config = *config};
	rest->auth = rest_auth_choose(&catalog->config);
	if (is_fresh)
	{
		catalog->io = file_io_create(&config->options, &config->policy);
		handshake = fetch_handshake(catalog);
	}

	enter_reply(&scope, catalog);
	catalog->config.options = rest_options_merge(&config->options, handshake);
	catalog->table_defaults = rest_table_defaults(handshake);
	catalog_check_name("prefix", properties_get(&catalog->config.options, "prefix", "none"));
	error_scope_leave(&scope);

	catalog->io = file_io_create(&catalog->config.options, &config->policy);
	if (is_fresh)
		reply_cache_put(config->cache_scope, HANDSHAKE_CACHE_KEY, handshake,
						clock_millis() + HANDSHAKE_LIFE_MILLIS);
	return catalog;
}
