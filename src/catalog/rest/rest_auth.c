/*
 * rest_auth.c
 *	  How requests to a REST catalog say who sends them: a bearer token, or a DLF
 *	  signature with keys from the mapping, a file, or an ECS instance's role.
 *
 * Whether the server's owner may use a file or the instance's role was checked
 * with the options.
 */
#include "catalog/rest/rest_auth.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/wait.h"
#include "catalog/known_options.h"
#include "catalog/rest/reply_cache.h"
#include "io/uri.h"
#include "io/xml.h"

#define DEFAULT_ECS_URL "http://100.100.100.200/latest/meta-data/Ram/security-credentials/"
#define ECS_CACHE_KEY "ECS keys"
#define MAX_KEYS_BYTES 65536

/* Whoever renews a token file may be caught half way through writing it. */
#define TOKEN_FILE_RETRIES 2

static const char *
option(const RestAuth *auth, const char *name)
{
	return properties_get(&auth->config->options, name, NULL);
}

static NORETURN void
fail_no_credentials(const RestAuth *auth, const char *hint)
{
	fail_with(FAIL_UNAUTHENTICATED, NULL, hint, "role \"%s\" has no credentials for server \"%s\"",
			  auth->config->role, auth->config->policy.server);
}

/* The first piece shaped like cn-hangzhou or ap-southeast-1, or NULL. */
static const char *
region_of_host(const char *host)
{
	const char *letters = "abcdefghijklmnopqrstuvwxyz";
	StringList labels = string_split(string_lower(host), '.');

	for (int i = 0; i < labels.count; i++)
	{
		const char *start = labels.items[i];

		if (string_after(start, "pre-") || string_after(start, "dlf-"))
			start += 4;

		const char *end = start + strspn(start, letters);

		if (end == start || end[0] != '-' || !ascii_is_letter(end[1]))
			continue;
		end += 1 + strspn(end + 1, letters);
		if (end[0] == '-' && ascii_is_digit(end[1]))
			end += 1 + strspn(end + 1, "0123456789");
		return string_of_bytes(bytes_of(start, end - start));
	}
	return NULL;
}

static void
choose_dlf_signer(RestAuth *auth)
{
	const char *uri = option(auth, "uri");
	const char *algorithm = option(auth, "dlf_signing_algorithm");

	if (algorithm ? string_equal(algorithm, "openapi")
				  : strstr(string_lower(uri), "dlfnext") != NULL)
	{
		auth->scheme = AUTH_DLF_OPENAPI;
		return;
	}
	auth->scheme = string_equal(algorithm, "openapi_v4") ? AUTH_DLF_OPENAPI_V4 : AUTH_DLF_DEFAULT;
	auth->region = option(auth, "dlf_region");
	if (!auth->region)
		auth->region = region_of_host(catalog_address(auth->config).authority);
	if (!auth->region)
		fail_with(FAIL_BAD_OPTION, NULL, "Set option \"dlf_region\" on the server.",
				  "could not tell the DLF region of server \"%s\" from its address",
				  auth->config->policy.server);
}

RestAuth
rest_auth_choose(const CatalogConfig *config)
{
	RestAuth auth = {.config = config};
	const char *provider = option(&auth, "token_provider");

	if (string_equal(option(&auth, "dlf_token_loader"), "ecs"))
		auth.source = KEYS_FROM_ECS;
	else if (option(&auth, "dlf_token_path"))
		auth.source = KEYS_FROM_FILE;

	bool has_dlf_keys = auth.source != KEYS_FROM_MAPPING || option(&auth, "dlf_access_key_id");

	if (provider ? string_equal(provider, "dlf") : has_dlf_keys)
	{
		if (!has_dlf_keys)
			fail_no_credentials(
				&auth,
				"Create a user mapping with options \"dlf_access_key_id\" and \"dlf_access_key_secret\".");
		choose_dlf_signer(&auth);
		return auth;
	}
	auth.source = KEYS_FROM_MAPPING;
	if (option(&auth, "token"))
		auth.scheme = AUTH_BEARER;
	else if (provider)
		fail_no_credentials(&auth, "Create a user mapping with option \"token\".");
	return auth;
}

static const char *
key_member(const Json *document, const char *name)
{
	const Json *member = json_member(document, name);
	const char *value = json_holds_string(member) ? string_trim(json_as_string(member)) : "";

	return value[0] != '\0' ? value : NULL;
}

static DlfKeys
keys_from_json(const Json *document)
{
	return (DlfKeys){key_member(document, "AccessKeyId"), key_member(document, "AccessKeySecret"),
					 key_member(document, "SecurityToken")};
}

/* NULL, and the reason, unless the text holds keys. */
static const Json *
parse_keys(Bytes text, const char **problem)
{
	const Json *document = json_try_parse(text, problem);

	if (!document)
		*problem = string_format("It is not JSON: %s.", *problem);
	else if (!json_holds_object(document) || !keys_from_json(document).id ||
			 !keys_from_json(document).secret)
		*problem = "It lacks \"AccessKeyId\" or \"AccessKeySecret\".";
	else
		return document;
	return NULL;
}

