/*
 * aws_chain.c
 *	  The AWS chain, in botocore's order: the environment, a profile's role, web
 *	  identity, a profile's keys, the container's agent, and instance metadata.
 *
 * A source that is configured but fails is an error, for going on to the next
 * would mean acting as someone else.  One that is not configured returns
 * credentials whose source is NULL.
 */
#include "io/s3/aws_chain.h"

#include "base/calendar.h"
#include "base/error.h"
#include "base/text.h"
#include "io/s3/aws_config.h"
#include "io/s3/host_agents.h"

/* A profile tells no expiry, but may be rewritten. */
#define PROFILE_LIFE_MILLIS (600 * MILLIS_PER_SECOND)

typedef struct Search
{
	HttpSettings settings;
	const AwsFiles *files;
	AwsProfile profile; /* the selected one */
	const char *region; /* may be NULL */
	StringList visited; /* profiles whose roles are being assumed */
} Search;

static Credentials from_profile_role(Search *search, const AwsProfile *profile);

static const char *
setting(const AwsProfile *profile, const char *key)
{
	return properties_get(&profile->settings, key, NULL);
}

static NORETURN void
fail_profile(const AwsProfile *profile, const char *problem)
{
	aws_fail_source("profile", string_format("Profile \"%s\" %s.", profile->name, problem));
}

static void
refuse_setting(const AwsProfile *profile, const char *key)
{
	if (setting(profile, key))
		fail(FAIL_UNSUPPORTED, "setting \"%s\" of AWS profile \"%s\" is not supported", key,
			 profile->name);
}

/* What a role does not say about STS, the host does. */
static const AwsRole *
with_host_sts(const Search *search, AwsRole *role)
{
	if (role->sts_endpoint == NULL)
		role->sts_endpoint = aws_endpoint(&search->profile, "STS");
	if (search->region)
		role->default_region = search->region;
	return role;
}

static Credentials
from_environment(void)
{
	Credentials keys = {
		.key_id = aws_variable("AWS_ACCESS_KEY_ID", NULL),
		.secret = aws_variable("AWS_SECRET_ACCESS_KEY", NULL),
		.token = aws_variable("AWS_SESSION_TOKEN", aws_variable("AWS_SECURITY_TOKEN", NULL)),
		.source = "environment",
	};

	return keys.key_id ? credentials_require_whole(keys) : (Credentials){0};
}

/* The keys come from one file, never some from each. */
static Credentials
from_section(const Properties *section)
{
	Credentials keys = {
		.key_id = properties_get(section, "aws_access_key_id", NULL),
		.secret = properties_get(section, "aws_secret_access_key", NULL),
		.token = properties_get(section, "aws_session_token",
								properties_get(section, "aws_security_token", NULL)),
		.expires_millis = clock_millis() + PROFILE_LIFE_MILLIS,
		.source = "profile",
	};

	return keys.key_id ? credentials_require_whole(keys) : (Credentials){0};
}

static Credentials
from_instance(Search *search)
{
	Credentials found = instance_credentials(search->settings, &search->profile, !search->region);

	if (search->region == NULL)
		search->region = found.region;
	return found;
}

/* The environment speaks only for the selected profile, not for a role's source. */
static const char *
identity_setting(const Search *search, const AwsProfile *profile, const char *variable,
				 const char *key)
{
	return profile == &search->profile ? aws_setting(profile, variable, key)
									   : setting(profile, key);
}

static const char *
identity_file(const Search *search, const AwsProfile *profile)
{
	return identity_setting(search, profile, "AWS_WEB_IDENTITY_TOKEN_FILE",
							"web_identity_token_file");
}

static Credentials
from_web_identity(Search *search, const AwsProfile *profile)
{
	AwsRole role = {
		.arn = identity_setting(search, profile, "AWS_ROLE_ARN", "role_arn"),
		.session_name =
			identity_setting(search, profile, "AWS_ROLE_SESSION_NAME", "role_session_name"),
	};

	if (role.arn == NULL)
		aws_fail_source("web identity", "Neither AWS_ROLE_ARN nor the profile names a role.");
	return sts_assume_web_identity(&search->settings, with_host_sts(search, &role),
								   aws_read_token("web identity", identity_file(search, profile)));
}

/* What a profile gives without the help of another identity. */
static Credentials
from_profile(Search *search, const AwsProfile *profile)
{
	if (identity_file(search, profile))
		return from_web_identity(search, profile);
	refuse_setting(profile, "sso_account_id");
	refuse_setting(profile, "sso_role_name");

	Credentials found = from_section(&profile->in_credentials);

	if (found.source)
		return found;
	refuse_setting(profile, "login_session");
	refuse_setting(profile, "credential_process");
	return from_section(&profile->in_config);
}

