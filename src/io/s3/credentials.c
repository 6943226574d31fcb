/*
 * credentials.c
 *	  The AWS chain: the environment, a profile, web identity, the container's
 *	  endpoint, and instance metadata, in that order.
 *
 * A source that is configured but fails is an error, for going on to the next
 * would mean acting as someone else.
 */
#include "io/s3/credentials.h"

#include "base/calendar.h"
#include "base/error.h"
#include "base/json.h"
#include "base/memory.h"
#include "io/access.h"
#include "io/http/redact.h"
#include "io/s3/aws_config.h"
#include "io/uri.h"
#include "io/xml.h"

#define MAX_CREDENTIAL_REPLY_BYTES (1 * MIB)

/* A profile tells no expiry, but may be rewritten. */
#define PROFILE_LIFE_MILLIS (600 * MILLIS_PER_SECOND)

/* While the old credentials still work, a renewal that failed is put off by this much. */
#define RENEWAL_PAUSE_MILLIS (10 * MILLIS_PER_SECOND)

/* Off EC2 nothing answers at all, and that should be found out soon. */
#define METADATA_TIMEOUT_MILLIS (2 * MILLIS_PER_SECOND)

typedef struct Search
{
	HttpSettings settings;
	Properties profile;
	Credentials found;
} Search;

typedef struct MetadataLogin
{
	HttpRequest request;
	const char *token;
} MetadataLogin;

static struct
{
	Arena *arena; /* NULL while there are none */
	Credentials credentials;
	int64_t fetched_millis;
	int64_t failed_millis;
} cache;

Credentials
credentials_copy(const Credentials *credentials)
{
	Credentials copy = *credentials;

	copy.key_id = string_copy(copy.key_id);
	copy.secret = string_copy(copy.secret);
	copy.token = string_copy(copy.token);
	return copy;
}

static HttpRequest
credential_request(const Search *search, const char *method, const char *url)
{
	return (HttpRequest){
		.settings = &search->settings,
		.peer = PEER_CREDENTIALS,
		.method = method,
		.url = url,
		.max_reply_bytes = MAX_CREDENTIAL_REPLY_BYTES,
	};
}

/* An outage of the service is reported as such, and not as a failed authentication. */
static const HttpReply *
ask_source(const char *source, const HttpRequest *request)
{
	const HttpReply *reply = http_perform(request);

	if (http_is_outage(reply->status))
		fail(FAIL_IO, "source \"%s\" of AWS credentials failed with status %d", source,
			 reply->status);
	return reply;
}

static const char *
fetch_text(const char *source, const HttpRequest *request)
{
	const HttpReply *reply = ask_source(source, request);

	if (reply->status != 200)
		aws_fail_source(source, string_format("\"%s\" answered with status %d.",
											  uri_redact(request->url), reply->status));
	return (const char *) reply->body.data;
}

/* The container's endpoint and instance metadata reply in the same format. */
static Credentials
fetch_json_credentials(const char *source, const HttpRequest *request)
{
	const char *problem; /* not shown, since it quotes the text */
	const Json *json = json_try_parse(bytes_of_string(fetch_text(source, request)), &problem);

	if (json == NULL || !json_holds_object(json))
		aws_fail_source(source, "The reply is not a JSON object.");
	return (Credentials){
		.key_id = json_get_string(json, "AccessKeyId", NULL),
		.secret = json_get_string(json, "SecretAccessKey", NULL),
		.token = json_get_string(json, "Token", NULL),
		.expires_millis = iso_time_millis(json_get_string(json, "Expiration", NULL)),
		.source = source,
	};
}

/* Each source returns credentials whose source is NULL if it is not configured. */
static Credentials
from_environment(Search *search)
{
	const char *key_id = aws_variable("AWS_ACCESS_KEY_ID", NULL);

	return (Credentials){
		.key_id = key_id,
		.secret = aws_variable("AWS_SECRET_ACCESS_KEY", NULL),
		.token = aws_variable("AWS_SESSION_TOKEN", NULL),
		.source = key_id ? "environment" : NULL,
	};
}

