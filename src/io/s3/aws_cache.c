/*
 * aws_cache.c
 *	  What a process keeps about object stores: temporary credentials, and regions.
 *
 * Credentials are filed under a digest of all that it took to get them, secrets
 * included, so they serve only those who could have got them.
 */
#include "io/s3/aws_cache.h"

#include <stdlib.h>

#include "base/calendar.h"
#include "base/error.h"
#include "base/memory.h"
#include "io/access.h"
#include "io/crypto.h"
#include "io/s3/aws_chain.h"
#include "io/s3/host_agents.h"

#define MAX_IDENTITIES 64

/* While the old credentials still work, a renewal that failed is put off by this much. */
#define RENEWAL_PAUSE_MILLIS (10 * MILLIS_PER_SECOND)

typedef struct Identity
{
	Arena *arena; /* NULL in a free slot */
	const char *digest;
	Credentials credentials;
	int64_t fetched_millis;
	int64_t failed_millis;
} Identity;

typedef struct Renewal
{
	HttpSettings settings;
	const Credentials *keys;
	const AwsRole *role;
	Credentials found;
} Renewal;

static Identity identities[MAX_IDENTITIES];

static Arena *regions_arena = NULL;
static Properties regions;

/* Strings are laid end to end, with NULL as an empty one. */
static void
put_string(ByteBuffer *image, const char *string)
{
	buffer_append_string(image, string ? string : "");
	buffer_append_byte(image, '\0');
}

static const char *
take_string(const char **image)
{
	const char *string = *image;

	*image += strlen(string) + 1;
	return string[0] != '\0' ? string : NULL;
}

static const char *
digest_of(const Renewal *renewal)
{
	const Credentials *keys = renewal->keys ? renewal->keys : &(Credentials){0};
	const AwsRole *role = renewal->role;
	const char *parts[] = {
		keys->key_id,		keys->secret,	   keys->token,			 role->arn,
		role->session_name, role->external_id, role->policy,		 role->duration_seconds,
		role->sts_endpoint, role->sts_region,  role->default_region,
	};
	ByteBuffer text = {0};

	if (role->arn == NULL)
		return "host";
	for (int i = 0; i < COUNT_OF(parts); i++)
		put_string(&text, parts[i]);
	return bytes_to_hex(digest_sha256(buffer_bytes(&text)));
}

static Identity *
find_identity(const char *digest)
{
	for (int i = 0; i < MAX_IDENTITIES && identities[i].arena; i++)
	{
		if (string_equal(identities[i].digest, digest))
			return &identities[i];
	}
	return NULL;
}

/* The first that is free, else the oldest. */
static Identity *
spare_slot(void)
{
	Identity *oldest = &identities[0];

	for (int i = 1; i < MAX_IDENTITIES; i++)
	{
		if (identities[i].fetched_millis < oldest->fetched_millis)
			oldest = &identities[i];
	}
	return oldest;
}

static void
keep_identity(const char *digest, const Credentials *credentials, int64_t fetched_millis)
{
	Arena *arena = arena_create_lasting("paimon_fdw AWS credentials");
	Arena *outer = arena_switch(arena);
	Identity kept = {arena, string_copy(digest), credentials_copy(credentials), fetched_millis, 0};
	Identity *slot = find_identity(digest);

	arena_switch(outer);
	kept.credentials.is_renewable = true;
	if (slot == NULL)
		slot = spare_slot();
	if (slot->arena)
		arena_delete(slot->arena);
	*slot = kept;
}

/* While instance metadata cannot renew them, AWS goes on accepting its expired credentials. */
static bool
may_still_work(const Identity *identity)
{
	int64_t expires = identity->credentials.expires_millis;

	return expires <= identity->fetched_millis || clock_millis() < expires ||
		   string_equal(identity->credentials.source, INSTANCE_SOURCE);
}

