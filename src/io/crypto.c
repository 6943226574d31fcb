/*
 * crypto.c
 *	  Digests, signatures, and their text forms, by libcrypto.
 */
#include "io/crypto.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include "base/calendar.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"

struct Sha256
{
	EVP_MD_CTX *context;
};

static void
require_success(bool succeeded)
{
	if (succeeded)
		return;

	const char *reason = ERR_reason_error_string(ERR_get_error());

	/* The server's own TLS code reads the same queue. */
	ERR_clear_error();
	fail(FAIL_IO, "OpenSSL failed: %s", reason ? reason : "no reason given");
}

static Bytes
digest(const EVP_MD *algorithm, Bytes data)
{
	uint8_t *result = mem_alloc(EVP_MAX_MD_SIZE);
	unsigned int length = 0;

	require_success(EVP_Digest(data.data, data.length, result, &length, algorithm, NULL));
	return bytes_of(result, length);
}

static Bytes
hmac(const EVP_MD *algorithm, Bytes key, Bytes data)
{
	uint8_t *result = mem_alloc(EVP_MAX_MD_SIZE);
	unsigned int length = 0;

	require_success(HMAC(algorithm, key.data, (int) key.length, data.data, data.length, result,
						 &length) != NULL);
	return bytes_of(result, length);
}

Bytes
digest_sha256(Bytes data)
{
	return digest(EVP_sha256(), data);
}

bool
md5_is_available(void)
{
	uint8_t result[EVP_MAX_MD_SIZE];

	if (EVP_Digest("", 0, result, NULL, EVP_md5(), NULL))
		return true;
	ERR_clear_error();
	return false;
}

Bytes
digest_md5(Bytes data)
{
	return digest(EVP_md5(), data);
}

Bytes
hmac_sha256(Bytes key, Bytes data)
{
	return hmac(EVP_sha256(), key, data);
}

Bytes
hmac_sha1(Bytes key, Bytes data)
{
	return hmac(EVP_sha1(), key, data);
}

static void
release_sha256(void *arg)
{
	EVP_MD_CTX_free(((Sha256 *) arg)->context);
}

Sha256 *
sha256_begin(void)
{
	Sha256 *sha = mem_new(Sha256);

	arena_on_release(release_sha256, sha);
	sha->context = EVP_MD_CTX_new();
	require_success(sha->context && EVP_DigestInit_ex(sha->context, EVP_sha256(), NULL));
	return sha;
}

void
sha256_add(Sha256 *sha, Bytes data)
{
	require_success(EVP_DigestUpdate(sha->context, data.data, data.length));
}

Bytes
sha256_finish(Sha256 *sha)
{
	uint8_t *result = mem_alloc(EVP_MAX_MD_SIZE);
	unsigned int length = 0;

	require_success(EVP_DigestFinal_ex(sha->context, result, &length));
	return bytes_of(result, length);
}

char *
v4_timestamp(int64_t millis)
{
	CivilDate date = civil_from_days(millis / MILLIS_PER_DAY);
	int second = (int) (millis % MILLIS_PER_DAY / MILLIS_PER_SECOND);

	return string_format("%04d%02d%02dT%02d%02d%02dZ", (int) date.year, date.month, date.day,
						 second / 3600, second / 60 % 60, second % 60);
}

static StringList
scope_parts(V4Signer signer)
{
	StringList parts = {0};

	string_list_add(&parts, string_format("%.8s", signer.timestamp));
	string_list_add(&parts, signer.region);
	string_list_add(&parts, signer.dialect->service);
	string_list_add(&parts, signer.dialect->terminator);
	return parts;
}

char *
v4_authorization(V4Signer signer, const char *canonical_request, const char *extra)
{
	const V4Dialect *dialect = signer.dialect;
	StringList parts = scope_parts(signer);
	const char *scope = string_list_join(parts, "/");
	const char *context =
		dialect->signs_digest_alone ? "" : string_format("%s\n%s\n", signer.timestamp, scope);
	const char *signed_text =
		string_format("%s\n%s%s", dialect->algorithm, context,
					  bytes_to_hex(digest_sha256(bytes_of_string(canonical_request))));
	Bytes key = bytes_of_string(string_format("%s%s", dialect->secret_prefix, signer.secret));

	for (int i = 0; i < parts.count; i++)
		key = hmac_sha256(key, bytes_of_string(parts.items[i]));
	return string_format("%s Credential=%s/%s,%sSignature=%s", dialect->algorithm, signer.key_id,
						 scope, extra,
						 bytes_to_hex(hmac_sha256(key, bytes_of_string(signed_text))));
}

char *
bytes_to_hex(Bytes bytes)
{
	static const char digits[] = "0123456789abcdef";
	char *hex = mem_alloc_zero(bytes.length * 2 + 1);

	for (size_t i = 0; i < bytes.length; i++)
	{
		hex[i * 2] = digits[bytes.data[i] >> 4];
		hex[i * 2 + 1] = digits[bytes.data[i] & 0x0f];
	}
	return hex;
}

char *
bytes_to_base64(Bytes bytes)
{
	char *text = mem_alloc((bytes.length + 2) / 3 * 4 + 1);

	EVP_EncodeBlock((uint8_t *) text, bytes.data, (int) bytes.length);
	return text;
}
