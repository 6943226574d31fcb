/*
 * aws_config.c
 *	  The host's environment and files, and the names of AWS's services.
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

#define MAX_HOST_FILE_BYTES (1 * MIB)

const char *
aws_variable(const char *name, const char *fallback)
{
	const char *value = getenv(name);

	return value && value[0] ? value : fallback;
}

bool
aws_is_true(const char *setting)
{
	return setting && string_equal_any_case(setting, "true");
}

const char *
aws_try_read_file(const char *path)
{
	char *text = mem_alloc(MAX_HOST_FILE_BYTES + 1);
	int descriptor = open(path, O_RDONLY | O_NONBLOCK);

	if (descriptor < 0)
		return NULL;

	ssize_t length = read(descriptor, text, MAX_HOST_FILE_BYTES + 1);
	int error = length < 0 ? errno : EFBIG;

	close(descriptor);
	errno = error;
	if (length < 0 || length > MAX_HOST_FILE_BYTES)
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

void
aws_fail_file(const char *source, const char *path)
{
	aws_fail_source(source,
					string_format("Could not read file \"%s\": %s.", path, strerror(errno)));
}

const char *
aws_read_token(const char *source, const char *path)
{
	const char *text = aws_try_read_file(path);

	if (text == NULL)
		aws_fail_file(source, path);
	return string_trim(text);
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

const char *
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
