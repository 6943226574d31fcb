/*
 * hdfs_cluster.c
 *	  Where an HDFS location is served, and as whom.
 *
 * A location names its cluster by an RPC address or a name service, neither of
 * which tells the web address.  So that comes from an option, and a request goes
 * only where the server's owner said, whatever a catalog or manifest names.
 */
#include "io/hdfs/hdfs_cluster.h"

#include "base/error.h"
#include "io/hdfs/hdfs_addresses.h"

/* A port that is left out matches any. */
static bool
is_same_cluster(const char *a, const char *b)
{
	const char *rest = strlen(a) < strlen(b) ? string_after(string_lower(b), string_lower(a))
											 : string_after(string_lower(a), string_lower(b));

	return rest && (rest[0] == '\0' || rest[0] == ':');
}

/* The cluster that holds the server's warehouse, or "" if that is not known. */
static const char *
home_cluster(const FileIO *io)
{
	Uri uri;

	if (uri_try_parse(properties_get(&io->options, "warehouse", ""), &uri) ||
		uri.scheme != SCHEME_HDFS)
		return "";
	return uri.authority;
}

static StringList
addresses_named(Properties all, const char *cluster)
{
	StringList addresses = {0};

	for (int i = 0; i < all.count; i++)
	{
		if (is_same_cluster(all.items[i].key, cluster))
			string_list_add(&addresses, all.items[i].value);
	}
	return addresses;
}

static StringList
find_addresses(const Location *location)
{
	const FileIO *io = location->io;
	const char *home = home_cluster(io);
	const char *cluster = location->uri.authority[0] ? location->uri.authority : home;
	Properties all;

	/* The value was checked when it was set. */
	hdfs_addresses_parse(properties_get(&io->options, HDFS_ADDRESSES_OPTION, ""), &all);

	StringList addresses = addresses_named(all, cluster);

	/* Another cluster may have other files under the same paths. */
	if (addresses.count == 0 && (home[0] == '\0' || is_same_cluster(home, cluster)))
		addresses = addresses_named(all, "");
	if (addresses.count == 0)
		fail_with(
			FAIL_BAD_OPTION, NULL,
			string_format("Add its name node to option \"%s\", as in \"%s%shttp://namenode:9870\".",
						  HDFS_ADDRESSES_OPTION, all.count > 0 ? cluster : "",
						  all.count > 0 && cluster[0] ? "=" : ""),
			"server \"%s\" has no web address for \"%s\"", io->policy.server, location->text);
	return addresses;
}

HdfsCluster
hdfs_cluster_of(const Location *location)
{
	const FileIO *io = location->io;
	HdfsCluster cluster = {
		.addresses = find_addresses(location),
		.delegation_token = properties_get(&io->options, "hdfs_delegation_token", NULL),
	};

	if (cluster.delegation_token)
		return cluster;
	cluster.uses_kerberos =
		string_equal(properties_get(&io->options, "hdfs_authentication", NULL), "kerberos");
	if (!cluster.uses_kerberos)
		cluster.user = properties_get(&io->options, "hdfs_user", NULL);
	else if (!io->policy.may_use_host_credentials)
		fail_with(FAIL_FORBIDDEN, "Only a server that a superuser owns may use them.",
				  "Put \"hdfs_delegation_token\" in a user mapping.",
				  "permission denied for server \"%s\" to use the host's credentials",
				  io->policy.server);
	return cluster;
}

const char *
hdfs_credential_source(const Location *location)
{
	HdfsCluster cluster = hdfs_cluster_of(location);

	if (cluster.delegation_token)
		return "delegation token";
	if (cluster.user)
		return string_format("HDFS user \"%s\"", cluster.user);
	return cluster.uses_kerberos ? "Kerberos" : "no HDFS user";
}
