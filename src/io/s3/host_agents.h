/*
 * host_agents.h
 *	  Credentials from a container's agent and from instance metadata.  Private to io/.
 */
#ifndef PAIMON_HOST_AGENTS_H
#define PAIMON_HOST_AGENTS_H

#include "io/s3/aws_profiles.h"
#include "io/s3/credentials.h"

#define INSTANCE_SOURCE "instance metadata"

/* Their source is NULL if the environment names no agent. */
extern Credentials container_credentials(HttpSettings settings);

/* The last resort, so this raises if there are none.  They have a region only if it is asked for.
 */
extern Credentials instance_credentials(HttpSettings settings, const AwsProfile *profile,
										bool wants_region);

#endif /* PAIMON_HOST_AGENTS_H */
