/*
 * known_options.c
 *	  Every option, its spellings, and where it may be set.
 *
 * Names are compared in lower case, with "." and "-" read as "_", and with the
 * prefixes under which Hadoop and Paimon know the S3 options read as "s3_".
 */
#include "catalog/known_options.h"

#include "base/calendar.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "catalog/metastore/address.h"
#include "io/hdfs/hdfs_addresses.h"
#include "io/uri.h"

#define ON_VERSION (ON_TABLE | ON_IMPORT)
#define SERVER_OR_REPLY (ON_SERVER | IN_REPLY)
#define MAPPING_OR_REPLY (ON_MAPPING | IN_REPLY)

/* The end of the year 9999. */
#define MAX_TIMESTAMP_MILLIS INT64_C(253402300799999)

static const KnownOption known_options[] = {
	/* The catalog */
	{"warehouse", ON_SERVER, OPTION_TEXT, .aliases = "warehouse_path"},
	{"uri", ON_SERVER, OPTION_CATALOG_URI, .aliases = "hive_metastore_uris"},
	{"metastore", ON_SERVER, OPTION_CHOICE, .choices = "filesystem rest jdbc hive"},
	{"prefix", SERVER_OR_REPLY, .kind = OPTION_TEXT},
	{"page_size", ON_SERVER, OPTION_INTEGER, .min = 1, .max = 100000},
	{"data_token_enabled", SERVER_OR_REPLY, .kind = OPTION_BOOLEAN},
	{"resource_location", ON_SERVER, .kind = OPTION_LOCATION},

	/* A JDBC catalog or a Hive metastore */
	{"lock_enabled", ON_SERVER, .kind = OPTION_BOOLEAN},
	{"lock_acquire_timeout", ON_SERVER, OPTION_DURATION, .min = 1, .max = MILLIS_PER_DAY},
	{"catalog_key", ON_SERVER, .kind = OPTION_TEXT},
	{"jdbc_user", ON_MAPPING, OPTION_TEXT, .aliases = "user"},
	{"jdbc_password", ON_MAPPING, OPTION_SECRET, .aliases = "password"},
	{"hive_user", ON_MAPPING, .kind = OPTION_TEXT},
	{"table_type", ON_SERVER, OPTION_CHOICE, .choices = "managed external"},
	{"location_in_properties", ON_SERVER, .kind = OPTION_BOOLEAN},
	{"hive_metastore_sasl_enabled", ON_SERVER, .kind = OPTION_BOOLEAN},
	{"hive_metastore_kerberos_principal", ON_SERVER, .kind = OPTION_TEXT},

	/* Authentication to a REST catalog */
	{"token_provider", ON_SERVER, OPTION_CHOICE, .choices = "bear bearer dlf"},
	{"token", ON_MAPPING, .kind = OPTION_SECRET},
	{"dlf_region", ON_SERVER, .kind = OPTION_TEXT},
	{"dlf_signing_algorithm", ON_SERVER, OPTION_CHOICE, .choices = "default openapi openapi_v4"},
	{"dlf_token_loader", ON_SERVER, OPTION_CHOICE, .choices = "ecs local_file"},
	{"dlf_token_path", ON_SERVER, .kind = OPTION_FILE},
	{"dlf_token_ecs_metadata_url", ON_SERVER, .kind = OPTION_URL},
	{"dlf_token_ecs_role_name", ON_SERVER, .kind = OPTION_TEXT},
	{"dlf_access_key_id", ON_MAPPING, .kind = OPTION_SECRET},
	{"dlf_access_key_secret", ON_MAPPING, .kind = OPTION_SECRET},
	{"dlf_security_token", ON_MAPPING, .kind = OPTION_SECRET},
	{"dlf_oss_endpoint", SERVER_OR_REPLY, .kind = OPTION_URL},

	/* Storage */
	{"s3_endpoint", SERVER_OR_REPLY, OPTION_URL, .aliases = "endpoint"},
	{"s3_region", SERVER_OR_REPLY, OPTION_TEXT, .aliases = "s3_endpoint_region"},
	{"s3_path_style_access", SERVER_OR_REPLY, OPTION_BOOLEAN, .aliases = "path_style_access"},
	{"s3_ssl_enabled", ON_SERVER, OPTION_BOOLEAN, .aliases = "s3_connection_ssl_enabled"},
	{"s3_access_key", MAPPING_OR_REPLY, OPTION_SECRET,
	 .aliases = "s3_accesskeyid s3_access_key_id s3_s3_access_key"},
	{"s3_secret_key", MAPPING_OR_REPLY, OPTION_SECRET,
	 .aliases = "s3_accesskeysecret s3_secret_access_key s3_s3_secret_key"},
	{"s3_session_token", MAPPING_OR_REPLY, OPTION_SECRET,
	 .aliases = "s3_security_token s3_securitytoken"},
	{"credential_chain", ON_SERVER, .kind = OPTION_BOOLEAN},
	{"fs_oss_endpoint", SERVER_OR_REPLY, .kind = OPTION_URL},
	{"fs_oss_region", SERVER_OR_REPLY, .kind = OPTION_TEXT},
	{"fs_oss_sld_enabled", SERVER_OR_REPLY, .kind = OPTION_BOOLEAN},
	{"fs_oss_access_key_id", MAPPING_OR_REPLY, OPTION_SECRET, .aliases = "fs_oss_accesskeyid"},
	{"fs_oss_access_key_secret", MAPPING_OR_REPLY, OPTION_SECRET,
	 .aliases = "fs_oss_accesskeysecret"},
	{"fs_oss_security_token", MAPPING_OR_REPLY, OPTION_SECRET, .aliases = "fs_oss_securitytoken"},

	/* How objects are stored and paid for.  io/s3/object_settings.c checks the values. */
	{"s3_encryption_algorithm", SERVER_OR_REPLY, OPTION_TEXT,
	 .aliases = "s3_server_side_encryption_algorithm"},
	{"s3_encryption_key", SERVER_OR_REPLY, OPTION_TEXT, .aliases = "s3_server_side_encryption_key"},
	{"s3_requester_pays_enabled", SERVER_OR_REPLY, .kind = OPTION_BOOLEAN},
	{"fs_oss_server_side_encryption", SERVER_OR_REPLY, .kind = OPTION_TEXT},
	{"fs_oss_server_side_encryption_algorithm", SERVER_OR_REPLY, .kind = OPTION_TEXT},
	{"fs_oss_server_side_encryption_key_id", SERVER_OR_REPLY, .kind = OPTION_TEXT},
	{"fs_oss_server_side_data_encryption", SERVER_OR_REPLY, .kind = OPTION_TEXT},
	{"fs_oss_requester_pays_enabled", SERVER_OR_REPLY, .kind = OPTION_BOOLEAN},

	/* Only the server's owner may choose a role, since the host's identity may assume it. */
	{"s3_assumed_role_arn", ON_SERVER, .kind = OPTION_TEXT},
	{"s3_assumed_role_external_id", ON_SERVER | ON_MAPPING, .kind = OPTION_TEXT},
	{"s3_assumed_role_policy", ON_SERVER, .kind = OPTION_TEXT},
	{"s3_assumed_role_session_name", ON_SERVER, .kind = OPTION_TEXT},
	{"s3_assumed_role_session_duration", ON_SERVER, OPTION_DURATION, .min = 1,
	 .max = MILLIS_PER_DAY},
	{"s3_assumed_role_sts_endpoint", ON_SERVER, .kind = OPTION_URL},
	{"s3_assumed_role_sts_endpoint_region", ON_SERVER, .kind = OPTION_TEXT},

	/* HDFS */
	{HDFS_ADDRESSES_OPTION, ON_SERVER, .kind = OPTION_HDFS_ADDRESSES},
	{"hdfs_authentication", ON_SERVER, OPTION_CHOICE, "hadoop_security_authentication",
	 .choices = "simple kerberos"},
	{"hdfs_user", ON_SERVER | ON_MAPPING, OPTION_TEXT, .aliases = "hadoop_user_name"},
	{"hdfs_delegation_token", ON_MAPPING, .kind = OPTION_SECRET},

	/* The network */
	{"connect_timeout", ON_SERVER, OPTION_DURATION, .min = 1, .max = MILLIS_PER_DAY},
	{"request_timeout", ON_SERVER, OPTION_DURATION, .min = 1, .max = MILLIS_PER_DAY},
	{"max_retries", ON_SERVER, OPTION_INTEGER, .min = 0, .max = 100},
	{"throttle_timeout", ON_SERVER, OPTION_DURATION, .min = 0, .max = MILLIS_PER_DAY},
	{"max_requests", ON_SERVER, OPTION_INTEGER, .min = 1, .max = 256},
	{"ca_file", ON_SERVER, .kind = OPTION_FILE},

	/* What may be reached */
	{"allowed_locations", ON_SERVER, .kind = OPTION_LOCATIONS},
	{"read_only", ON_SERVER | ON_TABLE, .kind = OPTION_BOOLEAN},
	{"shared_writes", ON_SERVER | ON_TABLE, .kind = OPTION_BOOLEAN},
	{"auto_maintenance", ON_SERVER | ON_TABLE, .kind = OPTION_BOOLEAN},
	{"time_travel", ON_SERVER | ON_TABLE, .kind = OPTION_BOOLEAN},

	/* Tables and columns */
	{"database", ON_TABLE, .kind = OPTION_NAME},
	{"table", ON_TABLE, .kind = OPTION_NAME},
	{"table_path", ON_TABLE, .kind = OPTION_NAME},
	{"iceberg_location", ON_TABLE, .kind = OPTION_LOCATION},
	{"snapshot_id", ON_VERSION, OPTION_INTEGER, "scan_snapshot_id", .min = 1, .max = INT64_MAX},
	{"tag", ON_VERSION, OPTION_NAME, .aliases = "scan_tag_name"},
	{"as_of", ON_VERSION, .kind = OPTION_TIMESTAMP},
	{"scan_timestamp_millis", ON_VERSION, OPTION_INTEGER, .min = 0, .max = MAX_TIMESTAMP_MILLIS},
	{"branch", ON_VERSION, .kind = OPTION_NAME},
	{"shard", ON_TABLE, .kind = OPTION_SHARD},
	{"system_tables", ON_IMPORT, .kind = OPTION_TEXT},
	{"column_name", ON_COLUMN, .kind = OPTION_NAME},
	{"invalid_text", ON_COLUMN, OPTION_CHOICE, .choices = "error replace"},
};

