/*
 * transfer_request.c
 *	  Telling libcurl what to send, and how to connect.
 */
#include "postgres.h"

#include <fcntl.h>
#include <unistd.h>

#include "storage/fd.h"

#include "base/text.h"
#include "io/http/transfer_impl.h"
#include "io/uri.h"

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

void
transfer_set_up_request(Transfer *transfer)
{
	set_connection(transfer);
	set_method(transfer);
	set_headers(transfer);
}

bool
transfer_was_sent(const Transfer *transfer)
{
	long size = 0;

	curl_easy_getinfo(transfer->handle, CURLINFO_REQUEST_SIZE, &size);
	return size > 0 || transfer->times_sent > 0;
}
