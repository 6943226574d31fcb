/*
 * aws_config.c
 *	  What the host says about AWS, in its environment and its profile.
 */
#include "io/s3/aws_config.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/bounds.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "io/uri.h"

#define MAX_HOST_FILE_BYTES (1 * MIB)

const char *
aws_variable(const char *name, const char *fallback)
{
	const char *value = getenv(name);

	return value && value[0] ? value : fallback;
}

/* NULL, with errno set, if the file cannot be read. */
static const char *
try_read_host_file(const char *path)
{
	char *text = mem_alloc(MAX_HOST_FILE_BYTES + 1);
	int descriptor = open(path, O_RDONLY | O_NONBLOCK);

	if (descriptor < 0)
		return NULL;

	ssize_t length = read(descriptor, text, MAX_HOST_FILE_BYTES);
	int error = errno;

	close(descriptor);
	errno = error;
	if (length < 0)
		return NULL;
	text[length] = '\0';
	return text;
}

void
aws_fail_source(const char *source, const char *detail)
{
	fail_with(FAIL_UNAUTHENTICATED, detail, NULL,
			  "could not get AWS credentials from source \"%s\"", source);
}

const char *
aws_read_token(const char *source, const char *path)
{
	const char *text = try_read_host_file(path);

	if (text == NULL)
		aws_fail_source(source,
						string_format("Could not read file \"%s\": %s.", path, strerror(errno)));
	return string_trim(text);
}

/* Adds one section of an INI file, and says whether the file has it. */
static bool
read_section(const char *path, const char *section, Properties *settings)
{
	StringList lines = string_split(try_read_host_file(path), '\n');
	bool is_inside = false;
	bool is_present = false;

	for (int i = 0; i < lines.count; i++)
	{
		char *line = string_copy(lines.items[i]);
		char *equals = strchr(line, '=');

		if (line[0] == '[')
		{
			line[strcspn(line, "]")] = '\0';
			is_inside = string_equal(string_list_join(string_split(line + 1, ' '), " "), section);
			is_present |= is_inside;
		}
		else if (is_inside && equals && line[0] != '#' && line[0] != ';')
		{
			const char *value = string_trim(equals + 1);

			*equals = '\0';
			properties_set(settings, string_lower(string_trim(line)), value[0] ? value : NULL);
		}
	}
	return is_present;
}

Properties
aws_read_profile(void)
{
	const char *home = aws_variable("HOME", "");
	const char *config = aws_variable("AWS_CONFIG_FILE", uri_join(home, ".aws/config"));
	const char *keys =
		aws_variable("AWS_SHARED_CREDENTIALS_FILE", uri_join(home, ".aws/credentials"));
	const char *name = aws_variable("AWS_PROFILE", "default");
	bool is_default = string_equal(name, "default");
	Properties profile = {0};
	bool is_present = is_default;

	if (is_default)
		read_section(config, name, &profile);
	is_present |= read_section(config, string_format("profile %s", name), &profile);
	is_present |= read_section(keys, name, &profile);
	if (!is_present)
		aws_fail_source("profile", string_format("There is no profile \"%s\".", name));
	return profile;
}

const char *
aws_region(void)
{
	static bool has_read_profile = false;
	static char profile_region[64];
	const char *region = aws_variable("AWS_REGION", aws_variable("AWS_DEFAULT_REGION", NULL));

	if (region)
		return region;
	if (!has_read_profile)
	{
		Properties profile = aws_read_profile();

		strncpy(profile_region, properties_get(&profile, "region", ""), sizeof(profile_region) - 1);
		has_read_profile = true;
	}
	return profile_region[0] ? profile_region : NULL;
}

const char *
aws_endpoint(const char *service)
{
	return aws_variable(string_format("AWS_ENDPOINT_URL_%s", service),
						aws_variable("AWS_ENDPOINT_URL", NULL));
}

bool
region_is_valid(const char *region)
{
	size_t length = 0;

	while (ascii_is_letter(region[length]) || ascii_is_digit(region[length]) ||
		   region[length] == '-' || region[length] == '_')
		length++;
	return length > 0 && length < 64 && region[length] == '\0';
}

char *
aws_service_host(const char *service, const char *region)
{
	if (!region_is_valid(region))
		fail(FAIL_BAD_OPTION, "invalid region \"%s\"", region);
	return string_format("%s.%s.amazonaws.com%s", service, region,
						 string_after(region, "cn-") ? ".cn" : "");
}