/* These three stand for families of names. */
static const KnownOption plain_header = {"header", ON_SERVER | ON_MAPPING | IN_REPLY,
										 .kind = OPTION_TEXT};
static const KnownOption secret_header = {"header", MAPPING_OR_REPLY, .kind = OPTION_SECRET};
static const KnownOption ignored_option = {"ignored", ON_SERVER, .kind = OPTION_IGNORED};

/* How the names of ignored options start.  None of them changes what is read or stored. */
static const char *const ignored_prefixes[] = {
	"s3_assumed_role_credentials_provider",
	"s3_attempts_",
	"s3_aws_credentials_provider",
	"s3_block_size",
	"s3_buffer_dir",
	"s3_change_detection_",
	"s3_committer_",
	"s3_connection_",
	"s3_directory_marker_",
	"s3_executor_",
	"s3_experimental_",
	"s3_fast_upload",
	"s3_impl",
	"s3_input_",
	"s3_list_version",
	"s3_max_total_tasks",
	"s3_multiobjectdelete_",
	"s3_multipart_",
	"s3_paging_",
	"s3_prefetch_",
	"s3_readahead_",
	"s3_retry_",
	"s3_socket_",
	"s3_threads_",
	"s3_vectored_",
	"fs_oss_attempts_",
	"fs_oss_buffer_dir",
	"fs_oss_connection_",
	"fs_oss_impl",
	"fs_oss_multipart_",
	"fs_oss_paging_",
	"hadoop_conf_dir",
	"hadoop_load_default_config",
	"cache_",
	"client_pool_size",
	"file_io_allow_cache",
	"io_cache_",
	"local_cache_",
	"lock_check_max_sleep",
};

