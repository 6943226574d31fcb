/*
 * aws_profiles.c
 *	  The profiles in the host's AWS files, read as botocore reads them.
 *
 * A line that cannot be understood is an error, for skipping it could change
 * whose identity is used.  It is never quoted, since it may hold a secret.
 */
#include "io/s3/aws_profiles.h"

#include <errno.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "io/s3/aws_config.h"
#include "io/uri.h"

/* Every section inherits the settings of the one with this name. */
#define SHARED_SECTION "DEFAULT"

typedef struct IniSection
{
	const char *name;
	Properties values;
} IniSection;

typedef struct IniFile
{
	IniSection *sections;
	int count;
} IniFile;

struct AwsFiles
{
	IniFile config;
	IniFile credentials;
};

typedef struct IniParser
{
	const char *path;
	int line_number;
	IniFile file;
	const char *key; /* of the setting that a line indented more deeply continues */
	size_t indent;
} IniParser;

static NORETURN void
fail_line(const IniParser *parser, const char *problem)
{
	aws_fail_source("profile", string_format("Line %d of file \"%s\" %s.", parser->line_number,
											 parser->path, problem));
}

static void
begin_section(IniParser *parser, const char *name)
{
	IniFile *file = &parser->file;

	for (int i = 0; i < file->count && !string_equal(name, SHARED_SECTION); i++)
	{
		if (string_equal(file->sections[i].name, name))
			fail_line(parser, "repeats a section");
	}
	array_push(file->sections, file->count)->name = name;
	parser->key = NULL;
}

static Properties *
current_values(const IniParser *parser)
{
	if (parser->file.count == 0)
		fail_line(parser, "comes before any section");
	return &parser->file.sections[parser->file.count - 1].values;
}

static char *
text_before(const char *start, const char *end)
{
	return string_of_bytes(bytes_of(start, end - start));
}

static void
add_setting(IniParser *parser, const char *line)
{
	Properties *values = current_values(parser);
	const char *separator = strpbrk(line, "=:");

	if (separator == NULL || separator == line)
		fail_line(parser, "is not a section, a setting or a comment");
	parser->key = string_lower(string_trim(text_before(line, separator)));
	if (properties_get(values, parser->key, NULL))
		fail_line(parser, "repeats a setting");
	properties_set(values, parser->key, string_trim(separator + 1));
}

/* Under a key without a value, the indented lines are settings of their own. */
static void
continue_setting(IniParser *parser, const char *line)
{
	Properties *values = current_values(parser);
	const char *value = properties_get(values, parser->key, "");
	const char *equals = strchr(line, '=');

	if (value[0] != '\0')
		properties_set(values, parser->key, string_format("%s\n%s", value, line));
	else if (equals)
		properties_set(values,
					   string_format("%s.%s", parser->key, string_trim(text_before(line, equals))),
					   string_trim(equals + 1));
	else
		fail_line(parser, "is nested under a setting, but has no \"=\"");
}

static void
parse_line(IniParser *parser, const char *raw_line)
{
	const char *line = string_trim(raw_line);
	const char *bracket = line[0] == '[' ? strrchr(line, ']') : NULL;
	size_t indent = strspn(raw_line, " \t");

	if (line[0] == '\0' || line[0] == '#' || line[0] == ';')
		return;
	if (parser->key && indent > parser->indent)
	{
		continue_setting(parser, line);
		return;
	}
	parser->indent = indent;
	if (bracket && bracket > line + 1)
		begin_section(parser, text_before(line + 1, bracket));
	else
		add_setting(parser, line);
}

static IniFile
parse_file(const char *path, const char *text)
{
	IniParser parser = {.path = path};
	const char *line = (const char *) utf8_skip_byte_order_mark(bytes_of_string(text)).data;

	while (*line)
	{
		const char *end = line + strcspn(line, "\r\n");

		check_interrupts();
		parser.line_number++;
		parse_line(&parser, text_before(line, end));
		line = end + (string_after(end, "\r\n") ? 2 : *end != '\0');
	}
	return parser.file;
}