static bool
assumes_role(const AwsProfile *profile)
{
	return setting(profile, "role_arn") && !setting(profile, "web_identity_token_file");
}

static bool
names_source(const AwsProfile *profile)
{
	return setting(profile, "source_profile") || setting(profile, "credential_source");
}

static Credentials
from_named_source(Search *search, const AwsProfile *profile, const char *name)
{
	if (string_equal_any_case(name, "Environment"))
		return from_environment();
	if (string_equal_any_case(name, "EcsContainer"))
		return container_credentials(search->settings);
	if (string_equal_any_case(name, "Ec2InstanceMetadata"))
		return from_instance(search);
	fail_profile(profile, string_format("has the unknown credential_source \"%s\"", name));
}

/* In a source, keys come before a role.  That is how a profile can be its own source. */
static Credentials
from_source_profile(Search *search, const AwsProfile *profile, const char *name)
{
	AwsProfile source = aws_profile_named(search->files, name);
	bool has_keys =
		setting(&source, "aws_access_key_id") || setting(&source, "aws_secret_access_key");

	if (!source.exists)
		fail_profile(profile, string_format("has source \"%s\", which does not exist", name));
	if (string_list_find(search->visited, name) >= 0 &&
		!(has_keys && string_equal(name, profile->name)))
		fail_profile(profile, string_format("has source \"%s\", which makes a circle", name));
	return has_keys || !assumes_role(&source) ? from_profile(search, &source)
											  : from_profile_role(search, &source);
}

static Credentials
from_profile_role(Search *search, const AwsProfile *profile)
{
	const char *source_profile = setting(profile, "source_profile");
	const char *source_name = setting(profile, "credential_source");
	const char *duration = setting(profile, "duration_seconds");
	int64_t seconds;
	AwsRole role = {
		.arn = setting(profile, "role_arn"),
		.session_name = setting(profile, "role_session_name"),
		.external_id = setting(profile, "external_id"),
		.duration_seconds = duration && text_parse_integer(duration, &seconds) ? duration : NULL,
	};

	check_recursion();
	refuse_setting(profile, "mfa_serial");
	if (source_profile && source_name)
		fail_profile(profile, "has both source_profile and credential_source");
	if (!names_source(profile))
		fail_profile(profile, "has role_arn, but neither source_profile nor credential_source. "
							  "To use its own keys, name it as its source_profile");
	string_list_add(&search->visited, profile->name);

	Credentials caller = source_profile ? from_source_profile(search, profile, source_profile)
										: from_named_source(search, profile, source_name);

	if (caller.source == NULL)
		fail_profile(profile, string_format("has source \"%s\", which gives no credentials",
											source_profile ? source_profile : source_name));
	return sts_assume_role(&search->settings, with_host_sts(search, &role), &caller);
}

static Credentials
from_first_source(Search *search)
{
	const AwsProfile *profile = &search->profile;
	Credentials found = from_environment();

	if (found.source)
		return found;
	if (!profile->exists)
		aws_fail_source("profile", string_format("There is no profile \"%s\".", profile->name));

	/* A role without a source may be meant for the environment's web identity. */
	if (assumes_role(profile) && (names_source(profile) || !identity_file(search, profile)))
		return from_profile_role(search, profile);
	found = from_profile(search, profile);
	if (found.source == NULL)
		found = container_credentials(search->settings);
	return found.source ? found : from_instance(search);
}

Credentials
aws_chain_search(const HttpSettings *settings, const AwsRole *role)
{
	Search search = {.settings = *settings, .files = aws_files_read()};
	AwsRole last_role = *role;

	search.profile = aws_profile_selected(search.files);
	search.region =
		aws_variable("AWS_REGION", aws_setting(&search.profile, "AWS_DEFAULT_REGION", "region"));

	/* A foreign server's ca_file must not decide who is sent the host's credentials. */
	search.settings.ca_file = aws_setting(&search.profile, "AWS_CA_BUNDLE", "ca_bundle");

	Credentials found = from_first_source(&search);

	if (last_role.arn)
		found = sts_assume_role(&search.settings, with_host_sts(&search, &last_role), &found);
	found.region = search.region;
	found.endpoint = aws_endpoint(&search.profile, "S3");
	found.addressing_style = setting(&search.profile, "s3.addressing_style");
	return found;
}
