/*
 * jdbc_client.c
 *	  Statements on the PostgreSQL database of a JDBC catalog, through libpq.
 */
#include "catalog/jdbc/jdbc_client.h"

#include <libpq-fe.h>

#include "catalog/metastore/session.h"
#include "io/http/redact.h"

#define NAME_COLUMNS "catalog_key varchar(255) NOT NULL, database_name varchar(255) NOT NULL"
#define PROPERTY_COLUMNS "property_key varchar(255) NOT NULL, property_value varchar(1000)"

/* Rows are fetched one by one, so that a listing is stopped before it is too large. */
#define MAX_RESULT_BYTES (INT64_C(64) << 20)

/* As Java creates them.  The first is the one for locks. */
static const Property catalog_tables[] = {
	{"paimon_distributed_locks", "lock_id varchar(255) PRIMARY KEY, "
								 "acquired_at timestamp DEFAULT CURRENT_TIMESTAMP NOT NULL, "
								 "expire_time_seconds bigint DEFAULT 0 NOT NULL"},
	{"paimon_tables", NAME_COLUMNS ", table_name varchar(255) NOT NULL, "
								   "PRIMARY KEY (catalog_key, database_name, table_name)"},
	{"paimon_database_properties",
	 NAME_COLUMNS ", " PROPERTY_COLUMNS ", PRIMARY KEY (catalog_key, database_name, property_key)"},
	{"paimon_table_properties",
	 NAME_COLUMNS ", table_name varchar(255) NOT NULL, " PROPERTY_COLUMNS
				  ", PRIMARY KEY (catalog_key, database_name, table_name, property_key)"},
	{"paimon_views", NAME_COLUMNS ", view_name varchar(255) NOT NULL, view_schema text NOT NULL, "
								  "PRIMARY KEY (catalog_key, database_name, view_name)"},
};

typedef struct Connection
{
	PGconn *handle;
	PGresult *result; /* kept here so that an error frees it */
} Connection;

typedef struct Exchange
{
	const CatalogConfig *config;
	Statement statement;
	StatementResult result;
	int64_t bytes;
	const char *sqlstate; /* of the first error */
	const char *message;
} Exchange;

static void
release_connection(void *arg)
{
	Connection *connection = arg;

	PQclear(connection->result);
	PQfinish(connection->handle);
}

static void
ignore_notice(void *arg, const char *message)
{
}

static int
socket_of(const Session *session)
{
	return PQsocket(((const Connection *) session->connection)->handle);
}

/* On one line, and without the password. */
static const char *
remote_words(const CatalogConfig *config, const char *message)
{
	StringList secrets = {0};
	const char *password = properties_get(&config->options, "jdbc_password", NULL);

	if (password)
		string_list_add(&secrets, password);
	return redact_secrets(string_list_join(string_split(message, '\n'), " "), secrets);
}

static NORETURN void
fail_connection(const Session *session, const CatalogConfig *config)
{
	const Connection *connection = session->connection;

	session_fail(session, remote_words(config, PQerrorMessage(connection->handle)));
}

/* Otherwise a role could connect as the operating system's user that runs the server. */
static void
require_password(const CatalogConfig *config, bool has_password, const char *detail)
{
	if (!has_password && !config->is_superuser)
		fail_with(
			FAIL_UNAUTHENTICATED, detail,
			"Set \"jdbc_user\" and \"jdbc_password\" on the user mapping, and have the "
			"catalog's database ask for that password.",
			"role \"%s\" must authenticate to the JDBC catalog of server \"%s\" with a password",
			config->role, config->policy.server);
}

static void
read_rows(Exchange *exchange, PGresult *result)
{
	for (int row = 0; row < PQntuples(result); row++, exchange->result.count++)
	{
		for (int column = 0; column < PQnfields(result); column++)
		{
			exchange->bytes += PQgetlength(result, row, column) + (int64_t) sizeof(Bytes);
			if (exchange->bytes > MAX_RESULT_BYTES)
				fail(FAIL_LIMIT, "a reply of the JDBC catalog is too large");
			string_list_add(&exchange->result.values, string_copy(PQgetvalue(result, row, column)));
		}
	}
}

