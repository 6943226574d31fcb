/*
 * object_settings.c
 *	  Server-side encryption, and other settings that change how an object is stored.
 *
 * A catalog's settings are judged only when an object is written, so that one
 * which we lack does not stand in the way of reading.
 */
#include "io/s3/object_settings.h"

#include "base/calendar.h"
#include "base/error.h"
#include "base/text.h"

#define MIN_SESSION_MILLIS (15 * 60 * MILLIS_PER_SECOND)
#define MAX_SESSION_MILLIS (12 * 3600 * MILLIS_PER_SECOND)

typedef struct Method
{
	const char *name;
	const char *header_value; /* is accepted as a name too */
	bool takes_key;
} Method;

typedef enum Setting
{
	SETTING_METHOD,
	SETTING_KEY,
	SETTING_CIPHER,		   /* for the data under a key */
	SETTING_HADOOP_METHOD, /* counts if none of the others is set */
	SETTING_COUNT,
} Setting;

typedef struct Dialect
{
	const char *prefix; /* of its options */
	const char *options[SETTING_COUNT];
	const char *headers[SETTING_HADOOP_METHOD];
	Method methods[3];
	const char *method_of_key; /* that a key or cipher implies */
} Dialect;

static const Dialect s3 = {
	.prefix = "s3_",
	.options = {"s3_encryption_algorithm", "s3_encryption_key"},
	.headers = {"x-amz-server-side-encryption", "x-amz-server-side-encryption-aws-kms-key-id"},
	.methods = {{"SSE-S3", "AES256", false},
				{"SSE-KMS", "aws:kms", true},
				{"DSSE-KMS", "aws:kms:dsse", true}},
};
static const Dialect oss = {
	.prefix = "fs_oss_",
	.options = {"fs_oss_server_side_encryption", "fs_oss_server_side_encryption_key_id",
				"fs_oss_server_side_data_encryption", "fs_oss_server_side_encryption_algorithm"},
	.headers = {"x-oss-server-side-encryption", "x-oss-server-side-encryption-key-id",
				"x-oss-server-side-data-encryption"},
	.methods = {{"AES256", "AES256", false}, {"KMS", "KMS", true}, {"SM4", "SM4", false}},
	.method_of_key = "KMS",
};
static const Dialect *const dialects[] = {&s3, &oss};

/* An unknown option with one of these in its name changes how objects are stored. */
static const char *const storage_words[] = {
	"encrypt",
	"_sse_",
	"_cse_",
	"_kms_",
	"_acl_",
	"_storage_class_",
	"_content_encoding_",
	"_create_header_",
	"_object_lock_",
	"_tags_",
	"_tagging_",
};

static const char *
value_of(const Dialect *dialect, const Properties *options, Setting setting)
{
	const char *option = dialect->options[setting];
	const char *value = option ? properties_get(options, option, "") : "";

	return value[0] != '\0' ? value : NULL;
}

/* NULL if the options name none. */
static const char *
method_name(const Dialect *dialect, const Properties *options)
{
	const char *name = value_of(dialect, options, SETTING_METHOD);

	if (name)
		return name;
	if (value_of(dialect, options, SETTING_KEY) || value_of(dialect, options, SETTING_CIPHER))
		return dialect->method_of_key;
	return value_of(dialect, options, SETTING_HADOOP_METHOD);
}

static const Method *
find_method(const Dialect *dialect, const char *name)
{
	for (int i = 0; name && i < COUNT_OF(dialect->methods); i++)
	{
		const Method *method = &dialect->methods[i];

		if (string_equal_any_case(name, method->name) ||
			string_equal_any_case(name, method->header_value))
			return method;
	}
	return NULL;
}

/* Adds the headers, or returns what is wrong.  A key is never quoted: SSE-C's is a secret. */
static const char *
add_encryption(const Dialect *dialect, const Properties *options, Properties *headers)
{
	const char *name = method_name(dialect, options);
	const char *key = value_of(dialect, options, SETTING_KEY);
	const char *cipher = value_of(dialect, options, SETTING_CIPHER);
	const Method *method = find_method(dialect, name);
	const Method *known = dialect->methods;

	if (name && method == NULL)
		return string_format("Method \"%s\" is not supported; %s, %s and %s are.", name,
							 known[0].name, known[1].name, known[2].name);
	if ((key || cipher) && !(method && method->takes_key))
		return string_format("Option \"%s\" needs option \"%s\" to be %s.",
							 dialect->options[key ? SETTING_KEY : SETTING_CIPHER],
							 dialect->options[SETTING_METHOD], known[1].name);
	if (cipher && !string_equal_any_case(cipher, "SM4"))
		return string_format("Option \"%s\" can only be SM4.", dialect->options[SETTING_CIPHER]);

	if (method)
		properties_set(headers, dialect->headers[SETTING_METHOD], method->header_value);
	if (key)
		properties_set(headers, dialect->headers[SETTING_KEY], string_copy(key));
	if (cipher)
		properties_set(headers, dialect->headers[SETTING_CIPHER], "SM4");
	return NULL;
}

