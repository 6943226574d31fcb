/*
 * hdfs_request.c
 *	  One WebHDFS operation, with its redirect and fail-over.
 *
 * A name node answers a read or write of data with a redirect to a data node, and
 * puts in it whatever token that node needs.  So the redirect is followed as it is,
 * and nothing of ours is added.  HttpFS redirects a write to itself, and only then
 * does Kerberos authenticate again.  A retry starts over at the name node.
 */
#include "io/hdfs/hdfs_request.h"

#include "base/buffer.h"
#include "base/error.h"
#include "io/hdfs/hdfs_addresses.h"
#include "io/http/redact.h"

/* The address that answered last, for each of a few clusters.  It is only a hint. */
static int *
active_node(const HdfsCluster *cluster)
{
	static int nodes[31];
	unsigned hash = 0;

	for (const char *c = cluster->addresses.items[0]; *c; c++)
		hash = hash * 33 + (uint8_t) *c;
	return &nodes[hash % COUNT_OF(nodes)];
}

static void
add_parameter(ByteBuffer *url, const char *name, const char *value)
{
	if (value)
		buffer_append_format(url, "%s=%s&", name, percent_encode(value));
}

static const char *
name_node_url(const HdfsRequest *request)
{
	const HttpRequest *http = &request->http;
	const char *path =
		request->choose_path ? request->choose_path(request->arg) : request->location->uri.path;
	ByteBuffer url = {0};

	buffer_append_format(&url, "%s%s%s?", request->cluster.addresses.items[request->node],
						 WEBHDFS_ROOT, percent_encode_path(path));
	for (int i = 0; i < request->query.count; i++)
		add_parameter(&url, request->query.items[i].key, request->query.items[i].value);
	if (http->range_length > 0)
		buffer_append_format(&url, "offset=%" PRId64 "&length=%" PRId64 "&", http->range_offset,
							 http->range_length);
	add_parameter(&url, "user.name", request->cluster.user);
	add_parameter(&url, "delegation", request->cluster.delegation_token);
	url.length--;
	return buffer_string(&url);
}

static void
prepare_attempt(HttpRequest *attempt, void *arg)
{
	HdfsRequest *request = arg;
	const char *address = request->cluster.addresses.items[request->node];

	request->is_redirected = request->redirect != NULL;
	attempt->url = request->is_redirected ? request->redirect : name_node_url(request);
	request->redirect = NULL;
	attempt->negotiates =
		request->cluster.uses_kerberos && string_after(attempt->url, uri_join(address, "")) != NULL;

	/* The range is in the URL. */
	attempt->range_offset = attempt->range_length = 0;
	if (!request->is_redirected)
	{
		attempt->body = (Bytes){0};
		attempt->body_path = NULL;
	}
	else if (!string_equal(attempt->method, "GET"))
	{
		properties_set(&attempt->headers, "content-type", "application/octet-stream");

		/* This keeps libcurl from sending it twice, and leaves our own retries as they are. */
		attempt->at_most_once = true;
	}
}

bool
hdfs_threw(const HttpReply *reply, const char *exception)
{
	const char *body = (const char *) reply->body.data;
	size_t length = strlen(exception);

	if (reply->status < 400)
		return false;

	/* This must not fail, so it parses nothing.  Within a message, a closing quote is escaped. */
	for (const char *at = body; (at = strstr(at, exception)) != NULL; at++)
	{
		if (at > body && at[-1] == '"' && at[length] == '"')
			return true;
	}
	return false;
}

bool
hdfs_is_absent(const HttpReply *reply)
{
	return hdfs_threw(reply, "FileNotFoundException");
}

/* What a cluster says during a fail-over or a start. */
static bool
is_not_ready(const HttpReply *reply)
{
	return hdfs_threw(reply, "StandbyException") || hdfs_threw(reply, "RetriableException") ||
		   hdfs_threw(reply, "SafeModeException");
}

static bool
wants_retry(const HttpReply *reply, void *arg)
{
	/* A data node reports its own troubles so, and the name node may choose another. */
	return is_not_ready(reply) ||
		   (((HdfsRequest *) arg)->is_redirected && hdfs_threw(reply, "IOException"));
}

/* The target of a redirect, unless it is no WebHDFS URL or would give up TLS. */
static const char *
redirect_of(const HdfsRequest *request, const HttpReply *reply)
{
	const char *operation = properties_get(&request->query, "op", NULL);
	const char *target = properties_get(&reply->headers, "location", "");
	const char *host = string_after(target, "https://");

	if (host == NULL && string_after(request->cluster.addresses.items[request->node], "http://"))
		host = string_after(target, "http://");
	if (reply->status != 307 || host == NULL || host[strcspn(host, "/?#@\\")] != '/' ||
		!(string_equal(operation, "OPEN") || string_equal(operation, "CREATE")))
		return NULL;

	const char *root = strstr(host, "/webhdfs/");

	return root && root < host + strcspn(host, "?#") ? target : NULL;
}

/* Moves on to the next address.  False once all have been tried, so that a pause follows. */
static bool
fail_over(HdfsRequest *request)
{
	int count = request->cluster.addresses.count;
	bool is_round_over = ++request->nodes_tried >= count;

	request->node = (request->node + 1) % count;
	if (!is_round_over)
		return true;

	/* A round's last reply decides how long to go on, and a standby is worth waiting for. */
	if (request->standby >= 0)
		request->node = (request->standby + 1) % count;
	request->nodes_tried = 0;
	request->standby = -1;
	return false;
}

