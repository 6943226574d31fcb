/*
 * http.c
 *	  Scheduling HTTP calls: the queue, and waiting.
 *
 * There are no threads.  Calls make progress only while the backend is in this
 * file, and waiting for one call also advances the others.  A failure is kept
 * with its call, and raised when that call is waited for.
 */
#include "postgres.h"

#include <limits.h>

#include "lib/ilist.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "storage/pmsignal.h"
#include "utils/guc.h"
#include "utils/wait_event.h"

#include "base/buffer.h"
#include "base/calendar.h"
#include "base/compat.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/pg_encoding.h"
#include "base/text.h"
#include "base/wait.h"
#include "io/file_io.h"
#include "io/http/http_retry.h"
#include "io/uri.h"

/* libcurl's wait does not see the latch, so it is kept short. */
#define MAX_POLL_MILLIS 50
#define ADVANCE_INTERVAL_MICROS 500

/* About as long as Paimon's own client goes on. */
#define DEFAULT_THROTTLE_MILLIS (30 * MILLIS_PER_SECOND)

typedef enum CallState
{
	CALL_QUEUED,
	CALL_PARKED, /* started only when it is waited for */
	CALL_RUNNING,
	CALL_DONE,
} CallState;

struct HttpCall
{
	HttpRequest request;
	CallState state;
	dlist_node link;		 /* in the list for its state, if that has one */
	int64_t due_micros;		 /* no attempt starts before this */
	int64_t deadline_micros; /* nor goes on after this */
	Retries retries;

	/* The latest attempt. */
	Arena *arena;
	const char *url;
	int64_t started_micros;
	Transfer *transfer;
	TransferResult result;
};

static const struct
{
	const char *name;
	const char *wait_event;
} peers[] = {
	[PEER_CATALOG] = {"the catalog", "PaimonCatalog"},
	[PEER_STORAGE] = {"the storage service", "PaimonStorage"},
	[PEER_CREDENTIALS] = {"the credential service", "PaimonCredentials"},
};

static int log_min_request_duration = -1;

static dlist_head queued_calls = DLIST_STATIC_INIT(queued_calls);
static dlist_head running_calls = DLIST_STATIC_INIT(running_calls);
static int running_count = 0;

/* A request's prepare() is running, and must not be entered again for another. */
static bool is_preparing = false;

void
http_define_settings(void)
{
	DefineCustomIntVariable("paimon_fdw.log_min_request_duration",
							"Sets the duration from which HTTP requests are logged.",
							"Zero logs all requests, and -1 none.", &log_min_request_duration, -1,
							-1, INT_MAX, PGC_SUSET, GUC_UNIT_MS, NULL, NULL, NULL);
}

HttpSettings
http_settings_from(const Properties *options)
{
	/* Whoever has counted the retries gets that many. */
	int64_t patience = properties_get(options, "max_retries", NULL) ? 0 : DEFAULT_THROTTLE_MILLIS;

	return (HttpSettings){
		.connect_timeout_millis =
			properties_get_duration(options, "connect_timeout", 10 * MILLIS_PER_SECOND),
		.request_timeout_millis =
			properties_get_duration(options, "request_timeout", 60 * MILLIS_PER_SECOND),
		.max_retries = (int) properties_get_integer(options, "max_retries", 4),
		.throttle_millis = properties_get_duration(options, "throttle_timeout", patience),
		.max_requests = (int) properties_get_integer(options, "max_requests", 16),
		.ca_file = properties_get(options, "ca_file", NULL),
	};
}

static uint32
wait_event_of(HttpPeer peer)
{
	static uint32 events[COUNT_OF(peers)];

	if (events[peer] == 0)
		events[peer] = WaitEventExtensionNew(peers[peer].wait_event);
	return events[peer];
}

const char *
http_request_id(const HttpReply *reply)
{
	for (int i = 0; i < reply->headers.count; i++)
	{
		if (strstr(reply->headers.items[i].key, "request-id"))
			return reply->headers.items[i].value;
	}
	return NULL;
}

int64_t
http_header_millis(const HttpReply *reply, const char *name)
{
	int64_t seconds = http_date_seconds(properties_get(&reply->headers, name, ""));

	return seconds > 0 && seconds < INT64_MAX / MILLIS_PER_SECOND ? seconds * MILLIS_PER_SECOND : 0;
}

