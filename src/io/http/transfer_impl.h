/*
 * transfer_impl.h
 *	  A transfer's state.  For the transfer*.c files only.
 *
 * An error must never unwind through libcurl, so its callbacks use malloc, and
 * note what went wrong for transfer_result() to report.
 */
#ifndef PAIMON_TRANSFER_IMPL_H
#define PAIMON_TRANSFER_IMPL_H

#include <curl/curl.h>

#include "base/error.h"
#include "io/http/transfer.h"

typedef struct Received
{
	char *data; /* from malloc */
	size_t length;
	size_t capacity;
} Received;

/* Why we, and not libcurl, ended a transfer. */
typedef enum Stop
{
	STOP_NONE,
	STOP_SATISFIED, /* all that was wanted has come */
	STOP_TOO_LARGE,
	STOP_OUT_OF_MEMORY,
	STOP_SILENCE,
	STOP_TIME_LIMIT,
} Stop;

struct Transfer
{
	const HttpRequest *request;
	CURL *handle;
	struct curl_slist *header_list;
	bool is_running;
	bool runs_on_release;
	FILE *body_file;

	Received headers;
	size_t header_bytes; /* counts interim replies too */
	bool has_all_headers;
	Received body;
	int64_t body_position; /* counts dropped bytes too */
	int times_sent;		   /* counted for methods that change something */

	int64_t bytes_moved;
	int64_t silent_micros;
	int64_t micros_left;
	CURLcode code;
	Stop stop;
	char error[CURL_ERROR_SIZE];
};

static inline void
require_libcurl(bool succeeded)
{
	if (!succeeded)
		fail(FAIL_IO, "libcurl could not set up a request");
}

#define set_option(transfer, option, value) \
	require_libcurl(curl_easy_setopt((transfer)->handle, option, value) == CURLE_OK)

/* In transfer_request.c. */
extern void transfer_set_up_request(Transfer *transfer);
extern bool transfer_was_sent(const Transfer *transfer);

/* In transfer_reply.c. */
extern void transfer_set_up_reply(Transfer *transfer);

#endif /* PAIMON_TRANSFER_IMPL_H */
