/*
 * transfer.c
 *	  One attempt at an HTTP request, by libcurl.
 *
 * An error must never unwind through libcurl, so the callbacks here use
 * malloc, and note what went wrong for transfer_result() to report.
 */
#include "postgres.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "miscadmin.h"
#include "storage/fd.h"

#include "base/bounds.h"
#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "io/http/transfer.h"
#include "io/uri.h"

#define MAX_HEADER_BYTES (128 * KIB)
#define MAX_ERROR_BODY_BYTES (1 * MIB) /* the rest is dropped */
#define MAX_IDLE_CONNECTIONS 64L
#define RECEIVE_BUFFER_BYTES (256 * KIB)

/* For a transfer that cannot be cancelled, because it cleans up after an error. */
#define CLEANUP_MILLIS 800L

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

/* Holds the process's connections. */
static CURLM *multi = NULL;

/* One error can call for many clean-ups, and they must not each wait for a dead server. */
static bool cleanup_has_timed_out = false;

/* Leaves the data terminated and padded. */
static bool
received_append(Received *received, const char *data, size_t length)
{
	if (received->data == NULL || length > received->capacity - received->length)
	{
		size_t capacity = GREATER(received->length + length, received->capacity * 2);
		char *grown = realloc(received->data, capacity + BUFFER_PADDING);

		if (grown == NULL)
			return false;
		received->data = grown;
		received->capacity = capacity;
	}
	memcpy(received->data + received->length, data, length);
	received->length += length;
	received->data[received->length] = '\0';
	return true;
}

static int
status_of(const Transfer *transfer)
{
	long status = 0;

	curl_easy_getinfo(transfer->handle, CURLINFO_RESPONSE_CODE, &status);
	return (int) status;
}

static int64_t
reply_limit(const HttpRequest *request)
{
	return request->max_reply_bytes > 0 ? request->max_reply_bytes : MAX_METADATA_BYTES;
}

static size_t
receive_header(char *line, size_t size, size_t length, void *arg)
{
	Transfer *transfer = arg;

	/* What came before was an interim reply, or a proxy's. */
	if (length > 5 && memcmp(line, "HTTP/", 5) == 0)
	{
		transfer->headers.length = 0;
		transfer->has_all_headers = false;
	}
	else if (length > 0 && (line[0] == '\r' || line[0] == '\n'))
		transfer->has_all_headers = status_of(transfer) >= 200;

	transfer->header_bytes += length;
	if (transfer->header_bytes > MAX_HEADER_BYTES)
		transfer->stop = STOP_TOO_LARGE;
	else if (!received_append(&transfer->headers, line, length))
		transfer->stop = STOP_OUT_OF_MEMORY;
	transfer->silent_micros = 0;
	return transfer->stop == STOP_NONE ? length : 0;
}

static size_t
receive_body(char *data, size_t size, size_t length, void *arg)
{
	Transfer *transfer = arg;
	const HttpRequest *request = transfer->request;
	int status = status_of(transfer);
	bool is_error = status >= 300;
	bool is_range = request->range_length > 0 && !is_error;

	/* The part of the body that is kept, counted from the start of this piece. */
	int64_t start =
		(is_range && status != 206 ? request->range_offset : 0) - transfer->body_position;
	int64_t end = start + (is_error	  ? MAX_ERROR_BODY_BYTES
						   : is_range ? request->range_length
									  : reply_limit(request));
	int64_t first = GREATER(start, 0);
	int64_t last = LESSER(end, (int64_t) length);

	transfer->body_position += (int64_t) length;
	if (first < last && !received_append(&transfer->body, data + first, last - first))
		transfer->stop = STOP_OUT_OF_MEMORY;
	else if (end < (int64_t) length)
		transfer->stop = is_error || is_range ? STOP_SATISFIED : STOP_TOO_LARGE;
	return transfer->stop == STOP_NONE ? length : 0;
}

/* libcurl sends a request again by itself if a reused connection dies, and tells only the trace. */
static int
trace_sending(CURL *handle, curl_infotype type, char *data, size_t length, void *arg)
{
	Transfer *transfer = arg;

	if (type == CURLINFO_HEADER_OUT &&
		bytes_start_with(bytes_of(data, length), bytes_of_string(transfer->request->method)))
		transfer->times_sent++;
	return 0;
}

