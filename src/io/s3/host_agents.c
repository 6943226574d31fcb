/*
 * host_agents.c
 *	  Credentials from the agent of ECS or EKS, and from EC2's instance metadata.
 */
#include "io/s3/host_agents.h"

#include "base/calendar.h"
#include "base/error.h"
#include "base/json.h"
#include "io/s3/aws_config.h"
#include "io/uri.h"
#include "io/xml.h"

/* Off EC2 nothing answers at all, and that should be found out soon. */
#define METADATA_TIMEOUT_MILLIS (2 * MILLIS_PER_SECOND)

#define HINT_HOP_LIMIT \
	"In a container, raise the instance's metadata option HttpPutResponseHopLimit to 2."

/* A conversation with instance metadata. */
typedef struct Metadata
{
	HttpSettings settings;
	const char *service;
	const char *token;	 /* NULL for IMDSv1 */
	bool lost_the_token; /* the request for it arrived, but no reply did */
	HttpRequest request;
	const HttpReply *reply;
} Metadata;

static const char *
require_text(const char *source, const HttpRequest *request, const HttpReply *reply)
{
	if (reply->status != 200)
		aws_fail_source(source, string_format("\"%s\" answered with status %d.",
											  uri_redact(request->url), reply->status));
	return (const char *) reply->body.data;
}

/* Both services reply in the same format. */
static Credentials
fetch_credentials(const char *source, const HttpRequest *request)
{
	const char *text = require_text(source, request, credential_ask(source, request));
	const char *problem; /* not shown, since it quotes the text */
	const Json *json = json_try_parse(bytes_of_string(text), &problem);

	if (json == NULL || !json_holds_object(json))
		aws_fail_source(source, "The reply is not a JSON object.");
	return credentials_require_whole((Credentials){
		.key_id = json_get_string(json, "AccessKeyId", NULL),
		.secret = json_get_string(json, "SecretAccessKey", NULL),
		.token = json_get_string(json, "Token", NULL),
		.expires_millis = iso_time_millis(json_get_string(json, "Expiration", NULL)),
		.source = source,
	});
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

Credentials
container_credentials(HttpSettings settings)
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

	HttpRequest request = credential_request(&settings, "GET", url);

	settings.bypass_proxy = true;
	properties_set(&request.headers, "Authorization",
				   token_file ? aws_read_token("container", token_file)
							  : aws_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN", NULL));
	return fetch_credentials("container", &request);
}

static NORETURN void
fail_without_credentials(const char *metadata_state, const char *hint)
{
	fail_with(
		FAIL_UNAUTHENTICATED,
		string_format(
			"The server's environment has no keys, profile, web identity or container endpoint, and instance metadata %s.",
			metadata_state),
		hint, "no AWS credentials were found");
}

static Metadata
find_metadata(HttpSettings settings, const AwsProfile *profile)
{
	const char *service =
		aws_setting(profile, "AWS_EC2_METADATA_SERVICE_ENDPOINT", "ec2_metadata_service_endpoint");
	const char *mode = aws_setting(profile, "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE",
								   "ec2_metadata_service_endpoint_mode");

	if (aws_is_true(aws_variable("AWS_EC2_METADATA_DISABLED", NULL)))
		fail_without_credentials("is disabled", HINT_WITHOUT_CHAIN);
	if (service == NULL)
		service = mode && string_equal_any_case(mode, "ipv6") ? "http://[fd00:ec2::254]"
															  : "http://169.254.169.254";

	settings.connect_timeout_millis =
		LESSER(settings.connect_timeout_millis, METADATA_TIMEOUT_MILLIS);
	settings.request_timeout_millis =
		LESSER(settings.request_timeout_millis, METADATA_TIMEOUT_MILLIS);
	settings.max_retries = LESSER(settings.max_retries, 1);
	settings.bypass_proxy = true;
	return (Metadata){.settings = settings, .service = service};
}

static void
prepare_request(Metadata *metadata, const char *method, const char *path)
{
	metadata->request =
		credential_request(&metadata->settings, method, uri_join(metadata->service, path));
	properties_set(&metadata->request.headers, "X-aws-ec2-metadata-token", metadata->token);
}

static void
send_request(void *arg)
{
	Metadata *metadata = arg;

	metadata->reply = credential_ask(INSTANCE_SOURCE, &metadata->request);
}

/* False if no reply came. */
static bool
try_request(Metadata *metadata)
{
	Failure failure;

	if (failure_catch(send_request, metadata, &failure))
		return true;
	if (failure.kind != FAIL_UNREACHABLE)
		failure_raise(&failure);
	return false;
}

static const char *
reply_text(const Metadata *metadata)
{
	return string_trim(require_text(INSTANCE_SOURCE, &metadata->request, metadata->reply));
}

/*
 * Asks for IMDSv2's token.  An old service has none to give.  And its reply has a
 * short life in hops, by default too short to reach a container on the instance.
 */
static void
log_in(Metadata *metadata)
{
	bool was_sent = false;

	prepare_request(metadata, "PUT", "latest/api/token");
	properties_set(&metadata->request.headers, "X-aws-ec2-metadata-token-ttl-seconds", "300");
	metadata->request.was_sent = &was_sent;

	bool has_reply = try_request(metadata);

	metadata->request.was_sent = NULL;
	if (!has_reply && !was_sent)
		fail_without_credentials("does not answer", HINT_WITHOUT_CHAIN);
	metadata->lost_the_token = !has_reply;
	if (has_reply && (metadata->reply->status < 403 || metadata->reply->status > 405))
		metadata->token = reply_text(metadata);
}

static NORETURN void
fail_without_token(const Metadata *metadata)
{
	if (metadata->lost_the_token)
		fail_without_credentials(
			"does not answer a request for a token, and cannot be used without", HINT_HOP_LIMIT);
	fail_without_credentials("gives no token, and cannot be used without", HINT_WITHOUT_CHAIN);
}

static const char *
fetch_role_name(Metadata *metadata)
{
	prepare_request(metadata, "GET", "latest/meta-data/iam/security-credentials/");
	if (metadata->token)
		send_request(metadata);
	else if (!try_request(metadata) || metadata->reply->status == 401)
		fail_without_token(metadata);

	StringList roles = {0};

	if (metadata->reply->status != 404)
		roles = string_split(reply_text(metadata), '\n');
	if (roles.count == 0)
		aws_fail_source(INSTANCE_SOURCE, "The instance has no role.");
	return roles.items[0];
}

/* NULL if it is not told.  That only costs a request, since a store says where a bucket is. */
static const char *
fetch_region(Metadata *metadata)
{
	Failure failure;

	prepare_request(metadata, "GET", "latest/meta-data/placement/region");
	if (!failure_catch(send_request, metadata, &failure) || metadata->reply->status != 200)
		return NULL;

	const char *region = reply_text(metadata);

	return region_is_valid(region) ? region : NULL;
}

Credentials
instance_credentials(HttpSettings settings, const AwsProfile *profile, bool wants_region)
{
	Metadata metadata = find_metadata(settings, profile);

	log_in(&metadata);
	if (metadata.token == NULL && aws_is_true(aws_setting(profile, "AWS_EC2_METADATA_V1_DISABLED",
														  "ec2_metadata_v1_disabled")))
		fail_without_token(&metadata);

	const char *role = fetch_role_name(&metadata);

	metadata.request.url = uri_join(metadata.request.url, role);

	Credentials credentials = fetch_credentials(INSTANCE_SOURCE, &metadata.request);

	if (wants_region)
		credentials.region = fetch_region(&metadata);
	return credentials;
}