static bool
is_due(const Identity *identity)
{
	return token_is_due(identity->fetched_millis, identity->credentials.expires_millis) &&
		   clock_millis() - identity->failed_millis >= RENEWAL_PAUSE_MILLIS;
}

static void
renew(void *arg)
{
	Renewal *renewal = arg;

	renewal->found = renewal->keys
						 ? sts_assume_role(&renewal->settings, renewal->role, renewal->keys)
						 : aws_chain_search(&renewal->settings, renewal->role);
}

Credentials
cached_credentials(const HttpSettings *settings, const Credentials *keys, const AwsRole *role,
				   bool was_rejected)
{
	Renewal renewal = {.settings = *settings, .keys = keys, .role = role};
	const char *digest = digest_of(&renewal);
	Identity *identity = find_identity(digest);
	bool is_usable = identity && !was_rejected && may_still_work(identity);

	if (is_usable && !is_due(identity))
		return credentials_copy(&identity->credentials);

	/* There is no need to wait for a busy service while the old ones work. */
	if (is_usable)
		renewal.settings.throttle_millis = 0;

	Arena *outer = arena_switch(arena_create("paimon_fdw credential search"));
	Failure failure;
	bool is_renewed = failure_catch(renew, &renewal, &failure);

	if (is_renewed)
		keep_identity(digest, &renewal.found, clock_millis());

	/* Other requests went on during the wait, and may have changed the slots. */
	identity = find_identity(digest);
	if (!is_renewed && !(is_usable && identity))
		failure_raise(&failure);
	if (!is_renewed)
		identity->failed_millis = clock_millis();
	arena_delete(arena_switch(outer));
	return credentials_copy(&identity->credentials);
}

const char *
cached_region(const char *bucket_key)
{
	return properties_get(&regions, bucket_key, NULL);
}

void
cache_region(const char *bucket_key, const char *region)
{
	if (string_equal(cached_region(bucket_key), region))
		return;
	if (regions_arena == NULL)
		regions_arena = arena_create_lasting("paimon_fdw bucket regions");

	Arena *outer = arena_switch(regions_arena);

	properties_set(&regions, string_copy(bucket_key), string_copy(region));
	arena_switch(outer);
}

/* Each of the two lists ends with a NULL. */
void
aws_cache_export(ByteBuffer *image)
{
	for (int i = 0; i < MAX_IDENTITIES && identities[i].arena; i++)
	{
		const Credentials *credentials = &identities[i].credentials;

		put_string(image, identities[i].digest);
		put_string(image, string_format("%" PRId64, identities[i].fetched_millis));
		put_string(image, string_format("%" PRId64, credentials->expires_millis));
		put_string(image, credentials->key_id);
		put_string(image, credentials->secret);
		put_string(image, credentials->token);
		put_string(image, credentials->source);
		put_string(image, credentials->region);
		put_string(image, credentials->endpoint);
		put_string(image, credentials->addressing_style);
	}
	put_string(image, NULL);
	for (int i = 0; i < regions.count; i++)
	{
		put_string(image, regions.items[i].key);
		put_string(image, regions.items[i].value);
	}
	put_string(image, NULL);
}

static int64_t
take_millis(const char **image)
{
	const char *text = take_string(image);

	return text ? strtoll(text, NULL, 10) : 0;
}

void
aws_cache_import(const char *image)
{
	for (const char *digest; (digest = take_string(&image)) != NULL;)
	{
		int64_t fetched_millis = take_millis(&image);
		Credentials credentials = {.expires_millis = take_millis(&image)};

		credentials.key_id = take_string(&image);
		credentials.secret = take_string(&image);
		credentials.token = take_string(&image);
		credentials.source = take_string(&image);
		credentials.region = take_string(&image);
		credentials.endpoint = take_string(&image);
		credentials.addressing_style = take_string(&image);
		if (find_identity(digest) == NULL)
			keep_identity(digest, &credentials, fetched_millis);
	}
	for (const char *key; (key = take_string(&image)) != NULL;)
		cache_region(key, take_string(&image));
}
