/*
 * sts.c
 *	  Assuming a role, with keys or with a web identity.
 */
#include "io/s3/sts.h"

#include "base/buffer.h"
#include "base/calendar.h"
#include "base/error.h"
#include "io/http/redact.h"
#include "io/s3/aws_config.h"
#include "io/s3/signing.h"
#include "io/xml.h"

typedef struct StsCall
{
	const char *action;
	const char *source;
	const AwsRole *role;
	const Credentials *caller; /* signs the request; or NULL, and there is a token */
	const char *token;
	const char *region;
	Uri endpoint;
} StsCall;

AwsRole
role_of_options(const Properties *options)
{
	int64_t millis = properties_get_duration(options, "s3_assumed_role_session_duration", 0);

	return (AwsRole){
		.arn = properties_get(options, "s3_assumed_role_arn", NULL),
		.session_name = properties_get(options, "s3_assumed_role_session_name", NULL),
		.external_id = properties_get(options, "s3_assumed_role_external_id", NULL),
		.policy = properties_get(options, "s3_assumed_role_policy", NULL),
		.duration_seconds = millis ? string_format("%" PRId64, millis / MILLIS_PER_SECOND) : NULL,
		.sts_endpoint = properties_get(options, "s3_assumed_role_sts_endpoint", NULL),
		.sts_region = properties_get(options, "s3_assumed_role_sts_endpoint_region", NULL),
		.default_region = properties_get(options, "s3_region", NULL),
	};
}

static const char *
region_of(const AwsRole *role)
{
	const char *named = role->sts_region ? role->sts_region : region_in_host(role->sts_endpoint);

	if (named)
		return named;
	return role->default_region ? role->default_region : DEFAULT_REGION;
}

static void
find_endpoint(StsCall *call)
{
	const char *text = call->role->sts_endpoint;

	call->region = region_of(call->role);
	if (!region_is_valid(call->region))
		fail(FAIL_BAD_OPTION, "invalid region \"%s\"", call->region);
	if (text == NULL)
		text = aws_service_host("sts", call->region);
	if (!strstr(text, "://"))
		text = string_format("https://%s", text);
	if (uri_try_parse(text, &call->endpoint) ||
		(call->endpoint.scheme != SCHEME_HTTP && call->endpoint.scheme != SCHEME_HTTPS))
		aws_fail_source(call->source,
						string_format("\"%s\" is not an address for STS.", uri_redact(text)));
	if (call->endpoint.has_final_slash && call->endpoint.path[1] != '\0')
		call->endpoint.path = string_format("%s/", call->endpoint.path);
}

static Bytes
format_form(const StsCall *call)
{
	const AwsRole *role = call->role;
	const Property fields[] = {
		{"RoleArn", role->arn},
		{"RoleSessionName", role->session_name ? role->session_name : "paimon_fdw"},
		{"ExternalId", role->external_id},
		{"Policy", role->policy},
		{"DurationSeconds", role->duration_seconds},
		{"WebIdentityToken", call->token},
	};
	ByteBuffer form = {0};

	buffer_append_format(&form, "Action=%s&Version=2011-06-15", call->action);
	for (int i = 0; i < COUNT_OF(fields); i++)
	{
		if (fields[i].value)
			buffer_append_format(&form, "&%s=%s", fields[i].key, percent_encode(fields[i].value));
	}
	return buffer_bytes(&form);
}

static void
sign_attempt(HttpRequest *attempt, void *arg)
{
	const StsCall *call = arg;

	sign_for_sts(call->caller, call->region, call->endpoint, attempt);
}

static const char *
error_part(const HttpReply *reply, const char *name)
{
	return xml_child_text(xml_child(xml_parse(reply->body), "Error"), name);
}

/* STS says with a 400 that it is busy, or could not reach the identity provider. */
static bool
means_busy(const HttpReply *reply)
{
	return reply->status == 400 && string_equal(error_part(reply, "Code"), "Throttling");
}

static bool
wants_retry(const HttpReply *reply, void *arg)
{
	return means_busy(reply) || string_equal(error_part(reply, "Code"), "IDPCommunicationError");
}

static NORETURN void
fail_refused(const StsCall *call, const HttpReply *reply)
{
	const Credentials *caller = call->caller ? call->caller : &(Credentials){0};
	const char *secrets[] = {call->token, caller->token, caller->secret, caller->key_id,
							 call->role->external_id};
	const char *words = error_part(reply, "Message");

	aws_fail_source(call->source,
					string_format("STS answered for role \"%s\" with status %d: %s",
								  call->role->arn, reply->status,
								  redact_secrets(words ? words : "no reason.",
												 (StringList){secrets, COUNT_OF(secrets)})));
}

static Credentials
call_sts(const HttpSettings *settings, StsCall call)
{
	find_endpoint(&call);

	HttpRequest request = credential_request(
		settings, "POST",
		string_format("%s://%s%s", call.endpoint.scheme == SCHEME_HTTP ? "http" : "https",
					  call.endpoint.authority, call.endpoint.path));

	properties_set(&request.headers, "content-type", "application/x-www-form-urlencoded");
	request.body = format_form(&call);
	request.prepare = call.caller ? sign_attempt : NULL;
	request.means_busy = means_busy;
	request.wants_retry = wants_retry;
	request.arg = &call;

	const HttpReply *reply = credential_ask(call.source, &request);

	if (reply->status != 200)
		fail_refused(&call, reply);

	const XmlElement *result =
		xml_child(xml_parse(reply->body), string_format("%sResult", call.action));
	const XmlElement *keys = xml_child(result, "Credentials");

	return credentials_require_whole((Credentials){
		.key_id = xml_child_text(keys, "AccessKeyId"),
		.secret = xml_child_text(keys, "SecretAccessKey"),
		.token = xml_child_text(keys, "SessionToken"),
		.expires_millis = iso_time_millis(xml_child_text(keys, "Expiration")),
		.source = call.source,
	});
}

Credentials
sts_assume_role(const HttpSettings *settings, const AwsRole *role, const Credentials *caller)
{
	return call_sts(settings, (StsCall){"AssumeRole", "assumed role", role, .caller = caller});
}

Credentials
sts_assume_web_identity(const HttpSettings *settings, const AwsRole *role, const char *token)
{
	return call_sts(settings,
					(StsCall){"AssumeRoleWithWebIdentity", "web identity", role, .token = token});
}