static Credentials
from_profile(Search *search)
{
	static const char *const unsupported[] = {"source_profile", "credential_source",
											  "credential_process", "sso_session", "sso_start_url"};
	const Properties *profile = &search->profile;

	search->profile = aws_read_profile();
	for (int i = 0; i < COUNT_OF(unsupported); i++)
	{
		if (properties_get(profile, unsupported[i], NULL))
			fail(FAIL_UNSUPPORTED, "setting \"%s\" of an AWS profile is not supported",
				 unsupported[i]);
	}

	const char *key_id = properties_get(profile, "aws_access_key_id", NULL);

	return (Credentials){
		.key_id = key_id,
		.secret = properties_get(profile, "aws_secret_access_key", NULL),
		.token = properties_get(profile, "aws_session_token", NULL),
		.expires_millis = clock_millis() + PROFILE_LIFE_MILLIS,
		.source = key_id ? "profile" : NULL,
	};
}

static const char *
sts_url(void)
{
	const char *endpoint = aws_endpoint("STS");
	const char *region = aws_region();

	if (endpoint)
		return endpoint;
	return string_format("https://%s/", aws_service_host("sts", region ? region : "us-east-1"));
}

/* STS says with a 400 that it is busy, or could not reach the identity provider. */
static bool
sts_wants_retry(const HttpReply *reply, void *arg)
{
	const char *code = xml_child_text(xml_child(xml_parse(reply->body), "Error"), "Code");

	return string_equal(code, "Throttling") || string_equal(code, "IDPCommunicationError");
}

static Credentials
assume_role(const Search *search, const char *role, const char *session, const char *identity)
{
	HttpRequest request = credential_request(search, "POST", sts_url());

	request.wants_retry = sts_wants_retry;
	properties_set(&request.headers, "Content-Type", "application/x-www-form-urlencoded");
	request.body = bytes_of_string(
		string_format("Action=AssumeRoleWithWebIdentity&Version=2011-06-15"
					  "&RoleArn=%s&RoleSessionName=%s&WebIdentityToken=%s",
					  percent_encode(role), percent_encode(session), percent_encode(identity)));

	const HttpReply *reply = ask_source("web identity", &request);
	const XmlElement *root = xml_parse(reply->body);
	const XmlElement *keys =
		xml_child(xml_child(root, "AssumeRoleWithWebIdentityResult"), "Credentials");
	const char *words = xml_child_text(xml_child(root, "Error"), "Message");

	if (reply->status != 200)
		aws_fail_source("web identity",
						string_format("STS answered for role \"%s\" with status %d: %s", role,
									  reply->status,
									  redact_secrets(words ? words : "no reason.",
													 (StringList){&identity, 1})));
	return (Credentials){
		.key_id = xml_child_text(keys, "AccessKeyId"),
		.secret = xml_child_text(keys, "SecretAccessKey"),
		.token = xml_child_text(keys, "SessionToken"),
		.expires_millis = iso_time_millis(xml_child_text(keys, "Expiration")),
		.source = "web identity",
	};
}

static Credentials
from_web_identity(Search *search)
{
	const Properties *profile = &search->profile;
	const char *path = aws_variable("AWS_WEB_IDENTITY_TOKEN_FILE",
									properties_get(profile, "web_identity_token_file", NULL));
	const char *role = aws_variable("AWS_ROLE_ARN", properties_get(profile, "role_arn", NULL));
	const char *session = aws_variable("AWS_ROLE_SESSION_NAME",
									   properties_get(profile, "role_session_name", "paimon_fdw"));

	if (path == NULL)
		return (Credentials){0};
	if (role == NULL)
		aws_fail_source("web identity", "AWS_ROLE_ARN is not set.");
	return assume_role(search, role, session, aws_read_token("web identity", path));
}

/* Without TLS, the authorization token goes only to this machine or to the agent of ECS or EKS. */
static bool
is_safe_container_url(const char *url)
{
	Uri uri = uri_parse(url);

	return uri.scheme == SCHEME_HTTPS || url_is_loopback(url) ||
		   string_equal(uri.authority, "169.254.170.2") ||
		   string_equal(uri.authority, "169.254.170.23") ||
		   string_equal(uri.authority, "[fd00:ec2::23]");
}