static void
read_result(Exchange *exchange, PGresult *result)
{
	ExecStatusType status = PQresultStatus(result);

	if (status == PGRES_SINGLE_TUPLE || status == PGRES_TUPLES_OK)
		read_rows(exchange, result);
	else if (status == PGRES_COMMAND_OK)
		text_parse_integer(PQcmdTuples(result), &exchange->result.count);
	else if (status != PGRES_FATAL_ERROR)
		fail(FAIL_DAMAGED, "the JDBC catalog sent an unexpected reply");
	else if (!exchange->result.has_failed)
	{
		exchange->result.has_failed = true;
		exchange->sqlstate = string_copy(PQresultErrorField(result, PG_DIAG_SQLSTATE));
		exchange->message = string_copy(PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY));
	}
}

static void
send_statement(Session *session, const Exchange *exchange)
{
	PGconn *handle = ((Connection *) session->connection)->handle;
	Statement statement = exchange->statement;
	int unsent;

	if (statement.parameters.count == 0
			? !PQsendQuery(handle, statement.sql)
			: !PQsendQueryParams(handle, statement.sql, statement.parameters.count, NULL,
								 statement.parameters.items, NULL, NULL, 0))
		fail_connection(session, exchange->config);
	PQsetSingleRowMode(handle);
	while ((unsent = PQflush(handle)) > 0)
		session_wait(session, PQsocket(handle), true);
	if (unsent < 0)
		fail_connection(session, exchange->config);
}

/* A cancel is not noticed before the statement is sent, which the end of a rename relies on. */
static void
exchange_on(Session *session, void *arg)
{
	Exchange *exchange = arg;
	Connection *connection = session->connection;
	PGconn *handle = connection->handle;

	require_password(exchange->config, PQconnectionUsedPassword(handle),
					 "The catalog's database did not ask for one.");
	*exchange = (Exchange){exchange->config, .statement = exchange->statement};
	send_statement(session, exchange);
	do
	{
		while (PQisBusy(handle))
		{
			session_wait(session, PQsocket(handle), false);
			if (!PQconsumeInput(handle))
				fail_connection(session, exchange->config);
		}
		PQclear(connection->result);
		connection->result = PQgetResult(handle);
		if (connection->result)
			read_result(exchange, connection->result);
	} while (connection->result);
	if (PQstatus(handle) != CONNECTION_OK || (exchange->result.has_failed && !exchange->sqlstate))
		fail_connection(session, exchange->config);
	session->is_pinned = PQtransactionStatus(handle) != PQTRANS_IDLE;
}

static PGconn *
start_connecting(const CatalogConfig *config, const MetastoreAddress *address, HostPort host)
{
	Properties settings = properties_copy(&address->keywords);

	properties_set(&settings, "host", host.host);
	properties_set(&settings, "port", host.port);
	properties_set(&settings, "user", properties_get(&config->options, "jdbc_user", config->role));
	properties_set(&settings, "password", properties_get(&config->options, "jdbc_password", NULL));
	properties_set(&settings, "sslrootcert", properties_get(&config->options, "ca_file", NULL));
	properties_set(&settings, "client_encoding", "UTF8");
	properties_set(&settings, "application_name", "paimon_fdw");

	const char **keywords = mem_new_array(const char *, settings.count + 1);
	const char **values = mem_new_array(const char *, settings.count + 1);

	for (int i = 0; i < settings.count; i++)
	{
		keywords[i] = settings.items[i].key;
		values[i] = settings.items[i].value;
	}
	return PQconnectStartParams(keywords, values, false);
}

