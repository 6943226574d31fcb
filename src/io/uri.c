/*
 * uri.c
 *	  Locations: taking them apart, comparing them, and escaping them.
 *
 * Confinement compares parsed locations, so whatever a server might read in
 * another way than we do is refused here.
 */
#include "io/uri.h"

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"

typedef struct SchemeName
{
	const char *name;
	UriScheme scheme;
} SchemeName;

/* The first name of a scheme is its usual one. */
static const SchemeName scheme_names[] = {
	{"file", SCHEME_FILE}, {"s3", SCHEME_S3},	  {"s3a", SCHEME_S3},	   {"s3n", SCHEME_S3},
	{"oss", SCHEME_OSS},   {"http", SCHEME_HTTP}, {"https", SCHEME_HTTPS}, {"hdfs", SCHEME_HDFS},
};

static const char unknown_scheme[] =
	"The supported schemes are file, s3, s3a, s3n, oss, hdfs, http and https.";

static bool
is_alphanumeric_or(char c, const char *others)
{
	return ascii_is_letter(c) || ascii_is_digit(c) || (c != '\0' && strchr(others, c) != NULL);
}

/* The length of the prefix that consists of letters, digits and those others. */
static size_t
span_of(const char *string, const char *others)
{
	size_t length = 0;

	while (is_alphanumeric_or(string[length], others))
		length++;
	return length;
}

static char *
prefix_of(const char *string, size_t length)
{
	return string_of_bytes(bytes_of(string, length));
}

/* 0 if there is no scheme. */
static size_t
scheme_length(const char *location)
{
	size_t length = span_of(location, "+-.");

	return ascii_is_letter(location[0]) && location[length] == ':' ? length : 0;
}

static char *
escape_all_but(const char *string, const char *kept)
{
	ByteBuffer escaped = buffer_create(strlen(string));

	for (; *string; string++)
	{
		if (is_alphanumeric_or(*string, kept))
			buffer_append_byte(&escaped, *string);
		else
			buffer_append_format(&escaped, "%%%02X", (uint8_t) *string);
	}
	return buffer_string(&escaped);
}

/* Drops ".", ".." and empty segments.  NULL if the path climbs above its root. */
static char *
simplify_path(const char *path)
{
	char *simple = mem_alloc(strlen(path) + 2);
	size_t length = 0;

	while (*(path += strspn(path, "/")))
	{
		size_t width = strcspn(path, "/");

		if (width == 2 && path[0] == '.' && path[1] == '.')
		{
			if (length == 0)
				return NULL;
			while (simple[--length] != '/')
				;
		}
		else if (width > 1 || path[0] != '.')
		{
			simple[length++] = '/';
			memcpy(simple + length, path, width);
			length += width;
		}
		path += width;
	}
	if (length == 0)
		simple[length++] = '/';
	simple[length] = '\0';
	return simple;
}

/* Web servers variously undo escapes, take "\" for "/", and cut a segment at ";". */
static bool
hides_parent_segment(const char *path)
{
	char *decoded = percent_decode(percent_decode(path, false), false);

	for (const char *dots = decoded; (dots = strstr(dots, "..")) != NULL; dots++)
	{
		if (strchr("/\\", dots[-1]) && strchr("/\\;", dots[2]))
			return true;
	}
	return false;
}

static const char *
parse_host(const char *text, Uri *uri)
{
	size_t length = span_of(text, "-._");
	int64_t port;

	if (strchr(text, '@'))
		return "A URL cannot hold a user name or password.";
	if (text[0] == '[')
	{
		length = 1 + span_of(text + 1, ":.");
		length = text[length] == ']' ? length + 1 : 0;
	}
	if (length == 0 || (text[length] != '\0' && text[length] != ':'))
		return "The host name is missing or malformed.";

	uri->authority = string_lower(prefix_of(text, length));
	if (text[length] == '\0')
		return NULL;
	if (!text_parse_integer(text + length + 1, &port) || port < 1 || port > UINT16_MAX)
		return "The port is not a number from 1 to 65535.";
	if (port != (uri->scheme == SCHEME_HTTP ? 80 : 443))
		uri->authority = string_format("%s:%d", uri->authority, (int) port);
	return NULL;
}