/* The server's HOME may be another user's, so a file there that it cannot read is no error. */
static IniFile
read_file(const char *variable, const char *default_path)
{
	const char *path = aws_variable(variable, default_path);

	if (string_after(path, "~/"))
		path = uri_join(aws_variable("HOME", ""), path + 2);

	const char *text = aws_try_read_file(path);

	if (text == NULL && errno != ENOENT && (aws_variable(variable, NULL) || errno == EFBIG))
		aws_fail_file("profile", path);
	return text ? parse_file(path, text) : (IniFile){0};
}

const AwsFiles *
aws_files_read(void)
{
	AwsFiles *files = mem_new(AwsFiles);

	files->config = read_file("AWS_CONFIG_FILE", "~/.aws/config");
	files->credentials = read_file("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials");
	return files;
}

/* Whether the header is such as: profile work, or: profile "my work". */
static bool
header_names(const char *header, const char *kind, const char *name)
{
	const char *rest = string_after(header, kind);

	if (rest == NULL || !ascii_is_blank(rest[0]))
		return false;
	rest = string_trim(rest);
	return string_equal(rest, name) || string_equal(rest, string_format("\"%s\"", name)) ||
		   string_equal(rest, string_format("'%s'", name));
}

/* The last section of that name.  In the credentials file, a header has no kind. */
static const IniSection *
find_section(IniFile file, const char *kind, const char *name)
{
	bool may_be_bare = !kind || (string_equal(kind, "profile") && string_equal(name, "default"));

	for (int i = file.count - 1; i >= 0; i--)
	{
		const char *header = file.sections[i].name;

		if ((may_be_bare && string_equal(header, name)) ||
			(kind && header_names(header, kind, name)))
			return &file.sections[i];
	}
	return NULL;
}

static void
add_values(Properties *target, const Properties *values)
{
	for (int i = 0; i < values->count; i++)
	{
		Property value = values->items[i];

		properties_set(target, value.key, value.value[0] != '\0' ? value.value : NULL);
	}
}

/* False if there is no such section. */
static bool
read_section(IniFile file, const char *kind, const char *name, Properties *values)
{
	const IniSection *section = find_section(file, kind, name);

	if (section == NULL)
		return false;
	for (int i = 0; i < file.count; i++)
	{
		if (string_equal(file.sections[i].name, SHARED_SECTION))
			add_values(values, &file.sections[i].values);
	}
	add_values(values, &section->values);
	return true;
}

AwsProfile
aws_profile_named(const AwsFiles *files, const char *name)
{
	AwsProfile profile = {.name = name};

	profile.exists = read_section(files->config, "profile", name, &profile.in_config);
	profile.exists |= read_section(files->credentials, NULL, name, &profile.in_credentials);
	add_values(&profile.settings, &profile.in_config);
	add_values(&profile.settings, &profile.in_credentials);
	return profile;
}

AwsProfile
aws_profile_selected(const AwsFiles *files)
{
	AwsProfile profile = aws_profile_named(
		files, aws_variable("AWS_PROFILE", aws_variable("AWS_DEFAULT_PROFILE", "default")));
	const char *services = properties_get(&profile.settings, "services", NULL);

	profile.exists |= string_equal(profile.name, "default");
	if (services && !read_section(files->config, "services", services, &profile.services))
		aws_fail_source("profile", string_format("There is no section \"services %s\".", services));
	return profile;
}

const char *
aws_setting(const AwsProfile *profile, const char *variable, const char *key)
{
	return aws_variable(variable, properties_get(&profile->settings, key, NULL));
}

const char *
aws_endpoint(const AwsProfile *profile, const char *service)
{
	const char *ignored = aws_setting(profile, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS",
									  "ignore_configured_endpoint_urls");
	const char *candidates[] = {
		aws_variable(string_format("AWS_ENDPOINT_URL_%s", service), NULL),
		aws_variable("AWS_ENDPOINT_URL", NULL),
		properties_get(&profile->services, string_format("%s.endpoint_url", string_lower(service)),
					   NULL),
		properties_get(&profile->settings, "endpoint_url", NULL),
	};

	for (int i = 0; i < COUNT_OF(candidates) && !aws_is_true(ignored); i++)
	{
		if (candidates[i])
			return candidates[i];
	}
	return NULL;
}
