/*
 * endpoint.c
 *	  From options to a bucket's address, region and credentials.
 */
#include "io/s3/endpoint.h"

#include "base/error.h"
#include "base/text.h"
#include "io/s3/aws_cache.h"
#include "io/s3/aws_config.h"
#include "io/s3/object_settings.h"

/* What a kind of store calls its options. */
typedef struct OptionNames
{
	const char *endpoint;
	const char *region;
	const char *path_style;
	const char *key_id;
	const char *secret;
	const char *token;
	const char *requester_pays;
} OptionNames;

static const OptionNames s3_names = {
	"s3_endpoint",	 "s3_region",		 "s3_path_style_access",	  "s3_access_key",
	"s3_secret_key", "s3_session_token", "s3_requester_pays_enabled",
};
static const OptionNames oss_names = {
	"fs_oss_endpoint",
	"fs_oss_region",
	"fs_oss_sld_enabled",
	"fs_oss_access_key_id",
	"fs_oss_access_key_secret",
	"fs_oss_security_token",
	"fs_oss_requester_pays_enabled",
};

/* The options in force for one request. */
typedef struct Layers
{
	FileIO *io;
	const OptionNames *names;
	Properties lent;	/* a data token's options */
	StorageToken token; /* empty unless it has keys */
	bool uses_chain;
} Layers;

static const OptionNames *
names_for(Uri uri)
{
	return uri.scheme == SCHEME_OSS ? &oss_names : &s3_names;
}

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
	Layers layers = {.io = io, .names = names_for(location->uri)};

	if (io->token_source)
		layers.token = io->token_source(io->token_arg, was_rejected);
	layers.lent = layers.token.options;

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
keys_in_options(const Layers *layers)
{
	const OptionNames *names = layers->names;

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

static Credentials
find_credentials(const Layers *layers, bool was_rejected)
{
	const FileIO *io = layers->io;
	AwsRole role = role_of_options(&io->options);

	if (layers->uses_chain)
		return cached_credentials(&io->http, NULL, &role, was_rejected);

	Credentials keys = keys_in_options(layers);

	/* A data token is already what the catalog wants us to act as. */
	if (role.arn == NULL || layers->names != &s3_names || layers->token.options.count > 0)
		return keys;
	if (keys.key_id == NULL)
		fail_with(FAIL_UNAUTHENTICATED, NULL,
				  "Put keys in a user mapping, or set option \"credential_chain\".",
				  "server \"%s\" has no credentials with which to assume role \"%s\"",
				  io->policy.server, role.arn);
	return cached_credentials(&io->http, &keys, &role, was_rejected);
}

/* False if neither an option nor the host names one. */
static bool
find_endpoint(const Layers *layers, const Credentials *credentials, Uri *endpoint)
{
	const char *option = layers->names->endpoint;
	const char *text = get_option(layers, option);

	if (text == NULL)
		text = credentials->endpoint;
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

static const char *
configured_region(const Layers *layers, const Credentials *credentials, const Uri *endpoint)
{
	const char *region = get_option(layers, layers->names->region);

	if (region && layers->names == &oss_names && string_after(region, "oss-"))
		region += strlen("oss-");
	if (region == NULL && endpoint)
		region = region_in_host(endpoint->authority);
	if (region == NULL)
		region = credentials->region;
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
	bool host_wants_path = string_equal(bucket->credentials.addressing_style, "path");

	bucket->scheme = endpoint.scheme == SCHEME_HTTP ? "http" : "https";
	bucket->host = endpoint.authority;
	bucket->root_path = endpoint.path[1] ? endpoint.path : "";
	if (properties_get_boolean(layer_of(layers, option), option, host_wants_path) ||
		!suits_virtual_host(bucket->name, endpoint))
		bucket->root_path = uri_join(bucket->root_path, bucket->name);
	else
		bucket->host = string_format("%s.%s", bucket->name, endpoint.authority);
}

static bool
requester_pays(const Layers *layers)
{
	const char *option = layers->names->requester_pays;

	return properties_get_boolean(&layers->lent, option,
								  properties_get_boolean(&layers->io->options, option, false));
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

	bool has_endpoint = find_endpoint(&layers, &bucket.credentials, &endpoint);

	if (!has_endpoint && bucket.is_oss)
		fail_with(FAIL_BAD_OPTION, NULL, "Set option \"fs_oss_endpoint\".",
				  "server \"%s\" has no endpoint for \"%s\"", location->io->policy.server,
				  location->text);

	bucket.region_key =
		string_format("%s/%s", has_endpoint ? uri_format(endpoint) : "", bucket.name);
	bucket.region = cached_region(bucket.region_key);
	if (bucket.region == NULL)
		bucket.region =
			configured_region(&layers, &bucket.credentials, has_endpoint ? &endpoint : NULL);
	if (!has_endpoint)
		endpoint = uri_parse(string_format("https://%s", aws_service_host("s3", bucket.region)));
	set_address(&bucket, &layers, endpoint);
	bucket.requester_pays = requester_pays(&layers);
	return bucket;
}

Properties
endpoint_creation_headers(const Location *location)
{
	Layers layers = read_layers(location, false);

	return object_creation_headers(location->uri, &layers.lent, &location->io->options);
}

const char *
endpoint_in_options(const FileIO *io, Uri object)
{
	const char *text = properties_get(&io->options, names_for(object)->endpoint, "");
	Uri endpoint;

	return uri_try_parse(text, &endpoint) ? text : endpoint.authority;
}

const char *
endpoint_credential_source(const Location *location)
{
	return endpoint_resolve(location, NULL).credentials.source;
}

const char *
endpoint_missing_keys(const Location *location)
{
	const OptionNames *names = names_for(location->uri);

	if (endpoint_resolve(location, NULL).credentials.key_id)
		return NULL;
	return string_format("\"%s\" and \"%s\"", names->key_id, names->secret);
}
