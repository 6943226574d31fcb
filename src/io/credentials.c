/*
 * credentials.c
 *	  The AWS chain: the environment, a profile, web identity, the container's
 *	  endpoint, and instance metadata, in that order.
 *
 * All of it is configured by the server's environment, which SQL cannot change.
 * A source that is configured but fails is an error, for going on to the next
 * would mean acting as someone else.
 */
#include "io/credentials.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/calendar.h"
#include "base/error.h"
#include "base/json.h"
#include "base/memory.h"
#include "io/access.h"
#include "io/uri.h"
#include "io/xml.h"

#define MAX_HOST_FILE_BYTES (1 * MIB)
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

static const char *
blot_out(const char *text, const char *secret)
{
	ByteBuffer result = {0};

	if (secret == NULL || secret[0] == '\0')
		return text;
	for (const char *at; (at = strstr(text, secret)) != NULL; text = at + strlen(secret))
	{
		buffer_append(&result, bytes_of(text, at - text));
		buffer_append_string(&result, "***");
	}
	buffer_append_string(&result, text);
	return buffer_string(&result);
}

const char *
credentials_redact(const Credentials *credentials, const char *text)
{
	text = blot_out(text, credentials->token);
	text = blot_out(text, credentials->secret);
	return blot_out(text, credentials->key_id);
}

/* An empty variable counts as unset. */
static const char *
environment(const char *name, const char *fallback)
{
	const char *value = getenv(name);

	return value && value[0] ? value : fallback;
}

/* NULL, with errno set, if the file cannot be read. */
static const char *
try_read_host_file(const char *path)
{
	char *text = mem_alloc(MAX_HOST_FILE_BYTES + 1);
	int descriptor = open(path, O_RDONLY | O_NONBLOCK);

	if (descriptor < 0)
		return NULL;

	ssize_t length = read(descriptor, text, MAX_HOST_FILE_BYTES);
	int error = errno;

	close(descriptor);
	errno = error;
	if (length < 0)
		return NULL;
	text[length] = '\0';
	return text;
}

static NORETURN void
fail_source(const char *source, const char *detail)
{
	fail_with(FAIL_UNAUTHENTICATED, detail, NULL,
			  "could not get AWS credentials from source \"%s\"", source);
}

/* Read at each use, because such files are rotated. */
static const char *
read_token_file(const char *source, const char *path)
{
	const char *text = try_read_host_file(path);

	if (text == NULL)
		fail_source(source,
					string_format("Could not read file \"%s\": %s.", path, strerror(errno)));
	return string_trim(text);
}

/* Adds one section of an INI file, and says whether the file has it. */
static bool
read_section(const char *path, const char *section, Properties *settings)
{
	StringList lines = string_split(try_read_host_file(path), '\n');
	bool is_inside = false;
	bool is_present = false;

	for (int i = 0; i < lines.count; i++)
	{
		char *line = string_copy(lines.items[i]);
		char *equals = strchr(line, '=');

		if (line[0] == '[')
		{
			line[strcspn(line, "]")] = '\0';
			is_inside = string_equal(string_list_join(string_split(line + 1, ' '), " "), section);
			is_present |= is_inside;
		}
		else if (is_inside && equals && line[0] != '#' && line[0] != ';')
		{
			const char *value = string_trim(equals + 1);

			*equals = '\0';
			properties_set(settings, string_lower(string_trim(line)), value[0] ? value : NULL);
		}
	}
	return is_present;
}

static Properties
read_profile(void)
{
	const char *home = environment("HOME", "");
	const char *config = environment("AWS_CONFIG_FILE", uri_join(home, ".aws/config"));
	const char *keys =
		environment("AWS_SHARED_CREDENTIALS_FILE", uri_join(home, ".aws/credentials"));
	const char *name = environment("AWS_PROFILE", "default");
	bool is_default = string_equal(name, "default");
	Properties profile = {0};
	bool is_present = is_default;

	if (is_default)
		read_section(config, name, &profile);
	is_present |= read_section(config, string_format("profile %s", name), &profile);
	is_present |= read_section(keys, name, &profile);
	if (!is_present)
		fail_source("profile", string_format("There is no profile \"%s\".", name));
	return profile;
}

const char *
aws_chain_region(void)
{
	static bool has_read_profile = false;
	static char profile_region[64];
	const char *region = environment("AWS_REGION", environment("AWS_DEFAULT_REGION", NULL));

	if (region)
		return region;
	if (!has_read_profile)
	{
		Properties profile = read_profile();

		strncpy(profile_region, properties_get(&profile, "region", ""), sizeof(profile_region) - 1);
		has_read_profile = true;
	}
	return profile_region[0] ? profile_region : NULL;
}

const char *
aws_chain_endpoint(const char *service)
{
	return environment(string_format("AWS_ENDPOINT_URL_%s", service),
					   environment("AWS_ENDPOINT_URL", NULL));
}

bool
region_is_valid(const char *region)
{
	size_t length = 0;

	while (ascii_is_letter(region[length]) || ascii_is_digit(region[length]) ||
		   region[length] == '-' || region[length] == '_')
		length++;
	return length > 0 && length < 64 && region[length] == '\0';
}

