/*
 * dlf_signer.c
 *	  The request signatures of Alibaba Cloud's Data Lake Formation.
 *
 * The time and the nonce are given, so that a signature can be reproduced.
 */
#include "catalog/rest/dlf_signer.h"

#include "base/buffer.h"
#include "base/calendar.h"
#include "base/memory.h"
#include "io/crypto.h"
#include "io/uri.h"

#define UNSIGNED_PAYLOAD "UNSIGNED-PAYLOAD"
#define JSON_TYPE "application/json"
#define OPENAPI_VERSION "2026-01-18"

#define DATABASE "*/databases/*"
#define TABLE DATABASE "/tables/*"

/* What DLF's gateway calls the requests that we make.  Paths follow "v1", and * is any segment. */
static const struct
{
	const char *method;
	const char *path;
	const char *name;
} actions[] = {
	{"GET", "config", "GetConfig"},
	{"GET", "*/databases", "ListDatabases"},
	{"POST", "*/databases", "CreateDatabase"},
	{"GET", DATABASE, "GetDatabase"},
	{"DELETE", DATABASE, "DropDatabase"},
	{"GET", DATABASE "/tables", "ListTables"},
	{"POST", DATABASE "/tables", "CreateTable"},
	{"GET", DATABASE "/table-details", "ListTableDetails"},
	{"POST", "*/tables/rename", "RenameTable"},
	{"GET", TABLE, "GetTable"},
	{"POST", TABLE, "AlterTable"},
	{"DELETE", TABLE, "DropTable"},
	{"POST", TABLE "/auth", "AuthTableQuery"},
	{"POST", TABLE "/commit", "CommitTable"},
	{"GET", TABLE "/token", "GetTableToken"},
	{"POST", TABLE "/rollback", "RollbackToSnapshot"},
	{"GET", TABLE "/snapshot", "GetTableSnapshot"},
	{"GET", TABLE "/branches", "ListBranches"},
	{"POST", TABLE "/branches", "CreateBranch"},
	{"DELETE", TABLE "/branches/*", "DropBranch"},
	{"POST", TABLE "/branches/*/forward", "FastForwardBranch"},
	{"POST", TABLE "/tags", "CreateTag"},
	{"DELETE", TABLE "/tags/*", "DropTag"},
	{"GET", DATABASE "/views", "ListViews"},
	{"GET", DATABASE "/view-details", "ListViewDetails"},
	{"GET", DATABASE "/views/*", "GetView"},
	{"GET", DATABASE "/functions", "ListFunctions"},
	{"POST", DATABASE "/functions", "CreateFunction"},
	{"GET", DATABASE "/functions/*", "GetFunction"},
	{"DELETE", DATABASE "/functions/*", "DropFunction"},
};

char *
dlf_escape(const char *string)
{
	ByteBuffer escaped = {0};

	for (const char *c = string; *c; c++)
	{
		if (ascii_is_letter(*c) || ascii_is_digit(*c) || strchr(".-_*", *c))
			buffer_append_byte(&escaped, *c);
		else if (*c == ' ')
			buffer_append_byte(&escaped, '+');
		else
			buffer_append_format(&escaped, "%%%02X", (uint8_t) *c);
	}
	return buffer_string(&escaped);
}

static StringList
sorted_keys(const Properties *properties)
{
	StringList keys = {0};

	for (int i = 0; i < properties->count; i++)
		string_list_add(&keys, properties->items[i].key);
	string_list_sort(keys);
	return keys;
}

static const char *
canonical_path(StringList path, char *(*escape)(const char *) )
{
	ByteBuffer text = {0};

	for (int i = 0; i < path.count; i++)
		buffer_append_format(&text, "/%s", escape(path.items[i]));
	return buffer_string(&text);
}

static const char *
canonical_query(const Properties *query, char *(*escape)(const char *) )
{
	StringList pieces = sorted_keys(query);

	for (int i = 0; i < pieces.count; i++)
	{
		const char *value = properties_get(query, pieces.items[i], "");

		if (value[0] != '\0')
			pieces.items[i] = string_format("%s=%s", pieces.items[i], escape(value));
	}
	return string_list_join(pieces, "&");
}

/* A line for each header whose name starts with the prefix. */
static const char *
canonical_headers(const Properties *headers, const char *prefix)
{
	StringList names = sorted_keys(headers);
	ByteBuffer text = {0};

	for (int i = 0; i < names.count; i++)
	{
		if (string_after(names.items[i], prefix))
			buffer_append_format(&text, "%s:%s\n", names.items[i],
								 properties_get(headers, names.items[i], ""));
	}
	return buffer_string(&text);
}

static Properties
body_headers(Bytes body)
{
	Properties headers = {0};

	if (body.length > 0)
	{
		properties_set(&headers, "content-type", JSON_TYPE);
		properties_set(&headers, "content-md5", bytes_to_base64(digest_md5(body)));
	}
	return headers;
}