static void
set_state(HttpCall *call, CallState state)
{
	if (call->state == CALL_QUEUED || call->state == CALL_RUNNING)
		dlist_delete(&call->link);
	running_count += (state == CALL_RUNNING) - (call->state == CALL_RUNNING);
	call->state = state;
	if (state == CALL_QUEUED || state == CALL_RUNNING)
		dlist_push_tail(state == CALL_QUEUED ? &queued_calls : &running_calls, &call->link);
}

static void
release_call(void *arg)
{
	set_state(arg, CALL_DONE);
}

static void
prepare_attempt(HttpRequest *attempt)
{
	bool was_preparing = is_preparing;

	attempt->headers = properties_copy(&attempt->headers);
	is_preparing = true;
	PG_TRY();
	{
		attempt->prepare(attempt, attempt->arg);
	}
	PG_FINALLY();
	{
		is_preparing = was_preparing;
	}
	PG_END_TRY();
}

static void
start_attempt(void *arg)
{
	HttpCall *call = arg;

	arena_reset(call->arena);

	Arena *outer = arena_switch(call->arena);
	HttpRequest *attempt = mem_copy(&call->request, sizeof(HttpRequest));

	if (attempt->prepare)
		prepare_attempt(attempt);
	call->url = uri_redact(attempt->url);
	call->started_micros = monotonic_micros();
	call->transfer = transfer_create(attempt);
	transfer_start(call->transfer, call->deadline_micros - call->started_micros);
	set_state(call, CALL_RUNNING);
	io_counters.requests++;
	arena_switch(outer);
}

static bool
has_room_for(const HttpCall *call)
{
	return running_count < call->request.settings->max_requests;
}

static HttpCall *
next_due_call(void)
{
	int64_t now = monotonic_micros();
	dlist_iter iter;

	dlist_foreach (iter, &queued_calls)
	{
		HttpCall *call = dlist_container(HttpCall, link, iter.cur);

		if (call->due_micros <= now)
			return call;
	}
	return NULL;
}

/* Starts calls that nobody waits for yet. */
static void
start_queued_calls(void)
{
	HttpCall *call;
	Failure failure;

	if (is_preparing || !INTERRUPTS_CAN_BE_PROCESSED())
		return;
	while ((call = next_due_call()) != NULL && has_room_for(call))
	{
		if (failure_catch(start_attempt, call, &failure))
			continue;

		/*
		 * The other queued calls would probably fail too, each after a timeout.  Park
		 * them all: one that is needed starts when it is waited for, and raises then.
		 */
		while (!dlist_is_empty(&queued_calls))
			set_state(dlist_head_element(HttpCall, link, &queued_calls), CALL_PARKED);
	}
}

static void
log_attempt(const HttpCall *call)
{
	double millis = (double) (monotonic_micros() - call->started_micros) / 1000;
	const HttpReply *reply = call->result.reply;

	if (log_min_request_duration < 0 || millis < log_min_request_duration)
		return;

	const char *outcome =
		reply ? string_format("Status %d, with %zu bytes.", reply->status, reply->body.length)
			  : call->result.problem;
	const char *url = message_to_server(call->url);

	outcome = message_to_server(outcome);
	ereport(LOG,
			errmsg("paimon_fdw request took %.3f ms: %s %s", millis, call->request.method, url),
			errdetail_internal("%s", outcome), errhidestmt(true), errhidecontext(true));
}

static void
finish_attempt(HttpCall *call)
{
	Arena *outer = arena_switch(call->arena);

	/* Parked first, so that after a cancellation below, a surviving cursor can restart it. */
	set_state(call, CALL_PARKED);
	call->result = transfer_result(call->transfer);
	log_attempt(call);

	HttpReply *reply = call->result.reply;

	if (call->request.was_sent && (reply || call->result.was_sent))
		*call->request.was_sent = true;
	if (reply)
		io_counters.bytes_read += (int64_t) reply->body.length;

	int64_t delay =
		retry_plan(&call->retries, &call->request, &call->result, call->deadline_micros);

	call->due_micros = monotonic_micros() + delay * 1000;
	set_state(call, delay < 0 ? CALL_DONE : CALL_QUEUED);
	arena_switch(outer);
}

static void
finish_attempts(int64_t waited_micros)
{
	dlist_mutable_iter iter;

	dlist_foreach_modify (iter, &running_calls)
	{
		HttpCall *call = dlist_container(HttpCall, link, iter.cur);

		transfer_count_wait(call->transfer, waited_micros);
		if (transfer_is_done(call->transfer))
			finish_attempt(call);
	}
}