/* Read for every request, which costs little and follows a renewal at once. */
static DlfKeys
load_file_keys(const RestAuth *auth)
{
	const char *path = option(auth, "dlf_token_path");
	const char *problem = NULL;
	Properties anywhere = {0};

	properties_set(&anywhere, "allowed_locations", "/");

	FileIO *io = file_io_create(&anywhere, &auth->config->policy);

	for (int retry = 0; retry <= TOKEN_FILE_RETRIES; retry++)
	{
		Bytes text;

		if (retry > 0)
			sleep_millis(backoff_millis(retry - 1));
		problem = "The file does not exist.";

		const Json *document = file_try_load(io, path, &text) ? parse_keys(text, &problem) : NULL;

		if (document)
			return keys_from_json(document);
	}
	fail_with(FAIL_UNAUTHENTICATED, problem, "Check option \"dlf_token_path\".",
			  "could not read DLF keys from file \"%s\"", path);
}

static NORETURN void
fail_ecs(const char *detail)
{
	fail_with(FAIL_UNAUTHENTICATED, detail, "Check that a RAM role is attached to the instance.",
			  "could not get DLF keys from the ECS metadata service");
}

static Bytes
ask_ecs(const RestAuth *auth, const char *role)
{
	const char *url =
		properties_get(&auth->config->options, "dlf_token_ecs_metadata_url", DEFAULT_ECS_URL);
	HttpSettings settings = http_settings_from(&auth->config->options);

	settings.bypass_proxy = true;
	url = url_with_scheme(url);

	const HttpReply *reply = http_perform(&(HttpRequest){
		.settings = &settings,
		.peer = PEER_CREDENTIALS,
		.method = "GET",
		.url = string_format("%s%s%s", url, string_ends_with(url, "/") ? "" : "/",
							 percent_encode(role)),
		.max_reply_bytes = MAX_KEYS_BYTES,
	});

	if (http_is_outage(reply->status))
		fail(FAIL_IO, "the ECS metadata service failed with status %d", reply->status);
	if (reply->status != 200)
		fail_ecs(string_format("It answered HTTP %d.", reply->status));
	return reply->body;
}

static DlfKeys
load_ecs_keys(const RestAuth *auth, bool reload)
{
	const char *scope = auth->config->cache_scope;
	const Json *document = reload ? NULL : reply_cache_get(scope, ECS_CACHE_KEY);

	if (!document)
	{
		const char *role = option(auth, "dlf_token_ecs_role_name");
		const char *problem = NULL;

		if (!role)
			role = string_trim(string_of_bytes(ask_ecs(auth, "")));
		document = parse_keys(ask_ecs(auth, role), &problem);
		if (!document)
			fail_ecs(problem);
		reply_cache_put(scope, ECS_CACHE_KEY, document,
						iso_time_millis(key_member(document, "Expiration")));
	}
	return keys_from_json(document);
}

static DlfKeys
load_keys(const RestAuth *auth, bool reload)
{
	if (auth->source == KEYS_FROM_FILE)
		return load_file_keys(auth);
	if (auth->source == KEYS_FROM_ECS)
		return load_ecs_keys(auth, reload);
	return (DlfKeys){option(auth, "dlf_access_key_id"), option(auth, "dlf_access_key_secret"),
					 option(auth, "dlf_security_token")};
}

const char *
rest_auth_describe(const RestAuth *auth)
{
	static const char *const sources[] = {
		[KEYS_FROM_MAPPING] = "the user mapping",
		[KEYS_FROM_FILE] = "the token file",
		[KEYS_FROM_ECS] = "the ECS instance's role",
	};

	if (auth->scheme == AUTH_NONE)
		return "anonymous";
	load_keys(auth, false);
	return string_format("%s from %s", auth->scheme == AUTH_BEARER ? "bearer token" : "DLF keys",
						 sources[auth->source]);
}

Properties
rest_auth_headers(const RestAuth *auth, const DlfRequest *request, bool reload)
{
	Properties headers = {0};

	if (auth->scheme == AUTH_DLF_DEFAULT)
		return dlf_sign_default(request, load_keys(auth, reload), auth->region);
	if (auth->scheme == AUTH_DLF_OPENAPI)
		return dlf_sign_openapi(request, load_keys(auth, reload));
	if (auth->scheme == AUTH_DLF_OPENAPI_V4)
		return dlf_sign_openapi_v4(request, load_keys(auth, reload), auth->region);
	if (auth->scheme == AUTH_BEARER)
		properties_set(&headers, "authorization",
					   string_format("Bearer %s", option(auth, "token")));
	return headers;
}

StringList
rest_auth_secrets(const RestAuth *auth)
{
	const Properties *options = &auth->config->options;
	DlfKeys keys = load_keys(auth, false);
	StringList secrets = {0};

	for (int i = 0; i < options->count; i++)
	{
		const KnownOption *known = known_option_find(options->items[i].key);

		if (known && known->kind == OPTION_SECRET)
			string_list_add(&secrets, options->items[i].value);
	}
	if (auth->source != KEYS_FROM_MAPPING)
	{
		string_list_add(&secrets, keys.id);
		string_list_add(&secrets, keys.secret);
		string_list_add(&secrets, keys.security_token);
	}
	return secrets;
}
