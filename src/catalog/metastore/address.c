/*
 * address.c
 *	  The option "uri" of a JDBC catalog or a Hive metastore.
 *
 * A JDBC URL is taken apart here rather than by libpq, so that it can name no
 * file, service or socket of the database server.
 */
#include "catalog/metastore/address.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "io/uri.h"

#define JDBC_SCHEME "jdbc:postgresql://"
#define THRIFT_SCHEME "thrift://"
#define SECRETS_HINT "Set \"jdbc_user\" and \"jdbc_password\" on a user mapping instead."

/* These only tune Java's driver. */
#define IGNORED_PARAMETERS \
	"applicationname characterencoding connecttimeout defaultrowfetchsize hostrecheckseconds " \
	"loadbalancehosts logintimeout preparethreshold rewritebatchedinserts sockettimeout " \
	"stringtype tcpkeepalive useunicode"

static NORETURN void
reject(const char *hint)
{
	fail_with(FAIL_BAD_OPTION, NULL, hint, "invalid value for option \"uri\"");
}

/* What follows the scheme, in whatever letter case that is; or NULL. */
static const char *
after_scheme(const char *uri, const char *scheme)
{
	return string_after(string_lower(uri), scheme) ? uri + strlen(scheme) : NULL;
}

const char *
metastore_of_uri(const char *uri)
{
	return after_scheme(uri, "jdbc:") ? "jdbc" : after_scheme(uri, "thrift:") ? "hive" : "rest";
}

/* Ends the text at the first such character, and returns the rest; "" if there is none. */
static char *
cut_at(char *text, char separator)
{
	char *found = strchr(text, separator);

	if (!found)
		return text + strlen(text);
	*found = '\0';
	return found + 1;
}

static void
add_host(MetastoreAddress *address, const char *text, const char *default_port)
{
	char *host = string_copy(text);
	bool is_bracketed = host[0] == '[';
	const char *port = cut_at(is_bracketed ? cut_at(++host, ']') : host, ':');
	int64_t number = 0;
	bool is_valid = host[0] != '\0' && is_bracketed == (strchr(text, ']') != NULL);

	for (const char *c = host; *c; c++)
		is_valid &= ascii_is_letter(*c) || ascii_is_digit(*c) || strchr(".-_:", *c);
	if (!is_valid || !text_parse_integer(port[0] ? port : default_port, &number) || number < 1 ||
		number > UINT16_MAX)
		reject("Give each address as HOST or HOST:PORT, with commas between them.");
	*array_push(address->hosts, address->nhosts) =
		(HostPort){host, string_format("%" PRId64, number)};
}

static const char *
choose_value(const char *key, const char *value, const char *choices)
{
	StringList list = string_split(choices, ' ');

	if (string_list_find(list, string_lower(value)) < 0)
		reject(string_format("Parameter \"%s\" must be one of: %s.", key,
							 string_list_join(list, ", ")));
	return string_lower(value);
}

static void
read_parameter(MetastoreAddress *address, const char *key, const char *value)
{
	Properties *keywords = &address->keywords;

	if (string_equal(key, "currentschema"))
		address->schemas = value;
	else if (string_equal(key, "sslmode"))
		properties_set(
			keywords, "sslmode",
			choose_value(key, value, "disable allow prefer require verify-ca verify-full"));
	else if (string_equal(key, "ssl"))
	{
		if (string_equal(choose_value(key, value[0] ? value : "true", "true false"), "true"))
			properties_set(keywords, "sslmode", properties_get(keywords, "sslmode", "verify-full"));
	}
	else if (string_equal(key, "targetservertype"))
	{
		if (!string_equal(choose_value(key, value, "any primary master"), "any"))
			properties_set(keywords, "target_session_attrs", "read-write");
	}
	else if (string_equal(key, "user") || string_equal(key, "password"))
		reject(SECRETS_HINT);
	else if (string_list_find(string_split(IGNORED_PARAMETERS, ' '), key) < 0)
		reject("Its parameters may be currentSchema, ssl, sslmode and targetServerType. "
			   "For sslrootcert, set option \"ca_file\".");
}

static MetastoreAddress
parse_jdbc(const char *uri)
{
	MetastoreAddress address = {0};
	char *text = string_copy(after_scheme(uri, JDBC_SCHEME));

	if (!text)
		fail_with(FAIL_UNSUPPORTED, NULL, "Use \"" JDBC_SCHEME "HOST:PORT/DATABASE\".",
				  "a JDBC catalog is supported only in PostgreSQL");
	if (strchr(text, '@'))
		reject(SECRETS_HINT);

	StringList parameters = string_split(cut_at(text, '?'), '&');
	char *database = cut_at(text, '/');
	StringList hosts = string_split(text, ',');

	if (cut_at(database, '/')[0] != '\0' || database[0] == '\0' || hosts.count == 0 ||
		strpbrk(database, ";=") || strstr(uri, "%00"))
		reject("Use \"" JDBC_SCHEME "HOST:PORT/DATABASE\".");
	properties_set(&address.keywords, "dbname", percent_decode(database, true));
	for (int i = 0; i < hosts.count; i++)
		add_host(&address, hosts.items[i], "5432");
	for (int i = 0; i < parameters.count; i++)
	{
		char *key = string_copy(parameters.items[i]);
		const char *value = cut_at(key, '=');

		read_parameter(&address, string_lower(key), percent_decode(value, true));
	}
	return address;
}

static MetastoreAddress
parse_thrift(const char *uri)
{
	MetastoreAddress address = {0};
	StringList items = string_split(uri, ',');

	for (int i = 0; i < items.count; i++)
	{
		const char *rest = after_scheme(items.items[i], THRIFT_SCHEME);
		char *host = string_copy(rest ? rest : items.items[i]);

		if (cut_at(host, '/')[0] != '\0' || (i == 0 && !rest))
			reject("Use \"" THRIFT_SCHEME "HOST:PORT\", or several of them with commas between.");
		add_host(&address, host, "9083");
	}
	return address;
}

MetastoreAddress
metastore_address_parse(const char *uri)
{
	return string_equal(metastore_of_uri(uri), "jdbc") ? parse_jdbc(uri) : parse_thrift(uri);
}