/* PostgreSQL must be told of each socket, since it limits the descriptors of a backend. */
static curl_socket_t
open_socket(void *arg, curlsocktype purpose, struct curl_sockaddr *address)
{
	if (!AcquireExternalFD())
		return CURL_SOCKET_BAD;

	curl_socket_t descriptor = socket(address->family, address->socktype, address->protocol);

	if (descriptor == CURL_SOCKET_BAD)
		ReleaseExternalFD();
	else
		fcntl(descriptor, F_SETFD, FD_CLOEXEC);
	return descriptor;
}

static int
close_socket(void *arg, curl_socket_t descriptor)
{
	ReleaseExternalFD();
	return close(descriptor);
}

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

static void
require_libcurl(bool succeeded)
{
	if (!succeeded)
		fail(FAIL_IO, "libcurl could not set up a request");
}

#define set_option(transfer, option, value) \
	require_libcurl(curl_easy_setopt((transfer)->handle, option, value) == CURLE_OK)

static void
add_header_line(Transfer *transfer, const char *line)
{
	struct curl_slist *longer = curl_slist_append(transfer->header_list, line);

	require_libcurl(longer != NULL);
	transfer->header_list = longer;
}

static void
add_header(Transfer *transfer, const char *name, const char *value)
{
	bool is_valid = name[0] != '\0';

	for (const char *c = name; *c; c++)
		is_valid &= ascii_is_letter(*c) || ascii_is_digit(*c) || strchr("!#$%&'*+-.^_`|~", *c);
	for (const char *c = value; *c; c++)
		is_valid &= ((uint8_t) *c >= ' ' && *c != 0x7f) || *c == '\t';
	if (!is_valid)
		fail_with(FAIL_BAD_ARGUMENT,
				  "Its name is malformed, or its value holds a control character.", NULL,
				  "invalid HTTP header \"%s\"", name);

	/* To libcurl, "name;" is an empty header and "name:" is none. */
	add_header_line(transfer, string_format(value[0] ? "%s: %s" : "%s;%s", name, value));
}

static void
set_headers(Transfer *transfer)
{
	const HttpRequest *request = transfer->request;
	bool has_content_type = false;

	for (int i = 0; i < request->headers.count; i++)
	{
		const Property *header = &request->headers.items[i];

		add_header(transfer, header->key, header->value);
		has_content_type |= string_equal_any_case(header->key, "content-type");
	}
	if (request->range_length > 0)
		add_header(transfer, "Range",
				   string_format("bytes=%" PRId64 "-%" PRId64, request->range_offset,
								 request->range_offset + request->range_length - 1));
	if (!has_content_type)
		add_header_line(transfer, "Content-Type:");
	add_header_line(transfer, "Expect:");
	set_option(transfer, CURLOPT_HTTPHEADER, transfer->header_list);
	set_option(transfer, CURLOPT_USERAGENT, "paimon_fdw");
}

/* libcurl reads and rewinds the file by itself. */
static void
set_body_file(Transfer *transfer)
{
	const HttpRequest *request = transfer->request;

	transfer->body_file = fopen(request->body_path, "rbe");
	if (transfer->body_file == NULL)
		fail(FAIL_IO, "could not open temporary file \"%s\": %s", request->body_path,
			 strerror(errno));
	set_option(transfer, CURLOPT_UPLOAD, 1L);
	set_option(transfer, CURLOPT_READDATA, transfer->body_file);
	set_option(transfer, CURLOPT_INFILESIZE_LARGE, (curl_off_t) request->body.length);
}

static void
set_method(Transfer *transfer)
{
	const HttpRequest *request = transfer->request;

	if (string_equal(request->method, "HEAD"))
		set_option(transfer, CURLOPT_NOBODY, 1L);
	else if (!string_equal(request->method, "GET"))
	{
		set_option(transfer, CURLOPT_CUSTOMREQUEST, request->method);
		set_option(transfer, CURLOPT_DEBUGFUNCTION, trace_sending);
		set_option(transfer, CURLOPT_DEBUGDATA, transfer);
		set_option(transfer, CURLOPT_VERBOSE, 1L);
		if (request->body_path)
			set_body_file(transfer);
		else if (request->body.length > 0 || !string_equal(request->method, "DELETE"))
		{
			set_option(transfer, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t) request->body.length);
			set_option(transfer, CURLOPT_POSTFIELDS,
					   request->body.length > 0 ? (const char *) request->body.data : "");
		}
	}
}

