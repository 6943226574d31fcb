/*
 * endpoint.c
 *	  From options to a bucket's address, region and credentials.
 */
#include "io/s3/endpoint.h"

#include "base/error.h"
#include "base/hash_map.h"
#include "base/text.h"
#include "io/s3/aws_config.h"

#define DEFAULT_REGION "us-east-1"

/* What a kind of store calls its options. */
typedef struct OptionNames
{
	const char *endpoint;
	const char *region;
	const char *path_style;
	const char *key_id;
	const char *secret;
	const char *token;
} OptionNames;

static const OptionNames s3_names = {
	"s3_endpoint",	 "s3_region",	  "s3_path_style_access",
	"s3_access_key", "s3_secret_key", "s3_session_token",
};
static const OptionNames oss_names = {
	"fs_oss_endpoint",			"fs_oss_region",
	"fs_oss_sld_enabled",		"fs_oss_access_key_id",
	"fs_oss_access_key_secret", "fs_oss_security_token",
};

/* The options in force for one request. */
typedef struct Layers
{
	FileIO *io;
	const OptionNames *names;
	StorageToken token; /* empty if the catalog lends none */
	bool uses_chain;
} Layers;

/* Regions that stores have named, by Endpoint.region_key. */
static Arena *regions_arena = NULL;
static HashMap *learned_regions = NULL;

static const Properties *
layer_of(const Layers *layers, const char *name)
{
	const Properties *lent = &layers->token.options;

	return properties_get(lent, name, NULL) ? lent : &layers->io->options;
}

static const char *
get_option(const Layers *layers, const char *name)
{
	return properties_get(layer_of(layers, name), name, NULL);
}

static bool
wants_chain(const Layers *layers)
{
	const char *warehouse = layers->io->policy.warehouse;

	if (layers->names != &s3_names || get_option(layers, s3_names.key_id))
		return false;
	return properties_get_boolean(&layers->io->options, "credential_chain",
								  warehouse && uri_parse(warehouse).scheme == SCHEME_S3 &&
									  !get_option(layers, s3_names.endpoint));
}

static Layers
read_layers(const Location *location, bool was_rejected)
{
	FileIO *io = location->io;
	Layers layers = {.io = io,
					 .names = location->uri.scheme == SCHEME_OSS ? &oss_names : &s3_names};

	if (io->token_source)
		layers.token = io->token_source(io->token_arg, was_rejected);

	/* If a catalog's token has no keys, ours must not be sent to the endpoint it names. */
	if (!properties_get(&layers.token.options, layers.names->key_id, NULL))
		layers.token = (StorageToken){0};
	layers.uses_chain = wants_chain(&layers);
	if (layers.uses_chain && !io->policy.may_use_host_credentials)
		fail_with(
			FAIL_FORBIDDEN, "Only a server that a superuser owns may use them.", HINT_WITHOUT_CHAIN,
			"permission denied for server \"%s\" to use the host's credentials", io->policy.server);
	return layers;
}

static Credentials
find_credentials(const Layers *layers, bool was_rejected)
{
	const OptionNames *names = layers->names;

	if (layers->uses_chain)
		return aws_chain_credentials(&layers->io->http, was_rejected);

	/* The three belong together, so they come from one layer. */
	const Properties *layer = layer_of(layers, names->key_id);
	bool is_lent = layer == &layers->token.options;
	Credentials credentials = {
		.key_id = properties_get(layer, names->key_id, NULL),
		.secret = properties_get(layer, names->secret, NULL),
		.token = properties_get(layer, names->token, NULL),
		.source = is_lent ? "data token" : "user mapping",
		.is_renewable = is_lent,
	};

	if ((credentials.key_id == NULL) != (credentials.secret == NULL))
		fail(FAIL_BAD_OPTION, "options \"%s\" and \"%s\" must be given together", names->key_id,
			 names->secret);
	if (credentials.key_id == NULL)
		return (Credentials){.source = "anonymous"};
	return credentials_copy(&credentials);
}

/* False if no option names one. */
static bool
find_endpoint(const Layers *layers, Uri *endpoint)
{
	const char *option = layers->names->endpoint;
	const char *text = get_option(layers, option);

	if (text == NULL && layers->uses_chain)
		text = aws_endpoint("S3");
	if (text == NULL)
		return false;
	if (!strstr(text, "://"))
	{
		bool uses_tls = layers->names == &oss_names ||
						properties_get_boolean(&layers->io->options, "s3_ssl_enabled", true);

		text = string_format("%s://%s", uses_tls ? "https" : "http", text);
	}

	const char *problem = uri_try_parse(text, endpoint);

	if (problem || (endpoint->scheme != SCHEME_HTTP && endpoint->scheme != SCHEME_HTTPS))
		fail_with(FAIL_BAD_OPTION, problem, "Use an address such as https://host:9000.",
				  "invalid value for option \"%s\": \"%s\"", option, uri_redact(text));
	return true;
}

