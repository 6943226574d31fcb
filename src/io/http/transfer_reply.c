/*
 * transfer_reply.c
 *	  Collecting what libcurl receives, and judging whether it is a whole reply.
 */
#include <stdlib.h>

#include "base/bounds.h"
#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"
#include "io/http/transfer_impl.h"

#define MAX_HEADER_BYTES (128 * KIB)
#define MAX_ERROR_BODY_BYTES (1 * MIB) /* the rest is dropped */
#define RECEIVE_BUFFER_BYTES (256 * KIB)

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

void
transfer_set_up_reply(Transfer *transfer)
{
	set_option(transfer, CURLOPT_ERRORBUFFER, transfer->error);
	set_option(transfer, CURLOPT_HEADERFUNCTION, receive_header);
	set_option(transfer, CURLOPT_HEADERDATA, transfer);
	set_option(transfer, CURLOPT_WRITEFUNCTION, receive_body);
	set_option(transfer, CURLOPT_WRITEDATA, transfer);
	if (transfer->request->range_length >= RECEIVE_BUFFER_BYTES)
		set_option(transfer, CURLOPT_BUFFERSIZE, (long) RECEIVE_BUFFER_BYTES);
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
	TransferResult result = {.end = TRANSFER_BROKEN, .was_sent = transfer_was_sent(transfer)};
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
