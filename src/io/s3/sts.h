/*
 * sts.h
 *	  Assuming a role through AWS's Security Token Service.  Private to io/.
 */
#ifndef PAIMON_STS_H
#define PAIMON_STS_H

#include "io/s3/credentials.h"

/* All but the ARN may be NULL. */
typedef struct AwsRole
{
	const char *arn;
	const char *session_name;
	const char *external_id;
	const char *policy;
	const char *duration_seconds;
	const char *sts_endpoint;
	const char *sts_region;
	const char *default_region; /* unless the endpoint's name tells one */
} AwsRole;

/* What a server's options say; the ARN is NULL if they name no role. */
extern AwsRole role_of_options(const Properties *options);

extern Credentials sts_assume_role(const HttpSettings *settings, const AwsRole *role,
								   const Credentials *caller);
extern Credentials sts_assume_web_identity(const HttpSettings *settings, const AwsRole *role,
										   const char *token);

#endif /* PAIMON_STS_H */
