/*
 * trust.h
 *	  Keeping one role's code from running with the rights of another.
 *
 * The server runs a function, a domain's check or a trigger as whoever sets it
 * off, and leaves it to each user to be careful.  A job has no user to be
 * careful, so it trusts only the roles that have all the rights of the role that
 * it runs as.  Code of any other role is refused with FAIL_FORBIDDEN.
 */
#ifndef PAIMON_TRUST_H
#define PAIMON_TRUST_H

#include "nodes/nodes.h"

#include "bridge/role.h"

extern void trust_install_hooks(void);

/* Whether the role has all the rights of the other. */
extern bool role_covers(Oid role, Oid other);

/* As role_assume().  Until role_restore(), calling a function of an untrusted role raises. */
extern SavedRole role_assume_guarded(Oid userid, const char *search_path);

/*
 * An untrusted role needs no function of its own to do harm: a built-in one such
 * as query_to_xml() will do.  So its expressions may use only immutable ones.
 * Call these under role_assume_guarded(), before any value is converted or stored.
 */
extern void require_trusted_type(Oid type);
extern void require_trusted_table(Oid relid);

#endif /* PAIMON_TRUST_H */