/* Takes what follows the "//". */
static const char *
parse_url(const char *text, Uri *uri)
{
	static const char url_characters[] = "-._~!$&'()*+,;=:@/?%[]";
	size_t host_end = strcspn(text, "/?#");
	const char *problem = parse_host(prefix_of(text, host_end), uri);
	char *path = prefix_of(text + host_end, strcspn(text + host_end, "#"));
	char *query = strchr(path, '?');

	if (query)
	{
		*query++ = '\0';
		uri->query = escape_all_but(query, url_characters);
	}
	uri->path = simplify_path(escape_all_but(path, url_characters));
	if (problem || uri->path == NULL)
		return problem;
	uri->has_final_slash = uri->path[1] && string_ends_with(path, "/");
	if (strstr(uri->path, "%00") || strstr(percent_decode(uri->path, false), "%00"))
		return "The path holds an escaped NUL.";
	return hides_parent_segment(uri->path) ? "The path holds a disguised \"..\"." : NULL;
}

/* Takes what follows the colon.  The cluster keeps its spelling, and may be left out. */
static const char *
parse_hdfs(const char *text, Uri *uri)
{
	const char *authority = string_after(text, "//");
	size_t length = authority ? span_of(authority, "-._:[]") : 0;
	const char *path = authority ? authority + length : text;

	if (path[0] != '/' && !(authority && path[0] == '\0'))
		return "An HDFS file is named as in hdfs://cluster/x or hdfs:///x.";
	uri->authority = authority ? prefix_of(authority, length) : "";
	uri->path = simplify_path(path);
	return NULL;
}

/* Takes what follows the colon. */
static const char *
parse_after_scheme(const char *text, Uri *uri)
{
	const char *authority = string_after(text, "//");

	if (uri->scheme == SCHEME_FILE)
	{
		if (authority)
			text = string_after(authority, "localhost/") ? strchr(authority, '/') : authority;
		if (text[0] != '/')
			return "A local file is named as in /data/x or file:///data/x.";
		uri->path = simplify_path(text);
		return NULL;
	}
	if (uri->scheme == SCHEME_HDFS)
		return parse_hdfs(text, uri);
	if (authority == NULL)
		return "The scheme must be followed by \"://\".";
	if (uri->scheme == SCHEME_HTTP || uri->scheme == SCHEME_HTTPS)
		return parse_url(authority, uri);

	/* A bucket's name becomes part of a host name or of a path. */
	size_t length = span_of(authority, "-._");

	if (!is_alphanumeric_or(authority[0], "") || (authority[length] && authority[length] != '/'))
		return "The bucket name is missing or malformed.";
	uri->authority = prefix_of(authority, length);
	uri->path = simplify_path(authority + length);
	return NULL;
}

static bool
find_scheme(const char *name, UriScheme *scheme)
{
	for (int i = 0; i < COUNT_OF(scheme_names); i++)
	{
		*scheme = scheme_names[i].scheme;
		if (string_equal_any_case(name, scheme_names[i].name))
			return true;
	}
	return false;
}

const char *
uri_try_parse(const char *location, Uri *uri)
{
	size_t length = scheme_length(location);
	const char *problem = NULL;

	*uri = (Uri){.scheme = SCHEME_FILE, .authority = ""};
	if (location[0] == '/')
		uri->path = simplify_path(location);
	else if (length == 0)
		problem = "A location is an absolute path, or starts with a scheme such as s3://.";
	else if (!find_scheme(prefix_of(location, length), &uri->scheme))
		problem = unknown_scheme;
	else
		problem = parse_after_scheme(location + length + 1, uri);

	return problem || uri->path ? problem : "The path climbs above its root.";
}