/* Reads s3.eu-west-1.amazonaws.com, oss-cn-beijing-internal.aliyuncs.com and their kin. */
static const char *
region_in_host(const char *host)
{
	StringList labels = string_split(host, '.');
	int domain =
		GREATER(string_list_find(labels, "amazonaws"), string_list_find(labels, "aliyuncs"));

	for (int i = domain - 1; i >= 0; i--)
	{
		const char *label = labels.items[i];
		const char *rest = string_after(label, "oss-")	? label + 4
						   : string_after(label, "s3-") ? label + 3
														: label;
		char *region = string_copy(rest);

		if (string_ends_with(region, "-internal"))
			*strrchr(region, '-') = '\0';

		/* A region starts with two letters for its part of the world. */
		if (strcspn(region, "-") == 2 && region[2] == '-')
			return region;
	}
	return NULL;
}

static const char *
configured_region(const Layers *layers, const Uri *endpoint)
{
	const char *region = get_option(layers, layers->names->region);

	if (region && layers->names == &oss_names && string_after(region, "oss-"))
		region += strlen("oss-");
	if (region == NULL && endpoint)
		region = region_in_host(endpoint->authority);
	if (region == NULL && layers->uses_chain)
		region = aws_region();
	if (region == NULL && layers->names == &oss_names)
		fail_with(FAIL_BAD_OPTION, "The endpoint's name does not tell it.",
				  "Set option \"fs_oss_region\".", "the OSS region of server \"%s\" is not known",
				  layers->io->policy.server);
	if (region && !region_is_valid(region))
		fail(FAIL_BAD_OPTION, "invalid value for option \"%s\": \"%s\"", layers->names->region,
			 region);
	return region ? string_copy(region) : DEFAULT_REGION;
}

/* Whether the bucket's name can be put before the endpoint's. */
static bool
suits_virtual_host(const char *bucket, Uri endpoint)
{
	const char *host = string_split(endpoint.authority, ':').items[0];
	const char *label_characters = "abcdefghijklmnopqrstuvwxyz0123456789-";

	if (host[0] == '[' || host[strspn(host, "0123456789.")] == '\0' || !strchr(host, '.'))
		return false;

	/* With a dot, the name would not match the certificate. */
	return bucket[strspn(bucket, label_characters)] == '\0';
}

static void
set_address(Endpoint *bucket, const Layers *layers, Uri endpoint)
{
	const char *option = layers->names->path_style;

	bucket->scheme = endpoint.scheme == SCHEME_HTTP ? "http" : "https";
	bucket->host = endpoint.authority;
	bucket->root_path = endpoint.path[1] ? endpoint.path : "";
	if (properties_get_boolean(layer_of(layers, option), option, false) ||
		!suits_virtual_host(bucket->name, endpoint))
		bucket->root_path = uri_join(bucket->root_path, bucket->name);
	else
		bucket->host = string_format("%s.%s", bucket->name, endpoint.authority);
}

static bool
is_same_identity(const Credentials *a, const Credentials *b)
{
	return string_equal(a->key_id, b->key_id) && string_equal(a->token, b->token);
}

Endpoint
endpoint_resolve(const Location *location, const Credentials *rejected)
{
	Layers layers = read_layers(location, false);
	Endpoint bucket = {
		.is_oss = location->uri.scheme == SCHEME_OSS,
		.name = location->uri.authority,
		.credentials = find_credentials(&layers, false),
	};
	Uri endpoint;

	/* Of many requests that were rejected together, only the first need ask. */
	if (rejected && is_same_identity(rejected, &bucket.credentials))
	{
		layers = read_layers(location, true);
		bucket.credentials = find_credentials(&layers, true);
	}

	bool has_endpoint = find_endpoint(&layers, &endpoint);

	if (!has_endpoint && bucket.is_oss)
		fail_with(FAIL_BAD_OPTION, NULL, "Set option \"fs_oss_endpoint\".",
				  "server \"%s\" has no endpoint for \"%s\"", location->io->policy.server,
				  location->text);

	bucket.region_key =
		string_format("%s/%s", has_endpoint ? uri_format(endpoint) : "", bucket.name);
	if (learned_regions)
		bucket.region = hash_map_get(learned_regions, bytes_of_string(bucket.region_key));
	if (bucket.region == NULL)
		bucket.region = configured_region(&layers, has_endpoint ? &endpoint : NULL);
	if (!has_endpoint)
		endpoint = uri_parse(string_format("https://%s", aws_service_host("s3", bucket.region)));
	set_address(&bucket, &layers, endpoint);
	return bucket;
}

void
endpoint_learn_region(const Endpoint *bucket, const char *region)
{
	if (regions_arena == NULL)
		regions_arena = arena_create_lasting("paimon_fdw bucket regions");

	Arena *outer = arena_switch(regions_arena);

	if (learned_regions == NULL)
		learned_regions = hash_map_create();

	void **slot = hash_map_slot(learned_regions, bytes_of_string(bucket->region_key));

	if (!string_equal(*slot, region))
		*slot = string_copy(region);
	arena_switch(outer);
}

const char *
file_io_credential_source(FileIO *io, const char *uri)
{
	const Location *location = location_admit(io, uri, INTENT_READ);

	if (location->uri.scheme != SCHEME_S3 && location->uri.scheme != SCHEME_OSS)
		return NULL;
	return endpoint_resolve(location, NULL).credentials.source;
}