static bool
reroute(const HttpReply *reply, bool may_repeat, void *arg)
{
	HdfsRequest *request = arg;

	if (request->is_redirected)
		return false;
	if (reply && hdfs_threw(reply, "StandbyException"))
	{
		request->standby = request->node;
		return fail_over(request);
	}
	if (reply == NULL || reply->status == 502 || reply->status == 503 || reply->status == 504)
		return fail_over(request) && may_repeat;

	Arena *outer = arena_switch(request->arena);

	request->redirect = string_copy(redirect_of(request, reply));
	arena_switch(outer);
	request->nodes_tried = 0;
	*active_node(&request->cluster) = request->node;
	return request->redirect != NULL;
}

HdfsRequest *
hdfs_request_create(const Location *location, const char *method, const char *operation)
{
	HdfsRequest *request = mem_new(HdfsRequest);

	request->http = (HttpRequest){
		.settings = &location->io->http,
		.peer = PEER_STORAGE,
		.method = method,
		.needs_framing = true,
		.prepare = prepare_attempt,
		.reroute = reroute,
		.wants_retry = wants_retry,
		.means_busy = is_not_ready,
		.arg = request,
	};
	request->location = location;
	request->cluster = hdfs_cluster_of(location);
	request->arena = arena_current();
	request->node = *active_node(&request->cluster) % request->cluster.addresses.count;
	request->standby = -1;
	properties_set(&request->query, "op", operation);
	return request;
}

/* Cuts the text off at a token, be it ours or one that a name node made for a data node. */
static const char *
without_tokens(const HdfsRequest *request, const char *words)
{
	const char *token = request->cluster.delegation_token;
	const char *secrets[] = {token, token ? percent_encode(token) : NULL};
	const char *parameter = strstr(words, "delegation=");

	if (parameter)
		words = string_format("%.*sdelegation=***", (int) (parameter - words), words);
	return redact_secrets(words, (StringList){secrets, COUNT_OF(secrets)});
}

static const char *
describe_reply(const HdfsRequest *request, const HttpReply *reply)
{
	const char *problem;
	const Json *document = json_try_parse(reply->body, &problem);
	const Json *thrown =
		json_holds_object(document) ? json_member(document, "RemoteException") : NULL;

	if (json_holds_object(thrown) && json_holds_string(json_member(thrown, "exception")) &&
		json_holds_string(json_member(thrown, "message")))
	{
		/* A stack trace may follow the first line. */
		const char *message = json_get_string(thrown, "message", "");

		return without_tokens(request, string_format("HDFS answered with %s: %.*s",
													 json_get_string(thrown, "exception", ""),
													 (int) strcspn(message, "\n"), message));
	}
	if (reply->status / 100 == 3)
		return "The server answered with a redirect that leads to no data node, or gives up TLS.";
	return string_format("The server's reply, with status %d, is not one of WebHDFS.",
						 reply->status);
}

static const char *
hint_for(const HdfsRequest *request, const HttpReply *reply, FailureKind kind)
{
	const HdfsCluster *cluster = &request->cluster;

	if (hdfs_threw(reply, "StandbyException"))
		return "List every name node in option \"" HDFS_ADDRESSES_OPTION "\".";
	if (kind == FAIL_UNAUTHENTICATED && cluster->uses_kerberos)
		return "Check the Kerberos credentials of the user that runs PostgreSQL.";
	if (cluster->delegation_token || cluster->uses_kerberos)
		return NULL;
	if (kind == FAIL_UNAUTHENTICATED)
		return "Set option \"hdfs_user\", or set \"hdfs_authentication\" to \"kerberos\".";
	if (kind == FAIL_FORBIDDEN && !cluster->user)
		return "Option \"hdfs_user\" names the user to act as.";
	return NULL;
}

void
hdfs_fail(const HdfsRequest *request, const HttpReply *reply, const char *action)
{
	bool is_write = !string_equal(request->http.method, "GET");
	FailureKind kind = FAIL_IO;

	/* A refusal says that nothing was changed, which an earlier attempt may belie. */
	if (is_write && reply->was_repeated)
		kind = FAIL_IO;
	else if (reply->status == 401 || hdfs_threw(reply, "InvalidToken") ||
			 hdfs_threw(reply, "SecurityException"))
		kind = FAIL_UNAUTHENTICATED;
	else if (hdfs_threw(reply, "AccessControlException") ||
			 hdfs_threw(reply, "AuthorizationException"))
		kind = FAIL_FORBIDDEN;
	else if (is_write && http_is_refusal(reply->status))
		kind = FAIL_REFUSED;
	fail_with(kind, describe_reply(request, reply), hint_for(request, reply, kind),
			  "could not %s \"%s\"", action, request->location->text);
}

static const Json *
document_of(const HdfsRequest *request, const HttpReply *reply, const char *member,
			const char *action)
{
	const char *problem;
	const Json *document = reply->status == 200 ? json_try_parse(reply->body, &problem) : NULL;

	if (!json_holds_object(document) || json_member(document, member) == NULL)
		hdfs_fail(request, reply, action);
	return document;
}

const Json *
hdfs_result(const HdfsRequest *request, const HttpReply *reply, const char *member,
			const char *action)
{
	return json_member(document_of(request, reply, member, action), member);
}

bool
hdfs_verdict(const HdfsRequest *request, const HttpReply *reply, const char *action)
{
	return json_get_boolean(document_of(request, reply, "boolean", action), "boolean", false);
}