static Credentials
from_container(Search *search)
{
	const char *path = aws_variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", NULL);
	const char *url = path ? uri_join("http://169.254.170.2", path)
						   : aws_variable("AWS_CONTAINER_CREDENTIALS_FULL_URI", NULL);
	const char *token_file = aws_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", NULL);

	if (url == NULL)
		return (Credentials){0};
	if (!is_safe_container_url(url))
		aws_fail_source("container", "AWS_CONTAINER_CREDENTIALS_FULL_URI must use https, or name a "
									 "loopback address or the container agent's.");

	HttpRequest request = credential_request(search, "GET", url);

	search->settings.bypass_proxy = true;
	properties_set(&request.headers, "Authorization",
				   token_file ? aws_read_token("container", token_file)
							  : aws_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN", NULL));
	return fetch_json_credentials("container", &request);
}

static NORETURN void
fail_without_credentials(const char *metadata_state)
{
	fail_with(
		FAIL_UNAUTHENTICATED,
		string_format(
			"The server's environment has no keys, profile, web identity or container endpoint, and instance metadata %s.",
			metadata_state),
		HINT_WITHOUT_CHAIN, "no AWS credentials were found");
}

static void
log_in_to_metadata(void *arg)
{
	MetadataLogin *login = arg;

	properties_set(&login->request.headers, "X-aws-ec2-metadata-token-ttl-seconds", "60");
	login->token = string_trim(fetch_text("instance metadata", &login->request));
}

static void
shorten_waits(HttpSettings *settings)
{
	settings->connect_timeout_millis =
		LESSER(settings->connect_timeout_millis, METADATA_TIMEOUT_MILLIS);
	settings->request_timeout_millis =
		LESSER(settings->request_timeout_millis, METADATA_TIMEOUT_MILLIS);
	settings->max_retries = LESSER(settings->max_retries, 1);
}

/* The last source, so it fails if it is not there. */
static Credentials
from_instance_metadata(Search *search)
{
	const char *source = "instance metadata";
	const char *service =
		aws_variable("AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://169.254.169.254");

	if (string_equal_any_case(aws_variable("AWS_EC2_METADATA_DISABLED", "false"), "true"))
		fail_without_credentials("is disabled");

	shorten_waits(&search->settings);
	search->settings.bypass_proxy = true;

	MetadataLogin login = {
		.request = credential_request(search, "PUT", uri_join(service, "latest/api/token"))};
	HttpRequest request = credential_request(
		search, "GET", uri_join(service, "latest/meta-data/iam/security-credentials/"));
	Failure failure;

	if (!failure_catch(log_in_to_metadata, &login, &failure))
	{
		if (failure.kind == FAIL_UNREACHABLE)
			fail_without_credentials("does not answer");
		failure_raise(&failure);
	}
	properties_set(&request.headers, "X-aws-ec2-metadata-token", login.token);

	StringList roles = string_split(fetch_text(source, &request), '\n');

	if (roles.count == 0)
		aws_fail_source(source, "The instance has no role.");
	request.url = uri_join(request.url, roles.items[0]);
	return fetch_json_credentials(source, &request);
}

static void
search_chain(void *arg)
{
	static Credentials (*const sources[])(Search *) = {
		from_environment, from_profile, from_web_identity, from_container, from_instance_metadata,
	};
	Search *search = arg;
	Credentials *found = &search->found;

	for (int i = 0; i < COUNT_OF(sources) && found->source == NULL; i++)
		*found = sources[i](search);
	if (found->key_id == NULL || found->secret == NULL)
		aws_fail_source(found->source, "The access key or its secret is missing.");
	found->is_renewable = true;
}

static void
cache_credentials(const Credentials *credentials)
{
	Arena *arena = arena_create_lasting("paimon_fdw AWS credentials");
	Arena *outer = arena_switch(arena);

	cache.credentials = credentials_copy(credentials);
	arena_switch(outer);
	if (cache.arena)
		arena_delete(cache.arena);
	cache.arena = arena;
	cache.fetched_millis = clock_millis();
}

Credentials
aws_chain_credentials(const HttpSettings *settings, bool was_rejected)
{
	int64_t expires = cache.credentials.expires_millis;
	bool is_usable = cache.arena && !was_rejected && (expires == 0 || clock_millis() < expires);

	if (!is_usable || (token_is_due(cache.fetched_millis, expires) &&
					   clock_millis() - cache.failed_millis >= RENEWAL_PAUSE_MILLIS))
	{
		Arena *arena = arena_create("paimon_fdw credential search");
		Arena *outer = arena_switch(arena);
		Search search = {.settings = *settings};
		Failure failure;

		/* A foreign server's ca_file must not decide who is sent the host's credentials. */
		search.settings.ca_file = aws_variable("AWS_CA_BUNDLE", NULL);
		if (failure_catch(search_chain, &search, &failure))
			cache_credentials(&search.found);
		else if (is_usable)
			cache.failed_millis = clock_millis();
		else
			failure_raise(&failure);
		arena_switch(outer);
		arena_delete(arena);
	}
	return credentials_copy(&cache.credentials);
}