const char *
known_option_normalize(const char *spelling)
{
	static const char *const s3_prefixes[] = {"s3a_", "fs_s3a_", "fs_s3_"};
	char *name = string_lower(string_trim(spelling));

	for (char *c = name; *c; c++)
	{
		if (*c == '.' || *c == '-')
			*c = '_';
	}
	for (int i = 0; i < COUNT_OF(s3_prefixes); i++)
	{
		const char *rest = string_after(name, s3_prefixes[i]);

		if (rest)
			return string_format("s3_%s", rest);
	}
	return name;
}

/* NULL for a name that no header can have, or that the HTTP client must choose itself. */
static const KnownOption *
find_header(const char *name)
{
	static const char *const secret_words[] = {"auth",	   "cookie", "credential", "key",
											   "password", "secret", "token"};
	const char *reserved = "connection content_length expect host transfer_encoding";

	if (name[0] == '\0' || name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")] != '\0' ||
		string_list_find(string_split(reserved, ' '), name) >= 0)
		return NULL;
	for (int i = 0; i < COUNT_OF(secret_words); i++)
	{
		if (strstr(name, secret_words[i]))
			return &secret_header;
	}
	return &plain_header;
}

const KnownOption *
known_option_find(const char *spelling)
{
	const char *name = known_option_normalize(spelling);
	const char *header = string_after(name, "header_");

	if (header)
		return find_header(header);
	for (int i = 0; i < COUNT_OF(known_options); i++)
	{
		if (string_equal(known_options[i].name, name))
			return &known_options[i];
	}
	for (int i = 0; i < COUNT_OF(known_options); i++)
	{
		if (string_list_find(string_split(known_options[i].aliases, ' '), name) >= 0)
			return &known_options[i];
	}
	for (int i = 0; i < COUNT_OF(ignored_prefixes); i++)
	{
		if (string_after(name, ignored_prefixes[i]))
			return &ignored_option;
	}

	/* Flink's catalog definitions all say 'type' = 'paimon'. */
	return string_equal(name, "type") ? &ignored_option : NULL;
}

