/*
 * aws_config.h
 *	  What the host says about AWS, in its environment and its profile, neither
 *	  of which SQL can change.  Private to io/.
 */
#ifndef PAIMON_AWS_CONFIG_H
#define PAIMON_AWS_CONFIG_H

#include "base/properties.h"

/* An empty variable counts as unset. */
extern const char *aws_variable(const char *name, const char *fallback);

/* These read their files at each use, because such files are rotated. */
extern Properties aws_read_profile(void);
extern const char *aws_read_token(const char *source, const char *path);

/* Reports that a source of credentials is configured, but gives none. */
extern NORETURN void aws_fail_source(const char *source, const char *detail);

/* What the host's environment says, else its profile, else NULL. */
extern const char *aws_region(void);
extern const char *aws_endpoint(const char *service); /* "S3" or "STS" */

/* The address of one of AWS's own services, without a scheme.  Checks the region. */
extern char *aws_service_host(const char *service, const char *region);

/* Whether the text is safe as part of a host name and a signature. */
extern bool region_is_valid(const char *region);

#endif /* PAIMON_AWS_CONFIG_H */