/* libpq gives the SQLSTATE of a refused connection only inside a verbose message. */
static NORETURN void
fail_to_connect(const Session *session, const CatalogConfig *config, PGconn *handle)
{
	const char *words = remote_words(config, PQerrorMessage(handle));
	bool is_rejected =
		PQconnectionNeedsPassword(handle) || strstr(words, " 28P01: ") || strstr(words, " 28000: ");

	if (is_rejected || strstr(words, " 3D000: ") || strstr(words, " 42501: "))
		fail_with(is_rejected ? FAIL_UNAUTHENTICATED : FAIL_IO, words,
				  is_rejected ? "Check \"jdbc_user\" and \"jdbc_password\" of the user mapping."
							  : "Check the database in option \"uri\".",
				  "%s refused the connection", session->peer);
	session_fail(session, words);
}

static void
connect_to(Session *session, const CatalogConfig *config, const MetastoreAddress *address,
		   HostPort host)
{
	Connection *connection = session->connection = mem_new(Connection);

	arena_on_release(release_connection, connection);

	PGconn *handle = connection->handle = start_connecting(config, address, host);

	if (!handle)
		session_fail(session, "There is not enough memory");
	PQsetNoticeProcessor(handle, ignore_notice, NULL);
	PQsetErrorVerbosity(handle, PQERRORS_VERBOSE);
	for (PostgresPollingStatusType step = PGRES_POLLING_WRITING; step != PGRES_POLLING_OK;
		 step = PQconnectPoll(handle))
	{
		if (step == PGRES_POLLING_FAILED || PQstatus(handle) == CONNECTION_BAD)
			fail_to_connect(session, config, handle);
		session_wait(session, PQsocket(handle), step == PGRES_POLLING_WRITING);
	}
	PQsetErrorVerbosity(handle, PQERRORS_TERSE);
	if (PQsetnonblocking(handle, true) != 0)
		fail_connection(session, config);
	if (!address->schemas)
		return;

	Exchange exchange = {config,
						 .statement = {"SELECT pg_catalog.set_config('search_path', $1, false)",
									   .parameters = PARAMETERS(address->schemas)}};

	exchange_on(session, &exchange);
	if (exchange.result.has_failed)
		fail(FAIL_BAD_OPTION, "invalid currentSchema in option \"uri\": \"%s\"", address->schemas);
}

StatementResult
jdbc_execute(Catalog *catalog, Statement statement)
{
	static const SessionKind kind = {"JDBC catalog", connect_to, socket_of};
	const CatalogConfig *config = &catalog->config;
	Exchange exchange = {config, .statement = statement};

	require_password(config, properties_get(&config->options, "jdbc_password", NULL) != NULL,
					 "The user mapping has none.");
	session_run(catalog, &kind, exchange_on, &exchange, statement.is_repeatable);
	if (!exchange.result.has_failed ||
		string_list_find(string_split(statement.expected_errors, ' '), exchange.sqlstate) >= 0)
		return exchange.result;
	fail_with(string_equal(exchange.sqlstate, "42501")	 ? FAIL_FORBIDDEN
			  : string_equal(exchange.sqlstate, "22001") ? FAIL_BAD_ARGUMENT
														 : FAIL_REFUSED,
			  string_format("It said: %s (SQLSTATE %.5s).", remote_words(config, exchange.message),
							exchange.sqlstate),
			  NULL, "the JDBC catalog of server \"%s\" refused a statement", config->policy.server);
}

/* IF NOT EXISTS would need the right to create a table even when it is there. */
void
jdbc_create_tables(Catalog *catalog, bool for_locks)
{
	for (int i = for_locks ? 0 : 1; i < (for_locks ? 1 : COUNT_OF(catalog_tables)); i++)
	{
		const Property *table = &catalog_tables[i];
		Statement find = {"SELECT WHERE pg_catalog.to_regclass($1) IS NOT NULL",
						  PARAMETERS(table->key), .is_repeatable = true};
		Statement create = {string_format("CREATE TABLE %s (%s)", table->key, table->value),
							.is_repeatable = true, .expected_errors = "23505 42710 42P07"};

		if (jdbc_execute(catalog, find).count == 0)
			jdbc_execute(catalog, create);
	}
}

const char *
jdbc_catalog_key(const Catalog *catalog)
{
	return properties_get(&catalog->config.options, "catalog_key", "jdbc");
}
