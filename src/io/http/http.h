/*
 * http.h
 *	  The one HTTP client.
 *
 * Connections are kept for the life of the process.  Every wait can be
 * cancelled, and moves all started calls along.  Only a caller follows redirects.
 * No message or log line shows a header, a body, or a URL's query.
 *
 * While interrupts are held, as when a transaction aborts, a call is not retried
 * and gets less than a second.  Once one has used that up, the rest fail at once.
 */
#ifndef PAIMON_HTTP_H
#define PAIMON_HTTP_H

#include "base/properties.h"

typedef struct HttpSettings
{
	int64_t connect_timeout_millis; /* option connect_timeout */
	int64_t request_timeout_millis; /* option request_timeout: the longest silence */
	int max_retries;				/* option max_retries */
	int64_t throttle_millis;   /* option throttle_timeout: retry a busy server at least so long */
	int max_requests;		   /* option max_requests: calls in flight at once */
	const char *ca_file;	   /* option ca_file, or NULL for the system's authorities */
	bool bypass_proxy;		   /* always so for a loopback address */
	int64_t time_limit_millis; /* for a call with all its retries; 0 for none */
} HttpSettings;

/* Reads those options.  The caller has checked their ranges, and who may name a file. */
extern HttpSettings http_settings_from(const Properties *options);

/* Who is waited for.  This names the wait event, and the peer in messages. */
typedef enum HttpPeer
{
	PEER_CATALOG,
	PEER_STORAGE,
	PEER_CREDENTIALS,
} HttpPeer;

typedef struct HttpReply
{
	int status;
	Properties headers; /* names in lower case */
	Bytes body;			/* followed by a NUL */
	bool was_repeated;	/* an earlier attempt may have been carried out */
	int64_t total_size; /* of the whole resource, if a range was asked for; -1 if not told */
} HttpReply;

typedef struct HttpRequest HttpRequest;

struct HttpRequest
{
	const HttpSettings *settings;
	HttpPeer peer;
	const char *method;
	const char *url;	/* sent as it is, so already escaped */
	Properties headers; /* a control character in one is FAIL_BAD_ARGUMENT */
	Bytes body;
	const char *body_path;	 /* a file of ours to send instead; the body gives only its length */
	bool negotiates;		 /* authenticates by SPNEGO, with the host's Kerberos credentials */
	int64_t max_reply_bytes; /* 0 for MAX_METADATA_BYTES; more is FAIL_LIMIT */

	/* A body that just ends with its connection, and so may be cut short, counts as broken. */
	bool needs_framing;

	/*
	 * A positive length asks for a range.  The body of a 200 or 206 is then
	 * that range, cut short only by the end of the resource, even from a
	 * server that knows no ranges.
	 */
	int64_t range_offset;
	int64_t range_length;

	/*
	 * 429, 503 and a failure to connect are retried.  So are 408, 500, 502,
	 * 504, a timeout and a broken connection, after which the server may have
	 * acted, unless this is set.
	 */
	bool at_most_once;

	/*
	 * Optional.  Called before each attempt with a copy of the request, to sign
	 * it: it may set headers and the URL, fail, and make requests of its own.
	 * The current arena lasts for that attempt only.
	 */
	void (*prepare)(HttpRequest *attempt, void *arg);

	/*
	 * Optional.  Sees every reply, and must not fail.  True asks for a retry
	 * that the rule above would not make, such as with new credentials; the
	 * first two are made at once, and are not counted against max_retries.
	 */
	bool (*wants_retry)(const HttpReply *reply, void *arg);

	/*
	 * Optional.  Sees every attempt first, without a reply if it broke, and must not
	 * fail.  True says that prepare() has another address to try, which is then done at
	 * once and is not counted as a retry.  may_repeat is false if at_most_once forbids it.
	 */
	bool (*reroute)(const HttpReply *reply, bool may_repeat, void *arg);
	void *arg;

	/* Optional.  Whether a reply that is retried says what 429 and 503 do, and deserves patience.
	 */
	bool (*means_busy)(const HttpReply *reply);

	/* Optional.  Set to true once an attempt has gone out, whatever came of it. */
	bool *was_sent;
};

/*
 * Returns the last reply, whatever its status.  If there was none, raises
 * FAIL_UNREACHABLE, and the server may or may not have acted.
 */
extern HttpReply *http_perform(const HttpRequest *request);

/*
 * The same in two steps.  The call waits its turn under max_requests, and is
 * abandoned when the current arena ends.  That arena holds the reply, and
 * whatever the request points to must last as long.
 */
typedef struct HttpCall HttpCall;

extern HttpCall *http_start(const HttpRequest *request);
extern HttpReply *http_wait(HttpCall *call);

/* Moves started calls along without waiting.  Cheap enough for every read. */
extern void http_advance(void);

/* Whether the status says that the server is busy or broken, and nothing of the request. */
extern bool http_is_outage(int status);

/* Whether the status says that the server did not act on the request. */
extern bool http_is_refusal(int status);

/* The id under which the server logged the request, or NULL. */
extern const char *http_request_id(const HttpReply *reply);

/* The time in a header such as last-modified, or 0. */
extern int64_t http_header_millis(const HttpReply *reply, const char *name);

/* Defines paimon_fdw.log_min_request_duration. */
extern void http_define_settings(void);

#endif /* PAIMON_HTTP_H */
