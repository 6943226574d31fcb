/*
 * rest_client.c
 *	  Calls to a REST catalog: addresses, errors and paging.
 *
 * A body that is not one of the protocol's errors is never quoted: it may come
 * from a proxy, and echo the request's headers.
 */
#include "catalog/rest/rest_client.h"

#include "base/buffer.h"
#include "base/calendar.h"
#include "base/memory.h"
#include "base/random.h"
#include "catalog/known_options.h"
#include "io/http/paging.h"
#include "io/http/redact.h"
#include "io/uri.h"

/* A call in progress. */
typedef struct Exchange
{
	const RestAuth *auth;
	DlfRequest request;
	bool reload_keys;
} Exchange;

static StringList
full_path(const Catalog *catalog, StringList rest)
{
	const char *prefix = properties_get(&catalog->config.options, "prefix", NULL);
	StringList path = {0};

	string_list_add(&path, "v1");
	if (prefix && !string_equal(rest.items[0], "config"))
		string_list_add(&path, prefix);
	for (int i = 0; i < rest.count; i++)
		string_list_add(&path, rest.items[i]);
	return path;
}

static const char *
format_url(Uri base, const Exchange *exchange)
{
	char *(*escape)(const char *) =
		exchange->auth->scheme == AUTH_DLF_DEFAULT ? dlf_escape : percent_encode;
	const DlfRequest *request = &exchange->request;
	ByteBuffer url = {0};

	buffer_append_string(&url, uri_format(base));
	if (url.data[url.length - 1] == '/')
		url.length--;
	for (int i = 0; i < request->path.count; i++)
		buffer_append_format(&url, "/%s", escape(request->path.items[i]));
	for (int i = 0; i < request->query.count; i++)
		buffer_append_format(&url, "%c%s=%s", i == 0 ? '?' : '&', request->query.items[i].key,
							 escape(request->query.items[i].value));
	return buffer_string(&url);
}

static Properties
plain_headers(const Properties *options, const RestCall *call)
{
	Properties headers = {0};

	for (int i = 0; i < options->count; i++)
	{
		const char *name = string_after(options->items[i].key, HEADER_PREFIX);

		if (name)
			properties_set(&headers, name, options->items[i].value);
	}
	properties_set(&headers, "accept", "application/json");
	properties_set(&headers, "content-type", call->body ? "application/json" : NULL);
	return headers;
}

static void
sign_attempt(HttpRequest *attempt, void *arg)
{
	const Exchange *exchange = arg;
	DlfRequest request = exchange->request;

	request.millis = clock_millis();
	request.nonce = random_uuid();

	Properties headers = rest_auth_headers(exchange->auth, &request, exchange->reload_keys);

	for (int i = 0; i < headers.count; i++)
		properties_set(&attempt->headers, headers.items[i].key, headers.items[i].value);
}

/* Keys that we load ourselves may have been replaced before their time. */
static bool
wants_fresh_keys(const HttpReply *reply, void *arg)
{
	Exchange *exchange = arg;

	if (reply->status != 401 || exchange->auth->source == KEYS_FROM_MAPPING ||
		exchange->reload_keys)
		return false;
	exchange->reload_keys = true;
	return true;
}

static const char *
describe_refusal(const RestAuth *auth, const HttpReply *http, int code, const char *words)
{
	StringList secrets = rest_auth_secrets(auth);
	const char *id = http_request_id(http);

	return string_format("The catalog answered %d%s%s", code,
						 id ? string_format(" to request %s", redact_secrets(id, secrets)) : "",
						 words ? string_format(": %s", redact_secrets(words, secrets)) : ".");
}

static const char *
text_member(const Json *object, const char *key)
{
	const Json *member = json_member(object, key);

	return json_holds_string(member) && json_as_string(member)[0] != '\0' ? json_as_string(member)
																		  : NULL;
}

static RestReply
read_reply(const RestCatalog *rest, const RestCall *call, const HttpReply *http)
{
	const char *problem;
	const Json *json = json_try_parse(http->body, &problem);
	RestReply reply = {.code = http->status, .was_repeated = http->was_repeated};

	if (!json_holds_object(json))
		json = NULL;
	if (http->status >= 200 && http->status < 300)
	{
		if (!json && (!call->method || http->body.length > 0))
			fail_with(FAIL_IO, describe_refusal(&rest->auth, http, http->status, NULL),
					  string_format(
						  "Check that option \"uri\" of server \"%s\" names a Paimon REST catalog.",
						  rest->base.config.policy.server),
					  "could not %s: the catalog's reply is not a JSON object", call->action);
		reply.code = 200;
		reply.json = json;
		return reply;
	}

	const Json *code = json_member(json, "code");
	const char *subject = text_member(json, "resourceType");

	if (json_holds_integer(code) && json_as_integer(code) >= 400 && json_as_integer(code) < 600)
		reply.code = (int) json_as_integer(code);
	reply.subject = subject ? string_lower(subject) : NULL;
	reply.is_protocol_error =
		json_holds_integer(code) || string_list_find(json_keys(json), "resourceType") >= 0;
	reply.detail = describe_refusal(&rest->auth, http, reply.code, text_member(json, "message"));
	return reply;
}