static void
set_connection(Transfer *transfer)
{
	const HttpRequest *request = transfer->request;
	const HttpSettings *settings = request->settings;

	set_option(transfer, CURLOPT_URL, request->url);
	set_option(transfer, CURLOPT_PATH_AS_IS, 1L);
#if LIBCURL_VERSION_NUM >= 0x075500
	set_option(transfer, CURLOPT_PROTOCOLS_STR, "http,https");
#else
	set_option(transfer, CURLOPT_PROTOCOLS, (long) (CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
#if LIBCURL_VERSION_NUM >= 0x075700
	/* Without this, a cancellation would wait for the name resolver. */
	set_option(transfer, CURLOPT_QUICK_EXIT, 1L);
#endif
	set_option(transfer, CURLOPT_HTTP_VERSION, (long) CURL_HTTP_VERSION_1_1);
	set_option(transfer, CURLOPT_NOSIGNAL, 1L);
	set_option(transfer, CURLOPT_TCP_KEEPALIVE, 1L);
	set_option(transfer, CURLOPT_OPENSOCKETFUNCTION, open_socket);
	set_option(transfer, CURLOPT_CLOSESOCKETFUNCTION, close_socket);

	/* libcurl resends only on a reused connection, so use a new one, and close it after. */
	set_option(transfer, CURLOPT_FRESH_CONNECT, (long) request->at_most_once);
	set_option(transfer, CURLOPT_FORBID_REUSE, (long) request->at_most_once);

	if (request->negotiates)
	{
		if (curl_easy_setopt(transfer->handle, CURLOPT_HTTPAUTH, (long) CURLAUTH_NEGOTIATE) !=
			CURLE_OK)
			fail(FAIL_UNSUPPORTED, "this server's libcurl does not support Kerberos");
		set_option(transfer, CURLOPT_USERPWD, ":");
	}
	if (settings->bypass_proxy || url_is_loopback(request->url))
		set_option(transfer, CURLOPT_PROXY, "");
	if (settings->ca_file)
	{
		set_option(transfer, CURLOPT_CAINFO, settings->ca_file);

		/* Not every TLS library knows of a directory to leave out. */
		curl_easy_setopt(transfer->handle, CURLOPT_CAPATH, NULL);
	}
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
	set_option(transfer, CURLOPT_ERRORBUFFER, transfer->error);
	set_option(transfer, CURLOPT_HEADERFUNCTION, receive_header);
	set_option(transfer, CURLOPT_HEADERDATA, transfer);
	set_option(transfer, CURLOPT_WRITEFUNCTION, receive_body);
	set_option(transfer, CURLOPT_WRITEDATA, transfer);
	if (request->range_length >= RECEIVE_BUFFER_BYTES)
		set_option(transfer, CURLOPT_BUFFERSIZE, (long) RECEIVE_BUFFER_BYTES);
	set_connection(transfer);
	set_method(transfer);
	set_headers(transfer);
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

static bool
was_sent(const Transfer *transfer)
{
	long size = 0;

	curl_easy_getinfo(transfer->handle, CURLINFO_REQUEST_SIZE, &size);
	return size > 0 || transfer->times_sent > 0;
}

void
transfer_count_wait(Transfer *transfer, int64_t micros)
{
	if (!transfer->is_running)
		return;

	const HttpSettings *settings = transfer->request->settings;
	bool is_connected = was_sent(transfer);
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

static Properties
parse_headers(const char *text)
{
	StringList lines = string_split(text, '\n');
	Properties headers = {0};

	/* The first line is the status. */
	for (int i = 1; i < lines.count; i++)
	{
		const char *colon = strchr(lines.items[i], ':');

		if (colon == NULL)
			continue;

		char *name = string_lower(lines.items[i]);

		name[colon - lines.items[i]] = '\0';
		*array_push(headers.items, headers.count) = (Property){name, string_trim(colon + 1)};
	}
	return headers;
}

static bool
body_has_known_end(const HttpReply *reply)
{
	return properties_get(&reply->headers, "content-length", NULL) ||
		   strstr(string_lower(properties_get(&reply->headers, "transfer-encoding", "")),
				  "chunked");
}

/* Sets the total size; false if the body is not the range that was asked for. */
static bool
check_range(const Transfer *transfer, HttpReply *reply)
{
	const HttpRequest *request = transfer->request;

	if (reply->status == 206)
	{
		const char *text = properties_get(&reply->headers, "content-range", "");
		const char *total = strrchr(text, '/');

		if (!string_after(text, string_format("bytes %" PRId64 "-", request->range_offset)) ||
			total == NULL || !text_parse_integer(total + 1, &reply->total_size) ||
			reply->total_size < request->range_offset)
			return false;
	}
	else if (!text_parse_integer(properties_get(&reply->headers, "content-length", ""),
								 &reply->total_size) ||
			 reply->total_size < 0)
	{
		if (transfer->stop == STOP_NONE && body_has_known_end(reply))
			reply->total_size = transfer->body_position;
		else
			reply->total_size = -1;
		return true;
	}

	int64_t available = GREATER(reply->total_size - request->range_offset, 0);

	return (int64_t) reply->body.length == LESSER(request->range_length, available);
}

/* libcurl has limits of its own, such as on the length of one header. */
static bool
is_too_large_for_libcurl(CURLcode code)
{
#if LIBCURL_VERSION_NUM >= 0x080600
	if (code == CURLE_TOO_LARGE)
		return true;
#endif
	return code == CURLE_OUT_OF_MEMORY;
}

/* Fills in the result of a transfer that ended without a reply. */
static void
explain_failure(const Transfer *transfer, TransferResult *result)
{
	const HttpSettings *settings = transfer->request->settings;
	CURLcode code = transfer->code;

	if (transfer->stop == STOP_TOO_LARGE)
	{
		result->end = TRANSFER_TOO_LARGE;
		result->problem =
			string_format("The limits are %" PRId64 " bytes, and %" PRId64 " bytes of headers.",
						  reply_limit(transfer->request), MAX_HEADER_BYTES);
	}
	else if (transfer->stop == STOP_OUT_OF_MEMORY || is_too_large_for_libcurl(code))
	{
		result->end = TRANSFER_TOO_LARGE;
		result->problem = "There is not enough memory for it.";
	}
	else if (transfer->stop == STOP_TIME_LIMIT)
	{
		result->end = TRANSFER_HOPELESS;
		result->problem = "The time for the request ran out.";
	}
	else if (transfer->stop == STOP_SILENCE)
	{
		result->problem = string_format("The request timed out after %" PRId64 " ms of silence.",
										result->was_sent ? settings->request_timeout_millis
														 : settings->connect_timeout_millis);
		result->hint = string_format("Option \"%s_timeout\" sets how long to wait.",
									 result->was_sent ? "request" : "connect");
	}
	else
	{
		result->problem =
			string_format("%s.", transfer->error[0] ? transfer->error : curl_easy_strerror(code));
		if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
			result->hint = "Option \"ca_file\" names the certificate authorities to trust.";
		if (result->hint || code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL)
			result->end = TRANSFER_HOPELESS;
	}
}

TransferResult
transfer_result(Transfer *transfer)
{
	TransferResult result = {.end = TRANSFER_BROKEN, .was_sent = was_sent(transfer)};
	HttpReply *reply = mem_new(HttpReply);

	if (transfer->stop != STOP_SATISFIED &&
		(transfer->stop != STOP_NONE || transfer->code != CURLE_OK))
		explain_failure(transfer, &result);
	else if (!transfer->has_all_headers)
		result.problem = "The reply ended within its headers.";
	else
	{
		require_libcurl(received_append(&transfer->body, "", 0));
		*reply = (HttpReply){
			.status = status_of(transfer),
			.headers = parse_headers(transfer->headers.data),
			.body = bytes_of(transfer->body.data, transfer->body.length),
			.was_repeated = transfer->times_sent > 1,
			.total_size = -1,
		};
		if (transfer->request->range_length > 0 && reply->status < 300 &&
			!check_range(transfer, reply))
			result.problem = "The reply does not hold the range of bytes that was asked for.";
		else if (transfer->request->needs_framing && reply->status == 200 &&
				 !body_has_known_end(reply))
			result.problem = "The reply does not say where it ends.";
		else
			result = (TransferResult){.end = TRANSFER_REPLIED, .reply = reply, .was_sent = true};
	}

	/* The reply may be kept for long, and the handle has large buffers. */
	curl_easy_cleanup(transfer->handle);
	transfer->handle = NULL;
	return result;
}

int64_t
http_date_seconds(const char *text)
{
	return curl_getdate(text, NULL);
}
