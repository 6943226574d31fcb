/*
 * hdfs_addresses.c
 *	  The option that gives the web addresses of HDFS clusters.
 */
#include "io/hdfs/hdfs_addresses.h"

#include "base/memory.h"
#include "base/text.h"
#include "io/uri.h"

static const char *
parse_address(const char *text, const char **address)
{
	Uri uri;
	const char *problem =
		uri_try_parse(strstr(text, "://") ? text : string_format("http://%s", text), &uri);

	if (problem)
		return problem;
	if (uri.scheme != SCHEME_HTTP && uri.scheme != SCHEME_HTTPS)
		return "Use a name node's web address, such as http://namenode:9870.";

	char *url = uri_format(uri);

	if (string_ends_with(url, WEBHDFS_ROOT))
		url[strlen(url) - strlen(WEBHDFS_ROOT)] = '\0';
	*address = url;
	return NULL;
}

static const char *
parse_cluster(const char *text, const char **cluster)
{
	Uri uri;
	const char *problem =
		uri_try_parse(strstr(text, "://") ? text : string_format("hdfs://%s", text), &uri);

	*cluster = uri.authority;
	if (!problem && (uri.scheme != SCHEME_HDFS || uri.path[1]))
		return "Before \"=\", name a cluster as it is named after \"hdfs://\".";
	return problem;
}

const char *
hdfs_addresses_parse(const char *text, Properties *addresses)
{
	StringList items = string_split(text, ',');

	*addresses = (Properties){0};
	if (items.count == 0)
		return "List addresses, separated by commas.";
	if (strpbrk(text, "@?"))
		return "An address must have no user name, password or query.";
	for (int i = 0; i < items.count; i++)
	{
		char *item = string_copy(items.items[i]);
		char *equals = strchr(item, '=');
		Property *entry = array_push(addresses->items, addresses->count);

		if (equals)
			*equals = '\0';

		const char *problem = parse_cluster(equals ? string_trim(item) : "", &entry->key);

		if (!problem)
			problem = parse_address(equals ? string_trim(equals + 1) : item, &entry->value);
		if (problem)
			return problem;
	}
	return NULL;
}