char *
aws_service_host(const char *service, const char *region)
{
	if (!region_is_valid(region))
		fail(FAIL_BAD_OPTION, "invalid region \"%s\"", region);
	return string_format("%s.%s.amazonaws.com%s", service, region,
						 string_after(region, "cn-") ? ".cn" : "");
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

static const char *
fetch_text(const char *source, const HttpRequest *request)
{
	const HttpReply *reply = http_perform(request);

	if (reply->status != 200)
		fail_source(source, string_format("\"%s\" answered with status %d.",
										  uri_redact(request->url), reply->status));
	return (const char *) reply->body.data;
}

/* Containers and instances answer alike. */
static Credentials
fetch_json_credentials(const char *source, const HttpRequest *request)
{
	const char *problem; /* not shown, since it quotes the text */
	const Json *json = json_try_parse(bytes_of_string(fetch_text(source, request)), &problem);

	if (json == NULL || !json_holds_object(json))
		fail_source(source, "The reply is not a JSON object.");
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
	const char *key_id = environment("AWS_ACCESS_KEY_ID", NULL);

	return (Credentials){
		.key_id = key_id,
		.secret = environment("AWS_SECRET_ACCESS_KEY", NULL),
		.token = environment("AWS_SESSION_TOKEN", NULL),
		.source = key_id ? "environment" : NULL,
	};
}

static Credentials
from_profile(Search *search)
{
	static const char *const unsupported[] = {"source_profile", "credential_source",
											  "credential_process", "sso_session", "sso_start_url"};
	const Properties *profile = &search->profile;

	search->profile = read_profile();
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
	const char *endpoint = aws_chain_endpoint("STS");
	const char *region = aws_chain_region();

	if (endpoint)
		return endpoint;
	return string_format("https://%s/", aws_service_host("sts", region ? region : "us-east-1"));
}

static Credentials
assume_role(const Search *search, const char *role, const char *session, const char *identity)
{
	HttpRequest request = credential_request(search, "POST", sts_url());

	properties_set(&request.headers, "Content-Type", "application/x-www-form-urlencoded");
	request.body = bytes_of_string(
		string_format("Action=AssumeRoleWithWebIdentity&Version=2011-06-15"
					  "&RoleArn=%s&RoleSessionName=%s&WebIdentityToken=%s",
					  percent_encode(role), percent_encode(session), percent_encode(identity)));

	const HttpReply *reply = http_perform(&request);
	const XmlElement *root = xml_parse(reply->body);
	const XmlElement *keys =
		xml_child(xml_child(root, "AssumeRoleWithWebIdentityResult"), "Credentials");
	const char *words = xml_child_text(xml_child(root, "Error"), "Message");

	if (reply->status != 200)
		fail_source("web identity",
					string_format("STS answered for role \"%s\" with status %d: %s", role,
								  reply->status, words ? blot_out(words, identity) : "no reason."));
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
	const char *path = environment("AWS_WEB_IDENTITY_TOKEN_FILE",
								   properties_get(profile, "web_identity_token_file", NULL));
	const char *role = environment("AWS_ROLE_ARN", properties_get(profile, "role_arn", NULL));
	const char *session = environment("AWS_ROLE_SESSION_NAME",
									  properties_get(profile, "role_session_name", "paimon_fdw"));

	if (path == NULL)
		return (Credentials){0};
	if (role == NULL)
		fail_source("web identity", "AWS_ROLE_ARN is not set.");
	return assume_role(search, role, session, read_token_file("web identity", path));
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
	const char *path = environment("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", NULL);
	const char *url = path ? uri_join("http://169.254.170.2", path)
						   : environment("AWS_CONTAINER_CREDENTIALS_FULL_URI", NULL);
	const char *token_file = environment("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", NULL);

	if (url == NULL)
		return (Credentials){0};
	if (!is_safe_container_url(url))
		fail_source("container", "AWS_CONTAINER_CREDENTIALS_FULL_URI must use https, or name a "
								 "loopback address or the container agent's.");

	HttpRequest request = credential_request(search, "GET", url);

	search->settings.bypass_proxy = true;
	properties_set(&request.headers, "Authorization",
				   token_file ? read_token_file("container", token_file)
							  : environment("AWS_CONTAINER_AUTHORIZATION_TOKEN", NULL));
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

/* The last source, so it fails if it is not there. */
static Credentials
from_instance_metadata(Search *search)
{
	const char *source = "instance metadata";
	const char *service =
		environment("AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://169.254.169.254");

	if (string_equal_any_case(environment("AWS_EC2_METADATA_DISABLED", "false"), "true"))
		fail_without_credentials("is disabled");

	search->settings.bypass_proxy = true;
	search->settings.connect_timeout_millis = METADATA_TIMEOUT_MILLIS;
	search->settings.request_timeout_millis = METADATA_TIMEOUT_MILLIS;
	search->settings.max_retries = LESSER(search->settings.max_retries, 1);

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
		fail_source(source, "The instance has no role.");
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
		fail_source(found->source, "The access key or its secret is missing.");
	found->is_renewable = true;
}

static void
remember(const Credentials *credentials)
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

		/* A server's own authorities have no say in who gets the host's identity. */
		search.settings.ca_file = environment("AWS_CA_BUNDLE", NULL);
		if (failure_catch(search_chain, &search, &failure))
			remember(&search.found);
		else if (is_usable)
			cache.failed_millis = clock_millis();
		else
			failure_raise(&failure);
		arena_switch(outer);
		arena_delete(arena);
	}
	return credentials_copy(&cache.credentials);
}
