/*
 * session.c
 *	  Connections to metastores, kept from one statement to the next.
 */
#include "postgres.h"

#include <poll.h>

#include "miscadmin.h"
#include "storage/fd.h"
#include "storage/latch.h"
#include "utils/wait_event.h"

#include "base/calendar.h"
#include "base/compat.h"
#include "base/wait.h"
#include "catalog/catalog_impl.h"
#include "catalog/metastore/session.h"

#define MAX_SESSIONS 4
#define CLEANUP_MILLIS 2000

/* A new one takes a free place, or else each place in turn. */
static Session *sessions[MAX_SESSIONS];
static int next_victim = 0;

typedef struct Attempt
{
	Catalog *catalog;
	const SessionKind *kind;
	SessionRequest request;
	void *arg;
	HttpSettings settings;
	MetastoreAddress address;
	int host;
	Session **place;
	bool is_begun;
} Attempt;

static void
close_at(Session **place)
{
	Session *session = *place;

	*place = NULL;
	if (session)
		arena_delete(session->arena);
}

static const char *
key_of(const Catalog *catalog)
{
	return string_format("%s/%s", catalog->config.cache_scope, catalog->config.role);
}

static Session **
place_of(const Catalog *catalog)
{
	const char *key = key_of(catalog);

	for (int i = 0; i < MAX_SESSIONS; i++)
	{
		if (sessions[i] && string_equal(sessions[i]->key, key))
			return &sessions[i];
	}
	return NULL;
}

static Session **
free_place(void)
{
	for (int i = 0; i < MAX_SESSIONS; i++)
	{
		if (!sessions[i])
			return &sessions[i];
	}

	/* Locks do not nest, so at most one is pinned. */
	do
		next_victim = (next_victim + 1) % MAX_SESSIONS;
	while (sessions[next_victim]->is_pinned);
	close_at(&sessions[next_victim]);
	return &sessions[next_victim];
}

static void
allow_time(Session *session, int64_t millis)
{
	if (!INTERRUPTS_CAN_BE_PROCESSED())
		millis = LESSER(millis, CLEANUP_MILLIS);
	session->deadline_micros = monotonic_micros() + millis * 1000;
}

static void
release_descriptor(void *arg)
{
	ReleaseExternalFD();
}

static void
connect_to_host(void *arg)
{
	Attempt *attempt = arg;
	HostPort host = attempt->address.hosts[attempt->host];
	const char *key = key_of(attempt->catalog);
	Arena *caller = arena_switch(arena_create_lasting("paimon_fdw metastore session"));
	Session *session = mem_new(Session);

	*session = (Session){
		.arena = arena_current(),
		.key = string_copy(key),
		.peer = string_format("the %s at %s:%s", attempt->kind->noun, host.host, host.port),
		.is_busy = true,
	};
	*attempt->place = session;
	if (!AcquireExternalFD())
		session_fail(session, "Too many files are open");
	arena_on_release(release_descriptor, NULL);
	allow_time(session, attempt->settings.connect_timeout_millis);
	attempt->kind->connect(session, &attempt->catalog->config, &attempt->address, host);
	arena_switch(caller);
}

static void
connect_to_any_host(Attempt *attempt)
{
	Failure failure;

	attempt->address =
		metastore_address_parse(properties_get(&attempt->catalog->config.options, "uri", NULL));
	for (int tried = 1; !failure_catch(connect_to_host, attempt, &failure); tried++)
	{
		close_at(attempt->place);
		if (failure.kind != FAIL_UNREACHABLE || tried == attempt->address.nhosts)
			failure_raise(&failure);
		attempt->host = (attempt->host + 1) % attempt->address.nhosts;
	}
}

/* A peer that speaks unasked is hanging up. */
static bool
is_reusable(const Session *session, const SessionKind *kind)
{
	return !session->is_busy &&
		   poll(&(struct pollfd){.fd = kind->socket(session), .events = POLLIN}, 1, 0) == 0;
}

static void
make_attempt(void *arg)
{
	Attempt *attempt = arg;
	Session **place = place_of(attempt->catalog);

	attempt->place = place ? place : free_place();
	if (place && !(*place)->is_pinned && !is_reusable(*place, attempt->kind))
		close_at(place);
	if (!*attempt->place)
		connect_to_any_host(attempt);

	Session *session = *attempt->place;

	attempt->is_begun = session->is_busy = true;
	allow_time(session, attempt->settings.request_timeout_millis);
	attempt->request(session, attempt->arg);
	session->is_busy = false;
}

void
session_run(Catalog *catalog, const SessionKind *kind, SessionRequest request, void *arg,
			bool is_repeatable)
{
	Attempt attempt = {catalog, kind, request, arg,
					   .settings = http_settings_from(&catalog->config.options)};
	Failure failure;

	for (int retry = 0; !failure_catch(make_attempt, &attempt, &failure); retry++)
	{
		/* This stays, so that later requests fail too until its transaction is given up. */
		if (*attempt.place && (*attempt.place)->is_pinned)
			failure_raise(&failure);
		close_at(attempt.place);
		if (failure.kind != FAIL_UNREACHABLE || (attempt.is_begun && !is_repeatable) ||
			retry >= attempt.settings.max_retries || !INTERRUPTS_CAN_BE_PROCESSED())
			failure_raise(&failure);
		if (attempt.address.nhosts > 0)
			attempt.host = (attempt.host + 1) % attempt.address.nhosts;
		attempt.is_begun = false;
		sleep_millis(backoff_millis(retry));
	}
}

void
session_wait(Session *session, int socket, bool for_writing)
{
	static uint32 wait_event = 0;
	int wanted = for_writing ? WL_SOCKET_WRITEABLE : WL_SOCKET_READABLE;

	if (wait_event == 0)
		wait_event = WaitEventExtensionNew("PaimonCatalog");
	for (int events = 0; !(events & wanted);)
	{
		int64_t millis = (session->deadline_micros - monotonic_micros()) / 1000;

		CHECK_FOR_INTERRUPTS();
		if (millis <= 0)
			session_fail(session, "It did not reply in time");
		events =
			WaitLatchOrSocket(MyLatch, wanted | WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
							  socket, millis, wait_event);
		ResetLatch(MyLatch);
	}
}

void
session_fail(const Session *session, const char *reason)
{
	fail_with(FAIL_UNREACHABLE,
			  string_format("%s%s", reason, string_ends_with(reason, ".") ? "" : "."), NULL,
			  "could not reach %s", session->peer);
}

void
session_close(Catalog *catalog)
{
	Session **place = place_of(catalog);

	if (place)
		close_at(place);
}

void
sessions_close_idle(void)
{
	for (int i = 0; i < MAX_SESSIONS; i++)
	{
		if (sessions[i] && !sessions[i]->is_busy && !sessions[i]->is_pinned)
			close_at(&sessions[i]);
	}
}
