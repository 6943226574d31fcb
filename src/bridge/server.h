/*
 * server.h
 *	  From a foreign server and a role to the catalog that they reach.
 */
#ifndef PAIMON_SERVER_H
#define PAIMON_SERVER_H

#include "catalog/catalog.h"

/*
 * The catalog with that role's mapping, confined to what the server's owner may
 * do now.  Valid as long as the current arena.  USAGE is not checked.
 */
extern Catalog *server_catalog(Oid serverid, Oid userid);

/* The same in two steps, of which only catalog_open() makes requests. */
extern CatalogConfig server_config(Oid serverid, Oid userid);

/* Raises unless the current user has USAGE on the server, and it is one of ours. */
extern void server_require_usage(Oid serverid);

#endif /* PAIMON_SERVER_H */