void
http_advance(void)
{
	static int64_t last_micros = 0;

	if (running_count == 0 && dlist_is_empty(&queued_calls))
		return;
	if (monotonic_micros() - last_micros < ADVANCE_INTERVAL_MICROS)
		return;

	start_queued_calls();
	if (running_count > 0)
	{
		transfers_advance(0);
		finish_attempts(0);
	}
	last_micros = monotonic_micros();
}

HttpCall *
http_start(const HttpRequest *request)
{
	HttpCall *call = mem_new(HttpCall);
	int64_t limit = request->settings->time_limit_millis;

	call->request = *request;
	call->deadline_micros = limit > 0 ? monotonic_micros() + limit * 1000 : INT64_MAX;
	call->state = CALL_PARKED;
	call->arena = arena_create("paimon_fdw HTTP attempt");
	arena_on_release(release_call, call);
	set_state(call, CALL_QUEUED);
	return call;
}

/* Waits a little for anything to happen. */
static void
wait_for_progress(const HttpCall *awaited)
{
	uint32 wait_event = wait_event_of(awaited->request.peer);
	int64_t start = monotonic_micros();
	int64_t until_due = (awaited->due_micros - start + 999) / 1000;
	int millis = (int) (until_due > 0 ? LESSER(until_due, MAX_POLL_MILLIS) : MAX_POLL_MILLIS);

	if (running_count == 0)
	{
		wait_on_latch(until_due > 0 ? millis : 0, wait_event);
		return;
	}
	pgstat_report_wait_start(wait_event);
	transfers_advance(millis);
	pgstat_report_wait_end();
	if (!PostmasterIsAlive())
		proc_exit(1);
	finish_attempts(monotonic_micros() - start);
	CHECK_FOR_INTERRUPTS();
}

static NORETURN void
report_failure(const HttpCall *call)
{
	const TransferResult *result = &call->result;
	const char *peer = peers[call->request.peer].name;
	const char *detail = result->problem;

	if (result->end == TRANSFER_TOO_LARGE)
		fail_with(FAIL_LIMIT, detail, NULL, "the reply of %s at \"%s\" is too large", peer,
				  call->url);
	if (call->retries.count > 0)
		detail = string_format("%s This was attempt %d.", detail, call->retries.count + 1);
	fail_with(FAIL_UNREACHABLE, detail, result->hint, "could not %s %s at \"%s\"",
			  result->was_sent ? "get a complete reply from" : "reach", peer, call->url);
}

HttpReply *
http_wait(HttpCall *call)
{
	while (call->state != CALL_DONE)
	{
		/* Take the awaited call out of the queue, so that it starts ahead of the others. */
		if (call->state != CALL_RUNNING)
		{
			set_state(call, CALL_PARKED);
			if (call->due_micros <= monotonic_micros() &&
				(has_room_for(call) || !INTERRUPTS_CAN_BE_PROCESSED()))
				start_attempt(call);
		}
		start_queued_calls();

		/* Starting them may have waited for credentials, during which our attempt can end. */
		if (call->state != CALL_DONE && call->state != CALL_QUEUED)
			wait_for_progress(call);
	}
	if (call->result.reply == NULL)
		report_failure(call);
	return call->result.reply;
}

static HttpReply *
copy_reply(const HttpReply *original)
{
	HttpReply *reply = mem_copy(original, sizeof(HttpReply));
	ByteBuffer body = buffer_create(original->body.length);

	buffer_append(&body, original->body);
	reply->body = bytes_of(buffer_string(&body), body.length);
	reply->headers = properties_copy(&original->headers);
	return reply;
}

HttpReply *
http_perform(const HttpRequest *request)
{
	Arena *arena = arena_create("paimon_fdw HTTP call");
	Arena *outer = arena_current();
	HttpReply *volatile reply = NULL;

	/* The caller's arena may survive an error, and the call must not go on without its caller. */
	PG_TRY();
	{
		arena_switch(arena);

		const HttpReply *original = http_wait(http_start(request));

		arena_switch(outer);
		reply = copy_reply(original);
	}
	PG_FINALLY();
	{
		arena_switch(outer);
		arena_delete(arena);
	}
	PG_END_TRY();
	return reply;
}
