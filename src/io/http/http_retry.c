/*
 * http_retry.c
 *	  Whether, and when, an HTTP request is tried again.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/calendar.h"
#include "base/text.h"
#include "base/wait.h"
#include "io/http/http_retry.h"

#define MAX_RETRY_AFTER_SECONDS 60

/* Retries that a request's wants_retry() may ask for, without a delay and beyond max_retries. */
#define FREE_RETRIES 2

static int64_t
retry_after_millis(const HttpReply *reply)
{
	int64_t seconds;

	if (!text_parse_integer(properties_get(&reply->headers, "retry-after", "0"), &seconds))
		seconds = (http_header_millis(reply, "retry-after") - clock_millis()) / MILLIS_PER_SECOND;
	return LESSER(GREATER(seconds, 0), MAX_RETRY_AFTER_SECONDS) * MILLIS_PER_SECOND;
}

/* The server, or a gateway before it, turned the request away. */
static bool
status_is_busy(int status)
{
	return status == 429 || status == 503;
}

static bool
status_is_server_failure(int status)
{
	return status == 408 || status == 500 || status == 502 || status == 504;
}

bool
http_is_outage(int status)
{
	return status_is_busy(status) || status_is_server_failure(status);
}

bool
http_is_refusal(int status)
{
	return status / 100 == 4 && !status_is_server_failure(status);
}

/* Whether the attempt failed in a way that leaves open if the server acted on it. */
static bool
server_may_have_acted(const TransferResult *result)
{
	return result->reply ? status_is_server_failure(result->reply->status) : result->was_sent;
}

static bool
is_worth_retrying(const HttpRequest *request, const TransferResult *result)
{
	if (result->end != TRANSFER_REPLIED && result->end != TRANSFER_BROKEN)
		return false;
	if (server_may_have_acted(result))
		return !request->at_most_once;
	return result->reply == NULL || status_is_busy(result->reply->status);
}

static bool
is_throttled(const HttpRequest *request, const HttpReply *reply)
{
	return reply &&
		   (status_is_busy(reply->status) || (request->means_busy && request->means_busy(reply)));
}

/* The pause before the next attempt, if the call has retries or patience left; else -1. */
static int64_t
next_backoff(Retries *retries, const HttpRequest *request, const HttpReply *reply)
{
	const HttpSettings *settings = request->settings;
	int64_t backoff = backoff_millis(retries->count);
	int64_t now = monotonic_micros();

	if (!is_throttled(request, reply))
		return retries->count - retries->patient_retries < settings->max_retries ? backoff : -1;
	if (retries->patience_ends_micros == 0)
		retries->patience_ends_micros = now + settings->throttle_millis * 1000;
	if (now >= retries->patience_ends_micros)
		return retries->count < settings->max_retries ? backoff : -1;
	retries->patient_retries++;
	return LESSER(backoff, (retries->patience_ends_micros - now) / 1000 + 1);
}

int64_t
retry_plan(Retries *retries, const HttpRequest *request, TransferResult *result,
		   int64_t deadline_micros)
{
	HttpReply *reply = result->reply;

	if (reply)
		reply->was_repeated = retries->may_have_acted |= reply->was_repeated;

	/* A gateway's 503, too, can hide a request that went through. */
	retries->may_have_acted |= server_may_have_acted(result) || (reply && reply->status == 503);

	if (request->reroute && (reply || result->end == TRANSFER_BROKEN) &&
		request->reroute(reply, !(request->at_most_once && server_may_have_acted(result)),
						 request->arg))
		return 0;

	bool is_wanted = reply && request->wants_retry && request->wants_retry(reply, request->arg);

	if (is_wanted && retries->free_retries < FREE_RETRIES)
	{
		retries->free_retries++;
		return 0;
	}
	if (!(is_wanted || is_worth_retrying(request, result)) || !INTERRUPTS_CAN_BE_PROCESSED())
		return -1;

	int64_t backoff = next_backoff(retries, request, reply);
	int64_t asked = reply ? retry_after_millis(reply) : 0;
	int64_t delay = GREATER(backoff, asked);

	if (backoff < 0 || monotonic_micros() + delay * 1000 >= deadline_micros)
		return -1;
	retries->count++;
	return delay;
}
