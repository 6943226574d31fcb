/*
 * hdfs_cluster.h
 *	  Where an HDFS location is served, and as whom.  Private to io/.
 */
#ifndef PAIMON_HDFS_CLUSTER_H
#define PAIMON_HDFS_CLUSTER_H

#include "io/store.h"

typedef struct HdfsCluster
{
	StringList addresses; /* of name nodes or gateways: URLs without a final slash */

	/* At most one of these is set. */
	const char *delegation_token;
	bool uses_kerberos;
	const char *user;
} HdfsCluster;

/* Raises if no address is given for the location, or its credentials may not be used. */
extern HdfsCluster hdfs_cluster_of(const Location *location);

extern const char *hdfs_credential_source(const Location *location);

#endif /* PAIMON_HDFS_CLUSTER_H */
