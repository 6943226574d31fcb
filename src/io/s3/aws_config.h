/*
 * aws_config.h
 *	  The host's environment and files, which SQL cannot change, and the names of
 *	  AWS's services.  Private to io/.
 */
#ifndef PAIMON_AWS_CONFIG_H
#define PAIMON_AWS_CONFIG_H

#include "base/base.h"

#define DEFAULT_REGION "us-east-1"

/* An empty variable counts as unset. */
extern const char *aws_variable(const char *name, const char *fallback);
extern bool aws_is_true(const char *setting); /* which may be NULL */

/* NULL, with errno set, if the file cannot be read. */
extern const char *aws_try_read_file(const char *path);

/* Reads its file at each use, because such files are rotated. */
extern const char *aws_read_token(const char *source, const char *path);

/* Report that a source of credentials is configured, but gives none; the second for errno. */
extern NORETURN void aws_fail_source(const char *source, const char *detail);
extern NORETURN void aws_fail_file(const char *source, const char *path);

/* The address of one of AWS's own services, without a scheme.  Checks the region. */
extern char *aws_service_host(const char *service, const char *region);

/* Whether the text is safe as part of a host name and a signature. */
extern bool region_is_valid(const char *region);

/* Reads s3.eu-west-1.amazonaws.com, oss-cn-beijing-internal.aliyuncs.com and their kin. */
extern const char *region_in_host(const char *host);

#endif /* PAIMON_AWS_CONFIG_H */
