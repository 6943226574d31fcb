/*
 * signing.c
 *	  Signature Version 4, in the dialects of S3 and of OSS.
 *
 * libcurl has a signer, but what it does to paths and queries differs between
 * its releases, and it knows nothing of OSS.
 */
#include <stdlib.h>

#include "base/buffer.h"
#include "base/calendar.h"
#include "base/text.h"
#include "io/bucket.h"
#include "io/crypto.h"

#define UNSIGNED_PAYLOAD "UNSIGNED-PAYLOAD"

typedef struct Dialect
{
	const char *algorithm;
	const char *secret_prefix;
	const char *service;
	const char *terminator;
} Dialect;

static const Dialect s3_dialect = {"AWS4-HMAC-SHA256", "AWS4", "s3", "aws4_request"};
static const Dialect oss_dialect = {"OSS4-HMAC-SHA256", "aliyun_v4", "oss", "aliyun_v4_request"};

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
canonical_query(const Bucket *bucket, const Properties *query)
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

/* As in 20260131T120000Z. */
static char *
timestamp_now(void)
{
	int64_t now = clock_millis() / MILLIS_PER_SECOND;
	CivilDate date = civil_from_days(now / SECONDS_PER_DAY);
	int second = (int) (now % SECONDS_PER_DAY);

	return string_format("%04d%02d%02dT%02d%02d%02dZ", (int) date.year, date.month, date.day,
						 second / 3600, second / 60 % 60, second % 60);
}

/* The Authorization header, with the extra text between its credential and its signature. */
static char *
authorization(const Bucket *bucket, const Dialect *dialect, const char *timestamp,
			  const char *canonical_request, const char *extra)
{
	StringList scope = {0};
	Bytes key =
		bytes_of_string(string_format("%s%s", dialect->secret_prefix, bucket->credentials.secret));

	string_list_add(&scope, string_format("%.8s", timestamp));
	string_list_add(&scope, bucket->region);
	string_list_add(&scope, dialect->service);
	string_list_add(&scope, dialect->terminator);
	for (int i = 0; i < scope.count; i++)
		key = hmac_sha256(key, bytes_of_string(scope.items[i]));

	const char *scope_text = string_list_join(scope, "/");
	const char *signed_text =
		string_format("%s\n%s\n%s\n%s", dialect->algorithm, timestamp, scope_text,
					  bytes_to_hex(digest_sha256(bytes_of_string(canonical_request))));

	return string_format("%s Credential=%s/%s,%sSignature=%s", dialect->algorithm,
						 bucket->credentials.key_id, scope_text, extra,
						 bytes_to_hex(hmac_sha256(key, bytes_of_string(signed_text))));
}

static char *
sign_for_s3(const Bucket *bucket, const char *path, const char *query, HttpRequest *request)
{
	const char *timestamp = timestamp_now();
	const char *payload = bytes_to_hex(digest_sha256(request->body));
	StringList names = {0};

	properties_set(&request->headers, "host", bucket->host);
	properties_set(&request->headers, "x-amz-date", timestamp);
	properties_set(&request->headers, "x-amz-content-sha256", payload);
	properties_set(&request->headers, "x-amz-security-token", bucket->credentials.token);

	const char *lines = canonical_headers(&request->headers, &names);
	const char *list = string_list_join(names, ";");

	return authorization(
		bucket, &s3_dialect, timestamp,
		string_format("%s\n%s\n%s\n%s\n%s\n%s", request->method, path, query, lines, list, payload),
		string_format(" SignedHeaders=%s, ", list));
}

/* OSS signs content-type, content-md5 and x-oss-* unasked, and we send it no others. */
static char *
sign_for_oss(const Bucket *bucket, const char *key, const char *query, HttpRequest *request)
{
	const char *timestamp = timestamp_now();
	StringList names = {0};

	properties_set(&request->headers, "x-oss-date", timestamp);
	properties_set(&request->headers, "x-oss-content-sha256", UNSIGNED_PAYLOAD);
	properties_set(&request->headers, "x-oss-security-token", bucket->credentials.token);
	if (request->body.length > 0)
		properties_set(&request->headers, "content-md5",
					   bytes_to_base64(digest_md5(request->body)));

	return authorization(bucket, &oss_dialect, timestamp,
						 string_format("%s\n/%s/%s\n%s\n%s\n\n%s", request->method, bucket->name,
									   key, query, canonical_headers(&request->headers, &names),
									   UNSIGNED_PAYLOAD),
						 "");
}

void
bucket_sign(const Bucket *bucket, const char *key, const Properties *query, HttpRequest *request)
{
	const char *escaped_key = percent_encode_path(key);
	const char *path = string_format("%s/%s", bucket->root_path, escaped_key);
	const char *query_text = canonical_query(bucket, query);

	request->url = string_format("%s://%s%s%s%s", bucket->scheme, bucket->host, path,
								 query_text[0] ? "?" : "", query_text);
	if (bucket->credentials.key_id)
		properties_set(&request->headers, "authorization",
					   bucket->is_oss ? sign_for_oss(bucket, escaped_key, query_text, request)
									  : sign_for_s3(bucket, path, query_text, request));
}