Properties
dlf_sign_default(const DlfRequest *request, DlfKeys keys, const char *region)
{
	static const V4Dialect dialect = {"DLF4-HMAC-SHA256", "aliyun_v4", "DlfNext",
									  "aliyun_v4_request", false};
	V4Signer signer = {&dialect, keys.id, keys.secret, region, v4_timestamp(request->millis)};
	Properties headers = body_headers(request->body);

	properties_set(&headers, "x-dlf-date", signer.timestamp);
	properties_set(&headers, "x-dlf-version", "v1");
	properties_set(&headers, "x-dlf-content-sha256", UNSIGNED_PAYLOAD);
	properties_set(&headers, "x-dlf-security-token", keys.security_token);

	const char *canonical = string_format("%s\n%s\n%s\n%s" UNSIGNED_PAYLOAD, request->method,
										  canonical_path(request->path, dlf_escape),
										  canonical_query(&request->query, dlf_escape),
										  canonical_headers(&headers, ""));

	properties_set(&headers, "authorization", v4_authorization(signer, canonical, ""));
	return headers;
}

static const char *
http_date(int64_t millis)
{
	int64_t days = millis / MILLIS_PER_DAY;
	CivilDate date = civil_from_days(days);
	int second = (int) (millis % MILLIS_PER_DAY / MILLIS_PER_SECOND);
	const char *weekdays = "ThuFriSatSunMonTueWed";
	const char *months = "JanFebMarAprMayJunJulAugSepOctNovDec";

	return string_format("%.3s, %02d %.3s %04d %02d:%02d:%02d GMT", weekdays + days % 7 * 3,
						 date.day, months + (date.month - 1) * 3, (int) date.year, second / 3600,
						 second / 60 % 60, second % 60);
}

Properties
dlf_sign_openapi(const DlfRequest *request, DlfKeys keys)
{
	const char *date = http_date(request->millis);
	Properties headers = body_headers(request->body);

	properties_set(&headers, "date", date);
	properties_set(&headers, "accept", JSON_TYPE);
	properties_set(&headers, "host", request->host);
	properties_set(&headers, "x-acs-signature-method", "HMAC-SHA1");
	properties_set(&headers, "x-acs-signature-version", "1.0");
	properties_set(&headers, "x-acs-signature-nonce", request->nonce);
	properties_set(&headers, "x-acs-version", OPENAPI_VERSION);
	properties_set(&headers, "x-acs-security-token", keys.security_token);

	const char *to_sign = string_format(
		"%s\n" JSON_TYPE "\n%s\n%s\n%s\n%s%s%s%s", request->method,
		properties_get(&headers, "content-md5", ""), properties_get(&headers, "content-type", ""),
		date, canonical_headers(&headers, "x-acs-"), canonical_path(request->path, string_copy),
		request->query.count > 0 ? "?" : "", canonical_query(&request->query, string_copy));
	Bytes signature = hmac_sha1(bytes_of_string(keys.secret), bytes_of_string(to_sign));

	properties_set(&headers, "authorization",
				   string_format("acs %s:%s", keys.id, bytes_to_base64(signature)));
	return headers;
}

static bool
path_matches(StringList pattern, StringList path)
{
	if (pattern.count != path.count - 1)
		return false;
	for (int i = 0; i < pattern.count; i++)
	{
		if (!string_equal(pattern.items[i], "*") &&
			!string_equal(pattern.items[i], path.items[i + 1]))
			return false;
	}
	return true;
}

/* NULL for a request that the gateway has no name for. */
static const char *
action_of(const DlfRequest *request)
{
	for (int i = 0; i < COUNT_OF(actions); i++)
	{
		if (string_equal(actions[i].method, request->method) &&
			path_matches(string_split(actions[i].path, '/'), request->path))
			return actions[i].name;
	}
	return NULL;
}

/* Unlike the other signatures, this one keeps the "=" of an empty value. */
static const char *
full_query(const Properties *query)
{
	StringList pieces = sorted_keys(query);

	for (int i = 0; i < pieces.count; i++)
		pieces.items[i] = string_format("%s=%s", pieces.items[i],
										percent_encode(properties_get(query, pieces.items[i], "")));
	return string_list_join(pieces, "&");
}

Properties
dlf_sign_openapi_v4(const DlfRequest *request, DlfKeys keys, const char *region)
{
	static const V4Dialect dialect = {"ACS4-HMAC-SHA256", "aliyun_v4", "DlfNext",
									  "aliyun_v4_request", .signs_digest_alone = true};
	const char *stamp = v4_timestamp(request->millis);
	const char *payload = bytes_to_hex(digest_sha256(request->body));
	Properties headers = {0};

	properties_set(&headers, "host", request->host);
	properties_set(&headers, "content-type", request->body.length > 0 ? JSON_TYPE : NULL);
	properties_set(&headers, "x-acs-action", action_of(request));
	properties_set(&headers, "x-acs-content-sha256", payload);
	properties_set(&headers, "x-acs-date",
				   string_format("%.4s-%.2s-%.5s:%.2s:%s", stamp, stamp + 4, stamp + 6, stamp + 11,
								 stamp + 13));
	properties_set(&headers, "x-acs-security-token", keys.security_token);
	properties_set(&headers, "x-acs-signature-nonce", request->nonce);
	properties_set(&headers, "x-acs-version", OPENAPI_VERSION);

	const char *names = string_list_join(sorted_keys(&headers), ";");
	const char *canonical = string_format(
		"%s\n%s\n%s\n%s\n%s\n%s", request->method, canonical_path(request->path, percent_encode),
		full_query(&request->query), canonical_headers(&headers, ""), names, payload);

	properties_set(&headers, "authorization",
				   v4_authorization((V4Signer){&dialect, keys.id, keys.secret, region, stamp},
									canonical, string_format("SignedHeaders=%s,", names)));
	return headers;
}
