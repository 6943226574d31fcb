/*
 * signing.c
 *	  Signature Version 4, in the dialects of AWS and of OSS.
 *
 * libcurl has a signer, but what it does to paths and queries differs between
 * its releases, and it knows nothing of OSS.
 */
#include "io/s3/signing.h"

#include <stdlib.h>

#include "base/buffer.h"
#include "base/calendar.h"
#include "base/text.h"
#include "io/crypto.h"

#define UNSIGNED_PAYLOAD "UNSIGNED-PAYLOAD"

static const V4Dialect s3_dialect = {"AWS4-HMAC-SHA256", "AWS4", "s3", "aws4_request", false};
static const V4Dialect sts_dialect = {"AWS4-HMAC-SHA256", "AWS4", "sts", "aws4_request", false};
static const V4Dialect oss_dialect = {"OSS4-HMAC-SHA256", "aliyun_v4", "oss", "aliyun_v4_request",
									  false};

static int
compare_keys(const void *a, const void *b)
{
	return strcmp(((const Property *) a)->key, ((const Property *) b)->key);
}

static Properties
sorted_copy(const Properties *properties)
{
	Properties sorted = properties_copy(properties);

	if (sorted.count > 1)
		qsort(sorted.items, sorted.count, sizeof(Property), compare_keys);
	return sorted;
}

/* The names are ours, and need no escaping. */
static char *
canonical_query(const Endpoint *bucket, const Properties *query)
{
	Properties sorted = sorted_copy(query);
	StringList pairs = {0};

	for (int i = 0; i < sorted.count; i++)
	{
		Property pair = sorted.items[i];

		string_list_add(&pairs, bucket->is_oss && pair.value[0] == '\0'
									? pair.key
									: string_format("%s=%s", pair.key, percent_encode(pair.value)));
	}
	return string_list_join(pairs, "&");
}

/* Every header is signed.  Their names are in lower case, and their values trimmed. */
static char *
canonical_headers(const Properties *headers, StringList *names)
{
	Properties sorted = sorted_copy(headers);
	ByteBuffer lines = {0};

	for (int i = 0; i < sorted.count; i++)
	{
		buffer_append_format(&lines, "%s:%s\n", sorted.items[i].key, sorted.items[i].value);
		string_list_add(names, sorted.items[i].key);
	}
	return buffer_string(&lines);
}

static V4Signer
signer_for(const Credentials *keys, const char *region, const V4Dialect *dialect)
{
	return (V4Signer){dialect, keys->key_id, keys->secret, region, v4_timestamp(clock_millis())};
}

/* The path and the query are escaped. */
static char *
sign_for_aws(V4Signer signer, const char *token, Uri target, HttpRequest *request)
{
	const char *payload = bytes_to_hex(digest_sha256(request->body));
	StringList names = {0};

	properties_set(&request->headers, "host", target.authority);
	properties_set(&request->headers, "x-amz-date", signer.timestamp);
	properties_set(&request->headers, "x-amz-content-sha256", payload);
	properties_set(&request->headers, "x-amz-security-token", token);

	const char *lines = canonical_headers(&request->headers, &names);
	const char *list = string_list_join(names, ";");

	return v4_authorization(signer,
							string_format("%s\n%s\n%s\n%s\n%s\n%s", request->method, target.path,
										  target.query, lines, list, payload),
							string_format(" SignedHeaders=%s, ", list));
}

void
sign_for_sts(const Credentials *keys, const char *region, Uri endpoint, HttpRequest *request)
{
	endpoint.query = "";
	properties_set(
		&request->headers, "authorization",
		sign_for_aws(signer_for(keys, region, &sts_dialect), keys->token, endpoint, request));
}

static char *
sign_for_s3(const Endpoint *bucket, const char *path, const char *query, HttpRequest *request)
{
	return sign_for_aws(signer_for(&bucket->credentials, bucket->region, &s3_dialect),
						bucket->credentials.token,
						(Uri){.authority = bucket->host, .path = path, .query = query}, request);
}

/* OSS signs content-type, content-md5 and x-oss-* unasked, and we send it no others. */
static char *
sign_for_oss(const Endpoint *bucket, const char *key, const char *query, HttpRequest *request)
{
	V4Signer signer = signer_for(&bucket->credentials, bucket->region, &oss_dialect);
	StringList names = {0};

	properties_set(&request->headers, "x-oss-date", signer.timestamp);
	properties_set(&request->headers, "x-oss-content-sha256", UNSIGNED_PAYLOAD);
	properties_set(&request->headers, "x-oss-security-token", bucket->credentials.token);

	return v4_authorization(signer,
							string_format("%s\n/%s/%s\n%s\n%s\n\n%s", request->method, bucket->name,
										  key, query, canonical_headers(&request->headers, &names),
										  UNSIGNED_PAYLOAD),
							"");
}

void
endpoint_sign(const Endpoint *bucket, const char *key, const Properties *query,
			  HttpRequest *request)
{
	const char *escaped_key = percent_encode_path(key);
	const char *path = string_format("%s/%s", bucket->root_path, escaped_key);
	const char *query_text = canonical_query(bucket, query);

	request->url = string_format("%s://%s%s%s%s", bucket->scheme, bucket->host, path,
								 query_text[0] ? "?" : "", query_text);
	if (bucket->requester_pays)
		properties_set(&request->headers,
					   bucket->is_oss ? "x-oss-request-payer" : "x-amz-request-payer", "requester");

	/* A bucket under Object Lock takes no upload without it. */
	if (string_equal(request->method, "PUT") && md5_is_available())
		properties_set(&request->headers, "content-md5",
					   bytes_to_base64(digest_md5(request->body)));
	if (bucket->credentials.key_id)
		properties_set(&request->headers, "authorization",
					   bucket->is_oss ? sign_for_oss(bucket, escaped_key, query_text, request)
									  : sign_for_s3(bucket, path, query_text, request));
}
