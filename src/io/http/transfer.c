/*
 * transfer.c
 *	  Running attempts at HTTP requests side by side, and timing them out.
 */
#include "postgres.h"

#include <signal.h>

#include "miscadmin.h"

#include "base/memory.h"
#include "io/http/transfer_impl.h"

#define MAX_IDLE_CONNECTIONS 64L

/* For a transfer that cannot be cancelled, because it cleans up after an error. */
#define CLEANUP_MILLIS 800L

/* Holds the process's connections. */
static CURLM *multi = NULL;

/* One error can call for many clean-ups, and they must not each wait for a dead server. */
static bool cleanup_has_timed_out = false;

static void
leave_multi(Transfer *transfer)
{
	if (transfer->is_running)
		curl_multi_remove_handle(multi, transfer->handle);
	transfer->is_running = false;
}

/* libcurl resolves names in threads, which must not inherit the server's signals. */
static sigset_t
block_signals(void)
{
	sigset_t all;
	sigset_t previous;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &previous);
	return previous;
}

static void
release_transfer(void *arg)
{
	Transfer *transfer = arg;

	if (transfer->runs_on_release && !cleanup_has_timed_out)
	{
		sigset_t signals = block_signals();

		curl_easy_setopt(transfer->handle, CURLOPT_TIMEOUT_MS, CLEANUP_MILLIS);
		cleanup_has_timed_out = curl_easy_perform(transfer->handle) == CURLE_OPERATION_TIMEDOUT;
		sigprocmask(SIG_SETMASK, &signals, NULL);
	}
	leave_multi(transfer);
	curl_easy_cleanup(transfer->handle);
	curl_slist_free_all(transfer->header_list);
	if (transfer->body_file)
		fclose(transfer->body_file);
	free(transfer->headers.data);
	free(transfer->body.data);
}

Transfer *
transfer_create(const HttpRequest *request)
{
	if (multi == NULL)
	{
		require_libcurl(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK);
		multi = curl_multi_init();
		require_libcurl(multi != NULL);
		curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, MAX_IDLE_CONNECTIONS);
	}

	Transfer *transfer = mem_new(Transfer);

	transfer->request = request;
	arena_on_release(release_transfer, transfer);
	transfer->handle = curl_easy_init();
	require_libcurl(transfer->handle != NULL);

	set_option(transfer, CURLOPT_PRIVATE, transfer);
	transfer_set_up_request(transfer);
	transfer_set_up_reply(transfer);
	return transfer;
}

void
transfer_start(Transfer *transfer, int64_t limit_micros)
{
	if (INTERRUPTS_CAN_BE_PROCESSED())
		cleanup_has_timed_out = false;
	else
		limit_micros = cleanup_has_timed_out ? 0 : LESSER(limit_micros, CLEANUP_MILLIS * 1000);

	transfer->micros_left = limit_micros;
	if (limit_micros <= 0)
	{
		transfer->stop = STOP_TIME_LIMIT;
		return;
	}
	require_libcurl(curl_multi_add_handle(multi, transfer->handle) == CURLM_OK);
	transfer->is_running = true;
}

bool
transfer_is_done(const Transfer *transfer)
{
	return !transfer->is_running;
}

void
transfer_run_on_release(Transfer *transfer, bool run)
{
	transfer->runs_on_release = run;
}

void
transfers_advance(int wait_millis)
{
	const CURLMsg *message;
	int count;

	if (wait_millis > 0)
		curl_multi_poll(multi, NULL, 0, wait_millis, NULL);

	sigset_t signals = block_signals();

	curl_multi_perform(multi, &count);
	sigprocmask(SIG_SETMASK, &signals, NULL);

	while ((message = curl_multi_info_read(multi, &count)) != NULL)
	{
		char *owner = NULL;

		curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &owner);
		((Transfer *) owner)->code = message->data.result;
		leave_multi((Transfer *) owner);
	}
}

void
transfer_count_wait(Transfer *transfer, int64_t micros)
{
	if (!transfer->is_running)
		return;

	const HttpSettings *settings = transfer->request->settings;
	bool is_connected = transfer_was_sent(transfer);
	curl_off_t uploaded = 0;

	curl_easy_getinfo(transfer->handle, CURLINFO_SIZE_UPLOAD_T, &uploaded);

	int64_t bytes_moved = is_connected + uploaded + transfer->body_position;

	transfer->silent_micros =
		bytes_moved == transfer->bytes_moved ? transfer->silent_micros + micros : 0;
	transfer->bytes_moved = bytes_moved;
	transfer->micros_left -= micros;
	if (transfer->micros_left <= 0)
		transfer->stop = STOP_TIME_LIMIT;
	else if (transfer->silent_micros / 1000 >=
			 (is_connected ? settings->request_timeout_millis : settings->connect_timeout_millis))
		transfer->stop = STOP_SILENCE;
	else
		return;
	cleanup_has_timed_out |= !INTERRUPTS_CAN_BE_PROCESSED();
	leave_multi(transfer);
}
