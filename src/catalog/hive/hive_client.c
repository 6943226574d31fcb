/*
 * hive_client.c
 *	  Calls to a Hive metastore, over a plain socket with no framing.
 */
#include "catalog/hive/hive_client.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include "catalog/metastore/session.h"

#define MAX_QUOTED_BYTES 1000

/* With one of these, a server that wants SASL ends the negotiation. */
#define SASL_BAD 3
#define SASL_ERROR 4

typedef struct Connection
{
	int socket;
	struct addrinfo *addresses;
	int32_t sequence;
	bool has_replied;
	uint8_t input[8192];
	size_t start; /* of what is unread */
	size_t end;
} Connection;

typedef struct Exchange
{
	HiveCall call;
	ThriftMessage reply;
} Exchange;

const char *
hive_user(const CatalogConfig *config)
{
	return properties_get(&config->options, "hive_user",
						  properties_get(&config->options, "hdfs_user", config->role));
}

static void
close_socket(Connection *connection)
{
	if (connection->socket >= 0)
		close(connection->socket);
	connection->socket = -1;
}

static void
release_connection(void *arg)
{
	Connection *connection = arg;

	close_socket(connection);
	if (connection->addresses)
		freeaddrinfo(connection->addresses);
}

static int
socket_of(const Session *session)
{
	return ((const Connection *) session->connection)->socket;
}

/* After a send or a receive that moved no bytes. */
static void
wait_or_fail(Session *session, ssize_t result, bool for_writing)
{
	if (result == 0)
		session_fail(session, "It closed the connection");
	if (errno != EAGAIN && errno != EINTR)
		session_fail(session, strerror(errno));
	session_wait(session, socket_of(session), for_writing);
}

static void
fill_input(Session *session)
{
	Connection *connection = session->connection;
	ssize_t length;

	while ((length = recv(connection->socket, connection->input, sizeof(connection->input), 0)) <=
		   0)
		wait_or_fail(session, length, false);
	connection->start = 0;
	connection->end = length;
	if (!connection->has_replied &&
		(connection->input[0] == SASL_BAD || connection->input[0] == SASL_ERROR))
		fail(FAIL_UNSUPPORTED, "%s requires Kerberos (SASL), which is not supported",
			 session->peer);
	connection->has_replied = true;
}

static void
receive(void *arg, uint8_t *target, size_t length)
{
	Session *session = arg;
	Connection *connection = session->connection;

	for (size_t done = 0, piece; done < length; done += piece)
	{
		if (connection->start == connection->end)
			fill_input(session);
		piece = LESSER(length - done, connection->end - connection->start);
		memcpy(target + done, connection->input + connection->start, piece);
		connection->start += piece;
	}
}

static void
exchange_on(Session *session, void *arg)
{
	Exchange *exchange = arg;
	Connection *connection = session->connection;
	HiveCall call = exchange->call;
	ErrorScope scope;

	connection->sequence = connection->sequence % INT32_MAX + 1;

	Bytes request = thrift_format_message(
		(ThriftMessage){MESSAGE_CALL, call.method, connection->sequence, call.arguments});

	error_scope_enter(&scope, "Hive metastore call", call.method);
	for (size_t done = 0; done < request.length;)
	{
		/* The server ignores SIGPIPE. */
		ssize_t sent = send(connection->socket, request.data + done, request.length - done, 0);

		if (sent > 0)
			done += sent;
		else
			wait_or_fail(session, sent, true);
	}
	exchange->reply = thrift_read_message(receive, session);
	require_intact(
		(exchange->reply.kind == MESSAGE_REPLY || exchange->reply.kind == MESSAGE_EXCEPTION) &&
			exchange->reply.sequence == connection->sequence &&
			connection->start == connection->end,
		"%s sent a reply that does not belong to the call", session->peer);
	error_scope_leave(&scope);
}

/* Returns 0, or the errno. */
static int
try_address(Session *session, const struct addrinfo *address)
{
	Connection *connection = session->connection;
	int error = 0;
	socklen_t size = sizeof(error);

	close_socket(connection);
	connection->socket = socket(address->ai_family, SOCK_STREAM, 0);
	if (connection->socket < 0 || fcntl(connection->socket, F_SETFD, FD_CLOEXEC) != 0 ||
		fcntl(connection->socket, F_SETFL, O_NONBLOCK) != 0)
		return errno;
	if (connect(connection->socket, address->ai_addr, address->ai_addrlen) != 0 &&
		errno != EINPROGRESS && errno != EINTR)
		return errno;
	session_wait(session, connection->socket, true);
	return getsockopt(connection->socket, SOL_SOCKET, SO_ERROR, &error, &size) == 0 ? error : errno;
}

static void
connect_to(Session *session, const CatalogConfig *config, const MetastoreAddress *address,
		   HostPort host)
{
	Connection *connection = session->connection = mem_new(Connection);
	struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};

	connection->socket = -1;
	arena_on_release(release_connection, connection);

	int error = getaddrinfo(host.host, host.port, &hints, &connection->addresses);

	if (error != 0)
		session_fail(session, gai_strerror(error));
	for (struct addrinfo *each = connection->addresses; (error = try_address(session, each)) != 0;)
	{
		if ((each = each->ai_next) == NULL)
			session_fail(session, strerror(error));
	}

	/* Otherwise it would act with its own rights.  One that does not care answers all the same. */
	Thrift *identity =
		THRIFT_STRUCT(thrift_new_string(hive_user(config)), thrift_new_strings((StringList){0}));

	exchange_on(session, &(Exchange){.call = {"set_ugi", .arguments = identity}});
}

/* Every exception has its message first.  That may hold a whole stack trace. */
static NORETURN void
fail_call(const Catalog *catalog, const char *method, const Thrift *exception, FailureKind kind)
{
	const char *words = thrift_get_string(exception, 1, "nothing");

	if (strstr(words, "AccessControlException") || strstr(words, "Permission denied"))
		kind = FAIL_FORBIDDEN;
	fail_with(
		kind,
		string_format("It said: %.*s", (int) LESSER(strcspn(words, "\n"), MAX_QUOTED_BYTES), words),
		string_equal(method, "lock")
			? "If the metastore keeps no locks, set option \"lock_enabled\" to 'false'."
			: NULL,
		"the Hive metastore of server \"%s\" refused the call %s", catalog->config.policy.server,
		method);
}

HiveReply
hive_call(Catalog *catalog, HiveCall call)
{
	static const SessionKind kind = {"Hive metastore", connect_to, socket_of};
	Exchange exchange = {.call = call};
	int id;

	session_run(catalog, &kind, exchange_on, &exchange, call.is_repeatable);
	if (exchange.reply.kind == MESSAGE_EXCEPTION)
		fail_call(catalog, call.method, exchange.reply.body, FAIL_IO);

	/* The result is field 0, and the declared exceptions follow. */
	Thrift *value = thrift_first_member(exchange.reply.body, &id);

	if (id != 0 && id != call.expected_exception)
		fail_call(catalog, call.method, value, FAIL_REFUSED);
	return (HiveReply){id == 0 ? value : NULL, id != 0};
}