static void
check_role(const Properties *options)
{
	const char *duration = "s3_assumed_role_session_duration";
	int64_t millis = properties_get_duration(options, duration, MIN_SESSION_MILLIS);

	if (millis < MIN_SESSION_MILLIS || millis > MAX_SESSION_MILLIS)
		fail_with(FAIL_BAD_OPTION, NULL, "Use a duration from \"15 min\" to \"12 h\".",
				  "invalid value for option \"%s\"", duration);
	for (int i = 0; i < options->count; i++)
	{
		if (string_after(options->items[i].key, "s3_assumed_role_") &&
			!properties_get(options, "s3_assumed_role_arn", NULL))
			fail(FAIL_BAD_OPTION, "option \"%s\" needs option \"s3_assumed_role_arn\"",
				 options->items[i].key);
	}
}

void
object_settings_check(const Properties *options)
{
	for (int i = 0; i < COUNT_OF(dialects); i++)
	{
		const char *problem = add_encryption(dialects[i], options, &(Properties){0});

		if (problem)
			fail_with(FAIL_BAD_OPTION, problem, NULL, "invalid options for encryption");
	}
	check_role(options);
}

void
encryption_inherit(Properties *layer, const Properties *lower)
{
	for (int i = 0; i < COUNT_OF(dialects); i++)
	{
		const Dialect *dialect = dialects[i];
		const char *name = method_name(dialect, layer);
		const char *lower_name = method_name(dialect, lower);
		bool changes_method =
			name && lower_name && find_method(dialect, name) != find_method(dialect, lower_name);

		for (Setting setting = 0; setting < SETTING_COUNT && dialect->options[setting]; setting++)
		{
			if (value_of(dialect, layer, setting) == NULL)
				properties_set(layer, dialect->options[setting], changes_method ? "" : NULL);
		}
	}
}

/* Hadoop's fs.s3a.bucket.NAME.* concern only that bucket. */
static bool
changes_storage(const Dialect *dialect, const char *bucket, const char *option)
{
	const char *name = string_after(option, dialect->prefix);

	if (name && string_after(name, "bucket_"))
	{
		char *prefix = string_lower(string_format("bucket_%s_", bucket));

		for (char *c = strpbrk(prefix, ".-"); c; c = strpbrk(c, ".-"))
			*c = '_';
		name = string_after(name, prefix);
	}
	for (int i = 0; name && i < COUNT_OF(storage_words); i++)
	{
		if (strstr(string_format("_%s_", name), storage_words[i]))
			return true;
	}
	return false;
}

static const char *
find_lacking_setting(const Dialect *dialect, const char *bucket, const Properties *options)
{
	for (int i = 0; i < options->count; i++)
	{
		const char *option = string_after(options->items[i].key, UNKNOWN_SETTING_PREFIX);

		check_interrupts();
		if (option && changes_storage(dialect, bucket, option))
			return string_format("Setting \"%s\" is not supported.", options->items[i].value);
	}
	return NULL;
}

Properties
object_creation_headers(Uri object, const Properties *lent, const Properties *options)
{
	const Dialect *dialect = object.scheme == SCHEME_OSS ? &oss : &s3;
	Properties layer = properties_copy(lent);
	Properties merged = properties_copy(options);
	Properties headers = {0};

	encryption_inherit(&layer, options);
	for (int i = 0; i < layer.count; i++)
	{
		check_interrupts();
		properties_set(&merged, layer.items[i].key, layer.items[i].value);
	}

	const char *problem = add_encryption(dialect, &merged, &headers);

	if (problem == NULL)
		problem = find_lacking_setting(dialect, object.authority, &merged);
	if (problem)
		fail_with(FAIL_UNSUPPORTED, problem, "Write with an engine that has the setting.",
				  "cannot store \"%s\" in the way that the catalog asks", uri_format(object));
	return headers;
}
