/*
 * hdfs_addresses.h
 *	  The option that gives the web addresses of HDFS clusters.
 */
#ifndef PAIMON_HDFS_ADDRESSES_H
#define PAIMON_HDFS_ADDRESSES_H

#include "base/properties.h"

#define HDFS_ADDRESSES_OPTION "hdfs_web_addresses"

/* What follows an address in every request. */
#define WEBHDFS_ROOT "/webhdfs/v1"

/*
 * Takes "[CLUSTER=]URL, ..." apart, into URLs by the name of their cluster, which may
 * be "" and may repeat.  Returns what is wrong, as a sentence, or NULL.
 */
extern const char *hdfs_addresses_parse(const char *text, Properties *addresses);

#endif /* PAIMON_HDFS_ADDRESSES_H */