const char *
known_option_key(const KnownOption *option, const char *spelling)
{
	if (option == &ignored_option)
		return known_option_normalize(spelling);
	if (option != &plain_header && option != &secret_header)
		return option->name;

	/* After "header.", the name goes out as it was typed; "header_x_team" means X-Team. */
	char *key = string_lower(string_trim(spelling));

	if (!string_after(key, HEADER_PREFIX))
	{
		for (char *c = key; *c; c++)
			*c = *c == '_' ? '-' : *c;
		key[strlen(HEADER_PREFIX) - 1] = '.';
	}
	return key;
}

const char *
known_option_nearest(const char *spelling, OptionPlace place)
{
	const char *name = known_option_normalize(spelling);
	const char *nearest = NULL;
	int least = (int) strlen(name) / 2 + 1;

	for (int i = 0; i < COUNT_OF(known_options); i++)
	{
		const KnownOption *option = &known_options[i];
		StringList spellings = string_split(option->aliases, ' ');

		string_list_add(&spellings, option->name);
		for (int j = 0; j < spellings.count && (option->places & place); j++)
		{
			int distance = string_edit_distance(name, spellings.items[j]);

			if (distance < least)
			{
				least = distance;
				nearest = option->name;
			}
		}
	}
	return nearest;
}

/* The value is NULL if it must not be shown. */
static NORETURN void
reject(const char *spelling, const char *value, const char *hint)
{
	fail_with(FAIL_BAD_OPTION, NULL, hint, "invalid value for option \"%s\"%s", spelling,
			  value ? string_format(": \"%s\"", value) : "");
}

static const char *
read_number(const KnownOption *option, const char *spelling, const char *value)
{
	bool is_duration = option->kind == OPTION_DURATION;
	int64_t number;

	if ((is_duration ? text_parse_duration : text_parse_integer)(value, &number) &&
		number >= option->min && number <= option->max)
		return string_format("%" PRId64, number);
	if (is_duration)
		reject(spelling, value, "Use a duration such as \"30 s\" or \"500 ms\", of up to a day.");
	reject(spelling, value,
		   option->max == INT64_MAX
			   ? string_format("Use a whole number of at least %" PRId64 ".", option->min)
			   : string_format("Use a whole number from %" PRId64 " to %" PRId64 ".", option->min,
							   option->max));
}

static const char *
read_choice(const KnownOption *option, const char *spelling, const char *value)
{
	StringList choices = string_split(option->choices, ' ');
	int position = string_list_find(choices, known_option_normalize(value));

	if (position < 0)
		reject(spelling, value, string_format("Use one of: %s.", string_list_join(choices, ", ")));
	return choices.items[position];
}

