/*
 * address.h
 *	  The option "uri" of a JDBC catalog or a Hive metastore.
 */
#ifndef PAIMON_ADDRESS_H
#define PAIMON_ADDRESS_H

#include "base/properties.h"

typedef struct HostPort
{
	const char *host; /* an IPv6 address is without its brackets */
	const char *port;
} HostPort;

typedef struct MetastoreAddress
{
	HostPort *hosts;
	int nhosts;

	/* Only for JDBC. */
	const char *schemas; /* the search path, or NULL */
	Properties keywords; /* libpq's */
} MetastoreAddress;

/* The value of the option "metastore" that goes with the scheme: jdbc, hive or rest. */
extern const char *metastore_of_uri(const char *uri);

/* For the first two.  Errors do not quote the uri, which may hold a password. */
extern MetastoreAddress metastore_address_parse(const char *uri);

#endif /* PAIMON_ADDRESS_H */