RestReply
rest_try(Catalog *catalog, const RestCall *call)
{
	const RestCatalog *rest = (const RestCatalog *) catalog;
	Uri base = catalog_address(&catalog->config);
	Exchange exchange = {
		.auth = &rest->auth,
		.request.method = call->method ? call->method : "GET",
		.request.host = base.authority,
		.request.path = full_path(catalog, call->path),
		.request.query = call->query,
		.request.body = bytes_of_string(call->body ? json_format(call->body) : ""),
	};
	HttpRequest request = {
		.settings = file_io_http_settings(catalog->io),
		.peer = PEER_CATALOG,
		.method = exchange.request.method,
		.url = format_url(base, &exchange),
		.headers = plain_headers(&catalog->config.options, call),
		.body = exchange.request.body,
		.at_most_once = call->at_most_once,
		.prepare = sign_attempt,
		.wants_retry = wants_fresh_keys,
		.arg = &exchange,
	};
	ErrorScope scope;

	error_scope_enter(&scope, "REST catalog of server", catalog->config.policy.server);

	const HttpReply *http = http_perform(&request);

	error_scope_leave(&scope);
	return read_reply(rest, call, http);
}

const Json *
rest_expect(Catalog *catalog, const RestCall *call, RestReply reply)
{
	const CatalogConfig *config = &catalog->config;
	FailureKind kind = FAIL_IO;
	const char *hint = NULL;

	if (reply.code == 200)
		return reply.json;
	if (reply.code == 400)
		kind = FAIL_BAD_ARGUMENT;
	else if (reply.code == 401)
	{
		kind = FAIL_UNAUTHENTICATED;
		hint = string_format("Check the user mapping of role \"%s\" for server \"%s\".",
							 config->role, config->policy.server);
	}
	else if (reply.code == 403)
	{
		kind = FAIL_FORBIDDEN;
		hint = "Ask the catalog's administrator for the permission.";
	}
	else if (rest_reply_names_missing(reply))
		kind = FAIL_NOT_FOUND;
	else if (reply.code == 409)
		kind = FAIL_EXISTS;
	else if (reply.code == 501)
		kind = FAIL_UNSUPPORTED;
	else if (reply.code == 404 || reply.code < 400)
		hint = string_format("Check options \"uri\" and \"warehouse\" of server \"%s\".",
							 config->policy.server);
	if (kind == FAIL_IO && call->at_most_once && rest_reply_is_refusal(reply))
		kind = FAIL_REFUSED;
	fail_with(kind, reply.detail, hint, "could not %s", call->action);
}

void
rest_call_add_pattern(RestCall *call, const char *parameter, const char *prefix)
{
	/* Servers differ on how other characters are escaped, and on whether "_" is a wildcard. */
	int safe = 0;

	while (ascii_is_letter(prefix[safe]) || ascii_is_digit(prefix[safe]) || prefix[safe] == '_' ||
		   prefix[safe] == '-' || prefix[safe] == '.')
		safe++;
	if (safe > 0)
		properties_set(&call->query, parameter, string_format("%.*s%%", safe, prefix));
}

const char *
rest_object_name(TableName name)
{
	return name.branch ? string_format("%s$branch_%s", name.table, name.branch) : name.table;
}

const char *
rest_action_on(const char *verb, TableName name)
{
	return string_format("%s Paimon table \"%s.%s\"", verb, name.database, rest_object_name(name));
}

struct RestPager
{
	Catalog *catalog;
	RestCall call;
	const char *member;
	PageCheck check;
	const void *check_arg;

	Paging *paging;
	bool on_last_page;

	Arena *page_arena;
	const Json *items;
	int position;
};

RestPager *
rest_pager_open(Catalog *catalog, const RestCall *call, const char *member, PageCheck check,
				const void *arg)
{
	RestPager *pager = mem_new(RestPager);

	*pager = (RestPager){
		.catalog = catalog,
		.call = {.query = properties_copy(&call->query), .action = string_copy(call->action)},
		.member = member,
		.check = check,
		.check_arg = arg,
		.page_arena = arena_create("paimon_fdw catalog page"),
	};
	pager->paging = paging_begin(pager->call.action);
	for (int i = 0; i < call->path.count; i++)
		string_list_add(&pager->call.path, string_copy(call->path.items[i]));
	properties_set(&pager->call.query, "maxResults",
				   properties_get(&catalog->config.options, "page_size", NULL));
	return pager;
}

static void
fetch_page(RestPager *pager)
{
	RestCall call = pager->call;
	const char *own_token = paging_token(pager->paging);

	call.query = properties_copy(&call.query);
	properties_set(&call.query, "pageToken", own_token);

	RestReply reply = rest_try(pager->catalog, &call);

	/* A listing that has begun cannot turn out to have nothing in it. */
	if (!own_token && pager->check && !pager->check(reply, pager->check_arg))
	{
		pager->on_last_page = true;
		return;
	}

	const Json *page = rest_expect(pager->catalog, &call, reply);
	const Json *items = json_member(page, pager->member);
	const Json *token = json_member(page, "nextPageToken");

	if ((items && !json_holds_array(items)) || (token && !json_holds_string(token)))
		fail(FAIL_IO, "could not %s: the catalog's reply is not a page of a listing", call.action);
	paging_turn(pager->paging, token ? json_as_string(token) : NULL, json_length(items) == 0);
	pager->items = items;
	pager->on_last_page = paging_token(pager->paging) == NULL;
}

bool
rest_pager_next(RestPager *pager, const Json **item)
{
	check_interrupts();
	while (pager->position == json_length(pager->items))
	{
		if (pager->on_last_page)
			return false;
		pager->items = NULL;
		pager->position = 0;
		arena_reset(pager->page_arena);

		Arena *caller = arena_switch(pager->page_arena);

		fetch_page(pager);
		arena_switch(caller);
	}
	*item = json_item(pager->items, pager->position++);
	return true;
}

StringList
rest_pager_names(RestPager *pager)
{
	StringList names = {0};
	const Json *item;

	while (rest_pager_next(pager, &item))
	{
		if (!json_holds_string(item))
			fail(FAIL_IO, "could not %s: the catalog listed a name that is not a string",
				 pager->call.action);
		string_list_add(&names,
						paging_keep_name(pager->paging, bytes_of_string(json_as_string(item))));
	}
	return names;
}