static Uri
read_location(const char *spelling, const char *value)
{
	Uri uri;
	const char *problem = uri_try_parse(value, &uri);

	if (problem)
		reject(spelling, uri_redact(value), problem);
	return uri;
}

const char *
url_with_scheme(const char *value)
{
	return strstr(value, "://") ? value : string_format("http://%s", value);
}

static const char *
read_url(const char *spelling, const char *value)
{
	if (strpbrk(value, "@?"))
		reject(
			spelling, NULL,
			"The address must have no user name, password or query. Secrets belong in a user mapping.");

	Uri uri = read_location(spelling, url_with_scheme(value));

	if (uri.scheme != SCHEME_HTTP && uri.scheme != SCHEME_HTTPS)
		reject(spelling, value, "Use an address that starts with http:// or https://.");
	return value;
}

static const char *
read_locations(const char *spelling, const char *value)
{
	StringList locations = string_split(value, ',');

	for (int i = 0; i < locations.count; i++)
		locations.items[i] = uri_format(read_location(spelling, locations.items[i]));
	if (locations.count == 0)
		reject(spelling, value, "List locations, separated by commas.");
	return string_list_join(locations, ",");
}

static const char *
read_hdfs_addresses(const char *spelling, const char *value)
{
	Properties addresses;
	const char *problem = hdfs_addresses_parse(value, &addresses);

	if (problem)
		reject(spelling, strpbrk(value, "@?") ? NULL : value, problem);
	return value;
}

bool
shard_parse(const char *value, int *shard, int *nshards)
{
	char *before = string_copy(value);
	char *after = strchr(before, '/');
	int64_t i, n;

	if (!after)
		return false;
	*after++ = '\0';
	if (!text_parse_integer(before, &i) || !text_parse_integer(after, &n) || i < 0 || i >= n ||
		n > INT32_MAX)
		return false;
	*shard = (int) i;
	*nshards = (int) n;
	return true;
}

static const char *
read_shard(const char *spelling, const char *value)
{
	int shard, nshards;

	if (!shard_parse(value, &shard, &nshards))
		reject(spelling, value, "Use \"i/n\" for share i of n, counting from 0, as in \"0/4\".");
	return string_format("%d/%d", shard, nshards);
}

static const char *
read_text(const KnownOption *option, const char *spelling, const char *value)
{
	if (option->kind != OPTION_NAME)
	{
		value = string_trim(value);
		for (const char *c = value; *c; c++)
		{
			if ((uint8_t) *c < ' ' || *c == '\x7f')
				reject(spelling, NULL, "The value must not contain control characters.");
		}
	}
	if (value[0] == '\0')
		reject(spelling, value, "Give a value, or leave the option out.");
	return value;
}

const char *
known_option_read(const KnownOption *option, const char *spelling, const char *value)
{
	bool flag;
	Uri uri;

	if (option->kind != OPTION_IGNORED)
		value = read_text(option, spelling, value);
	switch (option->kind)
	{
		case OPTION_BOOLEAN:
			if (!text_parse_boolean(value, &flag))
				reject(spelling, value, "Use true or false.");
			return flag ? "true" : "false";
		case OPTION_INTEGER:
		case OPTION_DURATION:
			return read_number(option, spelling, value);
		case OPTION_CHOICE:
			return read_choice(option, spelling, value);
		case OPTION_CATALOG_URI:
			if (string_equal(metastore_of_uri(value), "rest"))
				return read_url(spelling, value);
			metastore_address_parse(value);
			return value;
		case OPTION_URL:
			return read_url(spelling, value);
		case OPTION_LOCATION:
			return uri_format(read_location(spelling, value));
		case OPTION_LOCATIONS:
			return read_locations(spelling, value);
		case OPTION_HDFS_ADDRESSES:
			return read_hdfs_addresses(spelling, value);
		case OPTION_SHARD:
			return read_shard(spelling, value);
		case OPTION_FILE:
			uri = read_location(spelling, value);
			if (uri.scheme != SCHEME_FILE)
				reject(spelling, uri_redact(value), "Name a file on the database server.");
			return uri.path;
		default:
			return value;
	}
}
