/*
 * aws_profiles.h
 *	  The profiles in the host's AWS files.  Private to io/.
 */
#ifndef PAIMON_AWS_PROFILES_H
#define PAIMON_AWS_PROFILES_H

#include "base/properties.h"

typedef struct AwsFiles AwsFiles;

/* An empty value counts as unset.  One nested under another key is named like "s3.region". */
typedef struct AwsProfile
{
	const char *name;
	bool exists;
	Properties in_config;	   /* its section of ~/.aws/config */
	Properties in_credentials; /* and of ~/.aws/credentials */
	Properties settings;	   /* the second laid over the first */
	Properties services;	   /* the section that its setting "services" names */
} AwsProfile;

/* Reads both files afresh, since they are rotated.  An error names the file and the line. */
extern const AwsFiles *aws_files_read(void);

extern AwsProfile aws_profile_named(const AwsFiles *files, const char *name);

/* The one that the environment selects. */
extern AwsProfile aws_profile_selected(const AwsFiles *files);

/* The environment's variable, else the profile's setting, else NULL. */
extern const char *aws_setting(const AwsProfile *profile, const char *variable, const char *key);

/* The address that the host gives for "S3" or "STS", or NULL. */
extern const char *aws_endpoint(const AwsProfile *profile, const char *service);

#endif /* PAIMON_AWS_PROFILES_H */
