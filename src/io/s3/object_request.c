/*
 * object_request.c
 *	  Requests to S3 and OSS: which to repeat, and what their errors mean.
 */
#include "io/s3/object_request.h"

#include "base/buffer.h"
#include "base/error.h"
#include "base/text.h"
#include "io/http/redact.h"
#include "io/s3/aws_cache.h"
#include "io/s3/aws_config.h"
#include "io/s3/signing.h"
#include "io/xml.h"

static const char *const credential_codes[] = {
	"ExpiredToken",	  "InvalidAccessKeyId",	  "InvalidSecurityToken",  "InvalidToken",
	"InvalidTokenId", "SecurityTokenExpired", "SignatureDoesNotMatch", "TokenRefreshRequired",
};

static const char *const region_codes[] = {
	"AuthorizationHeaderMalformed",
	"IllegalLocationConstraintException",
	"PermanentRedirect",
};

/* Error codes that deserve a retry, although their HTTP status does not. */
static const char *const transient_codes[] = {
	"ConditionalRequestConflict", "InternalError", "OperationAborted", "RequestTimeout", "SlowDown",
};

#define is_among(code, codes) \
	(string_list_find((StringList){(const char **) (codes), COUNT_OF(codes)}, code) >= 0)

static const XmlElement *
parse_error(const HttpReply *reply)
{
	const XmlElement *root = xml_parse(reply->body);

	return root && string_equal(root->name, "Error") ? root : NULL;
}

const char *
object_error_code(const HttpReply *reply)
{
	const char *code = xml_child_text(parse_error(reply), "Code");

	return code ? code : "";
}

bool
object_is_in_conflict(const HttpReply *reply)
{
	return string_equal(object_error_code(reply), "ConditionalRequestConflict");
}

bool
object_is_absent(const HttpReply *reply)
{
	return reply->status == 404 && !string_equal(object_error_code(reply), "NoSuchBucket");
}

/* NULL if the reply names none. */
static const char *
region_in_reply(const HttpReply *reply)
{
	return properties_get(&reply->headers, "x-amz-bucket-region",
						  xml_child_text(parse_error(reply), "Region"));
}

static bool
learn_region(const ObjectRequest *request, const char *region)
{
	if (region == NULL || !region_is_valid(region) || string_equal(region, request->bucket.region))
		return false;
	cache_region(request->bucket.region_key, region);
	return true;
}

/* S3 tells it in every answer to a HEAD of the bucket, even in a refusal. */
static void
ask_for_region(const Location *location)
{
	ObjectRequest *request = bucket_request_create(location, "HEAD");

	request->http.wants_retry = NULL;
	learn_region(request, region_in_reply(http_perform(&request->http)));
}

static void
sign_attempt(HttpRequest *attempt, void *arg)
{
	ObjectRequest *request = arg;
	const char *learned =
		request->must_ask_region ? cached_region(request->bucket.region_key) : NULL;

	/* Of many requests that went astray together, only the first need ask. */
	if (request->must_ask_region && (!learned || string_equal(learned, request->bucket.region)))
		ask_for_region(request->location);
	request->must_ask_region = false;

	Endpoint bucket = endpoint_resolve(request->location,
									   request->must_renew ? &request->bucket.credentials : NULL);

	endpoint_sign(&bucket, request->key, &request->query, attempt);

	Arena *outer = arena_switch(request->arena);

	bucket.credentials = credentials_copy(&bucket.credentials);
	bucket.region = string_copy(bucket.region);
	bucket.region_key = string_copy(bucket.region_key);
	request->bucket = bucket;
	request->must_renew = false;
	arena_switch(outer);
}

/* We never follow the Location of a redirect, so credentials stay with their endpoint. */
static bool
may_try_another_region(ObjectRequest *request, const HttpReply *reply, const char *code)
{
	bool is_redirect = reply->status == 301 || reply->status == 302 || reply->status == 307;

	if (!is_redirect && reply->status != 400)
		return false;

	const char *region = region_in_reply(reply);

	if (region)
		return learn_region(request, region);
	if (request->has_asked_region || request->bucket.is_oss ||
		!(is_redirect || is_among(code, region_codes)))
		return false;
	return request->has_asked_region = request->must_ask_region = true;
}

static bool
rejects_credentials(const HttpReply *reply, const char *code)
{
	return reply->status == 401 || is_among(code, credential_codes);
}

static bool
wants_retry(const HttpReply *reply, void *arg)
{
	ObjectRequest *request = arg;
	bool is_read = string_equal(request->http.method, "GET");

	if (reply->status < 300 && is_read)
		return false;

	/* The success of a write may still hold an error, if it was slow in coming. */
	const char *code = object_error_code(reply);

	if (may_try_another_region(request, reply, code))
		return true;
	if (request->completes_upload && object_is_in_conflict(reply))
		return false;
	if (rejects_credentials(reply, code) && request->bucket.credentials.is_renewable &&
		!request->has_renewed)
		return request->has_renewed = request->must_renew = true;
	return reply->status < 500 && is_among(code, transient_codes);
}

