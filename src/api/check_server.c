/*
 * check_server.c
 *	  paimon.check_server: which step of using a server fails, and why.
 *
 * A failure is a row, not an error.  The steps after it are not tried, and
 * their "ok" is NULL.  Nothing cached is used.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"

#include "api/api.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/pg_encoding.h"
#include "base/random.h"
#include "bridge/convert/server_text.h"
#include "bridge/server.h"
#include "catalog/rest/rest_auth.h"
#include "io/uri.h"

PG_FUNCTION_INFO_V1(paimon_check_server);

/* The search for a table to read gives up after this many. */
#define MAX_DATABASES_SEARCHED 20

typedef struct Check
{
	Oid serverid;
	Oid userid;
	int next_step;
	bool has_failed;
	const char *finding; /* of the step that has just passed */
	Arena *arena;

	/* What earlier steps leave for later ones. */
	CatalogConfig config;
	Catalog *catalog;
	StringList databases;
} Check;

static void
list_warehouse(void *arg)
{
	const Check *check = arg;

	catalog_list_databases(check->catalog, "");
}

/*
 * Lists the databases of a warehouse or metastore.  Failures of other kinds than these two are left
 * to a later step.
 */
static void
probe_warehouse(Check *check, FailureKind one, FailureKind other)
{
	Failure failure;

	if (!failure_catch(list_warehouse, check, &failure) &&
		(failure.kind == one || failure.kind == other))
		failure_raise(&failure);
}

/* The request has no credentials: any reply, even a refusal, shows that the catalog is there. */
static const char *
reach_catalog(const CatalogConfig *config)
{
	HttpSettings settings = http_settings_from(&config->options);
	const char *address = uri_format(catalog_address(config));

	http_perform(&(HttpRequest){.settings = &settings,
								.peer = PEER_CATALOG,
								.method = "GET",
								.url = uri_join(address, "v1/config"),
								.at_most_once = true});
	return string_format("REST catalog at %s", address);
}

static void
check_reach(void *arg)
{
	Check *check = arg;

	check->config = server_config(check->serverid, check->userid);
	check->config.cache_scope = random_uuid();
	if (check->config.kind == CATALOG_REST)
	{
		check->finding = reach_catalog(&check->config);
		return;
	}
	check->catalog = catalog_open(&check->config);
	probe_warehouse(check, FAIL_UNREACHABLE, FAIL_MISSING_FILE);
	if (check->config.kind == CATALOG_FILESYSTEM)
		check->finding = string_format("warehouse at %s", check->config.policy.warehouse);
	else
		check->finding =
			string_format("metastore at %s", properties_get(&check->config.options, "uri", NULL));
}

static const char *
storage_credentials(FileIO *io, const char *location)
{
	const char *source = file_io_credential_source(io, location);

	return source ? source : "none needed";
}

static void
check_credential_source(void *arg)
{
	Check *check = arg;
	const char *warehouse = check->config.policy.warehouse;

	if (check->config.kind != CATALOG_REST)
		check->finding = storage_credentials(catalog_file_io(check->catalog), warehouse);
	else
	{
		RestAuth auth = rest_auth_choose(&check->config);

		check->finding = rest_auth_describe(&auth);
	}
}

static void
check_authenticate(void *arg)
{
	Check *check = arg;

	if (check->config.kind != CATALOG_REST)
		probe_warehouse(check, FAIL_UNAUTHENTICATED, FAIL_UNAUTHENTICATED);
	else
		check->catalog = catalog_open(&check->config);
	check->finding = string_format("as role \"%s\"", check->config.role);
}

static void
check_list(void *arg)
{
	Check *check = arg;

	check->databases = catalog_list_databases(check->catalog, "");
	check->finding = string_format("%d database%s", check->databases.count,
								   check->databases.count == 1 ? "" : "s");
}

static void
check_read(void *arg)
{
	Check *check = arg;

	check->finding = "no table was found to try";
	for (int i = 0; i < LESSER(check->databases.count, MAX_DATABASES_SEARCHED); i++)
	{
		const char *database = check->databases.items[i];
		StringList tables = catalog_list_tables(check->catalog, database, "");

		if (tables.count == 0)
			continue;

		const CatalogTable *table =
			catalog_load_table(check->catalog, (TableName){database, tables.items[0], NULL});
		const TableSnapshot *snapshot = catalog_latest_snapshot(table);

		/* So far a REST catalog may have given every answer.  This tests the storage too. */
		table_dir_schema(&table->dir, snapshot ? snapshot->schema_id : table->schema->id);
		check->finding =
			string_format("table \"%s.%s\"; storage credentials: %s", database, tables.items[0],
						  storage_credentials(table->dir.io, table->dir.root));
		return;
	}
}

static const struct
{
	const char *name;
	void (*run)(void *check);
} steps[] = {
	{"reach", check_reach},
	{"credential source", check_credential_source},
	{"authenticate", check_authenticate},
	{"list", check_list},
	{"read", check_read},
};

static void *
begin_check(FunctionCallInfo fcinfo)
{
	Check *check = mem_new(Check);
	const char *role = string_to_server(arg_string_or_null(fcinfo, 1));

	check->serverid = arg_server(fcinfo, 0);
	check->userid = role ? get_role_oid(role, false) : GetUserId();
	check->arena = arena_current();
	if (!has_privs_of_role(GetUserId(), check->userid))
		fail_with(FAIL_FORBIDDEN, "Only roles with its privileges may use its user mapping.", NULL,
				  "permission denied to check a server as role \"%s\"", string_from_server(role));
	return check;
}

static const char *
describe_failure(const Failure *failure)
{
	StringList parts = {0};

	string_list_add(&parts, string_format("%s.", failure->message));
	if (failure->detail)
		string_list_add(&parts, failure->detail);
	if (failure->hint)
		string_list_add(&parts, failure->hint);
	return string_list_join(parts, " ");
}

static bool
next_step(void *state, ResultRow *row)
{
	Check *check = state;
	Failure failure;

	if (check->next_step == COUNT_OF(steps))
		return false;

	int step = check->next_step++;

	row_add_string(row, steps[step].name);
	if (check->has_failed)
	{
		row_add_null(row);
		row_add_string(row, "not tried");
		return true;
	}

	Arena *caller = arena_switch(check->arena);

	check->has_failed = !failure_catch(steps[step].run, check, &failure);
	arena_switch(caller);
	row_add(row, BoolGetDatum(!check->has_failed));
	row_add(row, CStringGetTextDatum(string_to_server_mended(
					 check->has_failed ? describe_failure(&failure) : check->finding)));
	return true;
}

/* (server, as_role) */
Datum
paimon_check_server(PG_FUNCTION_ARGS)
{
	return rows_result(fcinfo, begin_check, next_step);
}