Uri
uri_parse(const char *location)
{
	Uri uri;
	const char *problem = uri_try_parse(location, &uri);

	if (problem == unknown_scheme)
		fail_with(FAIL_UNSUPPORTED, problem, NULL, "the scheme of location \"%s\" is not supported",
				  uri_redact(location));
	if (problem)
		fail_with(FAIL_BAD_ARGUMENT, problem, NULL, "invalid location \"%s\"",
				  uri_redact(location));
	return uri;
}

char *
uri_format(Uri uri)
{
	const SchemeName *entry = scheme_names;

	if (uri.scheme == SCHEME_FILE)
		return string_copy(uri.path);
	while (entry->scheme != uri.scheme)
		entry++;
	return string_format("%s://%s%s%s%s", entry->name, uri.authority,
						 uri.path[1] || uri.query || !uri.authority[0] ? uri.path : "",
						 uri.query ? "?" : "", uri.query ? uri.query : "");
}

char *
uri_normalize(const char *location)
{
	return uri_format(uri_parse(location));
}

bool
uri_is_absolute(const char *location)
{
	size_t length = scheme_length(location);

	return location[length == 0 ? 0 : length + 1] == '/';
}

char *
uri_join(const char *directory, const char *name)
{
	size_t length = strlen(directory);

	while (length > 0 && directory[length - 1] == '/')
		length--;
	return string_format("%.*s/%s", (int) length, directory, name + strspn(name, "/"));
}

bool
uri_contains(Uri outer, Uri inner)
{
	const char *rest = outer.path[1] ? string_after(inner.path, outer.path) : inner.path;

	return outer.scheme == inner.scheme && strcmp(outer.authority, inner.authority) == 0 &&
		   rest != NULL && (rest[0] == '\0' || rest[0] == '/');
}

bool
url_is_loopback(const char *url)
{
	const char *start = strstr(url, "://");
	Uri uri = {.scheme = SCHEME_HTTP};

	if (start == NULL || parse_host(prefix_of(start + 3, strcspn(start + 3, "/?#")), &uri))
		return false;

	const char *host = prefix_of(uri.authority, strcspn(uri.authority, ":"));

	return string_after(uri.authority, "[::1]") || string_equal(host, "localhost") ||
		   string_ends_with(host, ".localhost") ||
		   (string_after(host, "127.") && host[strspn(host, "0123456789.")] == '\0');
}

const char *
uri_redact(const char *location)
{
	size_t scheme_end = scheme_length(location);
	const char *rest = scheme_end ? string_after(location + scheme_end, "://") : NULL;

	if (rest == NULL)
		return location;

	const char *scheme = prefix_of(location, scheme_end);
	bool is_url = string_after(string_lower(scheme), "http") != NULL;
	size_t authority_end = strcspn(rest, "/");

	/* In the old form s3n://key:secret@bucket, the secret may hold slashes. */
	if (!is_url && !string_equal_any_case(scheme, "hdfs") && memchr(rest, ':', authority_end))
		authority_end = strlen(rest);

	const char *user = prefix_of(rest, authority_end);
	const char *at = strrchr(user, '@');

	if (at)
		rest += at - user + 1;
	return string_format("%s://%.*s", scheme, (int) strcspn(rest, is_url ? "?#" : ""), rest);
}

char *
percent_encode(const char *string)
{
	return escape_all_but(string, "-._~");
}

char *
percent_encode_path(const char *path)
{
	return escape_all_but(path, "-._~/");
}

static int
hex_value(char c)
{
	c = ascii_lower(c);
	return ascii_is_digit(c) ? c - '0' : c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

char *
percent_decode(const char *string, bool plus_is_space)
{
	ByteBuffer decoded = buffer_create(strlen(string));

	for (; *string; string++)
	{
		if (*string == '%' && hex_value(string[1]) >= 0 && hex_value(string[2]) >= 0)
		{
			buffer_append_byte(&decoded, hex_value(string[1]) * 16 + hex_value(string[2]));
			string += 2;
		}
		else
			buffer_append_byte(&decoded, *string == '+' && plus_is_space ? ' ' : *string);
	}
	return string_of_bytes(buffer_bytes(&decoded));
}