/* A slow write can end in this, after its status 200 has been sent. */
static bool
means_busy(const HttpReply *reply)
{
	return string_equal(object_error_code(reply), "SlowDown");
}

ObjectRequest *
bucket_request_create(const Location *location, const char *method)
{
	ObjectRequest *request = mem_new(ObjectRequest);

	request->http = (HttpRequest){
		.settings = &location->io->http,
		.peer = PEER_STORAGE,
		.method = method,
		.max_reply_bytes = MAX_XML_BYTES,
		.prepare = sign_attempt,
		.wants_retry = wants_retry,
		.means_busy = string_equal(method, "GET") ? NULL : means_busy,
		.arg = request,
	};
	request->location = location;
	request->key = "";
	request->arena = arena_current();
	return request;
}

ObjectRequest *
object_request_create(const Location *location, const char *method)
{
	ObjectRequest *request = bucket_request_create(location, method);

	request->key = location->uri.path + 1;
	if (request->key[0] == '\0')
		fail(FAIL_BAD_ARGUMENT, "\"%s\" is a bucket, not a file", location->text);
	return request;
}

/* Only these parts are quoted: the rest of an error may repeat the request's headers. */
static const char *
describe_reply(const ObjectRequest *request, const HttpReply *reply)
{
	const char *code = object_error_code(reply);
	const char *message = xml_child_text(parse_error(reply), "Message");
	const char *id = http_request_id(reply);
	const Credentials *keys = &request->bucket.credentials;
	const char *secrets[] = {keys->token, keys->secret, keys->key_id};
	ByteBuffer text = {0};

	buffer_append_format(&text, "The store answered with status %d", reply->status);
	if (code[0])
		buffer_append_format(&text, ", %s", code);
	if (id)
		buffer_append_format(&text, " (request id %s)", id);
	buffer_append_format(&text, "%s%s", message ? ": " : "", message ? message : "");
	if (text.data[text.length - 1] != '.')
		buffer_append_byte(&text, '.');
	return redact_secrets(buffer_string(&text), (StringList){secrets, COUNT_OF(secrets)});
}

static const char *
hint_for(const ObjectRequest *request, const HttpReply *reply, FailureKind kind)
{
	const Credentials *credentials = &request->bucket.credentials;

	if (string_equal(object_error_code(reply), "RequestTimeTooSkewed"))
		return "Check the clock of the database server.";
	if (reply->status / 100 == 3)
		return "Check the endpoint and the region.";
	if (string_equal(object_error_code(reply), "NotImplemented") &&
		properties_get(&request->http.headers, "if-none-match", NULL))
		return "This write must not replace an object, and so needs a store with conditional writes.";
	if (kind == FAIL_IO)
		return NULL;
	if (credentials->key_id)
		return string_format("Check the credentials from source \"%s\".", credentials->source);
	return request->bucket.is_oss ? "The request was anonymous. Put keys in a user mapping."
								  : "The request was anonymous. Put keys in a user mapping, or set "
									"option \"credential_chain\".";
}

void
object_fail(const ObjectRequest *request, const HttpReply *reply, const char *action)
{
	const Location *location = request->location;
	const char *code = object_error_code(reply);
	const char *detail = describe_reply(request, reply);
	FailureKind kind = rejects_credentials(reply, code) ? FAIL_UNAUTHENTICATED
					   : reply->status == 403			? FAIL_FORBIDDEN
														: FAIL_IO;

	if (string_equal(code, "NoSuchBucket"))
		fail_with(FAIL_MISSING_FILE, detail, NULL, "the bucket of \"%s\" does not exist",
				  location->text);
	fail_with(kind, detail, hint_for(request, reply, kind), "could not %s \"%s\"", action,
			  location->text);
}

const HttpReply *
object_head(const Location *location)
{
	ObjectRequest *request = object_request_create(location, "HEAD");
	HttpReply *reply = http_perform(&request->http);

	/* A failed HEAD has no error code.  A GET has, and can be retried according to it. */
	if (reply->status >= 300 && reply->status < 500 && reply->status != 404)
	{
		ObjectRequest *get = object_request_create(location, "GET");

		get->http.range_length = 1;
		reply = http_perform(&get->http);
		if (reply->status >= 300 && reply->status != 416 && !object_is_absent(reply))
			object_fail(get, reply, "examine");
		reply = http_perform(&request->http);
	}
	if (reply->status != 200 && reply->status != 404)
		object_fail(request, reply, "examine");
	return reply->status == 200 ? reply : NULL;
}
